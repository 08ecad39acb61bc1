"""A 200 KB reply of dense Markdown in 20-byte chunks, unpaced, from the scripted model through OpenCode 2.

A command with coloured output and an edit come before it, in the same turn.

signoff and OpenCode's own screen take turns, each in a new process after one short turn. CPU time is that of the
screen's processes (for signoff the client, the holder and the app), from Enter until the output has been quiet for
0.3 s. The lag runs from the model's last chunk until the reply's last glyph is drawn, so it holds the server's own
delay too. To leave that out, signoff is also attached to a server whose events a second client reads, which notes when
the last glyph is sent. Medians of three.
"""

import asyncio
import time
from statistics import median

from tests.agents.opencode.users_server import PASSWORD, users_server
from tests.bench.measure import Measure
from tests.bench.replies import coloured_output, markdown
from tests.bench.screens import ENDINGS, after_one_turn, opencode_on, opencode_rig, signoff_on
from tests.fakes.scripted_model import Gate, Step


class Stamp(Gate):
    """Holds nothing back. The model passes it one `delay` after its last chunk."""

    def wait(self):
        self.passed_at = time.perf_counter()


def work(rig):
    (rig.project / "tests.log").write_text(coloured_output(1))
    (cart := rig.project / "cart.py").write_text("def total(net, tax):\n    return round(net) + tax\n")
    return rig.shell("cat tests.log"), rig.edit(cart, "round(net) + tax", "round(net + tax)")


async def timed_turn(screen, rig, text, *steps, delay=0):
    """The CPU time and the lag, in milliseconds, of a turn that takes `steps` and then says `text`."""
    ending, last_chunk = next(ENDINGS), Stamp()
    rig.model.script(*steps, Step(text + ending, chunk=20, delay=delay, gate=last_chunk))
    await screen.submit("Go on")
    before = screen.cpu_seconds()
    shown_at = await screen.drawn(ending)
    await screen.quiet()
    return (screen.cpu_seconds() - before) * 1000, (shown_at - last_chunk.passed_at + delay) * 1000


async def reply(screen, rig):
    async with after_one_turn(screen, rig):
        return await timed_turn(screen, rig, markdown(200), *work(rig))


async def when_sent(events, ending):
    async for text in events.aiter_text():
        if ending in text:
            return time.perf_counter()
    raise AssertionError("the server's events ended early")


async def lag_behind_the_server(rig):
    async with users_server(rig) as http:
        rig.environment["OPENCODE_SERVER_PASSWORD"] = PASSWORD
        attached = signoff_on(rig, "--attach", str(http.base_url))
        async with after_one_turn(attached, rig) as screen, http.stream("GET", "/api/event") as events:
            ending = next(ENDINGS)
            rig.model.script(Step(markdown(200) + ending, chunk=20))
            await screen.submit("Go on")
            sent_at, shown_at = await asyncio.gather(when_sent(events, ending), screen.drawn(ending))
            return (shown_at - sent_at) * 1000


async def run():
    with opencode_rig() as rig:
        options = "--agent", "opencode", "--mode", "auto"
        rounds = [(*await reply(signoff_on(rig, *options), rig), *await reply(opencode_on(rig), rig)) for _ in range(3)]
        own_lag = median([await lag_behind_the_server(rig) for _ in range(3)])
    cpu, lag, their_cpu, their_lag = map(median, zip(*rounds, strict=True))
    return [
        Measure("A 200 KB reply: CPU time", cpu, "ms", their_cpu, "OpenCode 2", at_most=0.333),
        Measure("  its end is shown after the model's last chunk", lag, "ms", their_lag, "OpenCode 2"),
        Measure("  its end is shown after the server sent it", own_lag, "ms", at_most=250),
    ]
