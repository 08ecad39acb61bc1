import pytest

from signoff.core.status import Activity
from signoff_widgets.tab_bar import TabLabel


@pytest.mark.parametrize(("room", "said"), [(17, "Claude worktree: "), (16, "Claude wt: "), (10, "wt: "), (3, "")])
def test_a_worktree_is_the_last_thing_that_a_narrow_tab_leaves_out(room, said):
    assert TabLabel("title", Activity.RESTING, "Claude", in_worktree=True).aside(room) == said


@pytest.mark.parametrize(("agents_differ", "said"), [(True, "OpenCode sb: "), (False, "sandbox: ")])
def test_a_narrow_tab_of_a_sandbox_keeps_the_agent_that_tells_it_from_the_others(agents_differ, said):
    label = TabLabel("[A] Fix it", Activity.RESTING, "OpenCode", in_worktree=True, sandboxed=True)
    assert label.aside(13, agents_differ=agents_differ) == said
