"""Commits and branches of a result, with real git and real shells."""

import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from signoff.core.applying import Merged
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.history import BranchRequest, Publishing, present_task, suggested_message
from signoff.core.transcript import Notice, UserMessage
from signoff.processes.process_group import ProcessGroup
from signoff.workspace.applying.history import Event, History, Kind, Written, encoded
from signoff.workspace.copies.users_repository import with_users_config
from signoff.workspace.git import Git
from signoff.workspace.git_trees import Trees, version_on
from signoff.workspace.history.recorder import HistoryRecorder
from tests.workspace.project import put

LINES = "".join(f"line {number}\n" for number in range(1, 21))
AWKWARD = "it's \"$(touch pwned)\" `touch pwned` \\' ; touch pwned #!"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


class Repository:
    """The user's, beside a store of snapshots like a copy's."""

    def __init__(self, folder, environment, processes):
        self.root, self.home, self.bin = folder / "shop", folder / "data's \\ $HOME", folder / "bin"
        for each in (self.root, self.home, self.bin):
            each.mkdir()
        self.environment = environment | {"PATH": f"{self.bin}:{environment['PATH']}"}
        self._processes = processes
        self._store = Git(processes, self.home).having(GIT_DIR=folder / "store")
        self._store.run("init", "-q", "--bare", "--template=")
        put(folder, {"store/info/attributes": "* -text -filter -ident\n"})
        put(Path(environment["HOME"]), {".gitconfig": "[user]\nname = Ada\nemail = ada@example.invalid\n"})
        self.write({"a.txt": LINES, "b.txt": "b\n"})
        self.sh("git init -q -b main; git add -A; git commit -qm start")

    def sh(self, line, shell="sh", check=True):
        done = subprocess.run([shell, "-c", line], cwd=self.root, env=self.environment, capture_output=True)
        assert not (check and done.returncode), done.stderr
        return (done.stdout if check else done.stdout + done.stderr).decode(errors="replace")

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text.encode())

    def program(self, path, body):
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def result(self, change):
        """What the shell line `change` makes of the user's files, without changing them."""
        aside = self.root.with_name("aside")
        shutil.rmtree(aside, ignore_errors=True)
        shutil.copytree(self.root, aside, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        before = self._snapshot(aside)
        self.sh(f"cd ../aside && {change}")
        self.merged = Merged(before, "", before, self._snapshot(aside))
        return self.recorder()

    def recorder(self):
        git = with_users_config(self._processes, self.root, self.environment)
        return HistoryRecorder(git, self._store, self.home, self.merged)

    def apply(self, change, kind=Kind.APPLY):
        """Changes the user's files, and keeps the record that an apply keeps."""
        self.result(change)
        self.sh(change)
        with ExitStack() as cleanup:
            pairs = Trees(self._store, cleanup).changes(self.merged.project, self.merged.tree)
        files = tuple(Written(new.path, version_on(old), version_on(new)) for old, new in pairs)
        history = History.read(self.home)
        history.folder.mkdir(exist_ok=True)
        history.next_file.write_bytes(encoded(Event(kind, self.merged.project, self.merged.tree, files=files)))

    def prepare(self, change, message="Fix it"):
        preview = self.result(change).preview_commit()
        self.sh(change)
        return preview, self.recorder().prepare_commit(preview, message).line

    def commit(self, change):
        preview, line = self.prepare(change)
        self.sh(line)
        return preview

    def branch(self, change, name="fix", publishing=Publishing.KEEP, message="Fix it"):
        preview = self.result(change).preview_branch(message, self.bin)
        return self.recorder().prepare_branch(preview, BranchRequest(name, message, publishing)).line

    def _snapshot(self, folder):
        (folder.with_name("store") / "index").unlink(missing_ok=True)
        self._store.at(folder).run("add", "-Af")
        return self._store.line("write-tree")


@pytest.fixture
def repo(tmp_path, user_environment):
    processes = ProcessGroup()
    yield Repository(tmp_path, user_environment, processes)
    processes.release()


@pytest.fixture
def remote(repo):
    repo.sh("git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main")


def changed_lines(diff):
    return [line for line in diff.splitlines() if line[:1] in "+-" and line[:3] not in ("+++", "---")]


def test_a_commit_holds_every_kind_of_change_and_none_of_the_users_other_work(repo):
    repo.write({"staged.txt": "s\n", "tracked.txt": "t\n", "moves.txt": "moves\n" * 9, "folder": "a file\n"})
    repo.sh("git add -A; git commit -qm more; echo S > staged.txt; git add staged.txt; echo T > tracked.txt; :> new")
    status = repo.sh("git status --short")
    preview = repo.commit(
        "chmod +x a.txt; rm b.txt folder; mv moves.txt ':(glob)*'; ln -s a.txt link; mkdir folder; "
        "printf '\\0\\r\\n' > folder/bin; echo x > 'line\nbreak'"
    )
    assert (preview.onto, preview.shared, preview.left_out) == ("main", (), ())
    assert repo.sh("git status --short") == status
    assert repo.sh("git log -1 --format=%an:%B").strip() == "Ada:Fix it"
    assert os.listdir(repo.home) == []


def test_of_a_file_that_both_changed_only_the_result_is_committed_and_what_was_staged_stays_staged(repo):
    repo.sh("sed -i.x 's/^line 1$/staged/' a.txt; git add a.txt; sed -i.x 's/^line 10$/unstaged/' a.txt; rm a.txt.x")
    assert repo.commit("echo agent >> a.txt").shared == ()
    assert changed_lines(repo.sh("git show --format=")) == ["+agent"]
    assert changed_lines(repo.sh("git diff --cached")) == ["-line 1", "+staged"]
    assert changed_lines(repo.sh("git diff")) == ["-line 10", "+unstaged"]


def test_the_users_edits_of_a_file_that_the_agent_moved_stay_uncommitted(repo):
    repo.sh("echo mine >> a.txt")
    assert repo.commit("mv a.txt moved.txt").shared == ()
    assert (repo.sh("git show HEAD:moved.txt"), repo.sh("git status --short")) == (LINES, " M moved.txt\n")


@pytest.mark.parametrize(
    ("mine", "theirs", "path"),
    [
        ("echo mine >> a.txt", "echo agent >> a.txt", "a.txt"),
        ("echo mine > untracked", "echo agent >> untracked", "untracked"),
        ("printf '\\0mine' > b.txt", "echo agent >> b.txt", "b.txt"),
        ("rm b.txt", "mkdir b.txt; echo agent > b.txt/inner", "b.txt"),
    ],
)
def test_work_that_cannot_be_told_apart_is_named_before_it_is_committed(repo, mine, theirs, path):
    repo.sh(mine)
    assert repo.commit(theirs).shared == (path,)
    assert repo.sh("git status --short") == ""


def test_a_staged_version_that_exists_nowhere_else_is_left_alone(repo):
    repo.sh("echo only staged >> a.txt; git add a.txt; git show HEAD:a.txt > a.txt")
    preview = repo.commit("echo agent >> a.txt; echo agent >> b.txt")
    assert [each.path for each in preview.left_out] == ["a.txt"]
    assert (repo.sh("git show :a.txt"), repo.sh("git show HEAD:a.txt")) == (LINES + "only staged\n", LINES)


def test_a_preview_writes_nothing_into_the_users_repository(repo):
    before = repo.sh("find .git -type f -exec cksum {} + | sort")
    recorder = repo.result("echo agent >> a.txt")
    assert recorder.preview_commit().files == recorder.preview_branch("Fix", repo.bin).commit.files == 1
    assert repo.sh("find .git -type f -exec cksum {} + | sort") == before


def test_no_commit_is_made_that_holds_more_of_the_users_work_than_was_shown(repo):
    repo.sh("echo mine >> a.txt; git commit -qam mine")
    preview = repo.result("echo agent >> a.txt").preview_commit()
    repo.sh("git reset -q HEAD^")
    with pytest.raises(SignoffError, match=r"your own changes to a\.txt"):
        repo.recorder().prepare_commit(preview, "Fix it")


def test_a_line_that_runs_after_another_commit_does_not_take_that_commit_back(repo):
    _, line = repo.prepare("echo agent >> a.txt")
    repo.sh("echo mine > b.txt; git commit -qm mine b.txt")
    assert "HEAD has moved" in repo.sh(line, check=False)
    assert repo.sh("git log -1 --format=%s") == "mine\n"


def test_a_merge_in_progress_is_not_concluded(repo):
    repo.sh("git checkout -qb side; git commit -qm side --allow-empty; git checkout -q main")
    repo.sh("git merge --no-ff --no-commit side")
    with pytest.raises(SignoffError, match="middle of a merge"):
        repo.result("echo agent >> a.txt").preview_commit()


def test_a_folder_that_is_no_repository_is_named(repo):
    repo.sh("rm -rf .git")
    with pytest.raises(SignoffError, match="shop is not in a git repository"):
        repo.result("echo agent >> a.txt")


def test_the_first_commit_of_a_repository_can_be_the_result(repo):
    repo.sh("rm -rf .git; git init -q -b main")
    repo.commit("echo agent > new.txt")
    assert repo.sh("git ls-tree --name-only HEAD; git status --short") == "new.txt\n?? a.txt\n?? b.txt\n"


def test_a_failing_hook_loses_nothing_and_the_same_line_works_afterwards(repo):
    repo.program(repo.root / ".git/hooks/pre-commit", "git diff --cached --name-only; test -e ../agreed")
    repo.sh("echo mine > b.txt; git add b.txt")
    _, line = repo.prepare("echo agent >> a.txt", "My words")
    said = repo.sh(line, check=False)
    assert (said.startswith("a.txt\nsignoff: Nothing was committed"), "b.txt" in said) == (True, False)
    assert repo.sh("git status --short") == " M a.txt\nM  b.txt\n"
    repo.sh(f"touch ../agreed; {line}")
    assert repo.sh("git log -1 --format=%s; git status --short") == "My words\nM  b.txt\n"


def rejected(repo, hook="! grep -q BAD a.txt", change="echo BAD >> a.txt"):
    """The line of a commit that the hook has refused once."""
    repo.program(repo.root / ".git/hooks/pre-commit", hook)
    _, line = repo.prepare(change, "My words")
    assert "Nothing was committed" in repo.sh(line, check=False)
    return line


FIX = "sed -i.x s/BAD/good/ a.txt; rm a.txt.x"
MINE = "sed -i.x 's/^line 1$/mine/' a.txt; rm a.txt.x"


@pytest.mark.parametrize("fix", [FIX, f"{FIX}; git add a.txt", f"git add a.txt; {FIX}"])
def test_another_try_commits_the_fix(repo, fix):
    line = rejected(repo)
    assert "as they are now:\n  a.txt" in repo.sh(f"{fix}; {line}", check=False)
    assert repo.sh("git show HEAD:a.txt; git status --short") == LINES + "good\n"


def test_another_try_commits_what_the_failing_hook_fixed(repo):
    repo.sh(rejected(repo, f"grep -q BAD a.txt || exit 0; {FIX}; git add a.txt; exit 1"))
    assert repo.sh("git show HEAD:a.txt; git status --short") == LINES + "good\n"


@pytest.mark.parametrize(
    ("mine", "since", "path"),
    [
        (MINE, FIX, "a.txt"),
        (MINE, f"{FIX}; git add a.txt", "a.txt"),
        (MINE, "git add a.txt", "a.txt"),
        (":", f"{FIX}; git add a.txt; echo more >> a.txt", "a.txt"),
        (":", "echo back > b.txt", "b.txt"),
    ],
)
def test_another_try_refuses_where_it_is_unclear_what_to_commit_and_says_how_to_go_on(repo, mine, since, path):
    repo.sh(mine)
    line = rejected(repo, change="echo BAD >> a.txt; rm b.txt")
    repo.sh(f"rm .git/hooks/pre-commit; {since}")
    state = "git log --oneline; git diff; git diff --cached"
    before = repo.sh(state)
    said = repo.sh(line, check=False)
    assert (f"what to commit:\n  {path}\nsignoff" in said, repo.sh(state)) == (True, before)
    repo.sh(f"git add -A; {said.partition('then run: ')[2]}")
    assert repo.sh("git log -1 --format=%s") == "My words\n"


def test_a_fix_that_is_staged_in_another_file_is_named_and_stays_staged(repo):
    line = rejected(repo, "grep -q fixed b.txt")
    assert "not in this commit:\n  b.txt" in repo.sh(f"echo fixed > b.txt; git add b.txt; {line}", check=False)
    assert repo.sh("git status --short") == "M  b.txt\n"


def test_what_a_hook_fixes_and_stages_is_committed_and_named(repo):
    repo.program(repo.root / ".git/hooks/pre-commit", f"{FIX}; echo made > b.txt; git add a.txt b.txt")
    repo.sh("echo mine > staged; git add staged")
    assert "of these:\n  a.txt\n  b.txt" in repo.sh(repo.prepare("echo BAD >> a.txt")[1], check=False)
    assert repo.sh("git show HEAD:a.txt HEAD:b.txt; git status --short") == LINES + "good\nmade\nA  staged\n"


@pytest.mark.parametrize(
    ("mine", "theirs", "shared"),
    [
        ("echo mine >> a.txt", "cp a.txt new", ("new",)),
        ("echo mine >> a.txt", "cp a.txt new; echo agent >> new", ("new",)),
        ("printf '\\0mine' > untracked", "cp untracked new", ("new",)),
        ("printf 'x\\nrate = secret(7)\\n' > untracked", "echo '    rate = secret(7)' >> b.txt", ("b.txt",)),
        ("echo my own long line >> a.txt", "tail -1 a.txt >> b.txt; git -C ../shop show :a.txt > a.txt", ("b.txt",)),
        ("echo mine >> a.txt", "head -20 a.txt > new", ()),
        ("printf 'import collections\\nelse:\\nmine\\n' > untracked", "head -2 untracked > new", ()),
    ],
)
def test_a_file_into_which_the_users_work_was_copied_is_named(repo, mine, theirs, shared):
    repo.sh(mine)
    assert repo.result(theirs).preview_branch("Fix", repo.bin).commit.shared == shared
    assert repo.commit(theirs).shared == shared


@pytest.mark.parametrize("since", [":", "git add lib.py"])
def test_earlier_applies_that_are_uncommitted_are_included_without_the_users_work(repo, since):
    repo.apply("echo one > lib.py; echo first >> a.txt; rm b.txt")
    repo.apply("echo second >> a.txt")
    repo.sh(f"{MINE}; {since}")
    change = "echo import lib > main.py; echo two >> lib.py"
    repo.sh(repo.branch(change))
    preview = repo.commit(change)
    assert (preview.files, preview.shared, preview.left_out) == (4, (), ())
    assert changed_lines(repo.sh("git show --format=")) == ["+first", "+second", "-b", "+one", "+two", "+import lib"]
    assert repo.sh("git diff main fix; git status --short") == " M a.txt\n"


def test_an_earlier_apply_that_is_committed_or_undone_is_not_taken_again(repo):
    repo.apply("echo first >> a.txt")
    repo.sh(f"git commit -qam first; {MINE}")
    repo.apply("echo undone > b.txt")
    repo.apply("echo b > b.txt", Kind.UNDO)
    repo.sh("echo my own > b.txt")
    preview = repo.commit("echo second >> a.txt")
    assert (preview.shared, preview.left_out, changed_lines(repo.sh("git show --format="))) == ((), (), ["+second"])


def test_an_earlier_apply_that_the_user_has_edited_is_named_as_left_out(repo):
    repo.apply("echo one > lib.py")
    repo.sh("echo mine >> lib.py")
    assert [each.path for each in repo.commit("echo import lib > main.py").left_out] == ["lib.py"]
    assert repo.sh("git status --short") == "?? lib.py\n"


@pytest.mark.parametrize(
    ("mine", "earlier"),
    [
        ("echo mine > untracked", "mv untracked new"),
        ("echo mine >> b.txt", "cp b.txt new"),
        ("echo mine >> b.txt", "echo mine > new; echo b > b.txt"),
    ],
)
def test_the_users_work_that_an_earlier_apply_copied_or_moved_is_named(repo, mine, earlier):
    repo.sh(mine)
    repo.apply(earlier)
    assert repo.commit("echo agent >> a.txt").shared == ("new",)


def test_a_rename_counts_as_one_file(repo):
    assert repo.commit("mv a.txt moved.txt; echo agent >> b.txt").files == 2
    assert "2 files changed" in repo.sh("git show --shortstat")


def test_the_task_is_the_first_prompt_since_an_apply():
    blocks = [UserMessage("one"), UserMessage("more"), Notice(Level.INFO, "Applied 1 file.")]
    assert (present_task(blocks), present_task([*blocks, UserMessage("two"), UserMessage("more")])) == ("one", "two")


def test_commits_and_branches_are_signed_as_the_user_has_configured(repo):
    signature = "-----BEGIN PGP SIGNATURE-----\nstand-in\n-----END PGP SIGNATURE-----"
    repo.program(repo.bin / "gpg", f"cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo '{signature}'")
    repo.sh("git config --global commit.gpgSign true")
    repo.sh(repo.branch("echo branch >> b.txt"))
    repo.commit("echo agent >> a.txt")
    assert repo.sh("git cat-file commit main; git cat-file commit fix").count("gpgsig") == 2


@pytest.mark.parametrize("rule", ["git config --global core.autocrlf true", "echo '* text=auto' > .gitattributes"])
def test_line_endings_follow_the_users_rules(repo, rule):
    repo.write({"stored-crlf.txt": "one\r\n"})
    repo.sh(f"git add -A; git commit -qm crlf; {rule}")
    repo.write({"a.txt": LINES.replace("line 1\n", "mine\n").replace("\n", "\r\n")})
    preview = repo.commit("for name in a.txt new.txt stored-crlf.txt; do printf 'agent\\r\\n' >> $name; done")
    stored = repo.sh("git show HEAD:a.txt HEAD:new.txt HEAD:stored-crlf.txt")
    assert (preview.shared, stored) == ((), f"{LINES}agent\nagent\none\r\nagent\r\n")


@needs("git-crypt")
def test_a_git_crypt_file_is_never_stored_in_the_clear(repo):
    repo.write({".gitattributes": "*.key filter=git-crypt\n", "a.key": LINES})
    repo.sh("git-crypt init; git add -A; git commit -qm keys; sed -i.x 's/^line 1$/mine/' a.key; rm a.key.x")
    repo.sh(repo.branch("echo hunter2 >> a.key; echo hunter2 > new.key"))
    assert repo.commit("echo hunter2 >> a.key").shared == ()
    assert "hunter2" not in repo.sh("git cat-file --batch-all-objects --batch")
    assert repo.sh("git cat-file --filters fix:a.key; git cat-file --filters main:a.key") == f"{LINES}hunter2\n" * 2


@needs("git-lfs")
def test_an_lfs_file_enters_history_as_a_pointer(repo):
    repo.sh("git lfs install; git lfs track '*.bin'; git add -A; git commit -qm lfs")
    repo.sh(repo.branch("head -c 3000000 /dev/zero > big.bin"))
    assert repo.sh("git show fix:big.bin").startswith("version https://git-lfs")
    assert (len(repo.sh("git cat-file --filters fix:big.bin")), repo.sh("git status --short")) == (3_000_000, "")


def test_a_filter_that_fails_stops_the_commit(repo):
    repo.sh("echo '*.key filter=secret' > .gitattributes; git config filter.secret.clean false")
    with pytest.raises(SignoffError, match="secret"):
        repo.result("echo hunter2 > a.key").preview_commit()


def test_what_git_must_not_store_is_left_out_and_named(repo):
    repo.write({".gitattributes": "*.key filter=git-crypt\n", ".git/info/exclude": "*.log\n", "lib/x": "x\n"})
    repo.sh("cd lib; git init -q; git add x; git commit -qm x; cd ..; git add -A; git commit -qm lib")
    preview = repo.commit("for name in a.txt a.key a.log lib/x; do echo agent >> $name; done")
    assert {each.path: each.why for each in preview.left_out} == {
        "a.key": "your git has no git-crypt filter set up for it",
        "a.log": "your git ignores it",
        "lib/x": "it belongs to the repository in lib",
    }
    assert repo.sh("git show --format= --name-only") == "a.txt\n"


def test_a_branch_is_refused_while_the_result_would_change_how_files_are_stored(repo):
    with pytest.raises(SignoffError, match=r"changes \.gitattributes"):
        repo.result("echo '*.bin filter=lfs' > .gitattributes; echo raw > big.bin").preview_branch("Fix", repo.bin)


@pytest.mark.usefixtures("remote")
def test_a_pushed_branch_holds_no_uncommitted_work_and_leaves_the_users_tree_alone(repo):
    repo.sh("sed -i.x 's/^line 1$/mine/' a.txt; echo mine > b.txt; git add b.txt")
    state = "git status --short --branch; git diff; git diff --cached"
    before = repo.sh(state)
    repo.sh(repo.branch("echo agent >> a.txt", publishing=Publishing.PUSH))
    assert changed_lines(repo.sh("git -C ../remote diff main fix")) == ["+agent"]
    assert repo.sh(state) == before


@pytest.mark.usefixtures("remote")
def test_unpushed_commits_that_a_push_takes_along_are_counted(repo):
    repo.sh("git commit -qm private --allow-empty")
    assert repo.result("echo agent >> a.txt").preview_branch("Fix", repo.bin).unpushed == 1


@pytest.mark.usefixtures("remote")
def test_a_refused_push_keeps_the_branch_and_trying_again_makes_no_second_commit(repo):
    repo.program(repo.root / ".git/hooks/pre-push", "test -e ../agreed")
    line = repo.branch("echo agent >> a.txt", publishing=Publishing.PUSH)
    assert "fix is kept, but was not pushed" in repo.sh(line, check=False)
    repo.sh(f"touch ../agreed; {line}")
    assert repo.sh("git -C ../remote rev-list --count main..fix") == "1\n"


def test_more_work_goes_on_top_of_the_branch_unless_the_user_has_changed_that(repo):
    repo.sh(repo.branch("echo one >> a.txt"))
    assert repo.result("echo one >> a.txt; echo two >> b.txt").preview_branch("Other words", repo.bin).name == "fix"
    repo.sh(repo.branch("echo one >> a.txt; echo two >> b.txt"))
    assert changed_lines(repo.sh("git show --format= fix")) == ["+two"]
    repo.sh("git checkout -q fix; echo mine > b.txt; git commit -qam mine; git checkout -q main")
    assert repo.recorder().preview_branch("Fix", repo.bin).name == "fix-2"
    with pytest.raises(SignoffError, match="already have a branch fix"):
        repo.branch("echo three >> a.txt")


@pytest.mark.parametrize(
    ("more", "files"),
    [(":", 0), ("echo two > two", 1), ("rm one; echo b > b.txt", 2), ("mv one 1; mv a.txt c; echo x >> c", 2)],
)
def test_a_commit_on_top_of_the_branch_is_counted_as_git_does(repo, more, files):
    first = "echo one > one; echo one >> a.txt; echo one >> b.txt"
    repo.sh(repo.branch(first))
    tip = repo.sh("git rev-parse fix").strip()
    assert repo.result(f"{first}; {more}").preview_branch("More", repo.bin).step("fix") == ("fix", files)
    repo.sh(repo.branch(f"{first}; {more}"))
    assert len(repo.sh(f"git diff --name-only {tip} fix").split()) == files


@pytest.mark.parametrize("name", ["", "-f", "two words", "a..b", "HEAD", "@{-1}", "a//b", "nul\0", "main", "main/x"])
def test_a_name_that_cannot_be_a_new_branch_is_refused(repo, name):
    with pytest.raises(SignoffError, match="branch"):
        repo.result("echo agent >> a.txt").check_name(name)


@pytest.mark.usefixtures("remote")
@pytest.mark.parametrize("shell", [pytest.param(name, marks=needs(name)) for name in ("bash", "zsh", "fish")])
def test_messages_and_names_reach_git_and_gh_as_text(repo, shell):
    body = 'for word; do case $word in --body-file=*) cat "${word#*=}";; *) printf "%s\\n" "$word";; esac; done'
    repo.program(repo.bin / "gh", f"{body} > ../asked")
    name = "it's/$(touch${IFS}pwned);`x`"
    line = repo.branch("echo agent >> a.txt", name, Publishing.PULL_REQUEST, f"{AWKWARD}\n\n# {AWKWARD}")
    repo.sh(line, shell)
    asked = ["pr", "create", f"--head={name}", "--base=main", f"--title={AWKWARD}", f"# {AWKWARD}"]
    assert repo.sh("cat ../asked").splitlines() == asked
    assert repo.sh("git -C ../remote log -1 --branches=it* --format=%B").strip() == f"{AWKWARD}\n\n# {AWKWARD}"
    assert not list(repo.root.parent.rglob("pwned"))


def test_a_missing_remote_and_a_missing_gh_are_named(repo):
    repo.result("echo agent >> a.txt")
    assert "no remote" in repo.recorder().preview_branch("Fix", repo.bin).obstacle(Publishing.PUSH)
    repo.sh("git remote add upstream ../remote")
    preview = repo.recorder().preview_branch("Fix", repo.bin)
    assert (preview.remote, preview.obstacle(Publishing.PUSH)) == ("upstream", "")
    assert preview.obstacle(Publishing.PULL_REQUEST).startswith("gh, the GitHub CLI, is not")


@pytest.mark.parametrize(
    ("task", "message"),
    [("fix cart.py, please. It is off.", "Fix cart.py, please"), ("word " * 40, "Word" + " word" * 13), ("", "")],
)
def test_the_suggested_message_is_the_start_of_the_task(task, message):
    assert suggested_message(task) == message
