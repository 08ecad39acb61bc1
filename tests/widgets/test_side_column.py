from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.core.review import FileTotal, SessionTotals
from signoff.core.tools import ChangeKind, PlanStep, StepStatus
from signoff_widgets.drawing.styles import styles_of
from signoff_widgets.palette import DARK
from signoff_widgets.side_column import Work, column, line
from tests.widgets.stage import HOSTILE

STYLES = styles_of(DARK)


def plan(done, total, text="step"):
    statuses = [StepStatus.DONE] * done + [StepStatus.ACTIVE] + [StepStatus.PENDING] * total
    return tuple(PlanStep(f"{text} {number}", statuses[number]) for number in range(total))


def words(strips):
    return [" ".join(strip.text.split()) for strip in strips]


def test_the_column_and_the_line_tell_the_plan_and_the_files():
    files = FileTotal("a/very/long/path/down/to/cart.py", added=1, removed=2), FileTotal("b.png", ChangeKind.CREATE)
    work = Work(plan(1, 3), SessionTotals(files))
    assert words(column(work, 25, 20, STYLES)) == [
        *("Plan 1 of 3", "✓ step 0", "● step 1", "○ step 2", ""),
        *("Changed 2 files +1 −2", "…th/down/to/cart.py +1 −2", "b.png new"),
    ]
    assert words([line(work, 76, STYLES)]) == ["Plan 1 of 3 ● step 1 Changed 2 files +1 −2"]
    assert words([line(Work(changes=work.changes), 76, STYLES)]) == ["Changed 2 files +1 −2 cart.py, b.png"]


def test_with_too_few_rows_it_keeps_the_current_step_and_counts_the_other_files():
    files = tuple(FileTotal(f"{number}.py", added=1) for number in range(200))
    assert words(column(Work(plan(20, 50), SessionTotals(files, 800)), 25, 9, STYLES)) == [
        *("Plan 20 of 50", "✓ step 19", "● step 20", "○ step 21", ""),
        *("Changed 1,000 files", "0.py +1 −0", "1.py +1 −0", "… 998 more"),
    ]


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 9), st.integers(0, 9), st.integers(25, 41), st.integers(0, 25))
def test_it_fits_its_room_and_shows_any_text_as_text(steps, files, width, height):
    text = f"你好\t\n{HOSTILE}" * 3
    work = Work(plan(steps // 2, steps, text), SessionTotals((FileTotal(text, added=10**6),) * files))
    rows = column(work, width, height, STYLES)
    assert len(rows) <= height and all(row.text.isprintable() for row in rows)
    assert (strip := line(work, width, STYLES)).text.isprintable() and strip.cell_length <= width
