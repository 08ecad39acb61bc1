"""Reads a tool call's arguments into a footprint, by their names and shapes, whatever kind the agent gives the call.

Nothing is dropped: a text is placed, known to be prose, handed on as unplaced, or reported as an unknown.
"""

# ruff: noqa: SIM905

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from urllib.parse import unquote

from signoff.agents.outline import parse_whole
from signoff.boundary.views import FileView
from signoff.core.patches import changes_in, is_patch
from signoff.core.text import well_formed
from signoff.core.tools import Action, ChangeKind, FileChange, Footprint, Search
from signoff.core.value import Value

# An argument is known by its name in lower case and without separators, or by the last word of that name.
_COMMANDS = frozenset("command commands cmd cmds cmdline commandline script argv exec program executable".split())
_FOLDERS = frozenset("workdir cwd workingdirectory workingdir directory dirpath dir folder cd chdir".split())
_PATHS = _FOLDERS | frozenset("path paths file files filename filenames filepath notebook dirs directories".split())
_SOURCES = frozenset("source src from sourcepath oldpath".split())
_TARGETS = frozenset("destination dest dst to target destinationpath newpath movepath".split())
_URLS = frozenset("url urls uri href".split())
_PATCHES = frozenset("patch patchtext diff".split())
_WHOLE_TEXTS = ("content", "contents", "filetext")
_OLD_TEXTS = ("oldstring", "oldstr", "oldtext", "before")
_NEW_TEXTS = ("newstring", "newstr", "newtext", "after")
_EDIT_LISTS = ("edits", "replacements")
_WRITTEN = frozenset({*_WHOLE_TEXTS, *_OLD_TEXTS, *_NEW_TEXTS, *_EDIT_LISTS, "newsource", "inserttext"})
_WRITE_MODES = frozenset("write overwrite rewrite create append".split())
# Beside one of these, a text is not the whole file, or what it replaces is not to be taken literally.
_QUALIFIERS = frozenset("line startline endline insertline linenumber offset position range regex useregex".split())
_SEARCH_TERMS = frozenset("pattern query regex".split())
_REMARKS = frozenset("description justification reason explanation instruction encoding editmode celltype".split())
_PROSE = frozenset("title message body text note prompt plan summary question questions todos comment thought".split())
_WRAPPERS = frozenset("input arguments args params parameters".split())
_SHELL_INPUTS = frozenset("env environment stdin".split())
_EDITOR_VERBS = frozenset("view create str_replace insert undo_edit".split())
# Only the first word counts: an agent that names no tools has the search's own pattern in its title.
_LISTING_TOOLS = re.compile(r"[\w.:-]*(?:glob|list)|ls$|find", re.IGNORECASE)
# These concern only the conversation.
_INERT_TOOLS = frozenset(
    "todo todowrite todoread writetodos updateplan updatetopic question askuser askuserquestion requestuserinput"
    " toolsearch enterplanmode taskcreate taskupdate tasklist taskget taskoutput bashoutput skill invalid"
    " todolist todotodowrite readbash listbash readagent listagents getgoal".split()
)
_LONGEST_NAME = 200
_KNOWN_BY_NAME = _WRITTEN | _PATCHES | _COMMANDS | _PATHS
_KNOWN_BY_LAST_WORD = _COMMANDS | _PATHS | _URLS | _PROSE | _REMARKS
_DEEPEST, _MOST_VALUES = 32, 20_000


class PathBase(Value):
    """What an agent's paths are relative to."""

    directory: str
    home: str
    """Empty for an agent that takes `~` as a plain name."""
    folder_arguments: tuple[str, ...] | None = None
    """The only ones that move a command, if we know the agent. A model may invent others, which the agent ignores."""
    files: FileView = FileView()

    def absolute(self, path: str) -> str:
        if path.startswith("file://"):
            return unquote(path.removeprefix("file://").removeprefix("localhost"))
        if self.home and (path == "~" or path.startswith("~/")):
            return self.home + path[1:]
        # `..` stays, because only the disk can say where it leads after a symlink.
        return os.path.join(self.directory, path)

    def short(self, path: str) -> str:
        return path.removeprefix(self.directory + "/")


class Reading(Value):
    footprint: Footprint
    placed: frozenset[str]
    """The arguments that the footprint shows in full."""
    is_whole: bool
    """No argument is left over, so the call is no more than its footprint."""


def is_inert(tool: str) -> bool:
    return _plain(tool) in _INERT_TOOLS


def read_arguments(tool: str, action: Action, arguments: Mapping[str, object], base: PathBase) -> Reading:
    """`action` is what the agent calls it, which only settles whether a bare path is read or changed."""
    reader = _Reader(action, base)
    placed = reader.read(arguments, 0)
    folders = list(dict.fromkeys(reader.folders))
    # An agent may add the session's folder to whatever folder the model chose.
    directory, *others = [folder for folder in folders if folder != base.directory] or [""]
    if others:
        reader.unknowns.append("The request names more than one folder to run in")
    searches = action is Action.SEARCH and not _LISTING_TOOLS.match(tool)
    terms = {name: value for key, value in arguments.items() if isinstance(value, str) and (name := _plain(key))}
    pattern = terms.get("pattern", terms.get("regex"))
    if action is Action.SEARCH and pattern is not None and not reader.reads:
        reader.reads.append(base.directory)
    footprint = Footprint(
        tuple(dict.fromkeys(reader.commands)),
        directory or None,
        tuple(dict.fromkeys(reader.reads)),
        tuple(reader.changes),
        tuple(dict.fromkeys((*reader.paths, *others))),
        tuple(dict.fromkeys(reader.urls)),
        Search(pattern, terms.get("include") or terms.get("glob", "")) if searches and pattern is not None else None,
        tool,
        tuple(dict.fromkeys(reader.unplaced)),
        tuple(dict.fromkeys(reader.unknowns)),
    )
    return Reading(footprint, frozenset(placed), reader.is_whole)


@dataclass(slots=True)
class _Reader:
    action: Action
    base: PathBase
    commands: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    changes: list[FileChange] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    urls: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)
    unknowns: list[str] = field(default_factory=list)
    is_whole: bool = True
    values_read: int = 0

    def read(self, arguments: Mapping[str, object], depth: int) -> set[str]:
        """Returns the names of the commands and folders to run in, which a card shows by themselves."""
        keys = {_plain(key): key for key in arguments}
        values = {name: arguments[key] for name, key in keys.items() if arguments[key] not in (None, [], {})}
        kinds = {name: _kind(name, keys[name], value) for name, value in values.items()}
        if _PATHS & set(kinds.values()) and str(values.get("command")) in _EDITOR_VERBS:
            del values["command"]
        self.unplaced += [well_formed(key) for key in arguments if "." in key or "/" in key]  # a map by file
        placed = self._read_commands(values, kinds)
        if str(values.get("mode")) in _WRITE_MODES and values.keys() & _WHOLE_TEXTS:
            kinds["mode"] = "description"
        if source := next(iter(_SOURCES & values.keys()), None):
            self._read_move(values, source)
        for name, value in values.items():
            if name not in placed:
                self._read_value(name, kinds[name], value, values, depth)
        for key in arguments.keys() - keys.values():  # it differs from a later one only in its spelling
            self.read({key: arguments[key]}, depth + 1)
        return {keys[name] for name in placed}

    def _read_commands(self, values: dict[str, object], kinds: Mapping[str, str]) -> set[str]:
        placed, before = set(), len(self.commands)
        for name in [name for name in values if kinds[name] in _COMMANDS and values[name] != ""]:
            lines = _command_lines(name, values[name])
            if lines is not None:
                # An agent may add a second copy of a line, split into its commands.
                known = self.commands[before:] if name == "commands" else ()
                self.commands += [line for line in lines if not any(line in other for other in known)]
                placed.add(name)
            elif not isinstance(values[name], bool | int | float):
                self.unknowns.append(f"The argument {name} is not a command that signoff can read")
        more = "args" if "args" in values else "arguments"
        if len(self.commands) == before + 1 and (words := _texts(values.get(more))):
            self.commands[-1] += " " + (words[0] if isinstance(values[more], str) else shlex.join(words))
            placed.add(more)
        if len(self.commands) > before or self.action is Action.RUN:
            obeyed = self.base.folder_arguments
            folders = [name for name in values if (kinds[name] in _FOLDERS if obeyed is None else name in obeyed)]
            for name in [name for name in folders if isinstance(values[name], str)]:
                self.folders += [self._absolute(folder) for folder in _texts(values[name]) or () if folder]
                placed.add(name)
            self.unknowns += [f"The command is given {name} of its own" for name in _SHELL_INPUTS if values.get(name)]
        return placed

    def _read_move(self, values: dict[str, object], source: str) -> None:
        target = next(iter(_TARGETS & values.keys()), "")
        ends = [values[source], values.get(target)]
        if self.action is Action.EDIT and all(isinstance(end, str) and end for end in ends):
            old, new = (self._absolute(well_formed(str(end))) for end in ends)
            self.changes.append(FileChange(old, ChangeKind.RENAME, moved_to=new))
            del values[source], values[target]

    def _read_value(self, name: str, kind: str, value: object, siblings: Mapping[str, object], depth: int) -> None:
        self.values_read += 1
        if depth > _DEEPEST or self.values_read > _MOST_VALUES:
            self.unknowns.append("The arguments are too many, or nested too deeply, to check")
        elif isinstance(value, dict):
            self.is_whole &= kind in _WRITTEN or kind in _PATHS
            known = len(self.reads) + len(self.changes) + len(self.paths)
            self.read(value, depth + 1)
            if kind in _PATHS and known == len(self.reads) + len(self.changes) + len(self.paths):
                self.unknowns.append(f"The argument {name} is not a path that signoff can read")
        elif isinstance(value, list):
            for item in value[:_MOST_VALUES]:
                self._read_value(name, kind, item, siblings, depth + 1)
        elif isinstance(value, str) and name in _WRAPPERS and re.match(r'\s*\{\s*"', value):
            try:
                self._read_value(name, kind, parse_whole(value), siblings, depth + 1)
            except (ValueError, RecursionError):
                self.unknowns.append("The arguments are cut short, or are not JSON that signoff can read")
        elif isinstance(value, str) and value:
            self._read_text(kind, well_formed(value), siblings)

    def _read_text(self, kind: str, text: str, siblings: Mapping[str, object]) -> None:
        if kind in _WRITTEN or kind in _REMARKS:
            return
        if kind in _PATCHES:
            self._read_patch(text, siblings)
        elif kind in _PROSE or kind in _SEARCH_TERMS or (self.action is Action.SEARCH and kind in ("include", "glob")):
            self.is_whole = False
            is_fetch = kind == "prompt" and self.action in (Action.FETCH, Action.OTHER)
            self.urls += re.findall(r"https?://[^\s<>\"')]+[\w/]", text) if is_fetch else ()
        elif text.startswith("file://"):
            self._read_path(self._absolute(text), siblings)
        elif kind in _URLS or re.fullmatch(r"https?://\S+", text):
            self.urls.append(text)
        elif kind in _PATHS and not (self.commands and self._absolute(text) == self.base.directory):
            self._read_path(self._absolute(text), siblings)
        elif kind not in _PATHS:
            self.is_whole = False
            self.unplaced.append(text)

    def _read_patch(self, text: str, siblings: Mapping[str, object]) -> None:
        beside = [self._absolute(path) for name, path in siblings.items() if name in _PATHS and isinstance(path, str)]

        is_rooted = any(f" {side}{path}" in text for path in beside for side in "ab")

        def absolute(name: str) -> str:
            """A patch that gives the file beside it without the leading slash does so with every name."""
            return os.path.join("/", name) if is_rooted else self._absolute(name)

        changes = changes_in(text, absolute)
        if changes is None or not (changes or beside or "files" in siblings):
            self.unknowns.append("The patch names its files in a way that signoff cannot read")
        self.changes += changes or ()

    def _read_path(self, path: str, siblings: Mapping[str, object]) -> None:
        if described := _described(path, siblings):
            self.changes += described
        elif self.action is Action.EDIT or siblings.keys() & (_WRITTEN | _PATCHES):
            self.changes.append(FileChange(path))
        else:
            (self.reads if self.action in (Action.READ, Action.SEARCH) else self.paths).append(path)

    def _absolute(self, path: str) -> str:
        if re.match(r"~[a-z_][\w.-]*/|\$\{?[A-Z_]+\}?/", path):
            self.unknowns.append(f"Where {path} leads depends on whether the agent expands it")
        return self.base.absolute(path)


def _described(path: str, beside: Mapping[str, object]) -> list[FileChange]:
    """What the arguments beside a path do to it, if they say exactly."""
    edits = next((found for name in _EDIT_LISTS if isinstance(found := beside.get(name), list)), None)
    if edits is None:
        return [change] if (change := _one_change(path, beside)) else []
    named = ({_plain(key): value for key, value in edit.items()} if isinstance(edit, dict) else {} for edit in edits)
    changes = [change for edit in islice(named, _MOST_VALUES) if (change := _one_change(path, edit))]
    return changes if len(changes) == len(edits) else []


def _one_change(path: str, beside: Mapping[str, object]) -> FileChange | None:
    def first(names: tuple[str, ...]) -> str | None:
        return next((well_formed(text) for name in names if isinstance(text := beside.get(name), str)), None)

    whole, old, mode = first(_WHOLE_TEXTS), first(_OLD_TEXTS), str(beside.get("mode", "write"))
    if mode not in _WRITE_MODES or any(beside.get(name, False) is not False for name in _QUALIFIERS):
        return None
    if old:
        return FileChange(path, old_text=old, new_text=first(_NEW_TEXTS))
    if whole is not None and (mode == "append" or beside.get("append")):
        return FileChange(path, new_text=whole, appends=True)
    return None if whole is None else FileChange(path, ChangeKind.CREATE, new_text=whole)


def _plain(name: str) -> str:
    return _plain_start(name[:_LONGEST_NAME])


@lru_cache(maxsize=256)
def _plain_start(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _kind(name: str, key: str, value: object) -> str:
    """The name by which we know an argument."""
    if name in _KNOWN_BY_NAME:
        return name
    if isinstance(value, str) and name not in _PROSE and is_patch(value):
        return "patch"
    return last if (last := _last_word(key[-100:])) in _KNOWN_BY_LAST_WORD else name


@lru_cache(maxsize=256)
def _last_word(key: str) -> str:
    return "".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", key)[-1:]).lower()


def _texts(value: object) -> list[str] | None:
    values = value if isinstance(value, list) else [value]
    texts = [well_formed(text) for text in values if isinstance(text, str)]
    return texts if len(texts) == len(values) else None


def _command_lines(name: str, value: object) -> list[str] | None:
    """A list is the words of one command, unless its name or its first entry shows it to hold lines."""
    if isinstance(value, list) and all(isinstance(item, list) and item for item in value):
        lists = [words for item in value if (words := _texts(item))]
        return list(map(shlex.join, lists)) if len(lists) == len(value) else None
    texts = _texts(value)
    if not texts or isinstance(value, str) or name.endswith("s") or " " in texts[0].strip():
        return texts
    return [shlex.join(texts)]
