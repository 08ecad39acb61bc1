import asyncio

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from signoff.core.export import as_markdown
from signoff.core.handover import handover
from signoff.core.requests import Decision, Outcome
from signoff.core.tools import Action, FileChange, Footprint, ToolCall, ToolStatus
from signoff.core.transcript import AgentText, ToolUse, Transcript, UserMessage


def ran(output, decision=None):
    return ToolUse(ToolCall("1", Action.RUN, "make", ToolStatus.DONE, output=output, exit_code=2), decision=decision)


async def test_a_handover_tells_what_was_said_and_decided_but_not_the_reasoning():
    blocks = [
        UserMessage("fix it"),
        AgentText("private thoughts", reasoning=True),
        ran("boom", Decision(Outcome.ALLOWED, "you")),
        AgentText("Fixed."),
    ]
    told = await handover(Transcript(blocks))
    assert "User: fix it\n\n[run make, exit 2, allowed by you]\nboom\n\nAgent: Fixed." in told.text
    assert "private" not in told.text and told.left_out == 0


@given(st.lists(st.integers(1, 5000), min_size=1, max_size=60), st.integers(2000, 20000))
def test_a_handover_fits_its_budget_and_keeps_the_task_and_the_latest_message(sizes, budget):
    blocks = [UserMessage("the task"), *(AgentText("x" * size) for size in sizes), UserMessage("the latest")]
    told = asyncio.run(handover(Transcript(blocks), budget=budget))
    assert len(told.text) <= budget
    assert "the task" in told.text and "the latest" in told.text
    assert told.text.count("Agent: ") == len(sizes) - told.left_out


def test_output_that_holds_a_fence_stays_inside_its_own_in_an_export():
    edit = ToolUse(
        ToolCall(
            "2", Action.EDIT, "a", footprint=Footprint(changes=(FileChange("/p/a", old_text="x\n", new_text="y\n"),))
        )
    )
    exported = as_markdown({0: ran("```\n# not a heading\n```"), 1: edit}, ())
    fences = [token.content for token in MarkdownIt().parse(exported) if token.type == "fence"]
    assert fences == ["make\n", "```\n# not a heading\n```\n", "a\n", "--- /p/a\n@@\n-x\n+y\n"]
