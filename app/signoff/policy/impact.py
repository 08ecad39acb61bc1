"""A footprint held against the disk: every file, command and URL that it comes to, and what cannot be known."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit

from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action, Footprint
from signoff.policy.commands import ShellCommand
from signoff.policy.contents import Sweep
from signoff.policy.files import Access, Files
from signoff.policy.folders import Folders, TooManyFiles
from signoff.policy.outputs import tool_sweep
from signoff.policy.places import Location
from signoff.policy.programs import known_program
from signoff.policy.read_only import ReadOnly
from signoff.policy.runs import Runs

if TYPE_CHECKING:
    from signoff.policy.tracing import Tracer

_SHELL_SYNTAX = re.compile(r"&&|\|\||\$\(|\s\d?>>?\s*[\w./~]")
_PROSE = frozenset({"the", "and", "of", "is", "this", "that"})
_EVERYDAY_WORDS = frozenset(
    {"look", "test", "time", "make", "set", "read", "type", "which", "more", "less", "yes", "true", "false"}
)


@dataclass(slots=True)
class Impact:
    request: PermissionRequest
    folders: Folders
    read_only: ReadOnly
    accesses: list[Access] = field(default_factory=list)
    changed: list[Location] = field(default_factory=list)
    """The files of the footprint's own changes."""
    runs: Runs = field(default_factory=dict)
    commands: list[ShellCommand] = field(default_factory=list)
    urls: list[SplitResult] = field(default_factory=list)
    """Those of the footprint itself."""
    command_urls: list[SplitResult] = field(default_factory=list)
    """Those that its commands fetch. One with no host is computed."""
    shared: list[str] = field(default_factory=list)
    """What it changes of the things that a worktree shares with the user's repository, in words."""
    unknowns: list[str] = field(default_factory=list)
    may_hide_commands: bool = False
    """One of the unknowns is about more than which file is meant."""

    @property
    def project(self) -> str:
        return self.folders.places.project


def survey(request: PermissionRequest, folders: Folders, environment: Mapping[str, str]) -> Impact:
    footprint, places = request.footprint, folders.places
    impact = Impact(request, folders, ReadOnly(folders, environment))
    files = Files(folders, environment["HOME"])
    files.unknowns += [*footprint.unknowns, *_unsaid(request.action, footprint)]
    start = os.path.join(places.directory, (footprint.directory or "").replace("\0", ""))  # a NUL is an unknown below
    try:
        _add_files(footprint, files, start)
    except TooManyFiles as error:
        files.cannot_tell(error)
    impact.changed = [access.place for access in files.accesses if access.action is Action.EDIT and access.is_sure]
    unplaced = [text for text in footprint.unplaced if _looks_like_a_command(text)]
    if request.action is not Action.RUN:  # beside a known command, such a text describes that command
        files.unknowns += [f"An argument looks like a command: {text[:200]}" for text in unplaced]
    lines = [line for line in (footprint.mcp or footprint).commands if line.strip()]
    if lines or unplaced:
        tracer = _traced(
            [*lines, *["\n".join(lines)] * (len(lines) > 1), *unplaced * (not lines)], start, files, environment
        )
        impact.runs, impact.commands, impact.shared = tracer.runs, list(tracer.commands), tracer.shared
        impact.command_urls = [url for text in tracer.urls if (url := _parsed(text, []))]
    if lines and footprint.may_ignore_directory:
        _traced(lines, places.directory, files, environment)
    impact.urls = [url for text in footprint.urls if (url := _parsed(text, files.unknowns))]
    impact.accesses, impact.unknowns = list(files.accesses), list(dict.fromkeys(files.unknowns))
    impact.may_hide_commands = not files.unknown_files.issuperset(impact.unknowns)
    return impact


def _unsaid(action: Action, footprint: Footprint) -> list[str]:
    if action is Action.RUN and not "".join(footprint.commands).strip():
        return ["The agent did not say which command it wants to run"]
    if action in (Action.EDIT, Action.READ) and not (footprint.changes or (footprint.reads and action is Action.READ)):
        return [f"The agent did not say which files it wants to {action}"]
    return []


def _add_files(footprint: Footprint, files: Files, start: str) -> None:
    if footprint.directory:
        files.touch(Action.RUN, footprint.directory)
    for change in footprint.changes:
        files.touch(Action.EDIT, change.path, Sweep())
        if change.moved_to:
            files.touch(Action.READ, change.path, Sweep())
            files.touch(Action.EDIT, change.moved_to)
            if files.folders.view.isdir(change.path):
                files.copy(change.path, change.moved_to, Sweep())
    search = footprint.search
    for path in footprint.reads:
        files.touch(Action.READ, path, tool_sweep(search.pattern, search.include) if search else None)
    for path in footprint.paths:
        files.name(path)
    for text in footprint.unplaced:
        files.guess(text, start)


def _traced(lines: Sequence[str], start: str, files: Files, environment: Mapping[str, str]) -> "Tracer":
    """A list of lines may run in one shell or in several."""
    from signoff.policy.tracing import Tracer  # tree-sitter is too slow to import for each edit

    tracer = Tracer(files, environment)
    for line in lines:
        tracer.trace(line, os.path.normpath(start) if ".." not in start else start)
    return tracer


def _looks_like_a_command(text: str) -> bool:
    first, *rest = text[:200].split() or [""]
    is_program = known_program(os.path.basename(first)) is not None and first not in _EVERYDAY_WORDS
    return (
        bool(rest)
        and _PROSE.isdisjoint(rest)
        and (
            is_program
            or first.startswith("./")
            or (len(text) < 1000 and "\n" not in text and bool(_SHELL_SYNTAX.search(text)))
        )
    )


def _parsed(text: str, unknowns: list[str]) -> SplitResult | None:
    try:
        url = urlsplit(text)
    except ValueError:
        unknowns.append("Cannot be parsed: the URL is not valid")
        return urlsplit("")
    # Parsers disagree about these, so the agent might fetch something other than what a rule was matched against.
    odd_host = not re.fullmatch(r"[A-Za-z0-9_.:\[\]-]+", url.netloc)
    if odd_host or re.search(r"[\\\x00-\x1f]", text) or ".." in unquote(url.path).split("/"):
        unknowns.append("Cannot be parsed: the URL has an unusual host or path")
    return url
