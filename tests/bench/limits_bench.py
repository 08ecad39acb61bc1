"""The longest key echo while signoff takes the largest inputs of the user's that are within its limits.

Each case has a signoff of its own on a PTY, with the fake agent and 2 GB of address space. The time runs from the last
byte of a paste, or from the key that causes the work, and letters follow 10 ms apart until the work is over.
`CASES=WORD` runs only the cases with that word in their names.
"""

import asyncio
import os
import tempfile
from functools import partial
from pathlib import Path

from signoff.store.paths import config_path
from signoff_widgets.keys import PASTE_LIMIT
from tests.bench.screens import BACKSPACE, signoff_with_fake_agent
from tests.bench.stalls import cap_memory, key_answered, letters_typed, longest
from tests.fakes.fake_acp_agent import script
from tests.waiting import until

UP, OPEN_CHIP, ESC, F3, SHELL = "\x1b[A", "\x1bo", "\x1b[27u", "\x1bOR", "\x14"
TO_THE_END = "\x1b[1;5F"
PASTES = {
    "lines of a log": "2026-01-01 12:00:00 INFO mail to user@example.org was rounded before the tax was added\n",
    "short lines with @": "@word\n",
    "one line": "The discount is rounded before the tax is added. ",
    "one line of CJK": "折扣在加税之前就被四舍五入了。",
}


def filling(unit, size):
    return unit * (size // len(unit.encode()))


async def paste(screen, text):
    """Returns the echo of a letter that follows it."""
    await deliver(screen, text)
    return await after(screen, "")


async def deliver(screen, text):
    screen.emulating = False
    screen.paste(text)
    while screen._writer.queue:
        await asyncio.sleep(0.001)


async def after(screen, keys):
    """The echo of a letter that is sent with the keys."""
    echo = await screen.echo(keys)
    screen.type(BACKSPACE)
    return echo


async def typing_on(screen, first, is_over=lambda: True):
    async with letters_typed(screen) as echoes:
        await until(is_over, 120)
    return [first, *echoes]


async def send(screen, home):
    """Until the agent has had the prompt."""
    await paste(screen, " " + script({"stamp": str(stamp := home / "stamp")}, {"say": "Read."}))
    return await typing_on(screen, await after(screen, "\r"), stamp.exists)


async def long_paste(unit, screen, home):
    (home / "a.py").write_text("a = 1\n")
    pasted = await typing_on(screen, await paste(screen, filling(unit, PASTE_LIMIT)))
    opened = []
    for key in (OPEN_CHIP, TO_THE_END):
        await screen.quiet()
        opened += await typing_on(screen, await after(screen, key))
    opened.append(await after(screen, ESC))
    for key in " @a.py ":
        pasted.append(await key_answered(screen, key))
    sent = await send(screen, home)
    recalled = await typing_on(screen, await after(screen, UP))
    return {"pasted": pasted, "opened": opened, "sent": sent, "recalled": recalled}


async def many_pastes(screen, home):
    echoes = [await paste(screen, filling(f"line of paste {number}\n", 120_000)) for number in range(100)]
    return {"pasted": await typing_on(screen, max(echoes)), "sent": await send(screen, home)}


async def attachments(contents, screen, home):
    for number, content in enumerate(contents):
        (home / f"f{number}").write_bytes(content)
        screen.type("@")
        await paste(screen, f"f{number} ")
    return {"sent": await send(screen, home)}


async def full_queue(screen, home):
    await screen.submit(script({"wait": None}))
    echoes = []
    for number in range(30):
        (home / f"f{number}").write_text(filling(f"line of file {number}\n", 400_000))
        screen.type("@")
        await paste(screen, f"f{number} " + filling("A line of the prompt.\n", 90_000))
        echoes.append(await after(screen, "\r"))
    return {"queued": await typing_on(screen, max(echoes))}


async def dialogs(screen, home):
    text, found = filling(PASTES["lines of a log"], PASTE_LIMIT), {}
    for name, keys in {"the palette": "\x10", "a title": "/rename\r", "the search": "\x06"}.items():
        screen.type(keys)
        await screen.quiet()
        await deliver(screen, text)
        found[f"into {name}"] = [await screen.echo(), await after(screen, ESC)]
    return found


async def after_long_prompt(screen, home):
    await paste(screen, filling(PASTES["lines of a log"], PASTE_LIMIT))
    await send(screen, home)
    found = {"unfolded": await typing_on(screen, await after(screen, F3))}
    for name in ("/rewind", "/sessions", "/undo", "/export"):
        screen.type(name)
        await screen.quiet()
        found[name] = [await key_answered(screen, "\r")]
        await screen.quiet()
        found[name] += [await after(screen, ESC)]
    return found


async def shell_paste(screen, home):
    screen.type(SHELL + "stty raw -echo; echo Wait$((1+1)); cat >pasted\r")
    await screen.drawn("Wait2")
    await deliver(screen, filling(PASTES["lines of a log"], PASTE_LIMIT))
    return {"": await typing_on(screen, await after(screen, SHELL), lambda: (home / "pasted").stat().st_size > 10**7)}


async def huge_terminal(screen, home):
    screen.resize(800, 250)
    await screen.quiet(1)
    return {"": await typing_on(screen, await paste(screen, "A line of the prompt. " * 60))}


async def flooding_check(screen, home):
    screen.type("/check\r")
    return {"": await typing_on(screen, await after(screen, ""), (home / "stamp").exists)}


RUSSIAN = filling("Скидка округляется до налога.\n", 19_900_000).encode()
IMAGE = b"\x89PNG\r\n\x1a\n" + bytes(19_900_000)
CASES = {
    **{f"a paste of 10 MB, {name}": partial(long_paste, unit) for name, unit in PASTES.items()},
    "100 pastes of 120 KB": many_pastes,
    "two attachments of 19.9 MB in Russian": partial(attachments, [RUSSIAN, RUSSIAN]),
    "two images of 19.9 MB": partial(attachments, [IMAGE, IMAGE]),
    "30 prompts of 0.5 MB": full_queue,
    "a paste of 10 MB": dialogs,
    "a prompt of 10 MB": after_long_prompt,
    "a paste of 10 MB into the shell": shell_paste,
    "a terminal of 800x250": huge_terminal,
    "a check that prints 200 MB": flooding_check,
}


async def run():
    measures = []
    for name, case in CASES.items():
        if os.environ.get("CASES", "") not in name:
            continue
        with tempfile.TemporaryDirectory() as folder:
            home = Path(folder)
            (config := config_path({"HOME": folder})).parent.mkdir(parents=True)
            config.write_text(f'[projects."{home}"]\ncheck = "yes A line of output | head -c 200000000; touch stamp"\n')
            async with signoff_with_fake_agent(home) as screen:
                await screen.quiet(1)
                cap_memory(screen)
                steps = await case(screen, home)
        measures += [longest(", ".join(filter(None, (name, step))), echoes) for step, echoes in steps.items()]
    return measures
