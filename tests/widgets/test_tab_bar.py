import pytest

from signoff.core.status import Activity
from signoff_widgets.tab_bar import TabLabel


@pytest.mark.parametrize(("room", "said"), [(17, "Claude worktree: "), (16, "Claude wt: "), (10, "wt: "), (3, "")])
def test_a_worktree_is_the_last_thing_that_a_narrow_tab_leaves_out(room, said):
    assert TabLabel("title", Activity.RESTING, "Claude", in_worktree=True).aside(room) == said
