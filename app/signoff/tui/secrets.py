"""The warning before a text that seems to hold secrets leaves signoff."""

import asyncio

from signoff.core.redaction import likely_secrets

_LISTED = 8


async def secrets_in(text: str) -> str:
    """Says where and of what kind the secrets are, without showing them. Empty if there seem to be none."""
    found = await asyncio.to_thread(lambda: list(likely_secrets(text)))
    lines = [f"  line {number}: {kind}" for number, kind in found[:_LISTED]]
    if len(found) > _LISTED:
        lines.append(f"  and {len(found) - _LISTED} more")
    return "\n".join(["It seems to hold secrets:", *lines]) if found else ""
