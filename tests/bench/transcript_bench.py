"""The transcript view alone, in CPU time: a long conversation against a short one, and huge replies frame by frame."""

import gc
import time
from statistics import median

from signoff.core.tools import Action, ToolCall, ToolStatus
from signoff.core.transcript import AgentText, ToolUse
from tests.bench.measure import Measure
from tests.bench.replies import HUGE, SECTION, coloured_output, conversation_of, turn
from tests.widgets.transcript.stage import staged

SIZE = (120, 40)
FRAME_CHARACTERS = 10_000


def frame(view, action, *arguments):
    """Milliseconds to carry out `action` and draw its result."""
    start = time.process_time()
    action(*arguments)
    view.scroll_lines(0)
    view.render_lines(view.size.region)
    return (time.process_time() - start) * 1000


async def conversation(messages):
    blocks = conversation_of(messages)
    gc.collect()
    start = time.process_time()
    async with staged(*blocks, size=SIZE) as app:
        view, costs = app.view, {"open": (time.process_time() - start) * 1000}
        costs["scroll"] = median(frame(view, view.page, -1) for _ in range(6))  # the short one has seven pages
        start = time.process_time()
        for width in (100, 110, 90, 120):
            await app.pilot.resize_terminal(width, 40)
        costs["resize"] = (time.process_time() - start) * 250
        view.follow()
        reply = app.transcript.add(AgentText())
        costs["stream"] = median(frame(view, app.transcript.append_text, reply, SECTION.format(n)) for n in range(15))
        costs["a turn's calls"] = median(frame(view, app.transcript.extend, turn(n)[:-1]) for n in range(15))
        costs["unfold everything"] = median(frame(view, view.toggle_all) for _ in range(15))
    return costs


async def stream(text):
    async with staged(AgentText(), size=SIZE) as app:
        pieces = (text[start : start + FRAME_CHARACTERS] for start in range(0, len(text), FRAME_CHARACTERS))
        gc.collect()
        return [frame(app.view, app.transcript.append_text, 0, piece) for piece in pieces]


async def command(output):
    """Each frame has all the output so far, as the adapters report it."""
    async with staged(AgentText(), size=SIZE) as app:
        ends = range(FRAME_CHARACTERS, len(output), FRAME_CHARACTERS)
        calls = (ToolCall("id", Action.RUN, "make", ToolStatus.RUNNING, output=output[:end]) for end in ends)
        gc.collect()
        return [frame(app.view, app.transcript.replace, 0, ToolUse(call)) for call in calls]


async def run():
    await conversation(10)  # pays for the imports
    gc.freeze()  # as the app does after its first frame
    runs = [(await conversation(100), await conversation(10_000)) for _ in range(3)]
    measures = []
    for action in runs[0][0]:
        short, long = (median(costs[action] for costs in side) for side in zip(*runs, strict=True))
        measures.append(Measure(f"View: {action} with 10,000 messages", long, "ms", short, "with 100", at_most=1.5))
    feeds = [(name, stream, make) for name, make in HUGE.items()]
    feeds.append(("1 MB of coloured output", command, lambda: "".join(map(coloured_output, range(700)))))
    for name, feed, make in feeds:
        passes = [await feed(make()) for _ in range(3)]
        frames = [min(times) for times in zip(*passes, strict=True)]  # the machine's speed drifts within one pass
        third = len(frames) // 3
        early, late = median(frames[:third]), median(frames[-third:])
        measures.append(Measure(f"View: a late frame of {name}", late, "ms", early, "early on", at_most=1.5))
        measures.append(Measure(f"View: the longest frame of {name}", max(map(max, passes)), "ms", at_most=100))
    gc.unfreeze()
    return measures
