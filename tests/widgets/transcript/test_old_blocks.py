"""A view of a transcript that is mostly in the store shows what a view of one in memory does."""

import random

import pytest

from signoff.core.outlines import can_leave_memory, stand_in_for
from signoff.core.tools import Action, FileChange, Footprint, ToolCall, ToolStatus
from signoff.core.transcript import AgentText, ToolUse, Transcript
from signoff_widgets.transcript import loaded
from tests.bench.replies import conversation_of
from tests.waiting import until
from tests.widgets.transcript.stage import staged

KEYS = ("up", "down", "pageup", "pageup", "pagedown", "home", "end", "enter", "enter", "c")
EDIT = Footprint(changes=(FileChange("/project/a.py", new_text="total = 1\n"),))
BLOCKS = [
    AgentText("A thought\nabout the total", reasoning=True),
    AgentText(" "),
    *[ToolUse(ToolCall("", Action.EDIT, "a.py", ToolStatus.DONE, footprint=EDIT, subagent="explore"))] * 2,
    *conversation_of(60),
]


def in_a_store():
    async def source(indexes):
        return {index: BLOCKS[index] for index in indexes[:3]}

    return Transcript([stand_in_for(block) if can_leave_memory(block) else block for block in BLOCKS], source)


async def seen(transcript, seed):
    """After each burst of keys, which do not wait for the blocks that the earlier ones need."""
    chance, screens = random.Random(seed), []
    async with staged(transcript=transcript, size=(70, 14)) as app:
        await app.settled()
        app.view.begin_browsing()
        for _ in range(30):
            if (choice := chance.random()) < 0.1:
                app.view.toggle_all()
            elif choice < 0.2:
                app.view.scroll_lines(chance.randint(-40, 20))
            elif choice < 0.3:
                await app.search("tota")
                await app.search(chance.choice(["total_2", "passed"]))
                await app.step_match(-1)
            else:
                app.keys(*chance.choices(KEYS, k=3))
            await app.settled()
            screens.append((app.text(), app.view.match_position))
        await until(lambda: not app.view.message_queue_size and not app.message_queue_size)
        return screens, app.copies, await app.view.last_reply(), await app.view.last_code_block()


@pytest.mark.parametrize("seed", range(2))
async def test_browsing_searching_and_copying_give_the_same(seed, monkeypatch):
    expected = await seen(Transcript(BLOCKS), seed)
    monkeypatch.setattr(loaded, "KEPT_BLOCKS", 1)
    assert await seen(in_a_store(), seed) == expected
