"""A project's folder that is renamed or deleted under a running session."""

import shutil

import pytest

from signoff.core.events import Ending
from signoff.core.failure import Failure, SignoffError
from tests.session.harness import card, idle, notices, prompts
from tests.waiting import until


async def run_command(session, agent, effect, ending=Ending.DONE):
    agent.ask_to_run("request")
    await card(session)
    session.allow("request")
    await until(lambda: not session.view.cards)
    effect()
    agent.end(ending, Failure("It broke") if ending is Ending.FAILED else None)
    await idle(session)


@pytest.fixture
def file(bench):
    (bench.project / "a").write_text("old")
    return bench.project / "a"


async def test_no_turn_starts_and_nothing_is_recorded_while_the_folder_is_renamed(bench, file, session, agent, agents):
    await run_command(session, agent, lambda: file.write_text("new"), Ending.FAILED)
    renamed = bench.project.rename(bench.project.with_name("renamed"))
    await session.submit("second")
    assert f"{bench.project} no longer exists" in notices(session) and f"--resume {session.id}" in notices(session)
    assert [(item.prompt.text, item.held) for item in session.view.queue] == [("second", True)]
    for start in (session.resend, session.compact):
        with pytest.raises(SignoffError, match="no longer exists"):
            start()
    with pytest.raises(SignoffError, match="no longer exists"):
        await session.plan_undo()
    assert prompts(session) == ["first"]
    await bench.close(session)
    bench.project = renamed
    moved = await bench.resume(session.id, names_directory=True)
    assert [(row.diff.path, row.ours, row.problem) for row in (await moved.plan_undo()).files] == [("a", True, "")]
    moved.release_queue()
    await agents.prompted(process=1)
    assert prompts(moved) == ["first", "second"]


async def test_a_turn_that_deleted_the_folder_is_undone_and_the_held_prompt_goes(bench, file, session, agent, agents):
    await run_command(session, agent, lambda: shutil.rmtree(bench.project))
    await session.submit("second")
    assert "/undo restores it" in notices(session)
    plan = await session.plan_undo()
    await session.apply_undo(plan, plan.ticked)
    assert file.read_text() == "old"
    session.release_queue()
    await agents.prompted(2)
