"""Which folders need trust, and that no way of starting an agent goes round the question."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from signoff.core.status import Recovery
from signoff.session.internal.project_config import config_for
from signoff.session.values import AgentState
from signoff.store import schema
from signoff.store.database import FILE_NAME
from signoff.store.store import Store
from tests.session.harness import idle, notices, ready
from tests.waiting import until

HOOKS = ".claude/settings.json"


def put(folder, *names, text="{}"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def git(folder, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
    environment = {"PATH": "/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run([shutil.which("git"), *identity, *arguments], cwd=folder, env=environment, check=True)


def commit_all(folder):
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        git(folder, *arguments)


async def start(session):
    """The files that it asks about; none if the agent starts."""
    session.start()
    await until(lambda: session.view.trust_question or session._parts.process.agent)
    return session.view.trust_question.files if session.view.trust_question else ()


async def answer(session, trusted):
    session.answer_trust(await until(lambda: session.view.trust_question), trusted=trusted)
    await until(lambda: session.view.agent.state is not AgentState.STARTING)


async def work_in(session, agents):
    await session.submit("Hello")
    (await agents.prompted()).end()
    await idle(session)
    await session._parts.tasks.finish()


@pytest.mark.parametrize(
    ("agent", "file", "counts"),
    [
        ("claude", "repo/sub/.claude/settings.json", True),
        ("claude", "repo/.claude/settings.local.json", True),
        ("claude", "repo/.claude/agents/a.md", True),
        ("claude", ".mcp.json", True),
        ("claude", ".claude/settings.json", False),
        ("claude", "repo/sub/.claude/CLAUDE.md", False),
        ("claude", "repo/sub/.claude/rules/style.md", False),
        ("claude", "repo/sub/deeper/.mcp.json", False),
        ("claude", "repo/sub/.codex/config.toml", False),
        ("codex", "repo/.codex/config.toml", True),
        ("codex", "repo/sub/.codex/rules/all.rules", True),
        ("codex", "repo/sub/AGENTS.md", False),
        ("gemini", "repo/sub/.gemini/settings.json", True),
        ("gemini", ".gemini/.env", True),
        ("gemini", "repo/.gemini/settings.json", False),
        ("gemini", "repo/sub/GEMINI.md", False),
        ("vibe", "repo/sub/.vibe/hooks.toml", True),
        ("vibe", "repo/.vibe/tools/t.py", True),
        ("opencode", "opencode.jsonc", True),
        ("opencode", "repo/.opencode/plugins/p.js", True),
        ("opencode", "repo/.opencode/plans/p.md", False),
        ("attach:http://127.0.0.1:1", "repo/sub/opencode.json", True),
        ("acp:/opt/opencode acp", "repo/sub/opencode.json", True),
        ("acp:codex-acp", "repo/sub/.mcp.json", False),
        ("acp:unknown", "repo/sub/.mcp.json", True),
        ("acp:unknown", "repo/sub/.qwen/settings.json", True),
        ("acp:unknown", "repo/.github/hooks/start.json", True),
        ("acp:unknown", "repo/.github/workflows/ci.yml", False),
        ("acp:unknown", "repo/sub/AGENTS.md", False),
    ],
)
async def test_config_counts_where_the_agent_looks_for_it(bench, agent, file, counts):
    (directory := bench.project / "repo/sub").mkdir(parents=True)
    put(bench.project, "repo/.git/HEAD", file)
    found = config_for(bench.services, bench.services.agent(agent), directory)
    assert [each.path for each in found] == [bench.project / file] * counts


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("DATABASE_URL=x\nNODE_ENV=test\nGEMINI_API_KEY=k\nUPLOAD_PATH=/a\n", False),
        ("A=1\nexport NODE_OPTIONS = --require=./x.js", True),
        ("GEMINI_SANDBOX: ./run", True),
        ("\ufeffGOOGLE_GEMINI_BASE_URL=http://x", True),
        ("A=1\rBASH_ENV=x", True),
    ],
)
async def test_an_env_file_counts_for_gemini_if_it_steers_programs(bench, text, counts):
    put(bench.project, ".env", text=text)
    assert bool(config_for(bench.services, bench.services.agent("gemini"), bench.project)) is counts


@pytest.mark.parametrize("config", ['agents.codex.env.CODEX_HOME = "here"'])
async def test_the_users_own_config_is_no_projects_unless_a_relative_variable_makes_it_so(bench):
    home, services = bench.services.home, bench.services
    put(home, HOOKS, ".mcp.json", "opencode.json", ".vibe/config.toml", "shop/a.txt")
    for directory in (home, home / "shop"):
        assert not config_for(services, services.agent("acp:unknown"), directory)
    put(home, ".codex/worktrees/a/.codex/config.toml", "shop/here/config.toml")
    assert config_for(services, services.agent("codex"), home / ".codex/worktrees/a")
    assert config_for(services, services.agent("codex"), home / "shop")


async def test_a_yes_starts_the_agent_sends_what_waited_and_is_asked_for_once(bench, agents):
    put(bench.project, HOOKS, ".mcp.json", ".codex/config.toml")
    session = await bench.new("claude")
    await session.submit("Typed ahead")
    assert await start(session) == (HOOKS, ".mcp.json")
    assert session._parts.process.adapter is None
    await answer(session, True)
    await agents.prompted()
    assert await start(await bench.new("codex")) == ()


async def test_after_a_no_nothing_starts_and_no_stored_session_or_restart_makes_the_folder_trusted(bench):
    put(bench.project, HOOKS)
    session = await bench.new("claude")
    session.set_draft("A draft")
    await session.submit("A prompt")
    await answer(session, False)
    assert session._parts.process.adapter is None and session.view.recovery is Recovery.RESTART
    assert HOOKS in notices(session) and "/restart asks again" in notices(session)
    assert [item.prompt.text for item in session.view.queue] == ["A prompt"]
    session.restart()
    await until(lambda: session.view.trust_question)
    await bench.close(session)
    assert await start(await bench.resume(session.id)) == (HOOKS,)
    assert await start(await bench.new("claude")) == (HOOKS,)


async def test_working_with_one_agent_does_not_answer_for_another_agents_config(bench, agents):
    put(bench.project, HOOKS)
    await work_in(session := await bench.new("codex"), agents)
    session.restart("claude")
    assert await start(session) == (HOOKS,)
    session.restart("codex")
    await ready(session)
    assert session.view.trust_question is None


async def test_a_folder_that_was_worked_in_is_trusted_but_not_a_clone_inside_it(bench, agents):
    await work_in(await bench.new("claude"), agents)
    put(bench.project, ".mcp.json", "sub/a.txt", f"clone/{HOOKS}")
    assert await start(await bench.new("claude")) == ()
    assert await start(await bench.new("claude", bench.project / "sub")) == ()
    assert await start(await bench.new("claude", bench.project / "clone")) == (HOOKS,)


async def test_config_that_arrives_before_the_first_prompt_is_asked_about_at_the_next_start(bench):
    await ready(session := await bench.new("claude"))
    put(bench.project, HOOKS)
    session.restart()
    assert await start(session) == (HOOKS,)


async def test_a_worktree_shares_the_trust_of_its_project(bench):
    put(bench.project, HOOKS, "sub/a.txt")
    commit_all(bench.project)
    session = await bench.new("claude", worktree=True)
    assert await start(session) == (HOOKS,)
    await answer(session, True)
    assert await start(await bench.new("claude")) == ()
    assert await start(await bench.new("claude", bench.project / "sub", worktree=True)) == ()


async def test_a_linked_worktree_is_asked_about_the_config_of_its_main_checkout(bench, tmp_path):
    put(bench.project, "a.txt")
    commit_all(bench.project)
    git(bench.project, "worktree", "add", "-q", tmp_path / "linked")
    put(bench.project, ".claude/settings.local.json")
    asked = await start(await bench.new("claude", tmp_path / "linked"))
    assert asked == (str(bench.project / ".claude/settings.local.json"),)


async def test_a_files_name_cannot_forge_lines_in_the_question(bench):
    put(bench.project, ".claude/a\nb\x1b[2J")
    (name,) = await start(await bench.new("claude"))
    assert name.isprintable() and name.startswith(".claude/a\\nb")


async def test_an_upgrade_trusts_the_folders_that_have_sessions(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db, db:
        for statement in schema.MIGRATIONS[0]:
            db.execute(statement)
        rows = [("a", "/shop", None), ("b", "/shop", None), ("c", "/worktree", "/blog")]
        db.executemany("INSERT INTO sessions (id, directory, origin, record) VALUES (?, ?, ?, '{}')", rows)
        db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        db.execute("PRAGMA user_version = 1")
    store = Store(tmp_path)
    assert await store.trusted_among(["/shop", "/blog", "/worktree", "/other"]) == {"/shop", "/blog"}
    await store.close()
