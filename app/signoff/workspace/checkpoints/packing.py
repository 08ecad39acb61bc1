"""Saves many files in one pack. For small files, `git fast-import` takes a tenth of the time of `git update-index`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from itertools import groupby
from pathlib import Path

from signoff.boundary.copies import top_of
from signoff.boundary.pinning import pinned_under
from signoff.workspace.checkpoints.objects import blob_id
from signoff.workspace.git import Git


def pack(store: Git, directory: Path, sizes: Mapping[str, int]) -> set[str]:
    """Returns the blobs that it saved. A link, or a file that has changed since it had that size, may be missing."""
    blobs = set()

    def commands() -> Iterator[bytes]:
        for data in _contents(directory, sizes):
            blobs.add(blob_id(data))
            yield b"blob\ndata %d\n%b\n" % (len(data), data)

    store.setting({"fastimport.unpackLimit": "0"}).run("fast-import", "--quiet", "--depth=0", feed=commands())
    return blobs


def _contents(directory: Path, sizes: Mapping[str, int]) -> Iterator[bytes]:
    top = top_of(directory)
    for folder, names in groupby(sorted(sizes), key=lambda name: name[: name.rfind("/") + 1]):
        path = f"{directory}/{folder}"
        try:
            with pinned_under(top, path[len(top) :]) if top else nullcontext(path) as reached:
                descriptor = os.open(reached, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except OSError:
            continue
        try:
            for name in names:
                if (data := _start_of(descriptor, name[len(folder) :], sizes[name])) is not None:
                    yield data
        finally:
            os.close(descriptor)


def _start_of(folder: int, name: str, size: int) -> bytes | None:
    try:
        descriptor = os.open(name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW, dir_fd=folder)
    except OSError:
        return None
    try:
        return os.read(descriptor, size)
    except OSError:
        return None
    finally:
        os.close(descriptor)
