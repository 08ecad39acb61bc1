"""Reaches a file in a sandbox's copy through no link, not even one that the agent swaps in while we work.

Each folder on the way is opened by itself, and the file is then named from the last descriptor. Whoever uses that
name must still not follow it, as `lstat`, `rename` and `O_NOFOLLOW` do not.
"""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from signoff.boundary.copies import top_of

T = TypeVar("T")


@contextmanager
def pinned(path: Path) -> Iterator[Path]:
    """Any path outside a sandbox's copy is yielded as it is. A link on the way raises `NotADirectoryError`."""
    top = top_of(path.parent)
    if top is None:
        yield path
        return
    with pinned_under(top, str(path)[len(top) :]) as name:
        yield Path(name)


@contextmanager
def pinned_under(top: str, rest: str) -> Iterator[str]:
    """`top` itself is trusted."""
    *folders, last = [name for name in rest.split("/") if name] or ["."]
    if ".." in (*folders, last):
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), top + rest)
    descriptor = os.open(top, os.O_PATH | os.O_DIRECTORY)
    try:
        for name in folders:
            inner = os.open(name, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
            os.close(descriptor)
            descriptor = inner
        yield f"/proc/self/fd/{descriptor}/{last}"
    finally:
        os.close(descriptor)


def with_pinned(call: Callable[..., T], *paths: Path, **options: object) -> T:
    """For a call that follows no link at the end of its paths, such as `os.rename`."""
    with ExitStack() as stack:
        return call(*(stack.enter_context(pinned(path)) for path in paths), **options)


def make_folders(path: Path) -> None:
    """With those above it, unless they are there."""
    top = top_of(path.parent)
    if top is None:
        path.mkdir(parents=True, exist_ok=True)
        return
    os.makedirs(top, exist_ok=True)
    for folder in (*path.parents[::-1], path)[len(Path(top).parts) :]:
        with suppress(FileExistsError):
            with_pinned(os.mkdir, folder)
