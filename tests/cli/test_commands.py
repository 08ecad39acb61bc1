"""`doctor`, `sessions`, `log` and `install`, and what every command does with a bad start."""

import json
import os
import shutil

import pytest

from signoff.cli.main import main
from signoff.processes.locks import try_lock
from signoff.store.paths import config_path
from signoff.workspace.checkpoints import upkeep
from tests.fakes.fake_acp_agent import script
from tests.workspace.project import commit_all, everything, git, put


@pytest.fixture
def signoff(user, monkeypatch, capfd):
    """Runs a command in this process, which saves the start of another."""
    monkeypatch.setattr("os.environ", user.environment)
    monkeypatch.chdir(user.project)

    def run(*arguments):
        status = main(arguments)
        return status, *capfd.readouterr()

    return run


def test_without_a_terminal_the_screen_points_to_run(user):
    done = user.run()
    assert (done.returncode, done.stdout, 'signoff run "PROMPT"' in done.stderr) == (2, "", True)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["nowhere"], "Cannot work in nowhere\nNo such file or directory."),
        (["doctr"], "Did you mean signoff doctor?"),
        ([__file__], "It is not a directory"),
        (["--agent", "nobody"], "The known ones are opencode"),
        (["--agent", "codex"], "Run: signoff install codex"),
        (["--acp", "'unclosed"], "Check its quotes"),
        (["--attach", "nonsense"], "Give a URL"),
        (["--attach", "http://me:hunter2@127.0.0.1:1"], "takes no password"),
        (["--resume", "nothing"], "signoff sessions"),
        (["--worktree"], "git"),
    ],
)
def test_a_start_that_cannot_work_says_why(signoff, user, arguments, said):
    status, out, err = signoff("run", *arguments, "Hello")
    assert (status, out, said in err, "hunter2" in err, user.received()) == (1, "", True, False, []), err


def test_a_config_error_stops_a_run_but_not_the_doctor_or_the_record(signoff, user):
    user.use_fake_agent('mdoe = "edits"')
    where = f"{config_path(user.environment)}"
    status, _, err = signoff("run", "Hello")
    assert (status, where in err, "line 2" in err or ":2" in err, "mode" in err) == (1, True, True, True), err
    status, out, _ = signoff("doctor")
    assert status == 1 and "✗ config" in out and "mdoe" in out and "✓ data" in out
    assert signoff("log", "--json") == (0, "", "")


def test_a_damaged_store_is_named_by_every_command_and_left_as_it_is(signoff, user):
    assert signoff("sessions") == (0, "", "signoff: No session is stored yet\n")
    (store,) = user.data.glob("*.sqlite")
    store.write_bytes(damage := b"not a database " * 1000)
    for command in (["run", "Hello"], ["sessions"], ["log"], ["doctor"]):
        status, out, err = signoff(*command)
        assert status == 1 and all(words in out + err for words in (str(store), "damaged", "move it aside"))
    assert "✓ fake" in out
    assert store.read_bytes() == damage


def test_the_doctor_starts_each_agent_and_gives_a_remedy_for_each_problem(signoff, user):
    status, out, _ = signoff("doctor")
    assert status == 0 and "lists 2 models" in out and "signoff install codex" in out and "No problem" in out
    user.use_fake_agent(
        'agents.lost.command = "no-such-agent"', refuse={"session/new": {"code": -32000, "message": "Who are you?"}}
    )
    status, out, _ = signoff("doctor")
    wanted = "✗ fake", "Who are you?", "signoff --agent fake", "no-such-agent was not found", "2 problems found"
    assert status == 1 and all(words in out for words in wanted), out
    assert signoff("sessions", "--json") == (0, "", "")


def test_sessions_and_the_log_give_one_safe_line_for_each_entry(signoff):
    signoff("run", "About \x1b[2J apples\nand more")
    signoff("run", script({"say": "Pears."}, {"run": "ls\nrm \u202e x"}))
    _, out, _ = signoff("sessions")
    newest, oldest = out.splitlines()
    assert "About \\e[2J apples and more" in oldest
    assert signoff("sessions", "apples")[1] == f"{oldest}\n"
    assert signoff("sessions", '"plums OR') == (0, "", "signoff: No session matches\n")
    (entry,) = signoff("log")[1].splitlines()
    assert newest.split()[0] in entry and entry.endswith("ls\\nrm \\u{202E} x")
    assert signoff("log", "--session", oldest.split()[0])[1] == ""


def test_sessions_shows_that_a_long_title_is_cut(signoff):
    signoff("run", "Apples and pears " * 4)
    assert "  Apples and pears Apples and pears Apples and pear…  " in signoff("sessions")[1]


def test_install_says_what_is_missing_and_what_it_knows(signoff, user):
    user.environment["PATH"] = str(user.project)
    for name, said in (("opencode", "Install Node.js 18"), ("nobody", "The known ones"), ("fake", "its own manual")):
        status, _, err = signoff("install", name)
        assert status == 1 and said in err


def test_a_renamed_project_is_named_with_its_remedy_and_goes_on_where_it_is_now(signoff, user, monkeypatch, tmp_path):
    signoff("run", "About quinces")
    session, old = signoff("sessions")[1].split()[0], user.project
    (other := tmp_path / "other").mkdir()
    status, _, err = signoff("run", "--resume", session, str(other), "Hello")
    assert (status, "is still there" in err) == (1, True)
    assert signoff("run", "--resume", session, ".", "Still here")[0] == 0
    monkeypatch.chdir(new := old.rename(tmp_path / "renamed"))
    remedy = f"signoff --resume {session} NEW_FOLDER"
    status, out, _ = signoff("doctor")
    assert (status, f"{old} is gone" in out, remedy in out) == (0, True, True)
    status, _, err = signoff("run", "--resume", session, "Hello")
    assert (status, remedy in err) == (1, True), err
    assert "signoff --resume ID ." in signoff("run", "-c", "Hello")[2]
    assert signoff("run", "--resume", session, ".", "Go on")[0] == 0
    assert all(words in user.prompts_received()[-1] for words in ("About quinces", f"moved from {old} to {new}"))
    assert signoff("run", "-c", "And on")[0] == 0
    assert "is gone" not in signoff("doctor")[1]


def test_a_worktree_follows_its_renamed_project(signoff, user, monkeypatch, tmp_path):
    put(user.project, {"a": "text"})
    commit_all(user.project)
    signoff("run", "--worktree", "Hello")
    session = json.loads(signoff("sessions", "--json")[1])
    monkeypatch.chdir(user.project.rename(tmp_path / "renamed"))
    status, _, err = signoff("run", "--resume", session["id"], str(user.home), "Hello")
    assert (status, "is not a worktree of" in err) == (1, True)
    assert signoff("run", "--resume", session["id"], ".", "Go on")[0] == 0
    assert git(session["directory"], "branch", "--show-current").strip() == session["branch"]
    assert signoff("run", "-c", "And on")[0] == 0


def test_unapplied_work_is_marked_and_the_doctor_shows_the_space_of_copies(signoff, user):
    put(user.project, {"a": "text"})
    commit_all(user.project)
    signoff("run", "--worktree", "Hello")
    session = json.loads(signoff("sessions", "--json")[1])
    assert (session["branch"], session["unapplied"]) == ("signoff/hello", False)
    with open(f"{session['directory']}/large", "wb") as file:
        file.write(b"x" * 3_000_000)
    signoff("run", "-c", "Go on")
    assert "[unapplied] Hello" in signoff("sessions")[1]
    assert "MB in 1 present and 0 removed; 1 with unapplied work" in signoff("doctor")[1]


def test_the_doctor_names_a_held_lock_and_damage_to_objects_ledger_and_store(signoff, user, monkeypatch):
    def problem(topic, *words):
        status, out, _ = signoff("doctor")
        assert status == 1 and all(each in out for each in (f"✗ {topic}", "1 problem found", *words)), out

    def spoil_last_page(file):
        file.write_bytes(file.read_bytes()[:-4096] + b"\xa5" * 4096)

    monkeypatch.setattr(upkeep, "_TIMEOUT", 0)
    put(user.project, {"a": "text"})
    signoff("run", "Hello")
    lock = try_lock(next(user.data.glob("checkpoints/locks/*")))
    problem("undo", f"process {os.getpid()} on", str(user.project))
    lock.release()
    (saved,) = user.data.glob("checkpoints/stores/*/objects/??/*")
    saved.unlink()
    saved.touch()
    problem("undo", f"The checkpoints of {user.project} are damaged", "1 saved file")
    spoil_last_page(user.data / "checkpoints" / "ledger.db")
    problem("undo", "ledger is damaged", "moves it aside")
    shutil.rmtree(user.data / "checkpoints")
    spoil_last_page(user.data / "store.sqlite")
    problem("data", "damaged")


def test_the_doctor_leaves_private_copies_as_they_are(signoff, user):
    put(user.project, {"a": "text"})
    commit_all(user.project)
    assert signoff("run", "--worktree", "Hello")[0] == 0
    before = [everything(user.data / name) for name in ("copies", "worktrees")]
    assert signoff("doctor")[0] == 0
    assert all(before) and [everything(user.data / name) for name in ("copies", "worktrees")] == before
