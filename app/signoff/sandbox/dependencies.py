"""Gives the copy its own `.venv`, `node_modules` and the like, without making the agent wait for them.

They are really copied: bubblewrap 0.8 has no overlay, an installer must be able to replace them, and a write through a
hard link would reach the original. Until one has arrived, the agent sees the original there, read-only. The finished
folder is then renamed onto that mount point, upon which the kernel takes the mount away.
"""

import asyncio
import errno
import json
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath

from signoff.core.failure import SignoffError
from signoff.processes.starter import Starter
from signoff.sandbox import beneath
from signoff.sandbox.layout import Layout
from signoff.sandbox.scratch import Scratch

_NAMES = frozenset(
    {"node_modules", "bower_components", "jspm_packages", ".venv", "venv", "__pypackages__", ".pixi", "vendor", "Pods"}
)
_SIGNS = ("pyvenv.cfg", "conda-meta")
# Not every `cp` knows reflinks, which make the copy free where the file system has them.
_COPY = 'nice cp -a --reflink=auto -- "$0" "$1" 2>/dev/null || { rm -rf -- "$1"; exec nice cp -RPp -- "$0" "$1"; }'

Ignored = Callable[[Sequence[str]], Sequence[str]]
"""Gives those of the project's folders that git ignores. Blocking."""


def _is_dependency(folder: str) -> bool:
    name = os.path.basename(folder)
    if name in _NAMES or name.endswith(".egg-info") or folder.endswith(("/.yarn/cache", "/.yarn/unplugged")):
        return True
    if name == "deps":
        return os.path.exists(os.path.join(os.path.dirname(folder), "mix.exs"))
    return any(os.path.exists(os.path.join(folder, sign)) for sign in _SIGNS)


def _lacking(source: Path, copy: Path) -> Iterator[str]:
    """The dependency folders of `source` that `copy` has not, beside those that both have. Blocking."""
    folders = [""]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(os.path.join(source, folder)) as entries:
                found = [(entry.name, entry.is_symlink()) for entry in entries if entry.is_dir()]
        except OSError:
            continue  # the sandbox could not read it either
        for name, is_link in found:
            path = os.path.join(folder, name)
            ours = os.path.join(copy, path)
            if name == ".git" or os.path.islink(ours):
                continue
            if not _has_entries(ours):
                if _is_dependency(os.path.join(source, path)):
                    yield path
            elif not is_link:
                folders.append(path)


class Dependencies:
    def __init__(self, layout: Layout, ignored: Ignored) -> None:
        """Blocking. Which folders they are is settled once, before the sandbox has changed the copy."""
        self._layout = layout
        note = layout.state / "dependencies.json"
        self.is_new = not note.exists()
        """No process has yet run in this copy."""
        if self.is_new:
            found = sorted(ignored(list(_lacking(layout.project, layout.copy))))
            layout.state.mkdir(mode=0o700, parents=True, exist_ok=True)
            beneath.write(layout.state, PurePath(note.name), json.dumps(found).encode())
        self.folders: list[str] = [name for name in json.loads(note.read_bytes()) if self.original(name)]
        self.pending = [name for name in self.folders if not _has_entries(os.path.join(layout.copy, name))]
        self.still = asyncio.Lock()
        """While it is held, no folder arrives."""

    def stand_ins(self) -> list[str] | None:
        """Arguments that show the originals of what is pending. None if that cannot be done safely.

        Only while nothing else runs in the copy, which could put a link on the way to a mount point. Blocking.
        """
        arguments = []
        for name in self.pending:
            original = self.original(name)
            try:
                os.close(beneath.open_folder(self._layout.copy, PurePath(name), create=True))
            except OSError:
                return None
            if original:
                arguments += ["--ro-bind", str(original), str(self._layout.project / name)]
        return arguments

    async def copy_all(self) -> None:
        scratch = await asyncio.to_thread(Scratch.make, self._layout.data)
        troubles = []
        try:
            for number, name in enumerate(list(self.pending)):
                if trouble := await self._copy(name, scratch.path / str(number)):
                    troubles.append(f"{name}: {trouble}")
        finally:
            await asyncio.to_thread(scratch.remove)
        if troubles:
            remedy = "Put that right and resume the session, or install them in the sandbox, as with `setup`."
            raise SignoffError("The sandbox did not get all of the project's dependencies", "\n".join(troubles), remedy)

    async def _copy(self, name: str, draft: Path) -> str:
        """Returns what went wrong."""
        environment = {"PATH": f"{os.defpath}:/run/current-system/sw/bin", "LC_ALL": "C"}
        command = ["/bin/sh", "-c", _COPY, str(self.original(name)), str(draft)]
        child = await Starter().start(command, cwd=draft.parent, env=environment, log=draft.with_suffix(".log"))
        try:
            trouble = child.stderr_tail()[:300] or "cp failed." if await child.wait() else ""
        finally:
            await child.close()
        async with self.still:
            self.pending.remove(name)
            try:
                with beneath.folder_of(self._layout.copy, PurePath(name).parent) as parent:
                    os.rename(draft, PurePath(name).name, dst_dir_fd=parent)
            except OSError as error:
                # With these, the sandbox has put something else there, or has removed the place.
                if error.errno not in (errno.ENOTEMPTY, errno.ENOTDIR, errno.ENOENT, errno.ELOOP):
                    return trouble or f"{error.strerror}."
        return trouble

    def original(self, name: str) -> Path | None:
        """One that is a link counts only if it leads to such a folder."""
        real = os.path.realpath(self._layout.project / name)
        return Path(real) if os.path.isdir(real) and _is_dependency(real) else None


def _has_entries(folder: str) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(entries)
    except FileNotFoundError:
        return False
    except OSError:
        return True  # something else is there
