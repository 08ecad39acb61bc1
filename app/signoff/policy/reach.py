"""All that a request touches: files, commands and a URL, and what about it cannot be known."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action
from signoff.policy.commands import Script, Word
from signoff.policy.places import Place, Places
from signoff.policy.programs import files_named
from signoff.policy.wrappers import analyse

_MOST_FOLDERS = 32
# Nothing else in such a line runs unless the cd worked.
_LEADING_CD = re.compile(r"cd [\w./-]+ &&(?!.*(?:[;\n]|\|\||(?<![&>])&(?![&>])))", re.DOTALL)


@dataclass(slots=True)
class Reach:
    request: PermissionRequest
    project: Path
    files: list[tuple[Action, Place]] = field(default_factory=list)
    """Each is read, edited, or a folder to `RUN` in."""
    script: Script = field(default_factory=Script)
    url: SplitResult | None = None
    doubts: list[str] = field(default_factory=list)

    def places(self, action: Action) -> list[Place]:
        return [place for access, place in self.files if access is action]


def survey(request: PermissionRequest, places: Places, home: Path) -> Reach:
    reach = Reach(request, places.project)
    access = (
        request.action if request.action in (Action.EDIT, Action.RUN) and not request.footprint.changes else Action.READ
    )
    paths: list[tuple[Action, Path]] = [
        (access, Path(path)) for path in (*request.footprint.reads, *request.footprint.paths) if path
    ]
    paths += [
        (Action.EDIT, Path(path))
        for change in request.footprint.changes
        for path in (change.path, change.moved_to)
        if path
    ]
    if request.action in (Action.EDIT, Action.READ) and not paths:
        reach.doubts.append(f"The agent did not say which files it wants to {request.action}")
    if request.footprint.directory:
        paths.append((Action.RUN, Path(request.footprint.directory)))
    if request.footprint.command and request.footprint.command.strip():
        reach.script = analyse(request.footprint.command)
        paths += _script_paths(request.footprint.command, reach.script, Path(request.footprint.directory or ""), home)
        reach.doubts += [f"Cannot be parsed: {doubt}" for doubt in reach.script.doubts]
    elif request.action is Action.RUN:
        reach.doubts.append("The agent did not say which command it wants to run")
    for action, path in dict.fromkeys(paths):
        try:
            reach.files.append((action, places.locate(path)))
        except (ValueError, OSError, RecursionError):
            reach.doubts.append(f"Not a valid path: {path}")
    if request.footprint.urls:
        _add_url(reach, request.footprint.urls[0])
    return reach


def _script_paths(line: str, script: Script, start: Path, home: Path) -> list[tuple[Action, Path]]:
    """A relative name is tried from every folder that the line may have entered."""
    folders = [start]
    entered: list[tuple[Action, Path]] = []
    for command in script.everything:
        if command.name in ("cd", "pushd"):
            target = next((word for word in command.words[1:] if not word.text.startswith("-")), None)
            script.plain &= bool(target and target.literal)
            if not target and command.arguments:
                continue  # back to where it was
            path = _path(target, home) if target else home
            if script.writes and re.search(r"[$`*?]", str(path)):
                script.doubts.append("it writes a file in a computed folder")
            entered.append((Action.RUN, folders[-1] / path))
            left = len(entered) == 1 and _LEADING_CD.match(line)
            folders = list(dict.fromkeys(([] if left else folders) + [folder / path for folder in folders]))
            if len(folders) > _MOST_FOLDERS:
                script.doubts.append("it changes folder too often to follow")
                return entered
    script.doubts += [f"it writes to a computed name: {word.text}" for word in script.writes if not word.literal]
    named = [(Action.READ, word) for word in script.reads] + [(Action.EDIT, word) for word in script.writes]
    named += [file for command in script.everything for file in files_named(command)]
    return entered + [
        (action, folder / _path(word, home)) for action, word in named if word.text != "/dev/null" for folder in folders
    ]


def _path(word: Word, home: Path) -> Path:
    first, _, rest = word.text.partition("/")
    if word.literal:
        return Path(word.text)
    if first in ("~", "$HOME", "${HOME}"):
        return home / rest.lstrip("/")
    return home.parent / word.text[1:] if first.startswith("~") else Path(word.text)


def _add_url(reach: Reach, text: str) -> None:
    try:
        reach.url = url = urlsplit(text)
    except ValueError:
        reach.doubts.append("Cannot be parsed: the URL is not valid")
        return
    # Parsers disagree about these, so the agent might fetch something other than what a rule was matched against.
    odd_host = not re.fullmatch(r"[A-Za-z0-9_.:\[\]-]+", url.netloc)
    if odd_host or re.search(r"[\\\x00-\x1f]", text) or ".." in unquote(url.path).split("/"):
        reach.doubts.append("Cannot be parsed: the URL has an unusual host or path")
