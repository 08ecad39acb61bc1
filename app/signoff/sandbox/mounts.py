"""The sandbox's file system, as a set of mounts.

One rule keeps it safe to set up: no source or target of a mount is reached through a folder that a sandbox has been
able to change. Older releases of bubblewrap follow a link that is planted there, with the user's rights.
"""

import os
from collections.abc import Iterable, Sequence
from enum import IntEnum
from pathlib import Path

from signoff.core.value import Value

_MOST_LINKS = 40


class Kind(IntEnum):
    """Of two mounts at one path, the earlier kind wins."""

    LASTING = 1
    """Writable, and there already: the copy, and the folders in `write`."""
    FRESH = 2
    """Writable, and made for this start."""
    EMPTY = 3
    READ_ONLY = 4
    LINK = 5
    KEPT = 6
    """Writable and lasting, but left out where another mount would lie in it."""


class Mount(Value):
    kind: Kind
    target: Path
    source: str = ""

    @property
    def is_as_outside(self) -> bool:
        return self.kind is Kind.LINK or (self.kind is Kind.READ_ONLY and self.source == str(self.target))

    @property
    def arguments(self) -> tuple[str, ...]:
        if self.kind is Kind.EMPTY:
            return ("--tmpfs", str(self.target))
        option = {Kind.READ_ONLY: "--ro-bind", Kind.LINK: "--symlink"}.get(self.kind, "--bind")
        return (option, self.source, str(self.target))


class Route(Value):
    """How a path leads to a file."""

    links: tuple[Mount, ...]
    real: Path

    def passes(self, folders: Sequence[Path]) -> bool:
        return self.has_link_in(folders) or any(is_within(self.real, folder) for folder in folders)

    def has_link_in(self, folders: Sequence[Path]) -> bool:
        return any(is_within(link.target, folder) for link in self.links for folder in folders)


def is_within(path: Path, folder: Path) -> bool:
    """`is_relative_to`, at a tenth of its cost."""
    return path.parts[: len(folder.parts)] == folder.parts


def route_to(path: Path) -> Route | None:
    """None if it leads nowhere."""
    links: list[Mount] = []
    real, ahead = "/", list(reversed(path.parts[1:]))
    while ahead:
        step = os.path.normpath(os.path.join(real, ahead.pop()))
        try:
            points_to = os.readlink(step)
        except OSError:
            real = step
            continue
        links.append(Mount(Kind.LINK, Path(step), points_to))
        if len(links) > _MOST_LINKS:
            return None
        real = "/" if points_to.startswith("/") else real
        ahead += reversed([name for name in points_to.split("/") if name])
    return Route(tuple(links), Path(real)) if os.path.exists(real) else None


class Mounts:
    def __init__(self, untrusted: Iterable[Path] = (), too_wide: Iterable[Path] = ()) -> None:
        """Nothing is shown by way of an `untrusted` folder. Neither is one that is `too_wide`, or that holds one."""
        self._untrusted = tuple(untrusted)
        self._too_wide = {wider for folder in too_wide for wider in (folder, *folder.parents)}
        self._wanted: dict[Mount, None] = {}
        self._hidden: list[Mount] = []

    def add(self, kind: Kind, target: Path, source: Path | str = "") -> None:
        self._wanted[Mount(kind, target, str(source))] = None

    def trusted_route(self, path: Path) -> Route | None:
        route = route_to(path) if path.is_absolute() else None
        return route if route and not route.passes(self._untrusted) else None

    def add_links(self, route: Route | None) -> None:
        self._wanted.update(dict.fromkeys(route.links if route else ()))

    def show(self, path: Path) -> Path | None:
        """Read-only, where it is outside, with the links that lead to it. Returns its real path, if it is shown."""
        route = self.trusted_route(path)
        if not route or route.real in self._too_wide or not (route.real.is_dir() or route.real.is_file()):
            return None
        self.add_links(route)
        self.add(Kind.READ_ONLY, route.real, route.real)
        return route.real

    def hide(self, real: Path) -> None:
        """If a folder that is shown holds it. What is shown from inside it stays."""
        is_folder = os.path.isdir(real)
        self._hidden.append(Mount(Kind.EMPTY, real) if is_folder else Mount(Kind.READ_ONLY, real, os.devnull))

    def in_order(self) -> list[Mount]:
        hidden = {mount for mount in self._hidden if os.path.lexists(mount.target)}
        above_others = {above for mount in self._wanted for above in mount.target.parents}
        chosen: dict[Path, Mount] = {}
        for mount in sorted({*self._wanted, *hidden}, key=lambda mount: (mount.target.parts, mount.kind, mount.source)):
            holder = next((chosen[above] for above in mount.target.parents if above in chosen), None)
            is_visible = holder is not None and holder.is_as_outside
            if mount.target in chosen or (holder and holder.kind in (Kind.LASTING, Kind.KEPT)):
                continue
            if (mount.is_as_outside and is_visible) or (mount in hidden and not is_visible):
                continue
            if mount.kind in (Kind.KEPT, Kind.LINK) and mount.target in above_others:
                continue
            if holder and holder.kind is Kind.READ_ONLY and not (is_visible and os.path.exists(mount.target)):
                continue  # its mount point cannot be made
            chosen[mount.target] = mount
        return list(chosen.values())
