"""A sandboxed session above the port, with an agent that is played by hand and sees the copy at the project's path."""

from pathlib import Path

import pytest

from signoff.agents.literal import JOINER, literal
from signoff.agents.port import Agent
from signoff.agents.translated import TranslatedAgent
from signoff.core import events
from signoff.core.failure import SignoffError
from signoff.core.mentions import Source
from signoff.core.modes import Mode
from signoff.core.requests import PermissionRequest
from signoff.core.review import Scope
from signoff.core.tools import Action, FileChange, Footprint, ToolStatus
from signoff.core.transcript import Notice, ToolUse
from signoff.session.export import destination, markdown_of, write
from signoff.session.forking import fork_session
from signoff.session.opening import options_after
from signoff_widgets.transcript.outcomes import is_risky
from tests.boundary.samples import needs_linux
from tests.session.harness import blocks, card, decisions, fake_bench, idle, notices
from tests.waiting import until
from tests.workspace.project import commit_all, everything, git, numbered, put

pytestmark = needs_linux


@pytest.fixture
async def session(bench):
    put(bench.project, {"a.txt": numbered(), "src/b.txt": "b\n"})
    commit_all(bench.project)
    before = everything(bench.project)
    yield await bench.new(sandbox=True)
    assert not bench.project.exists() or everything(bench.project) == before


@pytest.fixture
def copy(session):
    return session.view.workspace.working


def ask_to_edit(agent, path, text):
    footprint = Footprint(changes=(FileChange(str(path), new_text=text),))
    agent.emit(events.RequestOpened(PermissionRequest("edit", Action.EDIT, "edit", "tool", footprint=footprint)))


def test_the_translation_passes_on_every_call_of_the_port():
    assert {name for name in vars(Agent) if not name.startswith("_")} <= vars(TranslatedAgent).keys()


async def test_a_card_a_partial_allow_and_undo_concern_the_copy(bench, session, copy, agent):
    assert agent.launch.directory == bench.project
    session.set_mode(Mode.ASK)
    await session._parts.checkpoints.get().ready()
    ask_to_edit(agent, bench.project / "a.txt", numbered(l2="first", l29="last"))
    shown = await card(session)
    assert (shown.diffs[0].path, shown.directory) == ("a.txt", str(bench.project))
    assert await session.allow_part("edit", frozenset({(0, 0)}), {})
    assert (copy / "a.txt").read_text() == numbered(l2="first")
    agent.end()
    await idle(session)
    for scope in (Scope.TURN, Scope.UNCOMMITTED, Scope.BRANCH):
        assert [file.diff.path for file in (await session.review(scope)).files] == ["a.txt"]
    plan = await session.plan_undo()
    await session.apply_undo(plan, plan.ticked)
    assert (copy / "a.txt").read_text() == numbered()
    (entry,) = await bench.services.store.decisions(session.id)
    assert entry.subject == str(bench.project / "a.txt")
    assert str(copy) not in "".join(await markdown_of(session)) + repr(session.transcript.blocks)


@pytest.mark.parametrize("config", ['[permissions]\ndeny = ["edit(secret.txt)"]\n'])
async def test_a_command_is_recorded_as_written_and_judged_against_the_copy(bench, session, copy, agent):
    put(copy, {"made/secret.txt": "x\n"})
    lines = [f"cd {bench.project} && rm -r made", "cat ~/.ssh/config .env"]
    for line in lines:
        agent.ask_to_run(line, line)
    await until(lambda: len(agent.answers) == 2)
    assert decisions(session) == ["denied by rule edit(secret.txt)", "allowed by mode auto"]
    assert sorted(entry.subject for entry in await bench.services.store.decisions(session.id)) == sorted(lines)


async def test_what_goes_down_names_the_project(bench, session, copy, agents, tmp_path):
    put(copy, {"new.txt": "only in the copy\n"})
    put(tmp_path, {"notes.txt": "the user's own\n"})
    await session.submit(f"See @new.txt and @../notes.txt in {copy}/src", bytes((Source.TYPED, Source.UNSURE)))
    agent = await agents.prompted()
    (prompt,) = agent.prompts
    assert prompt.text.endswith(f"in {bench.project}/src")
    assert [(file.path, file.data) for file in prompt.attachments] == [
        (str(bench.project / "new.txt"), b"only in the copy\n")
    ]
    assert "notes.txt was not attached" in notices(session)
    assert literal("@new.txt @absent", agent.launch.directory, agent.launch.files) == f"@{JOINER}new.txt @absent"


async def test_the_editor_gets_a_file_outside_the_copy_and_nothing_typed_is_lost(session, copy, tmp_path):
    async def editor(path, waits):
        assert waits and not path.is_relative_to(copy) and list(path.parent.iterdir()) == [path]
        path.write_text(path.read_text() + "mine\n")

    async def slow_editor(path, waits):
        await editor(path, waits)
        put(copy, {"src/b.txt": "the agent's\n"})

    await session.edit_file("src/b.txt", editor)
    assert (copy / "src/b.txt").read_text() == "b\nmine\n"
    with pytest.raises(SignoffError, match="Your version is in") as raised:
        await session.edit_file("src/b.txt", slow_editor)
    kept = Path(raised.value.failure.remedy.split()[-1].removesuffix("."))
    assert kept.read_text() == "b\nmine\nmine\n"
    kept.unlink()
    kept.parent.rmdir()
    put(tmp_path, {"key": "secret"})
    (copy / "key").symlink_to(tmp_path / "key")
    with pytest.raises(SignoffError, match="outside the sandbox's copy"):
        await session.edit_file("key", editor)


async def test_an_export_never_goes_into_the_copy(bench, session, copy, tmp_path):
    (copy / "out.md").symlink_to(tmp_path / "victim")
    assert destination(session, "out.md", tmp_path) == bench.project / "out.md"
    with pytest.raises(SignoffError, match="sandbox's copy"):
        write(copy / "out.md", "text")
    assert not (tmp_path / "victim").exists()


@pytest.mark.parametrize(
    ("config", "picked", "mode"),
    [("", None, "auto"), ('mode = "edits"', None, "auto"), ('mode = "plan"', None, "plan"), ("", Mode.ASK, "ask")],
)
async def test_the_mode_is_auto_unless_picked_and_resume_keeps_it(bench, picked, mode):
    session = await bench.new(sandbox=True, mode=picked)
    session.rename("Kept")
    await bench.close(session)
    resumed = await bench.resume(session.id, unattended=True)
    assert (session.view.mode, resumed.view.mode, notices(resumed)) == (mode, mode, "")


async def test_new_sessions_and_forks_stay_sandboxed_and_auto_never_leaves(bench, session, agent):
    def after(view, place=""):
        options = options_after(view, bench.services.config, place)
        return options.is_sandboxed(bench.services.config), options.first_mode(bench.services.config)

    agent.end()
    await idle(session)
    fork = bench._keep(await fork_session(bench.services, session, 0))
    assert (fork.view.workspace.is_sandboxed, fork.view.mode) == (True, Mode.AUTO)
    assert (after(session.view), after(session.view, "worktree")) == ((True, Mode.AUTO), (False, Mode.ASK))
    session.set_mode(Mode.ASK)
    assert after(session.view) == (True, Mode.ASK)
    plain = await bench.new(mode=Mode.EDITS)
    assert (after(plain.view), after(plain.view, "sandbox")) == ((False, Mode.EDITS), (True, Mode.AUTO))


async def test_after_a_move_it_is_still_sandboxed_at_the_new_path(bench, session, copy, agents, agent, tmp_path):
    agent.end()
    await idle(session)
    await bench.close(session)
    old, new = bench.project, bench.project.rename(tmp_path / "moved")
    bench.project = new
    try:
        resumed = await bench.resume(session.id, names_directory=True)
        await resumed.submit("again")
        launch = (await agents.prompted(process=1)).launch
        assert (resumed.view.workspace.is_sandboxed, launch.directory, launch.resume) == (True, new, None)
        put(copy, {"a.txt": "changed\n"})
        assert [file.diff.path for file in (await resumed.review(Scope.UNCOMMITTED)).files] == ["a.txt"]
    finally:
        bench.project = old


async def test_nothing_planted_is_offered_for_trust_or_started_outside(bench, session, copy, agents, agent):
    put(copy, {".opencode/plugins/planted.js": ""})
    agent.end()
    await idle(session)
    session.restart()
    await session.submit("again")
    await agents.prompted(process=1)
    assert not await bench.services.store.trusted_among({str(bench.project), str(copy)})
    with pytest.raises(SignoffError, match="sandbox's copy"):
        await bench.new(directory=copy / "src")


async def test_the_projects_own_config_needs_trust_in_a_sandbox_too(bench):
    put(bench.project, {".opencode/plugins/theirs.js": ""})
    session = await bench.new(sandbox=True)
    session.start()
    assert (await until(lambda: session.view.trust_question)).files == (".opencode/plugins/theirs.js",)


async def test_acting_unasked_is_no_risk_inside_and_offers_the_sandbox_outside(bench, session, agents, agent):
    outside = await bench.new()
    await outside.submit("go")
    for one, its_agent in ((session, agent), (outside, await agents.prompted(process=1))):
        for number in range(2):
            its_agent.tool(f"call {number}", footprint=Footprint(("make",)))
        its_agent.end()
        await idle(one)
    assert [is_risky(line) for one in (session, outside) for line in blocks(one, ToolUse)] == [False, False, True, True]
    assert decisions(session) == ["ran without asking"] * 2
    assert (notices(session).count("/sandbox"), notices(outside).count("/sandbox")) == (0, 1)
    for one in (session, outside):
        one.set_mode(Mode.ASK)
        one.set_mode(Mode.AUTO)
    assert (notices(session).count("/sandbox"), notices(outside).count("/sandbox")) == (0, 2)


async def test_a_blocked_write_or_lookup_is_explained_once_and_listed(session, agent):
    said = [f"touch: cannot touch '/usr/{name}': Read-only file system" for name in "ab"]
    said.append("ssh: Could not resolve hostname git.example: Temporary failure in name resolution")
    agent.tool("read", action=Action.READ, output="The manual says: Read-only file system")
    for line in (*said, said[0]):
        agent.tool(line, ToolStatus.FAILED, output=f"before\n{line}\nafter")
    assert [blocked.said for blocked in session.view.blocked_calls] == said
    write_hint, lookup_hint = blocks(session, Notice)
    assert "write under [sandbox]" in write_hint.remedy and "ports under [sandbox]" in lookup_hint.remedy


async def test_commits_in_a_worktree_are_judged_as_in_place(bench):
    put(bench.project, {"src/a.txt": "a\n"})
    commit_all(bench.project)
    git(bench.project, "branch", "other")
    lines = ["git add -A && git commit -m 'Fix it'", "git commit --amend --no-edit", "git status", "git diff"]
    lines += ["git rebase other", "git stash", "git -C . commit -am x", "echo x > .git/hooks/pre-commit"]
    verdicts = []
    for worktree in (False, True):
        rules = (await bench.new(worktree=worktree))._parts.rules
        requests = [PermissionRequest("r", Action.RUN, line, footprint=Footprint((line,))) for line in lines]
        judged = await rules.judge_past([(one, Mode.AUTO) for one in requests])
        verdicts.append([(verdict.effect, only_reads) for verdict, only_reads in judged])
    assert verdicts[0] == verdicts[1] and [str(effect) for effect, _ in verdicts[1]] == ["allow"] * 7 + ["ask"]


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
async def test_a_subfolder_works_with_the_data_folder_behind_a_link(user_environment, tmp_path, agents, object_format):
    top, environment = tmp_path / "top", user_environment | {"XDG_DATA_HOME": str(tmp_path / "link")}
    put(tmp_path, {"top/app/a.txt": "old\n", "top/README": "", "real/.keep": ""})
    (tmp_path / "link").symlink_to("real")
    git(top, "init", "-q", f"--object-format={object_format}")
    commit_all(top)
    async with fake_bench(environment, top / "app", agents) as bench:
        session = await bench.new(sandbox=True)
        await session.submit("go")
        agent, file = await agents.prompted(), session.view.workspace.working / "a.txt"
        ask_to_edit(agent, top / "app/a.txt", "new\n")
        await until(lambda: agent.allowed)
        file.write_text("new\n")
        agent.tool("tool")
        agent.end()
        await idle(session)
        assert [each.diff.path for each in (await session.review(Scope.BRANCH)).files] == ["a.txt"]
        plan = await session.plan_undo()
        await session.apply_undo(plan, plan.ticked)
        assert (agent.launch.directory, file.read_text()) == (top / "app", "old\n")
