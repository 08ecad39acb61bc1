from signoff.core.events import PlanUpdated
from signoff.core.limits import (
    LONGEST_QUESTIONS,
    MOST_CHOICES,
    MOST_STEPS,
    ROW_LIMIT,
    for_transcript,
    obstacle_to,
    within_limits,
)
from signoff.core.requests import Choice, Question, QuestionRequest
from signoff.core.tools import Action, FileChange, Footprint, PlanStep, StepStatus, ToolCall

HUGE = "x" * 5_000_000


def test_a_row_is_bounded_and_still_names_every_file():
    changes = (FileChange("/a", new_text=HUGE), *(FileChange(f"/{n}", new_text="x" * 1000) for n in range(1000)))
    footprint = Footprint((HUGE,), changes=changes, unplaced=(HUGE,), tool=HUGE)
    row = for_transcript(ToolCall("c", Action.EDIT, HUGE, detail=HUGE, footprint=footprint))
    assert len(repr(row)) < 6 * ROW_LIMIT
    assert row.footprint.changed_paths == footprint.changed_paths
    assert [change.is_left_out for change in row.footprint.changes[:2]] == [True, False]
    assert for_transcript(row) == row


def test_a_plan_says_how_much_was_left_out():
    steps = within_limits(PlanUpdated((PlanStep(HUGE, StepStatus.DONE),) * (MOST_STEPS + 7))).steps
    assert (len(steps), steps[0].text[-1], steps[-1].text) == (MOST_STEPS + 1, "…", "… 7 more steps left out")


def test_questions_are_refused_only_beyond_their_limits():
    def obstacle(text, choices):
        return obstacle_to(QuestionRequest("q", (Question(text, choices=(Choice("a"),) * choices),)))

    assert (obstacle("?", MOST_CHOICES), obstacle("?" * LONGEST_QUESTIONS, 0)) == ("", "")
    assert "500" in obstacle("?", MOST_CHOICES + 1) and "50,000" in obstacle("?" * LONGEST_QUESTIONS, 1)
