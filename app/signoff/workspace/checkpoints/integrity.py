"""Finds the files of an object store that a power cut has emptied or garbled. git trusts whichever of them exists."""

import hashlib
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

_CHECKSUM = 20
_CHUNK = 1 << 20


def damaged_files(folder: Path, since: float = 0) -> list[Path]:
    """With `since`, it is quick: older loose objects are not read, nor the inside of packs, which git syncs."""
    damaged = [path for path in _loose_files(folder, since) if not is_whole(path)]
    for index in folder.glob("objects/pack/pack-*.idx"):
        pack = index.with_suffix(".pack")
        if not _belong_together(pack, index) or not (since or (_sums_up(pack) and _sums_up(index))):
            damaged += [index, pack]
    return damaged


def is_whole(loose: Path) -> bool:
    try:
        content = zlib.decompress(loose.read_bytes())
    except (FileNotFoundError, zlib.error):
        return False
    return hashlib.sha1(content, usedforsecurity=False).hexdigest() == loose.parent.name + loose.name


def _loose_files(folder: Path, since: float) -> Iterator[Path]:
    for group in folder.glob("objects/??"):
        for entry in list(os.scandir(group)):
            if entry.name.isalnum() and entry.stat().st_ctime >= since:  # a temporary file has a sign in its name
                yield Path(entry)


def _belong_together(pack: Path, index: Path) -> bool:
    """A pack ends with its checksum, which its index repeats before its own."""
    checksum = _ending(pack, _CHECKSUM)
    return any(checksum) and checksum == _ending(index, 2 * _CHECKSUM)[:_CHECKSUM]


def _ending(path: Path, length: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - length))
            return file.read()
    except FileNotFoundError:
        return b""


def _sums_up(path: Path) -> bool:
    digest, length = hashlib.sha1(usedforsecurity=False), path.stat().st_size - _CHECKSUM
    with path.open("rb") as file:
        for start in range(0, length, _CHUNK):
            digest.update(file.read(min(_CHUNK, length - start)))
        return file.read() == digest.digest()
