from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.core.overview import State, Summary, gist, in_order
from signoff.core.value import replace

_states = st.sampled_from([State.WAITING, State.WORKING, State.DONE])


@given(st.lists(st.tuples(_states, _states, st.sampled_from(["", "", "x", "y"])), max_size=8))
def test_those_that_wait_come_first_a_race_stays_together_and_a_shown_order_holds(rows):
    summaries = [Summary(str(tab), tab, "", "", state, race=race) for tab, (state, _, race) in enumerate(rows)]
    ordered = in_order(summaries)
    assert sorted(ordered, key=lambda each: each.tab) == summaries
    groups = [list(group) for _, group in groupby(ordered, lambda each: each.race or each.id)]
    assert len(groups) == len({each.race or each.id for each in summaries})
    waits = [[each.state is State.WAITING for each in group] for group in groups]
    for flags in (*waits, list(map(any, waits))):
        assert flags == sorted(flags, reverse=True)

    shown = [each.id for each in ordered]
    later = [replace(each, state=state) for each, (_, state, _) in zip(summaries, rows, strict=True)]
    new = Summary("new", 99, "", "", State.WAITING)
    assert [each.id for each in in_order([new, *later], shown)] == [*shown, "new"]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("## Summary\n\nI set the **`RATE`** to `a ** b ** c`:\n\n- more", "I set the RATE to a ** b ** c:"),
        ("```py\nx = 1\n```\n---\n| a |\n|---|\n1. 修复了", "修复了"),
        ("#12 is fixed, 2 * 3", "#12 is fixed, 2 * 3"),
        ("~~~\nstill code", ""),
    ],
)
def test_a_reply_is_summed_up_by_its_first_prose(reply, expected):
    assert gist(reply) == expected
