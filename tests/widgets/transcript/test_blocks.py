"""What each block looks like. No screen is needed."""

import pytest
from rich.cells import cell_len

from signoff.core.events import Ending, Level
from signoff.core.requests import Decision, Outcome
from signoff.core.tools import Action, ChangeKind, FileChange, Footprint, PlanStep, StepStatus, ToolCall, ToolStatus
from signoff.core.transcript import AgentText, Notice, Plan, ToolUse, Transcript, TurnSummary, UserMessage
from signoff.core.value import replace
from signoff_widgets.drawing.styles import styles_of
from signoff_widgets.drawing.wrapping import text_of
from signoff_widgets.palette import DARK
from signoff_widgets.transcript.block_parts import source_of
from signoff_widgets.transcript.layout import Layout, Spot
from signoff_widgets.transcript.painting import Marks, paint

EDIT = FileChange("/p/cart.py", old_text="keep\nold\n", new_text="keep\nnew\nmore\n")


def tool(
    title="pytest -q", action=Action.RUN, status=ToolStatus.DONE, waiting=False, decision=None, card=False, **rest
):
    return ToolUse(ToolCall("id", action, title, status, **rest), waiting, decision, has_card=card)


def edit(*changes, **rest):
    return tool("cart.py", Action.EDIT, footprint=Footprint(changes=changes), **rest)


def painted(*blocks, width=80, unfolded=False):
    layout = Layout(Transcript(list(blocks)), styles_of(DARK))
    layout.restyle(layout.theme_styles, max(1, width - 4))
    layout.folds.set_all_open(unfolded)
    rows = (paint(row, Marks(), layout.theme_styles, width) for _, row in layout.down_from(Spot(0)))
    return [text_of(each.segments) + " " * each.blanks for each in rows]


def drawn(*blocks, **options):
    return [" ".join(row.split()) for row in painted(*blocks, **options)][1:]


@pytest.mark.parametrize(
    ("block", "line"),
    [
        (tool(exit_code=1, decision=Decision(Outcome.ALLOWED, "you")), "✗ run pytest -q exit 1"),
        (tool(may_have_failed=True), "• run pytest -q"),
        (tool(status=ToolStatus.FAILED), "✗ run pytest -q failed"),
        (tool("a.py", Action.READ, decision=Decision(Outcome.ALLOWED, "mode ask")), "✓ read a.py"),
        (replace(tool("ls", decision=Decision(Outcome.UNASKED)), only_reads=True), "✓ run ls"),
        (tool("round", Action.SEARCH, matches=3, output="a\nb\nc"), "✓ search round 3 matches"),
        (tool(decision=Decision(Outcome.DENIED, "you"), output="The user said no"), "✗ run pytest -q denied by you"),
        (Plan((PlanStep("a", StepStatus.DONE), PlanStep("b", StepStatus.ACTIVE))), "▸ plan 1 of 2 done · b"),
        (tool(status=ToolStatus.PENDING, waiting=True, card=True), "? run pytest -q waiting for you"),
        (tool(status=ToolStatus.PENDING, waiting=True), "○ run pytest -q waiting"),
        (tool(decision=Decision(Outcome.UNASKED)), "✓ run pytest -q ! ran without asking"),
        (tool(decision=Decision(Outcome.DENIED, "you", "too slow")), "✗ run pytest -q denied by you: too slow"),
        (tool(decision=Decision(Outcome.DENIED, "mode plan", "The user is…")), "✗ run pytest -q denied by mode plan"),
        (tool(decision=Decision(Outcome.WITHDRAWN, "Stop")), "■ run pytest -q withdrawn by Stop"),
        (tool(status=ToolStatus.INTERRUPTED), "■ run pytest -q interrupted"),
        (tool("a.py", Action.READ, ToolStatus.FAILED, output="No such file"), "✗ read a.py No such file"),
        (edit(EDIT, status=ToolStatus.PENDING, waiting=True, card=True), "? edit cart.py +2 −1 · waiting for you"),
        (edit(EDIT, decision=Decision(Outcome.DENIED, "you")), "✗ edit cart.py +2 −1 · denied by you"),
        (edit(EDIT, status=ToolStatus.FAILED, output="No match"), "✗ edit cart.py +2 −1 · No match"),
        (tool(subagent="explore"), "▸ explore › 1 command pytest -q"),
        (tool("ls\u200b\nrm\r"), "✓ run ls\\u{200B} ↵ rm\\r"),
        (TurnSummary(Ending.STOPPED, 75, 0.04, 2, 5, 1), "── stopped · 2 files +5 −1 · 1m 15s · $0.04"),
        (TurnSummary(Ending.FAILED, 1), "── failed · 1s"),
        (AgentText("**First** idea\nnext ide", reasoning=True), "▸ Thinking… First idea"),
    ],
)
def test_it_is_one_line(block, line):
    assert drawn(block) == [line]


def test_a_long_command_gives_way_to_its_result():
    [line] = drawn(tool("x" * 500, exit_code=2, decision=Decision(Outcome.ALLOWED, "you")))
    assert line.endswith("xx… exit 2")


def test_a_running_command_shows_the_end_of_its_output():
    output = "".join(f"\x1b[32mline {number}\x1b[0m\n" for number in range(1000)) + "10%\r99%"
    lines = drawn(tool(status=ToolStatus.RUNNING, output=output))
    assert lines == ["● run pytest -q 1,001 lines", "│ line 996", "│ line 997", "│ line 998", "│ line 999", "│ 99%"]


def test_the_titles_of_all_kinds_of_call_line_up():
    assert len({painted(tool("title", action))[1].index("title") for action in Action}) == 1


@pytest.mark.parametrize(("ending", "kept"), [({}, 5), ({"exit_code": 1}, 8), ({"status": ToolStatus.FAILED}, 8)])
def test_a_finished_command_keeps_its_last_lines_and_a_failed_one_more_of_them(ending, kept):
    line, *tail = drawn(tool(output="".join(f"line {number}\n\n" for number in range(100)), **ending))
    assert line[0] == "✓✗"[bool(ending)] and tail == [f"│ line {number}" for number in range(100 - kept, 100)]


def test_who_allowed_a_call_is_told_if_it_was_a_risk_or_is_unfolded():
    harmless = tool("make", decision=Decision(Outcome.ALLOWED, "mode auto"))
    assert drawn(harmless) == ["✓ run make"] and drawn(harmless, unfolded=True)[0].endswith("allowed by mode auto")
    risky = replace(harmless, warning="Destructive: deletes files")
    assert drawn(risky) == ["✓ run make ! allowed by mode auto", "│ ! Destructive: deletes files"]


def test_a_short_diff_is_inline_with_one_line_of_context_and_its_numbers():
    patch = "@@ -38,7 +38,7 @@\n a\n b\n c\n-old\n+new\n \n e\n f\n@@ -90,1 +90,2 @@\n x\n+y\n"
    assert drawn(edit(FileChange("/p/cart.py", patch=patch))) == [
        *("✓ edit cart.py +2 −1", "│ 40 c", "│ 41 - old", "│ 41 + new"),
        *("│ ····", "│ 90 x", "│ 91 + y"),
    ]


def test_a_fragment_of_a_file_gets_no_line_numbers():
    assert drawn(edit(EDIT))[1:] == ["│ keep", "│ - old", "│ + new", "│ + more"]


def test_a_long_diff_shows_its_start_and_how_much_more_there_is():
    created = FileChange("/p/new.py", ChangeKind.CREATE, new_text="".join(f"x{n}\n" for n in range(1, 2001)))
    assert drawn(edit(created))[1:] == [*(f"│ {n} + x{n}" for n in range(1, 9)), "│ … 1,992 more changed lines"]


def test_a_diff_of_many_files_or_of_huge_lines_stays_short():
    deleted = FileChange("/p/gone.py", ChangeKind.DELETE, old_text="a\n" * 50)
    lines = drawn(edit(deleted, *(FileChange(f"/p/{n}.js", new_text="x" * 100_000) for n in range(9))))
    assert lines[1:3] == ["│ gone.py · delete", "│ 0.js"] and lines[-1] == "│ … 6 more files" and len(lines) < 20


def test_a_call_unfolds_to_its_command_arguments_and_output():
    lines = drawn(tool("cd a\nmake", detail="timeout: 5", output="built\n"), unfolded=True)
    assert lines[1:] == ["│ $ cd a", "│ make", "│ timeout: 5", "│ built", ""]


def test_an_edit_unfolds_to_its_diff():
    lines = drawn(tool("cart.py", Action.EDIT, footprint=Footprint(changes=(EDIT, FileChange("/p/x")))), unfolded=True)
    assert lines[1:-1] == [
        "│ /p/cart.py",
        "│ keep",
        "│ - old",
        "│ + new",
        "│ + more",
        "│ /p/x · no diff supplied",
    ]


def test_calls_stack_and_other_blocks_stand_apart():
    lines = drawn(UserMessage("hi"), AgentText("hm", True), tool("a"), AgentText("\n"), tool("b"), AgentText("Done."))
    assert lines == ["› hi", "", "▸ Thought hm", "✓ run a", "✓ run b", "", "Done."]


def test_a_huge_message_folds_and_loses_nothing():
    message = UserMessage("\n".join(f"line {number}" for number in range(2000)))
    assert drawn(message)[-2:] == ["line 4", "▸ 2,000 lines, 18,889 characters in all"]
    assert drawn(message, unfolded=True)[1:-1] == message.text.split("\n")[1:]


def test_a_notice_shows_its_whole_cause_and_the_remedy():
    lines = drawn(Notice(Level.ERROR, "It failed", "because " * 1000, "Try again"))
    assert (lines[0], lines[-1]) == ("✗ It failed", "→ Try again")
    assert " ".join(lines).count("because") == 1000


def test_the_plan_marks_each_step_by_more_than_colour():
    plan = Plan(tuple(PlanStep(str(status), status) for status in StepStatus))
    assert drawn(plan, unfolded=True) == ["▾ plan 1 of 4 done", "○ pending", "● active", "✓ done", "✗ cancelled"]


def test_an_edit_is_copied_as_its_patch():
    assert source_of(tool("cart.py", Action.EDIT, footprint=Footprint(changes=(EDIT,)))).endswith(
        "@@ -1,2 +1,3 @@\n keep\n-old\n+new\n+more\n"
    )


def everything_holding(text):
    decision = Decision(Outcome.DENIED, text, text)
    allowed = Decision(Outcome.ALLOWED, text)
    change = FileChange(text, old_text=text, new_text=text + "!")
    return [
        *(UserMessage(text, (text,)), AgentText(text), AgentText(text, True), AgentText(f"```{text}\n{text}\n```")),
        AgentText(f"| {text} |\n|-|\n| {text} |"),
        tool(text, detail=text, output=text, subagent=text, decision=decision),
        tool(text, Action.EDIT, ToolStatus.FAILED, footprint=Footprint(changes=(change,)), output=text),
        tool(text, status=ToolStatus.RUNNING, output=text),
        *(edit(change, change), tool(text, subagent=text), replace(tool(text, decision=allowed), warning=text)),
        *(Plan((PlanStep(text, StepStatus.ACTIVE),)), Notice(Level.ERROR, text, text, text)),
    ]


@pytest.mark.parametrize("unfolded", [False, True])
@pytest.mark.parametrize("text", ["[/]", "[a=1,b=2]", "[b +", "Vec<String>", "\x1b]52;c;aGk=\x07", "\x9b2J"])
def test_markup_and_sequences_are_shown_as_text(text, unfolded):
    visible = text.replace("\x1b", "\\e").replace("\x07", "\\x07").replace("\x9b", "\\x9b")
    for block in everything_holding(text):
        screen = "".join(painted(block, width=120, unfolded=unfolded))
        assert visible in screen
        assert screen.isprintable()


@pytest.mark.parametrize("width", [1, 5, 9, 21, 40])
def test_every_row_is_exactly_as_wide_as_the_view(width):
    for unfolded in (False, True):
        rows = painted(*everything_holding("你好\t👨‍👩‍👧 wide " * 9), width=width, unfolded=unfolded)
        assert {cell_len(row) for row in rows} == {width}
