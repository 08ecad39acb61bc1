"""Whether a command is in the set `@read-only`: it only reads, inside the project, and starts no other program."""

import os
import re
from collections.abc import Mapping, Sequence

from signoff.boundary.views import FileView
from signoff.policy.commands import Part, Redirect, ShellCommand, Variable, Word
from signoff.policy.folders import Folders
from signoff.policy.git_reading import Repository, quiet_repository
from signoff.policy.places import is_under
from signoff.policy.runs import Expanded, Run
from signoff.policy.safe_options import SafeCall, SafeProgram, git_subcommand, safe_call


class ReadOnly:
    """For one request. What a search through a folder would show is left to the checks that hold for every rule."""

    def __init__(self, folders: Folders, environment: Mapping[str, str]) -> None:
        self._folders = folders
        self._places, self._view = folders.places, folders.view
        self._environment = environment
        self._known: dict[Run, bool] = {}
        self._repositories: dict[str, Repository | None] = {}

    def covers(self, run: Run, expansions: Sequence[Expanded]) -> bool:
        if run not in self._known:
            is_plain = run.is_plain and _has_plain_input(run.command) and bool(expansions)
            self._known[run] = is_plain and all(self._only_reads(run.command, each) for each in expansions)
        return self._known[run]

    def _only_reads(self, written: ShellCommand, expanded: Expanded) -> bool:
        words, folder = [word.text for word in expanded.command.words], expanded.folder
        name = words[0]
        if expanded.has_variables or " " in name or self._is_the_projects(name, folder):
            return False
        if name == "git":
            if (found := git_subcommand(words)) is None:
                return False
            folder, words = os.path.join(folder, *found[0]), found[1]
        call = safe_call(words)
        if call is None or not all(_is_foreseeable(word, call.program) for word in written.words):
            return False
        if name == "cd" and self._environment.get("CDPATH") and not re.match(r"\.{0,2}/", "".join(call.paths)):
            return False
        if not all(self._is_ordinary(os.path.join(folder, path)) for path in (".", *call.paths)):
            return False
        return name != "git" or self._git_only_reads(call, folder)

    def _is_the_projects(self, name: str, folder: str) -> bool:
        """The search path leads to a program of that name in the project, which an edit can change."""
        folders = (os.path.join(folder, entry) for entry in self._environment.get("PATH", os.defpath).split(":"))
        found = (each for each in folders if self._view.lexists(os.path.join(each, name)))
        return any(is_under(self._view.realpath(each), self._places.project) for each in found)

    def _is_ordinary(self, path: str) -> bool:
        """A template passes here, and then needs the rule that names it."""
        try:
            place = self._places.locate(path)
        except (ValueError, OSError, RecursionError):
            return False
        return is_under(place.real, self._places.project) and (not place.protected or self._places.is_template(place))

    def _git_only_reads(self, call: SafeCall, folder: str) -> bool:
        if folder not in self._repositories:
            self._repositories[folder] = quiet_repository(folder, self._environment, self._view)
        repository = self._repositories[folder]
        if repository is None or any(path.startswith(":") for path in call.paths):
            return False
        named = [self._view.realpath(os.path.join(folder, path)) for path in call.paths]
        if not all(is_under(path, repository.top) for path in named):
            return False  # `git diff` then compares any two folders
        # In HEAD:src/a.py the path starts at the top, and in HEAD:./a.py at the folder.
        in_commits = [path.partition(":")[2] for path in call.paths if ":" in path]
        stored = [os.path.join(folder if re.match(r"\.\.?/", path) else repository.top, path) for path in in_commits]
        if not all(self._is_ordinary(path) and not self._is_secret(path) for path in (*stored, *named)):
            return False
        if stored and len(stored) == len(call.paths) and all(map(self._view.isfile, stored)):
            return True
        reach = _shown_by_git(call, named, repository.top, self._view)
        notable = (path for path in repository.tracked if self._folders.stands_out(path) and self._is_secret(path))
        return not (reach and any(is_under(path, each) for path in notable for each in reach))

    def _is_secret(self, path: str) -> bool:
        place = self._places.locate(path)
        is_environment = "/.env" in f"/{place.label}".lower() and not self._places.is_template(place)
        return is_environment or self._folders.is_watched(path)


def _shown_by_git(call: SafeCall, named: list[str], top: str, view: FileView) -> list[str]:
    """The files and folders whose contents it may print. `named` are its operands, taken for paths."""
    program = call.program
    if not (program.shows or call.has(program.patch)):
        return []
    # An object's id may be that of any file, which `git show` prints whatever its options say. A glob may match any.
    if any(re.search(r"^[0-9a-fA-F]{4}|[:*?\[]", path) for path in call.paths):
        return [top]
    if call.has(program.summary) and not call.has(program.patch):
        return []
    # Before `--`, a folder's name may be a branch's too.
    paths = named[-call.after_dashes :] if call.after_dashes else list(filter(view.isfile, named))
    return [*paths, *filter(view.isdir, named)] if paths else [top]


def _has_plain_input(command: ShellCommand) -> bool:
    """A here-document could print a variable."""
    given = command.input
    return not command.is_fed or isinstance(given, Redirect) or (isinstance(given, Word) and given.literal)


def _is_foreseeable(word: Word, program: SafeProgram) -> bool:
    """It holds no variable and no command's output, and no new file can turn it into an option or a script."""
    if word.literal:
        return True
    if program.style == "text":
        return bool(word.parts) and all(map(_is_text_or_status, word.parts))
    if not word.parts or not all(isinstance(part, str) for part in word.parts):
        return False
    starts_with_folder = re.match(r"(?!-)[\w.~-]*/", word.text)
    return program.any_glob or (program.most is None and bool(starts_with_folder))


def _is_text_or_status(part: Part) -> bool:
    if isinstance(part, str):
        return not re.search(r"[*?\[{~]", re.sub(r"\\.", "", part, flags=re.DOTALL))
    return isinstance(part, Variable) and part.name == "?" and not part.operator
