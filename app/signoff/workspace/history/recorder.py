"""Puts the result of a private copy into the user's history. Blocking.

git runs in the user's own repository alone. Of the copy it gets only the bytes of files, from the copy's store.
"""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

from signoff.core.applying import Merged
from signoff.core.failure import SignoffError
from signoff.core.history import BranchPreview, BranchRequest, CommitPreview, GitScript, LeftOut, Publishing
from signoff.core.value import replace
from signoff.workspace.applying.history import Event, History, Kind
from signoff.workspace.copies.record import read_record
from signoff.workspace.git import Git, nul_joined, nul_split
from signoff.workspace.git_trees import Trees
from signoff.workspace.history import scripts
from signoff.workspace.history.blobs import Entry
from signoff.workspace.history.staging import Stager, Staging, changes_between, files_of, index_lines
from signoff.workspace.history.uncommitted import Uncommitted
from signoff.workspace.repository import git_folder, small_text

_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}
_BRANCHES = "refs/heads/"
_EDITED_SINCE = "you have edited what an earlier apply wrote there"


class HistoryRecorder:
    def __init__(self, git: Git, store: Git, home: Path, merged: Merged) -> None:
        """`git` is the user's own, at the top of their repository. `home` is a private folder of this copy's."""
        if not (git.directory / ".git").exists():
            why = f"{git.directory} is not in a git repository."
            raise SignoffError("Nothing can be committed", why, "Apply without a commit.")
        self._git, self._store, self._home, self._merged = git, store, home, merged
        self._head = self._resolve("HEAD")
        self._onto = git.line("symbolic-ref", "--quiet", "HEAD", accept=(0, 1)).removeprefix(_BRANCHES)

    def preview_commit(self) -> CommitPreview:
        self._require_nothing_unfinished()
        return self._preview(self._stage(with_index=True, write=False))

    def prepare_commit(self, shown: CommitPreview, message: str) -> GitScript:
        """After the apply."""
        self._require_nothing_unfinished()
        staging = self._stage(with_index=True, write=True)
        self._require_as_shown(staging, shown)
        with self._job(message) as job:
            self._write_index(job, staging)
            removed = self._note_files(job, staging)
            (job / scripts.PATHS).write_bytes(nul_joined(staging.committed))
            (job / scripts.STAGED).write_bytes(index_lines(staging.staged, self._empty_tree()))
            return self._finish(job, scripts.committing(job, self._head, removed, has_staged=bool(staging.staged)))

    def preview_branch(self, subject: str, search_path: str | None) -> BranchPreview:
        """`search_path` is the PATH of the user's shell."""
        if rules := [path for path in self._changed() if PurePosixPath(path).name == ".gitattributes"]:
            why = f"The result changes {rules[0]}, which says how git stores files, and which is not yours yet."
            raise SignoffError("No branch was made", why, "Untick that file, or apply and commit.")
        staging = self._stage(with_index=False, write=False)
        remote, cannot_push = self._remote()
        has_gh = shutil.which("gh", path=search_path)
        cannot_request = "" if has_gh else "gh, the GitHub CLI, is not on your PATH."
        if name := self._continued():
            further = staging.files_after(files_of(self._git, _BRANCHES + name), files_of(self._git, self._head))
        else:
            name, further = self._free_name(subject), None
        commit = self._preview(staging)
        return BranchPreview(commit, name, remote, self._unpushed(remote), cannot_push, cannot_request, further)

    def check_name(self, name: str) -> None:
        ref = _BRANCHES + name
        is_valid = name.isprintable() and self._git.line("check-ref-format", "--normalize", ref, accept=(0, 1)) == ref
        if not is_valid or name.startswith("-") or name in ("HEAD", "@"):
            raise SignoffError(f"git allows no branch named {name}" if name else "The branch needs a name")
        if name != self._continued() and (other := _clash(name, self._branches())):
            raise SignoffError(f"You already have a branch {other}", remedy="Choose another name.")

    def prepare_branch(self, shown: BranchPreview, request: BranchRequest) -> GitScript:
        if obstacle := shown.obstacle(request.publishing):
            raise SignoffError("No branch was made", obstacle)
        self.check_name(request.name)
        staging = self._stage(with_index=False, write=True)
        self._require_as_shown(staging, shown.commit)
        if request.publishing is not Publishing.KEEP and self._unpushed(shown.remote) > shown.unpushed:
            raise SignoffError("No branch was made", "It would push commits that you made meanwhile.")
        signs = self._git.line("config", "--type=bool", "commit.gpgSign", accept=(0, 1)) == "true"
        tip = self._resolve(_BRANCHES + request.name)
        base = self._onto if self._resolve(f"refs/remotes/{shown.remote}/{self._onto}") else ""
        with self._job(request.message) as job:
            tree = self._write_index(job, staging).line("write-tree")
            (job / scripts.BODY).write_bytes(_encoded(request.message.strip().partition("\n")[2].strip()))
            trees = [tree, *filter(None, [tip and self._resolve(f"{tip}^{{tree}}")])]
            (self._home / "branch.json").write_text(json.dumps([request.name, self._head, trees]))
            lines = scripts.branching(job, request, tree, parent=tip or self._head, tip=tip or "", signs=signs)
            return self._finish(job, lines + scripts.publishing(job, request, shown.remote, base))

    def _stage(self, *, with_index: bool, write: bool) -> Staging:
        git, store, project = self._git, self._store, self._merged.project
        with _disk_errors(), ExitStack() as cleanup:
            scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="staging-", dir=self._home)))
            head = files_of(git, self._head)
            uncommitted = Uncommitted(git, store, Trees(store, cleanup), head, project, self._changed())
            events = self._earlier_events()
            uncommitted.recall(self._merged.base, self._files_at_start, events)
            start, stuck = uncommitted.take_out_applies(events)
            changes, applied = (changes_between(store, start, end, scratch) for end in (self._merged.tree, project))
            staging = Stager(git, head, changes, applied, with_index=with_index).stage(uncommitted, write=write)
        lacking = (LeftOut(path, _EDITED_SINCE) for path in stuck if path not in staging.shared)
        staging = replace(staging, left_out=(*staging.left_out, *lacking))
        if not staging.committed:
            why = "".join(f"{each.path} is left out: {each.why}." for each in staging.left_out[:1])
            raise SignoffError("There is nothing to commit", why or "Your files or your last commit already hold this.")
        return staging

    def _files_at_start(self) -> dict[str, Entry]:
        """Of the commit that the copy was made at. Empty if that was pruned."""
        record = read_record(self._home)
        return files_of(self._git, self._resolve(f"{record.start}^{{tree}}") if record and record.start else None)

    def _changed(self) -> list[str]:
        return nul_split(
            self._store.run("diff-tree", "-r", "-z", "--name-only", self._merged.project, self._merged.tree)
        )

    def _earlier_events(self) -> Sequence[Event]:
        """A commit is prepared after its own apply, which the snapshot of the user's files does not hold."""
        events, own = History.read(self._home).events, (Kind.APPLY, self._merged.base, self._merged.taken)
        is_applied = events and (events[-1].kind, events[-1].base_before, events[-1].base_after) == own
        return events[:-1] if is_applied else events

    def _preview(self, staging: Staging) -> CommitPreview:
        return CommitPreview(self._onto, staging.files, staging.shared, staging.left_out)

    def _require_as_shown(self, staging: Staging, shown: CommitPreview) -> None:
        if self._onto != shown.onto:
            raise SignoffError("Nothing was committed", "You have switched branches meanwhile.")
        if unsaid := sorted(set(staging.shared) - set(shown.shared)):
            raise SignoffError("Nothing was committed", f"The commit would now hold your own changes to {unsaid[0]}.")
        if missing := [each for each in staging.left_out if each not in shown.left_out]:
            raise SignoffError("Nothing was committed", f"It would now lack {missing[0].path}: {missing[0].why}.")

    def _require_nothing_unfinished(self) -> None:
        """A commit would conclude it."""
        for name, operation in _UNFINISHED.items():
            if (git_folder(self._git.directory) / name).exists():
                remedy = "Finish it first, or apply without a commit."
                raise SignoffError("Nothing can be committed", f"You are in the middle of a {operation}.", remedy)

    @contextmanager
    def _job(self, message: str) -> Iterator[Path]:
        with _disk_errors():
            job = Path(tempfile.mkdtemp(prefix="git-", dir=self._home))
            try:
                cleaned = self._git.run("stripspace", feed=_encoded(message.replace("\0", "")))
                (job / scripts.MESSAGE).write_bytes(cleaned)
                yield job
            except BaseException:
                shutil.rmtree(job, ignore_errors=True)
                raise

    def _write_index(self, job: Path, staging: Staging) -> Git:
        # From the user's index, git knows which files it need not read again, and which are outside a sparse checkout.
        with suppress(FileNotFoundError):
            shutil.copy2(git_folder(self._git.directory) / "index", job / scripts.INDEX)
        git = self._git.having(GIT_INDEX_FILE=job / scripts.INDEX).setting({"core.splitIndex": "false"})
        git.run("read-tree", "--reset", "--no-recurse-submodules", self._head or self._empty_tree())
        git.run("update-index", "-z", "--index-info", feed=index_lines(staging.committed, self._empty_tree()))
        return git

    def _note_files(self, job: Path, staging: Staging) -> list[str]:
        """Lets the script tell what the user changes from now on. Returns the files that are removed."""
        git = self._git.setting({"core.splitIndex": "false", "core.ignoreStat": "false", "core.quotePath": "true"})
        plain = {path: entry for path, entry in staging.committed.items() if entry and path not in staging.mixed}
        for name, entries in ((scripts.PLAIN, plain), (scripts.MIXED, staging.mixed)):
            lines = index_lines(entries, self._empty_tree())
            git.having(GIT_INDEX_FILE=job / name).run("update-index", "-z", "--index-info", feed=lines)
        (job / scripts.USERS_INDEX).write_bytes(git.run("ls-files", "--stage"))
        query = ("diff-index", "--cached", "--name-only", self._head or self._empty_tree(), "--")
        (job / scripts.NAMES).write_bytes(git.having(GIT_INDEX_FILE=job / scripts.INDEX).run(*query))
        removed = (path for path, entry in {**staging.staged, **staging.committed}.items() if not entry)
        return [path for path in removed if not os.path.isfile(git.directory / path)]

    def _finish(self, job: Path, lines: Sequence[str]) -> GitScript:
        (job / "run").write_bytes(os.fsencode(scripts.script(self._git.directory, job, lines)))
        return GitScript(scripts.command_line(job / "run"), str(job))

    def _continued(self) -> str | None:
        """The branch that this copy's work was last kept in, if more of that work can go on top of it."""
        try:
            name, head, trees = json.loads(small_text(self._home / "branch.json"))
        except ValueError:
            return None  # none was kept
        is_as_left = head == self._head and self._resolve(f"{_BRANCHES}{name}^{{tree}}") in trees
        is_checked_out = is_as_left and self._git.line("for-each-ref", "--format=%(worktreepath)", _BRANCHES + name)
        return str(name) if is_as_left and not is_checked_out else None

    def _free_name(self, subject: str) -> str:
        stem = re.sub(r"\W+", "-", subject.lower())[:40].strip("-") or "result"
        branches = self._branches()
        names = [stem, *(f"{stem}-{number}" for number in range(2, len(branches) + 3))]
        return next(name for name in names if not _clash(name, branches))

    def _branches(self) -> list[str]:
        return self._git.line("for-each-ref", "--format=%(refname:lstrip=2)", _BRANCHES).split()

    def _remote(self) -> tuple[str, str]:
        """Where git would push, or else why it has no such place."""
        remotes = self._git.line("remote").split()
        keys = (f"branch.{self._onto}.pushRemote", "remote.pushDefault", f"branch.{self._onto}.remote")
        wanted = [*(self._git.line("config", "--get", key, accept=(0, 1)) for key in keys), "origin"]
        if found := next((name for name in wanted if name in remotes), remotes[0] if len(remotes) == 1 else ""):
            return found, ""
        if remotes:
            return "", "Your repository has several remotes and no default. Set remote.pushDefault."
        return "", "Your repository has no remote. git remote add origin URL gives it one."

    def _unpushed(self, remote: str) -> int:
        if not (remote and self._head):
            return 0
        return int(self._git.line("rev-list", "--count", self._head, "--not", f"--remotes={remote}", "--"))

    def _resolve(self, name: str) -> str | None:
        return self._git.line("rev-parse", "--quiet", "--verify", name, accept=(0, 1)) or None

    def _empty_tree(self) -> str:
        return self._git.line("hash-object", "-t", "tree", "--stdin")


def _clash(name: str, branches: Sequence[str]) -> str | None:
    """A branch's name is a path, so `a` and `a/b` cannot both exist."""
    return next((each for each in branches if f"{each}/".startswith(f"{name}/") or name.startswith(f"{each}/")), None)


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SignoffError("The commit could not be prepared", str(error), "Check the disk's free space.") from error
