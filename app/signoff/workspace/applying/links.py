"""Finds the changed links through which a path could leave the project, whichever of the changes are applied."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePath

_MOST_LINKS = 200
"""For one path, over all of its readings. The kernel gives up after 40."""


def escaping(
    root: Path, changed: Mapping[str, str | None], others: Mapping[str, str], is_barred: Callable[[str], bool]
) -> dict[str, str]:
    """For each changed path that is to blame, the link that would lead outside or to a barred path.

    `changed` has the new target of each changed link, or None where a link goes. `others` are the project's links.
    """
    new = {str(root / name): target for name, target in changed.items()}

    def is_off_limits(end: str | None) -> bool:
        return end is None or not PurePath(end).is_relative_to(root) or is_barred(os.path.relpath(end, root))

    def ways_out(name: str, target: str, changes: Mapping[str, str | None]) -> list[frozenset[str]]:
        return [used for end, used in _ends(str((root / name).parent), target, changes) if is_off_limits(end)]

    blamed: dict[str, str] = {}
    for name, target in others.items():
        if (ways := ways_out(name, target, new)) and not ways_out(name, target, {}):
            blamed |= {os.path.relpath(path, root): name for used in ways for path in used}
    return blamed | {name: name for name, to in changed.items() if to is not None and ways_out(name, to, new)}


def _ends(folder: str, target: str, new: Mapping[str, str | None]) -> Iterator[tuple[str | None, frozenset[str]]]:
    """Where the link may lead, each time with the changes that it takes. None if there is no telling.

    What does not exist counts as a folder, since it may become one.
    """
    readings: list[tuple[str, tuple[str, ...], dict[str, bool]]] = [(folder, PurePath(target).parts, {})]
    room = _MOST_LINKS
    while readings:
        here, rest, applied = readings.pop()
        used = frozenset(path for path, is_applied in applied.items() if is_applied)
        if not rest or room < 0:
            yield None if rest else here, used
            continue
        path = os.path.normpath(os.path.join(here, rest[0]))
        if path in new and path not in applied:
            readings += ((here, rest, applied | {path: is_applied}) for is_applied in (False, True))
        elif (link := new[path] if applied.get(path) else _target_on_disk(path)) is None:
            readings.append((path, rest[1:], applied))
        else:
            room -= 1
            readings.append((here, (*PurePath(link).parts, *rest[1:]), applied))


def _target_on_disk(path: str) -> str | None:
    return os.readlink(path) if os.path.islink(path) else None
