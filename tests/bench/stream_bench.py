"""A reply as a model sends it: 30 KB of dense Markdown at 2 KB/s, in 20-byte chunks, through OpenCode 2.

A command with coloured output and an edit come before it, in the same turn. signoff and OpenCode's own screen take
turns, each in a new process after one short turn. CPU time is that of the screen's processes (for signoff the client,
the holder and the app), from Enter until the output has been quiet for 0.3 s. Medians of two rounds.

The lag runs from the model's last chunk until the reply's last glyph is drawn, so it holds the server's own delay. The
server passes text on ten times a second, and the lag depends on where in that cycle a reply ends. So each long reply
is followed by seven short ones of seeded lengths, and the lag is the median of all 16.

The last row shows whether CPU time was saved by drawing seldom. In one more reply each chunk has a glyph of its own,
and the output is looked at every 10 ms. The text has advanced if a new one is there.
"""

import asyncio
import random
from statistics import median

from tests.bench.measure import Measure
from tests.bench.replies import markdown
from tests.bench.reply_bench import timed_turn, work
from tests.bench.screens import after_one_turn, opencode_on, opencode_rig, signoff_on
from tests.fakes.scripted_model import Step

ROUNDS, SHORT_REPLIES, DELAY = 2, 7, 0.01
GLYPHS = [chr(0x4E00 + number) for number in range(250)]


async def steps_a_second(screen, rig):
    rig.model.script(Step("".join(f"- {glyph} one more line  \n" for glyph in GLYPHS), chunk=20, delay=DELAY))
    await screen.submit("Go on")
    times, seen = [], set()
    async with asyncio.timeout(60):
        while GLYPHS[-1] not in seen:
            await asyncio.sleep(0.01)
            if new := set(screen.raw.decode(errors="ignore")).intersection(GLYPHS) - seen:
                seen |= new
                times.append(screen.last_output_at)
            del screen.raw[:-2]  # which may be the start of a glyph
    return (len(times) - 1) / (times[-1] - times[0])


async def one_round(screen, rig, number):
    lengths = random.Random(number)
    async with after_one_turn(screen, rig):
        cpu, lag = await timed_turn(screen, rig, markdown(30), *work(rig), delay=DELAY)
        short = [markdown(1) + "word " * lengths.randrange(40) for _ in range(SHORT_REPLIES)]
        lags = [(await timed_turn(screen, rig, text, delay=DELAY))[1] for text in short]
        return cpu, [lag, *lags], await steps_a_second(screen, rig)


def medians(rounds):
    cpu, lags, steps = zip(*rounds, strict=True)
    return median(cpu), median(lag for each in lags for lag in each), median(steps)


async def run():
    ours, theirs = [], []
    with opencode_rig() as rig:
        for number in range(ROUNDS):
            ours.append(await one_round(signoff_on(rig, "--agent", "opencode", "--mode", "auto"), rig, number))
            theirs.append(await one_round(opencode_on(rig), rig, number))
    (cpu, lag, steps), (their_cpu, their_lag, their_steps) = medians(ours), medians(theirs)
    return [
        Measure("30 KB streamed at 2 KB/s: CPU time", cpu, "ms", their_cpu, "OpenCode 2", at_most=0.1),
        Measure("  its end is shown after the model's last chunk", lag, "ms", their_lag, "OpenCode 2", at_most=1),
        Measure("  the text advances", steps, "times/s", their_steps, "OpenCode 2", at_least=0.9),
    ]
