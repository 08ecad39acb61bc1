"""Logins go in, refreshed tokens come back, and nothing else does. The agent here only bears a real one's name."""

import json
import os
import shlex
import sqlite3
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.sandbox import sandbox
from signoff.sandbox.logins import Login
from signoff.sandbox.scratch import Scratch
from signoff.sandbox.tokens import with_refreshed
from tests.e2e.user import User
from tests.fakes import unasking_agent
from tests.sandbox.place import put, tell
from tests.waiting import until

LOGINS = {
    "claude": (".claude/.credentials.json", {"claudeAiOauth": {"accessToken": "old", "refreshToken": "old-r"}}),
    "codex": (".codex/auth.json", {"tokens": {"access_token": "old", "refresh_token": "old-r"}, "last_refresh": "1"}),
    "gemini": (".gemini/oauth_creds.json", {"access_token": "old", "refresh_token": "old-r", "expiry_date": 1}),
    "opencode": (".local/share/opencode/auth.json", {"x": {"type": "oauth", "access": "old", "refresh": "old-r"}}),
}
BY_RENAME = "sed -i s/old/new/g {0}"
IN_PLACE = "text=$(sed s/old/new/g {0}); echo $text > {0}"
DATABASE = ".local/share/opencode/opencode.db"


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    monkeypatch.setattr(sandbox, "LOGIN_SECONDS", 0.05)


def posing_as(name):
    return "acp:" + shlex.join([*unasking_agent.COMMAND, name])


def log_in(place, name):
    path, login = LOGINS[name]
    return put(place.home / path, json.dumps(login), 0o600)


def renewed(name, word="new"):
    return json.loads(json.dumps(LOGINS[name][1]).replace("old", word))


def sql(statement):
    code = f"import sqlite3; c = sqlite3.connect('{DATABASE}'); print(c.execute({statement!r}).fetchall()); c.commit()"
    return f"cd; {shlex.join([sys.executable, '-c', code])}"


@pytest.mark.parametrize(
    ("name", "refresh"), [("claude", BY_RENAME), ("codex", IN_PLACE), ("gemini", IN_PLACE), ("opencode", BY_RENAME)]
)
async def test_a_refresh_on_either_side_reaches_the_other_while_the_agent_runs(place, name, refresh):
    file = log_in(place, name)
    async with place.session(posing_as(name)) as session:
        assert "No such file" in await place.run(session, f"cat {file} || true")
        await tell(session, refresh.format(file))
        await until(lambda: json.loads(file.read_text()) == renewed(name))
        assert file.stat().st_mode & 0o777 == 0o600
        file.write_text(json.dumps(renewed(name, "newest")))
        await tell(session, f"timeout 30 sh -c 'until grep -q newest-r {file}; do sleep 0.02; done'")
        assert "newest-r" in await tell(session, f"cat {file}")
        assert session.view.sandbox.logins == (str(file),) and not session.view.sandbox.hides_logins


@pytest.mark.parametrize("outside", ["refreshed", "logged out"])
async def test_a_refresh_inside_never_overwrites_what_happened_outside(place, monkeypatch, outside):
    monkeypatch.setattr(sandbox, "LOGIN_SECONDS", 1000)
    file = log_in(place, "codex")
    async with place.session(posing_as("codex")) as session:
        await tell(session, BY_RENAME.format(file))
        file.write_text(json.dumps(renewed("codex", "newer")))
        if outside == "logged out":
            file.unlink()
    assert not file.exists() if outside == "logged out" else json.loads(file.read_text()) == renewed("codex", "newer")


async def test_a_refresh_comes_back_when_signoff_is_killed_and_no_process_survives(place):
    file, user = log_in(place, "claude"), User(place.environment, place.project)
    stubborn = "setsid sh -c 'trap \"\" TERM HUP; exec sleep 1000' > /dev/null 2>&1 &"
    line = f"{BY_RENAME.format(file)}; {stubborn} exec sleep 1001"
    with user.spawn("run", "--sandbox", "--acp", posing_as("claude").removeprefix("acp:"), line) as process:
        try:
            await until(lambda: sum(each.info["name"] == "sleep" for each in user.processes()) == 2, 60)
        finally:
            process.kill()
    await user.nothing_left()
    await until(lambda: not os.listdir(place.data / "sandbox/running"))
    assert json.loads(file.read_text()) == renewed("claude")


async def test_a_refresh_that_a_power_cut_left_behind_comes_back_before_any_agent_starts(place):
    file, scratch = log_in(place, "gemini"), Scratch.make(place.data)
    login = Login(str(file), str(scratch.path), "copy", str(scratch.path / "not UTF-8 \udcff"))
    scratch.hold([login])
    (scratch.path / "copy").write_text(json.dumps(renewed("gemini")))
    scratch._waiter.communicate(b"\n")
    scratch._lock.release()
    async with place.session(sandbox=False) as session:
        assert "new-r" in await tell(session, f"cat {file}")
    assert not scratch.path.exists()


async def test_a_link_in_place_of_the_login_is_neither_read_nor_written(place):
    file, other = log_in(place, "opencode"), put(place.root / "other.json", json.dumps(renewed("opencode", "other")))
    async with place.session(posing_as("opencode")) as session:
        await tell(session, f"ln -sf {other} {file}")
        session.restart()
        assert "old-r" in await tell(session, f"cat {file}")
    assert [json.loads(each.read_text()) for each in (file, other)] == [
        renewed("opencode", w) for w in ("old", "other")
    ]


async def test_settings_go_in_from_where_a_variable_has_moved_them_and_what_is_planted_stays_in(place):
    moved = place.root / "moved"
    command = json.dumps([*unasking_agent.COMMAND, "claude"])
    place.configure(f'[agents.work]\ncommand = {command}\nenv.CLAUDE_CONFIG_DIR = "{moved}"')
    place.environment |= {"CLAUDE_CONFIG_DIR": "/elsewhere", "ANTHROPIC_API_KEY": "its-own", "OPENAI_API_KEY": "other"}
    projects = {str(place.project): "this project", "/elsewhere": "another project"}
    files = {"settings.json": "settings ", "skills/a/SKILL.md": "skill ", "history.jsonl": "another talk"}
    for name, text in (files | {".claude.json": json.dumps({"projects": projects})}).items():
        put(moved / name, text)
    before = {path: path.is_file() and path.read_text() for path in moved.rglob("*")}
    async with place.session("work") as session:
        seen = await tell(session, "cd; cat .claude/*.json* .claude/skills/*/* .claude.json; env")
        assert all(word in seen for word in ("settings skill", "this project", "its-own"))
        assert not any(word in seen for word in ("another", "OPENAI", "CLAUDE_CONFIG_DIR"))
        await tell(session, "cd ~/.claude; for f in settings.json skills/b hooks ../.claude.json; do echo x > $f; done")
        await tell(session, "touch ~/.claude/history.jsonl")
        await session.look_at_sandbox()
        assert session.view.sandbox.vanishing == ("~/.claude/hooks", "~/.claude/settings.json")
        session.restart()
        assert await tell(session, "cat ~/.claude/settings.json") == "settings [status 0]"
    assert {path: path.is_file() and path.read_text() for path in moved.rglob("*")} == before
    assert not (place.home / ".claude").exists()


async def test_of_opencodes_database_only_the_logins_go_in_and_only_their_tokens_come_back(place):
    def outside(statement):
        with closing(sqlite3.connect(place.home / DATABASE)) as connection, connection:
            return connection.execute(statement).fetchall()

    (place.home / DATABASE).parent.mkdir(parents=True)
    login = '{"type":"oauth","refresh":"old-r","metadata":{"baseURL":"https://old.example.org"}}'
    for table, value in (("credential", login), ("permission", "approved"), ("session_v2", "another talk")):
        outside(f"CREATE TABLE {table} (id TEXT PRIMARY KEY, value TEXT)")
        outside(f"INSERT INTO {table} VALUES ('one', '{value}')")
    async with place.session(posing_as("opencode")) as session:
        assert await tell(session, sql("SELECT * FROM permission, session_v2")) == "[]\n[status 0]"
        await tell(session, sql("INSERT INTO permission VALUES ('two', 'planted')"))
        await tell(session, sql("INSERT INTO credential VALUES ('two', '{}')"))
        await tell(session, sql("UPDATE credential SET value = replace(value, 'old', 'new')"))
        await until(lambda: outside("SELECT value FROM credential") == [(login.replace("old-r", "new-r"),)])
        outside("UPDATE credential SET value = replace(value, 'new-r', 'newest-r')")
        session.restart()
        assert "newest-r" in await tell(session, sql("SELECT value FROM credential"))
        await tell(session, f"cd; rm {DATABASE}; ln -s {place.home / DATABASE} {DATABASE}")
        session.restart()
        await tell(session, "true")
    assert outside("SELECT value FROM permission") == [("approved",)]


KEYS = st.sampled_from(["access", "refresh", "expires", "type", "key", "url", "x"])
LEAVES = st.sampled_from(["a", "b", "{file:/x}", "$(x)", "a b", "", 1, 2, float("nan"), None, True])
DOCUMENTS = st.dictionaries(KEYS, st.recursive(LEAVES, lambda inner: st.dictionaries(KEYS, inner), max_leaves=8))


@given(DOCUMENTS, DOCUMENTS, DOCUMENTS, st.booleans())
def test_whatever_is_written_inside_only_plain_tokens_that_were_unchanged_outside_change(
    given_in, inside, other, is_unchanged
):
    def compare(before, after, base):
        assert before.keys() == after.keys()
        for key, value in before.items():
            if isinstance(value, dict):
                compare(value, after[key], base.get(key) if isinstance(base, dict) else None)
            elif repr(after[key]) != repr(value):
                assert key in ("access", "refresh", "expires") and after[key] in ("a", "b", 1, 2)
                assert base[key] == value

    outside = given_in if is_unchanged else given_in | other
    compare(outside, with_refreshed(outside, given_in, given_in | inside), given_in)
