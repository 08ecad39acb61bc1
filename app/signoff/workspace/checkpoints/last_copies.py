"""Follows content that undo cannot put back to the files that it may have gone into, as `gzip` puts it in a `.gz`."""

import os
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import groupby
from pathlib import Path

from signoff.core.value import Value
from signoff.workspace import disk
from signoff.workspace.checkpoints.steps import Origin, Step
from signoff.workspace.writing.unsaved import Unsaved

# Build output and the side files of editors and databases, which come and go in ordinary work.
_TRANSIENT = re.compile(
    r"(^|/)(build|dist|out|target|obj|coverage|htmlcov|\.next|\.nuxt|\.svelte-kit|\.turbo|\.gradle|\.cache)(/|$)"
    r"|(\.(o|obj|so|class|pyc|sw[a-p]|pid|lock|tmp|tsbuildinfo|DS_Store|coverage)|-(wal|shm|journal)|~)$"
)
_MOVE = re.compile(r"\bmv\s([^;&|\n]+)")


class _Loss(Value):
    name: str
    times: Sequence[float] = ()
    """The checkpoints at which it went."""
    is_routine: bool = False
    """It was only rewritten, or is transient."""


class _Checkpoint(Value):
    steps: list[Step]
    in_written: str | None
    """A lost file that any of the files written here may hold."""
    in_created: str | None


class LastCopies:
    def __init__(self, root: Path, steps: Sequence[Step], unsaved: Unsaved) -> None:
        losses = sorted(_losses(root, steps, unsaved), key=lambda loss: loss.name)
        serious = [loss for loss in losses if not loss.is_routine]
        lost_then = {time: loss.name for loss in reversed(serious) for time in loss.times}
        words = {word: loss for loss in (*losses, *serious) for word in _words_for(root, loss.name)}
        commands: dict[float, str] = {}
        for time, command in unsaved.commands:
            commands[time] = f"{commands.get(time, '')}\n{command}"
        self._keys = _first(loss.name for loss in serious if loss.times and Path(loss.name).name.startswith(".env"))
        self._steps = [step for step in steps if step.origin.is_ours]
        self._checkpoints = []
        for time, together in groupby(self._steps, key=lambda step: step.until):
            command = commands.get(time, "")
            named = [loss for word, loss in words.items() if word in command]
            in_written = _first([lost_then.get(time), *(loss.name for loss in named if not loss.is_routine)])
            in_created = _first(loss.name for loss in (*named, *serious[:1])) or _moved_in(root, command)
            self._checkpoints.append(_Checkpoint(list(together), in_written, in_created))

    def find(self, left: Set[str]) -> dict[str, str]:
        """Each file that may be all that is left of another, with that one's name. Undo leaves `left` as they are."""
        holders: dict[str, str] = {}
        arrived: dict[str, str] = {}
        saved: set[str] = set()
        by_blob = {step.before.blob: step.path for step in self._steps if step.before and step.path in left}
        for checkpoint in self._checkpoints:
            saved.update(step.before.blob for step in checkpoint.steps if step.before)
            passed_on = dict(_passed_on(checkpoint.steps, ChainMap(holders, arrived), left))
            by_blob |= passed_on
            in_written = checkpoint.in_written or _first(passed_on.values())
            for step in checkpoint.steps:
                if not step.after:
                    continue
                sources = [holders.get(step.path), by_blob.get(step.after.blob)]
                if step.origin is Origin.EDIT:  # its text comes from the agent, which may have read a file of keys
                    sources.append(self._keys)
                elif step.after.blob not in saved:  # otherwise it is a rename or a copy
                    sources += [in_written, None if step.before else checkpoint.in_created]
                if lost := _first(sources):
                    holders[step.path] = by_blob[step.after.blob] = lost
                if step.has_arrived:
                    arrived[step.path] = step.path
        return holders


def _passed_on(changes: Sequence[Step], holders: Mapping[str, str], left: Set[str]) -> Iterator[tuple[str, str]]:
    """The blobs that these changes may have moved to other files, each with the name of the file that it is from."""
    written = {step.after.blob for step in changes if step.after}
    for step in changes:
        if step.before and step.path in holders:
            yield step.before.blob, holders[step.path]
        elif step.before and step.path in left and (not step.after or step.has_arrived or step.before.blob in written):
            yield step.before.blob, step.path


def _first(names: Iterable[str | None]) -> str | None:
    return next(filter(None, names), None)


def _losses(root: Path, steps: Sequence[Step], unsaved: Unsaved) -> Iterator[_Loss]:
    restorable = {path for path, step in {step.path: step for step in reversed(steps)}.items() if step.before}
    restorable -= unsaved.skipped.keys()
    gone = set(unsaved.lost(root)) - restorable
    for name in gone | set(unsaved.changed(root)) - restorable:
        times = unsaved.lost_at.get(name, [])
        is_transient = name not in unsaved.skipped and bool(_TRANSIENT.search(name))
        yield _Loss(name, times, is_routine=is_transient or not (name in gone or times))
    for step in steps:
        if step.unsaved and not disk.status_of(root / step.path):
            yield _Loss(step.path, [step.until])


def _words_for(root: Path, name: str) -> Iterator[str]:
    """What a command would call the file: its own name, or that of a folder that went with it."""
    yield os.path.basename(name)
    while (name := os.path.dirname(name)) and not disk.status_of(root / name):
        yield os.path.basename(name)


def _moved_in(root: Path, command: str) -> str | None:
    """A file that is moved in and rewritten by one command looks new on disk, so only the command shows it."""
    for arguments in _MOVE.findall(command):
        for word in arguments.split()[:-1]:
            name = word.strip("'\"")
            if name.startswith(("~", "$HOME")) or not Path(os.path.normpath(root / name)).is_relative_to(root):
                return str(name)
    return None
