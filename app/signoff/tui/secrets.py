"""The warning before a text that seems to hold secrets leaves signoff."""

import asyncio
from collections.abc import Iterable, Iterator

from signoff.core.redaction import likely_secrets

_LISTED = 8


async def secrets_in(*pieces: str) -> str:
    """Says where and of what kind the secrets are, without showing them. Empty if there seem to be none.

    Each piece of the text but the last ends with a line end.
    """
    found = await asyncio.to_thread(list, _found(pieces))
    lines = [f"  line {number}: {kind}" for number, kind in found[:_LISTED]]
    if len(found) > _LISTED:
        lines.append(f"  and {len(found) - _LISTED} more")
    return "\n".join(["It seems to hold secrets:", *lines]) if found else ""


def _found(pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    lines_before = 0
    for piece in pieces:
        yield from ((lines_before + number, kind) for number, kind in likely_secrets(piece))
        lines_before += piece.count("\n")
