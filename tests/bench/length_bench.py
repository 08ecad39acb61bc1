"""Huge replies and a long conversation, in the real program, with a fake ACP agent that streams 20-byte chunks.

Each huge reply comes unpaced, three times to one new process. The first time, just after launch, letters are
typed 10 ms apart, and the slowest is the longest stall. Then it comes at a tenth of its size, and whole. CPU time runs
from Enter until the output is quiet. The lag runs from the agent's last write to its pipe until the last glyph is
drawn. Medians of three processes, and the worst stall of all.

The conversations are stored sessions, of turns with reads, coloured output, a diff and dense Markdown, opened with
`--resume`. Resume is the wall time from launch until the last message is drawn. A page up and a resize run until the
last output that they cause. Stream is the CPU time of 4 KB at 2 KB/s. Medians of five, in turn. Memory is the sum of
our resident sets after one process has resumed the 10,000 messages, scrolled, resized and then taken every huge reply.
"""

import asyncio
import tempfile
import time
from pathlib import Path
from statistics import median

from signoff.core.transcript import Transcript
from signoff.store.paths import data_path
from signoff.store.records import SessionRecord
from signoff.store.store import Store
from tests.bench.measure import Measure
from tests.bench.replies import HUGE, conversation_of, markdown
from tests.bench.screens import fake_agent, reply_file, signoff_with_fake_agent
from tests.fakes.fake_acp_agent import script

PAGE_UP = "\x1b[5~"
LAST_WORD = "Finis"


async def stream(screen, home, text, **pace):
    """Its CPU time and its lag, in milliseconds."""
    step, ending = reply_file(home, text)
    await screen.submit(script(step | pace, {"stamp": str(home / "sent")}))
    before = screen.cpu_seconds()
    shown_at = await screen.drawn(ending)
    await screen.quiet()
    return (screen.cpu_seconds() - before) * 1000, (shown_at - float((home / "sent").read_text())) * 1000


async def longest_stall(screen, home, text):
    step, ending = reply_file(home, text)
    await screen.submit(script(step))
    shown = asyncio.create_task(screen.drawn(ending))
    return max(await screen.echoes_until(lambda: shown.done() and time.perf_counter() > shown.result() + 0.5))


async def huge_reply(make):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        async with signoff_with_fake_agent(home) as screen:
            stall = await longest_stall(screen, home, make())
            tenth, _ = await stream(screen, home, make(0.1))
            return tenth, *await stream(screen, home, make()), stall


async def huge_replies():
    for name, make in HUGE.items():
        *others, stalls = zip(*[await huge_reply(make) for _ in range(3)], strict=True)
        tenth, whole, lag = map(median, others)
        yield Measure(f"CPU time of {name}", whole, "ms", 10 * tenth, "ten times a tenth", at_most=1.25)
        yield Measure("  its end is shown after the agent's last write", lag, "ms", at_most=250)
        yield Measure("  the longest stall", max(stalls), "ms", at_most=100)


async def store_conversation(home, messages):
    blocks = conversation_of(messages)
    blocks[-1].append(LAST_WORD)
    store = Store(data_path({"HOME": str(home)}))
    store.save_session(SessionRecord("long", str(home), f"acp:{fake_agent(home)}", "A long conversation"))
    store.track("long", Transcript(blocks))()
    await store.close()


async def until_redrawn(screen, action, *arguments):
    screen.raw.clear()
    started = time.perf_counter()
    action(*arguments)
    await screen.drawn("discount")
    await screen.quiet(0.15)
    return (screen.last_output_at - started) * 1000


async def conversation(messages, replies=()):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        await store_conversation(home, messages)
        started = time.perf_counter()
        async with signoff_with_fake_agent(home, "--resume", "long") as screen:
            costs = {"Resume": (await screen.drawn(LAST_WORD) - started) * 1000}
            await screen.quiet()
            screen.emulating = False
            costs["Page up"] = median([await until_redrawn(screen, screen.type, PAGE_UP) for _ in range(5)])
            costs["Resize"] = median(
                [await until_redrawn(screen, screen.resize, width, 40) for width in (90, 100, 120)]
            )
            await stream(screen, home, "This starts the agent.")
            costs["Stream"], _ = await stream(screen, home, markdown(4), delay=0.01)
            for make in replies:
                await stream(screen, home, make())
            return costs, screen.megabytes()


async def run():
    measures = [measure async for measure in huge_replies()]
    rounds = [[(await conversation(messages))[0] for messages in (100, 10_000)] for _ in range(5)]
    for action in rounds[0][0]:
        short, long = (median(costs[action] for costs in side) for side in zip(*rounds, strict=True))
        measures.append(Measure(f"{action} with 10,000 messages", long, "ms", short, "with 100", at_most=1.5))
    _, memory = await conversation(10_000, HUGE.values())
    return [*measures, Measure("Memory of our processes after all of those", memory, "MB", at_most=120)]
