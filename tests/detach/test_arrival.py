from hypothesis import given
from hypothesis import strategies as st

from signoff.core.guard import RELEASE, SETTLING
from signoff.tui.arrival import ArrivalGuard


def attached(shown_at=None):
    guard = ArrivalGuard()
    guard.hide()
    if shown_at is not None:
        guard.show(shown_at)
    return guard


@given(
    st.sampled_from([("enter", False), ("enter", True), ("y", True), ("ctrl+y", True)]),
    st.floats(-5, SETTLING * 0.99),
    st.lists(st.floats(0, RELEASE * 0.99), max_size=30),
)
def test_a_key_that_is_held_from_before_the_picture_counts_only_after_its_release(case, at, gaps):
    (key, in_dialog), guard = case, attached(shown_at=0)
    for gap in (0, *gaps):
        at += gap
        assert not guard.counts(key, at, in_dialog=in_dialog)
    assert guard.counts(key, max(at, 0) + RELEASE * 1.01, in_dialog=in_dialog)


def test_a_dialog_that_no_terminal_has_taken_hears_only_esc():
    guard = attached()
    assert [key for key in ("y", "escape", "enter") if guard.counts(key, 1000, in_dialog=True)] == ["escape"]


def test_a_line_can_be_typed_and_sent_at_once():
    guard = attached()
    assert all(guard.counts(key, 0, in_dialog=False) for key in ("h", "i", "enter"))
