"""The longest key echo while a long stored session is opened, searched, exported, forked and handed over.

One session has fifty outputs of 1 MB in colour, and the other 30,000 calls. signoff starts on a PTY in a new session,
with 2 GB of address space, and opens the long one from the list. Letters are typed 10 ms apart during each action, from
its key until its result is drawn. In Ctrl+F each key changes the query. The figure is the longest wait of any key.
"""

import asyncio
import tempfile
import time
from pathlib import Path

from signoff.core.tools import ToolStatus
from signoff.core.transcript import AgentText, Transcript, UserMessage
from signoff.store.paths import data_path
from signoff.store.records import SessionRecord
from signoff.store.store import Store
from tests.bench.measure import Measure
from tests.bench.replies import coloured_output, conversation_of
from tests.bench.screens import BACKSPACE, fake_agent, signoff_with_fake_agent
from tests.bench.stalls import cap_memory, key_answered, letters_typed, longest
from tests.e2e.user import ENTER, KITTY_ESC, ctrl
from tests.store.samples import command
from tests.waiting import until

PAGE_UP, LAST_WORD = "\x1b[5~", "Finis"
SESSIONS = {
    "fifty outputs of 1 MB": lambda: [command(coloured_output(n) * 750, ToolStatus.DONE) for n in range(50)],
    "30,000 calls": lambda: conversation_of(37_500),
}


async def store_session(home, blocks):
    store = Store(data_path({"HOME": str(home)}))
    store.save_session(SessionRecord("long", str(home), f"acp:{fake_agent(home)}", "A long conversation"))
    first = [UserMessage("Begin"), AgentText("The needle is here.")]
    store.track("long", Transcript([*first, *blocks, UserMessage("Go on"), AgentText(LAST_WORD)]))()
    await store.close()


async def typed_until(screen, keys, result):
    """The echoes, and the seconds that it took. A letter that the result hides has waited until that was drawn."""
    screen.raw.clear()
    started, shown = time.perf_counter(), asyncio.ensure_future(result)
    echoes = [await key_answered(screen, keys)]
    await asyncio.sleep(0.05)
    while not shown.done():
        typed, echo = time.perf_counter(), asyncio.ensure_future(screen.echo())
        await asyncio.wait([echo, shown], return_when=asyncio.FIRST_COMPLETED)
        echoes.append((time.perf_counter() - typed) * 1000)
        echo.cancel()
        screen.type(BACKSPACE)
        await asyncio.sleep(0.01)
    return echoes, shown.result() - started


async def during(screen, keys, result):
    """For an action that ends at the prompt, where the letters go on."""
    echoes, seconds = await typed_until(screen, keys, result)
    async with letters_typed(screen) as later:
        pass
    await screen.quiet()
    return echoes + later, seconds


async def open_dialog(screen, line, text):
    screen.type(line)
    await screen.quiet()
    await key_answered(screen, ENTER, text)
    await screen.quiet(1)  # a dialog ignores an Enter that comes too soon


async def exported(home):
    """Its message would go with the next letter."""
    await until(lambda: any(home.glob("*.md")), 300)
    return time.perf_counter()


async def actions(screen, home):
    await open_dialog(screen, "/sessions", "A long conversation")
    yield "resuming", await during(screen, ENTER, screen.drawn(LAST_WORD))
    echoes = []
    for key in [PAGE_UP] * 5:
        echoes.append(await key_answered(screen, key))
        await screen.quiet(0.1)
    yield "paging up", (echoes, None)
    await key_answered(screen, ctrl("f"), "Earlier")
    started = time.perf_counter()
    echoes = [await key_answered(screen, letter) for letter in "needle"]
    await screen.drawn("1 of 1", 120)
    seconds = time.perf_counter() - started
    screen.type(BACKSPACE * 5)
    await screen.quiet()
    for _ in range(20):  # each query is new, so each search reads everything
        echoes.append(await screen.echo(BACKSPACE))
        await asyncio.sleep(0.1)
    yield "Ctrl+F", (echoes, seconds)
    await key_answered(screen, KITTY_ESC, "Message")
    screen.type("/export")
    await screen.quiet()
    yield "/export", await during(screen, ENTER, exported(home))
    await open_dialog(screen, "\x15/fork", "Go on")
    await open_dialog(screen, "", "Fork the conversation?")
    yield "/fork", await during(screen, ENTER, screen.drawn("Forked from", 300))
    screen.type("\x05\x15/agent other")
    await screen.quiet()
    yield "/agent, until its preview", await typed_until(screen, ENTER, screen.drawn("Carry over to"))


async def run():
    measures = []
    for name, make in SESSIONS.items():
        with tempfile.TemporaryDirectory() as folder:
            await store_session(home := Path(folder), make())
            (config := home / ".config/signoff/config.toml").parent.mkdir(parents=True)
            config.write_text('[agents.other]\ncommand = ["true"]\n')
            async with signoff_with_fake_agent(home) as screen:
                cap_memory(screen)
                async for action, (echoes, seconds) in actions(screen, home):
                    measures.append(longest(f"{action}, with {name}", echoes))
                    measures += [Measure("  it takes", seconds, "s")] if seconds else []
    return measures
