"""`cat` of a 10 MB log in signoff's shell pane, and in OpenCode 2's own pane. Wall time.

Both run bash beside a conversation of one turn. OpenCode has a terminal of 120x40, and signoff one of 129x43, which
gives its pane the same 58x39; `stty size` confirms that. The clock runs from Enter until the prompt that follows the
log is drawn. Medians of nine, in turn.
"""

import asyncio
from pathlib import Path
from statistics import median

from tests.bench.measure import Measure
from tests.bench.screens import after_one_turn, opencode_on, opencode_rig, signoff_on
from tests.bench.shell_bench import SWITCH, cat_in_turn
from tests.terminal.shells import PROMPT, bash_environment

OPENCODES_SWITCH = "\x18t"


async def open_pane(screen, keys):
    screen.emulating = True
    screen.type(keys)
    await screen.wait_for(PROMPT)
    await asyncio.sleep(1)
    screen.type("stty size\r")
    await screen.wait_for("39 58")


async def run():
    with opencode_rig() as rig:
        bash_environment(Path(rig.environment["HOME"]))
        signoff = signoff_on(rig)
        signoff.emulator.resize(129, 43)
        async with after_one_turn(signoff, rig), after_one_turn(opencode_on(rig), rig) as opencode:
            await open_pane(signoff, SWITCH)
            await open_pane(opencode, OPENCODES_SWITCH)
            ours, theirs = map(median, await cat_in_turn(rig.project, (signoff, opencode), 9))
    return [Measure("Shell: cat of a 10 MB log, at 58x39", ours, "ms", theirs, "OpenCode 2", at_most=1)]
