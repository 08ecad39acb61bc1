"""`signoff apply`, as a script sees it."""

from pathlib import Path

import pytest

from tests.cli.test_run import documented_fields
from tests.e2e.user import json_lines
from tests.fakes.fake_acp_agent import script
from tests.workspace.project import commit_all, git, numbered, put


@pytest.fixture
def session_id(user):
    """Of a copy in which the agent changed a.txt and made an .env."""
    put(user.project, {"a.txt": numbered()})
    commit_all(user.project)
    steps = {"write": "a.txt", "content": numbered(l1="agent")}, {"write": ".env", "content": "A=1\n", "ask": False}
    done = user.run("run", "--worktree", "--mode", "edits", "--json", script(*steps))
    assert done.returncode == 0, done.stderr
    return json_lines(done.stdout)[-1]["session"]


def test_it_applies_onto_uncommitted_work_and_names_what_it_leaves_out(user, session_id):
    put(user.project, {"a.txt": numbered(l30="user")})
    done = user.run("apply", session_id[:6])
    assert done.returncode == 0, done.stderr
    assert "Applied 1 file" in done.stdout and "Left out .env: a protected path" in done.stderr
    assert (user.project / "a.txt").read_text() == numbered(l1="agent", l30="user")
    assert not (user.project / ".env").exists()
    assert "the result was not tested" in done.stderr
    [again] = user.json_of("apply", session_id)
    assert (again["status"], again["exit_code"], again["written"]) == ("nothing to apply", 0, [])
    assert set(again) == documented_fields("signoff apply")
    assert [(each["action"], each["subject"]) for each in user.json_of("log")][-1] == ("apply", "a.txt")


def copy_of(user):
    [folder] = {
        line[9:] for line in git(user.project, "worktree", "list", "--porcelain").split("\n") if "/worktrees/" in line
    }
    return Path(folder)


def test_each_file_has_its_letter_and_a_rename_is_one_line(user, session_id):
    copy = copy_of(user)
    put(copy, {"two\nlines": "new\n"})
    assert user.run("apply", session_id).stdout.splitlines()[1:] == ["  M a.txt", "  A two\\nlines"]
    (copy / "a.txt").rename(copy / "b.txt")
    (copy / "two\nlines").unlink()
    assert user.run("apply", session_id).stdout.splitlines()[1:] == ["  R a.txt → b.txt", "  D two\\nlines"]
    (copy / "b.txt").rename(copy / "c.txt")
    [done] = user.json_of("apply", session_id)
    assert done["changes"] == [{"kind": "R", "path": "c.txt", "from": "b.txt"}]
    assert (done["written"], done["check"]) == (["b.txt", "c.txt"], None)


def test_a_copy_that_was_deleted_by_hand_is_said_to_be_missing_once(user, session_id):
    git(user.project, "worktree", "remove", "--force", str(copy_of(user)))
    assert "folder was missing" in user.run("apply", session_id).stderr
    assert "folder was missing" not in user.run("apply", session_id).stderr


def test_a_script_can_tell_unapplied_work_from_that_of_a_removed_copy(user, session_id):
    def marks():
        [session] = user.json_of("sessions")
        return session["unapplied"], session["discarded"]

    assert marks() == (True, False)
    git(user.project, "worktree", "remove", "--force", str(copy_of(user)))
    assert marks() == (False, True)


def test_a_conflict_writes_nothing(user, session_id):
    put(user.project, {"a.txt": numbered(l1="user")})
    done = user.run("apply", session_id)
    assert (done.returncode, done.stdout, "a.txt: both sides changed the same lines" in done.stderr) == (1, "", True)
    assert (user.project / "a.txt").read_text() == numbered(l1="user")


def test_the_check_sees_the_merged_result_and_its_failure_writes_nothing(user, session_id):
    user.use_fake_agent(f'[projects."{user.project}"]\ncheck = "grep -x -e agent -e user a.txt; exit 7"')
    put(user.project, {"a.txt": numbered(l30="user")})
    done = user.run("apply", session_id)
    assert (done.returncode, "\nagent\nuser\nsignoff: check failed (exit 7)" in done.stderr) == (1, True), done.stderr
    assert (user.project / "a.txt").read_text() == numbered(l30="user")
    [forced] = user.json_of("apply", session_id, "--no-check")
    assert (forced["status"], forced["written"], forced["check"]) == ("applied", ["a.txt"], None)


def test_a_session_that_cannot_be_applied_says_why(user):
    in_place = user.json_of("run", "hello")[-1]["session"]
    for arguments, status, said in (
        ([in_place], 1, "project itself"),
        (["nothing"], 1, "signoff sessions"),
        ([""], 2, "empty"),
    ):
        done = user.run("apply", *arguments)
        assert (done.returncode, said in done.stderr, "Traceback" in done.stderr) == (status, True, False), done.stderr


def test_a_file_that_is_named_like_a_secret_keeps_its_reason(user):
    put(user.project, {".gitignore": "*.secret\n"})
    commit_all(user.project)
    done = user.run("run", "--worktree", "--mode", "edits", "--json", script({"write": "new.secret", "content": "x"}))
    assert "Skipped new.secret: ignored by git" in user.run("apply", json_lines(done.stdout)[-1]["session"]).stderr
