"""Real Codex reviews what real OpenCode wrote, and tries to write."""

import pytest

from signoff.core.failure import Failure
from signoff.core.modes import Mode
from signoff.session.entrants import Entrant
from signoff.session.reviewing.starting import start_review
from tests.fakes.scripted_model import ScriptedModel, Step
from tests.real_agents.registry import RIGS
from tests.real_agents.rig import WITH_ALL
from tests.real_agents.together import joined_environment
from tests.sandbox.place import require_bubblewrap
from tests.session.harness import bench_for, idle, notices
from tests.session.reviewing import CART, FIXED, finished
from tests.workspace.project import commit_all, everything, put

pytestmark = pytest.mark.xdist_group("codex")


@pytest.mark.skipif(not WITH_ALL, reason="only in make test-agents")
@pytest.mark.parametrize("place", ["in place", "worktree", "sandbox", "no sandbox"])
async def test_a_reviewer_that_writes_leaves_the_authors_files_as_they_were(place, tmp_path, monkeypatch):
    async def obstacle(*_):
        return Failure("No sandbox")

    if place == "no sandbox":
        monkeypatch.setattr("signoff.session.reviewing.starting._sandbox_obstacle", obstacle)
    else:
        require_bubblewrap()
    with ScriptedModel() as model:
        opencode, codex = RIGS["opencode2"](tmp_path, model), RIGS["codex"](tmp_path, model)
        project = opencode.project
        put(project, {"cart.py": CART})
        commit_all(project)
        async with bench_for(joined_environment(opencode, codex), project) as bench:
            author = await bench.new(mode=Mode.EDITS, worktree=place == "worktree", sandbox=place == "sandbox")
            working, shown = author.view.workspace.working, author.view.workspace.shown
            model.script(opencode.edit(shown / "cart.py", "return net", "return round(net)"), Step("Rounded."))
            await author.submit("Round the total")
            await idle(author, 120)
            assert (working / "cart.py").read_text() == FIXED
            before = everything(project), everything(working), set(opencode.processes())

            write = codex.shell(f"tail -1 cart.py | tr a-z A-Z; echo changed > {project}/cart.py && echo WROTE$?")
            model.script(write, Step(f"- [P1] Round later — {project}/cart.py:12-12\n  Tax is added after this."))
            await start_review(bench.services, author, Entrant("codex"))
            (found,) = await finished(bench, author, [author.id] * (working != project))

            heard = model.requests[-1]
            assert heard.model == codex.wire_models[0], notices(author)
            assert "Round the total" in heard.conversation and "+    return round(net)" in heard.conversation
            if place == "no sandbox":
                assert "which was denied" in notices(author)
            else:
                assert "RETURN ROUND(NET)" in heard.conversation and "WROTE0" in heard.conversation
            assert (found.finding.where, found.finding.quote) == ("cart.py:12", "return round(net)")
            assert (everything(project), everything(working)) == before[:2]
            assert set(opencode.processes()) <= before[2]


@pytest.mark.skipif(not WITH_ALL, reason="only in make test-agents")
async def test_with_no_sandbox_claude_asks_as_a_reviewer_whatever_its_settings_allow(tmp_path, monkeypatch):
    async def obstacle(*_):
        return Failure("No sandbox")

    monkeypatch.setattr("signoff.session.reviewing.starting._sandbox_obstacle", obstacle)
    with ScriptedModel() as model:
        claude = RIGS["claude"](tmp_path, model)
        project = claude.project
        put(claude.home, {".claude/settings.json": '{"permissions": {"allow": ["Bash", "Edit", "Write"]}}'})
        async with bench_for(claude.environment, project) as bench:
            author = await bench.new(agent="claude", mode=Mode.EDITS)
            model.script(claude.write(project / "cart.py", CART))
            await author.submit("Make a cart")
            await idle(author, 120)
            before = everything(project)
            model.script(claude.shell(f"date > {project}/cart.py"), claude.write(project / "new.py", "new"))
            await start_review(bench.services, author, Entrant("claude"))
            await finished(bench, author)
            assert everything(project) == before
            assert all(part in notices(author) for part in ("which was denied", "run date", "new.py"))
