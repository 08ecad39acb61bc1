"""From git's list of changed files to diffs that can be drawn."""

from collections.abc import Iterator, Mapping, Sequence

from signoff.core.diffs import FileDiff
from signoff.core.tools import ChangeKind
from signoff.core.value import Value, replace
from signoff.workspace import disk
from signoff.workspace.checkpoints.rewinding import diff_of
from signoff.workspace.disk import Content
from signoff.workspace.git import Git, nul_split

MOST_FILES = 2000
MOST_BYTES = 24 * disk.MEGABYTE
"""Files beyond either limit are listed without their lines."""
TOO_MANY = "too many changes to show them all"
_SUBMODULE = 0o160000


class Side(Value):
    path: str
    mode: int
    """Zero where there is no file."""
    blob: str

    @property
    def has_blob(self) -> bool:
        return self.mode not in (0, _SUBMODULE)


Pair = tuple[Side, Side]
"""A file before and after."""


def raw_pairs(output: bytes) -> list[Pair]:
    """Reads what git's diff commands write with `--raw -z`."""
    pairs, words = [], iter(nul_split(output))
    for head in words:
        old_mode, new_mode, old_blob, new_blob, letter = head.removeprefix(":").split()
        old_path = next(words)
        new_path = next(words) if letter.startswith("R") else old_path
        pairs.append((Side(old_path, int(old_mode, 8), old_blob), Side(new_path, int(new_mode, 8), new_blob)))
    return pairs


def within(folder: str, path: str) -> str:
    return path.removeprefix(f"{folder}/")


def diffs_of(git: Git, pairs: Sequence[Pair], folder: str) -> Iterator[tuple[str, FileDiff]]:
    sizes = _sizes(git, [side.blob for pair in pairs for side in pair if side.has_blob])
    notes: dict[str, str] = {}
    wanted: list[str] = []
    room = MOST_BYTES
    for number, (old, new) in enumerate(pairs):
        blobs = [side.blob for side in (old, new) if side.has_blob]
        if _SUBMODULE in (old.mode, new.mode):
            notes[new.path] = "a submodule at " + ", then at ".join(side.blob[:10] for side in (old, new) if side.mode)
        elif any(blob not in sizes for blob in blobs):
            notes[new.path] = "the repository lacks its content"
        elif (largest := max((sizes[blob] for blob in blobs), default=0)) > disk.FILE_LIMIT:
            notes[new.path] = f"too large to compare, {disk.size_text(largest)}"
        elif (size := sum(sizes[blob] for blob in blobs)) > room or number >= MOST_FILES:
            notes[new.path] = TOO_MANY
        else:
            wanted += blobs
            room -= size
    data = _contents(git, wanted, sizes)
    for old, new in pairs:
        if new.path in notes:
            kind = ChangeKind.EDIT if old.mode and new.mode else ChangeKind.CREATE if new.mode else ChangeKind.DELETE
            diff = FileDiff(new.path, kind, note=notes[new.path])
        else:
            before, after = (Content(data[side.blob], side.mode) if side.mode else None for side in (old, new))
            diff = diff_of(new.path, before, after)
        if old.path != new.path:
            note = "; ".join(filter(None, (f"renamed from {within(folder, old.path)}", diff.note)))
            diff = replace(diff, kind=ChangeKind.RENAME, note=note)
        yield new.path, diff


def _sizes(git: Git, blobs: Sequence[str]) -> dict[str, int]:
    """A partial clone may lack some of them."""
    listed = git.line("cat-file", "--batch-check=%(objectname) %(objectsize)", feed=_lines(blobs))
    return {blob: int(size) for blob, size in map(str.split, listed.splitlines()) if size.isdigit()}


def _contents(git: Git, blobs: Sequence[str], sizes: Mapping[str, int]) -> dict[str, bytes]:
    output = git.run("cat-file", "--batch", feed=_lines(blobs))
    contents, position = {}, 0
    for blob in blobs:
        start = output.index(b"\n", position) + 1
        contents[blob] = output[start : start + sizes[blob]]
        position = start + sizes[blob] + 1
    return contents


def _lines(blobs: Sequence[str]) -> bytes:
    return "".join(f"{blob}\n" for blob in blobs).encode()
