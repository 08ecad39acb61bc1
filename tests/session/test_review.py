"""Another agent's review, with agents that are played by hand. The first process is the author."""

import asyncio
import json
import shutil

import pytest

from signoff.core import events, review_request
from signoff.core.asking import NEVER_ASKS, UNKNOWN_MODE
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.models import Usage
from signoff.core.requests import Deny, Question, QuestionRequest
from signoff.core.tools import Action, Footprint, ToolCall, ToolStatus
from signoff.core.transcript import Notice, TurnSummary
from signoff.core.value import replace
from signoff.session.copy_cleanup import sweep
from signoff.session.entrants import Entrant
from signoff.session.reviewing.starting import read_reviewer, start_review
from tests.boundary.samples import needs_linux
from tests.session.harness import bench_for, blocks, idle, notices
from tests.session.reviewing import CART, FIXED, ask, author_of, finished, install
from tests.waiting import until
from tests.workspace.project import commit_all, everything, git, numbered, put


@pytest.fixture
def user_environment(user_environment, tmp_path):
    return install(user_environment, tmp_path)


@pytest.fixture(autouse=True)
def sandbox(monkeypatch):
    """Agents that are played by hand start no process. Set `obstacle` for a machine with no sandbox."""

    async def require(*_):
        if require.obstacle:
            raise SignoffError(require.obstacle)

    require.obstacle = None
    for module in ("sandboxing", "reviewing.starting"):
        monkeypatch.setattr(f"signoff.session.{module}.require_sandbox", require)
    return require


@pytest.fixture
async def author(bench, agents, sandbox):
    sandbox.obstacle = "bubblewrap is not installed"
    return await author_of(bench, agents)


def copies(bench):
    return sorted(path.name for path in bench.services.data.glob("copies/*"))


async def places(author):
    return [(each.finding.where, each.is_outdated) for each in await author.findings()]


@needs_linux
@pytest.mark.parametrize("place", ["outside git", "subfolder", "worktree", "sandbox"])
async def test_the_reviewer_has_the_authors_files_in_a_copy_that_goes_with_it(bench, agents, place, bugs):
    top = bench.project
    folder = top / "shop" if place == "subfolder" else top
    put(folder, {"cart.py": CART, "old.py": "old\n"})
    if place != "outside git":
        git(top, "init", "-q")
        commit_all(top)
    put(folder, {".env": "KEY=1\n"})
    options = {"worktree": place == "worktree", "sandbox": place == "sandbox", "directory": folder}
    author = await author_of(bench, agents, {"cart.py": FIXED, "old.py": None, "new.py": "new\n"}, **options)
    working, own_copies = author.view.workspace.working, copies(bench)
    if working != folder:
        put(folder, {"later.py": "The user's, which the author does not have\n"})
    before = everything(top), everything(working)

    reviewer = await ask(bench, agents, author, "rounding")
    (copy,) = (path / folder.relative_to(top) for path in bench.services.data.glob("worktrees/*/*/") if path != working)
    assert {path.name for path in copy.iterdir()} - {".git"} == {"cart.py", "new.py"}
    assert (copy / "cart.py").read_text() == FIXED
    prompt = reviewer.prompts[0].text
    assert all(part in prompt for part in ("Fix @cart.py", "+    return round(net)", "-old", "for this: rounding"))
    assert not reviewer.prompts[0].attachments
    put(copy, {"cart.py": "The reviewer's\n"})
    reviewer.say(f"- {reviewer.launch.directory}/cart.py:12: Too early.")
    reviewer.end()

    (found,) = await finished(bench, author, own_copies)
    assert (found.reviewer, found.finding.where, found.finding.quote) == ("Codex", "cart.py:12", "return round(net)")
    assert "Codex reviews 3 files, in a sandboxed copy" in notices(author)
    assert (everything(top), everything(working)) == before
    assert reviewer.closed and not copy.exists() and not bugs
    assert [hit.record.id for hit in await bench.services.store.sessions()] == [author.id]


async def test_findings_follow_their_lines_and_outlast_a_restart(bench, agents, author):
    reviewer = await ask(bench, agents, author)
    put(bench.project, {"cart.py": "import decimal\n" + FIXED})
    reviewer.say("- cart.py:12: One\n- cart.py:2-3: Two\n- cart.py:5: Three\n- cart.py:99: Four\n- Five")
    reviewer.end()
    one, two, *_, five = await finished(bench, author)
    author.pick_findings([one.key], True)
    author.reword_finding(two.key, "Mine")
    author.dismiss_findings([five.key])
    await bench.close(author)

    put(bench.project, {"cart.py": "# Cart\nimport decimal\n" + FIXED.replace("step_5", "other")})
    author = await bench.resume(author.id)
    assert await places(author) == [
        ("cart.py:14", False),
        ("cart.py:4-5", False),
        ("cart.py:7", True),
        ("cart.py:99", False),
    ]
    found = [each.finding for each in await author.findings()]
    assert [(each.text, each.is_picked) for each in found[:2]] == [("One", True), ("Mine", False)]
    assert "Review by Codex: 4 findings, 1 note" in notices(author)

    await start_review(bench.services, author, Entrant("codex"))
    second = await until(lambda: agents.made[-1] is not reviewer and agents.made[-1].prompts and agents.made[-1])
    second.say("- cart.py:1: Six")
    second.end()
    assert [each.is_earlier for each in await finished(bench, author)] == [True] * 4 + [False]


@pytest.mark.parametrize("config", ['[permissions]\nallow = ["run(make *)"]\ndeny = ["read(private/**)"]'])
async def test_with_no_sandbox_the_reviewer_may_only_read(bench, agents, sandbox):
    sandbox.obstacle = "bubblewrap is not installed"
    author = await author_of(bench, agents, {"cart.py": FIXED, ".env": "KEY=hush\n", "private/a": "hush\n"})
    await author._parts.rules.grant(("edit(*)",), for_project=True)
    reviewer = await ask(bench, agents, author)
    assert "hush" not in reviewer.prompts[0].text
    reviewer.ask_to_run("read", "cat cart.py")
    reviewer.ask_to_run("make", "make clean")
    reviewer.ask_to_write("write", "cart.py")
    reviewer.emit(events.RequestOpened(QuestionRequest("question", (Question("Which?"),))))
    await until(lambda: len(reviewer.answers) == 4)
    assert reviewer.allowed == ["read"] and not author.view.cards
    assert sum(isinstance(answer, Deny) for _, answer in reviewer.answers) == 3

    reviewer.end(events.Ending.DENIED)
    await agents.prompted(2, process=1)
    reviewer.tool("unasked", title="rm x", footprint=Footprint(("rm x",)))
    reviewer.say("Fine.")
    reviewer.end()
    assert [each.finding.text for each in await finished(bench, author)] == ["Fine."]
    told = ("bubblewrap is not installed. So all that", ".env, private/a are not shown", "run make clean")
    assert all(part in notices(author) for part in told), notices(author)
    logged = await bench.services.store.decisions(author.id)
    assert "without asking:\n  run rm x" in notices(author)
    assert ("make clean", "denied") in [(each.subject, each.outcome) for each in logged if "reviewer" in each.by]


@pytest.mark.parametrize("gap", [NEVER_ASKS, UNKNOWN_MODE])
async def test_with_no_sandbox_a_reviewer_that_acts_unasked_gets_no_prompt(bench, agents, author, gap):
    agents.asking_gap = gap
    await start_review(bench.services, author, Entrant("codex"))
    assert await finished(bench, author) == []
    assert f"Codex {gap.fact}\nWith no sandbox" in notices(author)
    assert not agents.made[1].prompts and agents.made[1].closed


async def test_a_tools_new_cache_is_not_reviewed(bench, agents, sandbox):
    sandbox.obstacle = "bubblewrap is not installed"
    author = await author_of(bench, agents, {"cart.py": FIXED, "__pycache__/cart.pyc": "compiled"})
    reviewer = await ask(bench, agents, author)
    assert "cart.pyc" not in reviewer.prompts[0].text and "Codex reviews 1 file," in notices(author)


async def test_with_no_sandbox_a_reviewer_is_ended_by_its_first_unasked_edit(bench, agents, author):
    reviewer = await ask(bench, agents, author)
    reviewer.emit(events.ToolUpdated(ToolCall("edit", Action.EDIT, "cart.py", ToolStatus.DONE)))
    await finished(bench, author)
    assert "Codex has edited a file without asking" in notices(author) and reviewer.closed


async def test_the_reviewers_cost_counts_for_the_session_and_for_none_of_its_turns(bench, agents, author):
    reviewer = await ask(bench, agents, author)
    await author.submit("Go on")
    agent = await agents.prompted(2, process=0)
    reviewer.emit(events.UsageUpdated(Usage(cost=2)))
    reviewer.say("No findings.")
    reviewer.end()
    assert await finished(bench, author) == []
    assert "Review by Codex: no findings" in notices(author) and "/diff" not in notices(author)
    agent.emit(events.UsageUpdated(Usage(cost=3)))
    agent.end()
    await idle(author)
    assert (author.view.record.usage.cost, blocks(author, TurnSummary)[-1].cost) == (5, 3)


@pytest.mark.parametrize("config", ['[notify]\ncommand = ["tee", "-a", "~/heard"]'])
async def test_the_notify_command_hears_of_the_review_and_not_of_the_reviewers_turn(bench, agents, author):
    reviewer = await ask(bench, agents, author)
    reviewer.say("Fine.")
    reviewer.end()
    await finished(bench, author)
    heard = bench.services.home / "heard"
    await until(lambda: heard.exists() and "Fine." in heard.read_text())
    told = [json.loads(line) for line in heard.read_text().splitlines()]
    assert [(each["event"], each["session"]) for each in told] == [("turn", author.id), ("review", author.id)]


async def test_a_large_change_is_read_from_the_copy(bench, agents, sandbox):
    sandbox.obstacle = "No sandbox"
    author = await author_of(bench, agents, {"large.txt": numbered(10_000)})
    reviewer = await ask(bench, agents, author)
    (patch,) = reviewer.launch.directory.glob("*.diff")
    assert patch.read_text().count("\n+") > 10_000
    assert patch.name in reviewer.prompts[0].text and len(reviewer.prompts[0].text) < review_request.CHANGE_BUDGET


@pytest.mark.parametrize("how", ["stop", "close", "die", "deny"])
async def test_what_was_found_is_kept_however_the_review_ends(bench, agents, author, how, bugs):
    reviewer = await ask(bench, agents, author)
    reviewer.say("cart.py:12 rounds early.")
    reviewer.tool("make")
    if how == "stop":
        author.stop()
        assert reviewer.wire[-1] == "stop"
    elif how == "close":
        await bench.close(author)
        author = await bench.resume(author.id)
    elif how == "die":
        reviewer.die(9)
    elif how == "deny":
        for turn in range(1, 5):
            (await agents.prompted(turn, process=1)).end(events.Ending.DENIED)
    assert [each.finding.where for each in await finished(bench, author)] == ["cart.py:12"]
    told = {"die": "failed\nCodex exited", "deny": "kept asking"}.get(how, "was stopped")
    assert told in notices(author)
    assert all(agent.closed for agent in agents.made[1:]) and not bugs


async def test_a_review_has_a_time_limit(bench, agents, author):
    services = replace(bench.services, timeouts=replace(bench.services.timeouts, review=0.05))
    await start_review(services, author, Entrant("codex"))
    await finished(bench, author)
    assert "It was not done after" in notices(author) and all(agent.closed for agent in agents.made[1:])


@pytest.mark.parametrize("steps", [0, 8, 40])
async def test_a_stop_before_the_reviewer_is_ready_leaves_nothing(bench, agents, author, steps, bugs):
    agents.gate = asyncio.Event()
    await start_review(bench.services, author, Entrant("codex"))
    with pytest.raises(SignoffError, match="Codex is still reviewing"):
        await start_review(bench.services, author, Entrant("codex"))
    for _ in range(steps):
        await asyncio.to_thread(copies, bench)
    author.stop()
    assert await finished(bench, author) == []
    assert blocks(author, Notice)[-1].text == "The review by Codex was stopped"
    assert not any(agent.prompts for agent in agents.made[1:]) and not bugs


async def test_what_a_kill_leaves_is_cleared_away(bench, agents, author, tmp_path):
    reviewer = await ask(bench, agents, author)
    put(reviewer.launch.directory, {"scratch.py": "The reviewer's\n"})
    await bench.services.store.flush()
    data = tmp_path / "after the kill"
    shutil.copytree(bench.services.data, data, symlinks=True)
    async with bench_for(bench.services.environment, bench.project, agents, data) as later:
        await sweep(later.services, list(data.glob("copies/*")), "opencode")
        assert not copies(later) and not list(data.glob("worktrees/*/*"))
        assert [hit.record.id for hit in await later.services.store.sessions()] == [author.id]
        assert "The review by Codex was cut short" in notices(await later.resume(author.id))


@pytest.mark.parametrize(
    ("who", "told"),
    [
        (Entrant("codex"), "To log in, run `"),
        (Entrant("codex", "lab/z"), "No model is named lab/z"),
    ],
)
async def test_a_reviewer_that_cannot_begin_says_why(bench, agents, author, who, told):
    agents.start_errors += [SignoffError("Not logged in", kind=FailureKind.LOGIN)] * (not who.model)
    await start_review(bench.services, author, who)
    assert await finished(bench, author) == []
    assert blocks(author, Notice)[-1].text.endswith("failed") and told in notices(author)
    assert not agents.made[1].prompts and author.view.recovery is None


async def test_a_model_of_the_same_agent_reviews(bench, agents, author):
    await until(lambda: author.view.models.all)
    assert read_reviewer("check the @locks", author.view, bench.services) == (None, "check the @locks")
    with pytest.raises(SignoffError, match="Did you mean codex"):
        read_reviewer("codx", author.view, bench.services)
    who, focus = read_reviewer("Beta  the locks", author.view, bench.services)
    reviewer = await ask(bench, agents, author, focus, who)
    assert reviewer.wire[-2] == ("model", "lab/b") and "for this: the locks" in reviewer.prompts[0].text
    assert author.view.reviewing.reviewer == "OpenCode (lab/b)"


async def test_the_folders_config_needs_trust_first(bench, agents, author):
    put(bench.project, {".codex/config.toml": "[mcp_servers.a]\n"})
    await author.revoke_trust(bench.services.agent("codex"))
    await start_review(bench.services, author, Entrant("codex"))
    author.answer_trust(await until(lambda: author.view.trust_question), trusted=False)
    await finished(bench, author)
    assert "is not trusted" in notices(author) and len(agents.made) == 1


@needs_linux
async def test_what_cannot_be_reviewed_is_refused_with_nothing_made(bench, agents, sandbox):
    async def refusal(session, agent="codex"):
        with pytest.raises(SignoffError) as error:
            await start_review(bench.services, session, Entrant(agent))
        return str(error.value)

    author = await author_of(bench, agents, sandbox=True)
    before = copies(bench)
    assert "has changed no file" in await refusal(await bench.new())
    assert "signoff install claude" in await refusal(author, "claude")
    sandbox.obstacle = "The sandbox broke"
    assert await refusal(author) == "The sandbox broke"
    await author.submit("more")
    assert "while a turn runs" in await refusal(author)
    assert copies(bench) == before
