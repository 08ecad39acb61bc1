"""The port in `SIGNOFF_PORT`. Each copy keeps one, so that a test in one copy never talks to another's server."""

import os
import socket
import zlib
from collections.abc import Iterator
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.workspace import disk

PORTS = range(20_000, 30_000)
"""Below those that Linux and macOS give to outgoing connections."""
_TRIES = 500


def port_of(data: Path, folder: Path) -> int:
    """A claim is a link, named for the port, to the folder: making one is atomic, so no lock is needed.

    Each folder tries the ports in an order of its own, so it finds its claim again within a few looks.
    """
    claims = data / "ports"
    try:
        claims.mkdir(parents=True, exist_ok=True)
        taken = set(os.listdir(claims))
        for port in _order(folder):
            if str(port) in taken and _holder(claims / str(port)) == str(folder):
                return port
        taken = _release_those_gone(claims)
        for port in _order(folder):
            if str(port) not in taken and _is_free(port) and _claim(claims / str(port), folder):
                return port
    except OSError as error:
        remedy = f"Check that {claims} can be written."
        raise SignoffError("The copy could not be given a port", f"{disk.cause_of(error)}.", remedy) from error
    raise SignoffError("The copy could not be given a port", f"{_TRIES} were tried.", "Discard some old copies.")


def _release_those_gone(claims: Path) -> set[str]:
    """Returns the ports that are still claimed."""
    for claim in claims.iterdir():
        if not claim.exists():
            claim.unlink(missing_ok=True)
    return set(os.listdir(claims))


def _order(folder: Path) -> Iterator[int]:
    start = zlib.crc32(os.fsencode(folder))
    return (PORTS[(start + step) % len(PORTS)] for step in range(_TRIES))


def _holder(claim: Path) -> str:
    try:
        return os.readlink(claim)
    except FileNotFoundError:  # it has just been released
        return ""


def _claim(claim: Path, folder: Path) -> bool:
    try:
        claim.symlink_to(folder)
    except FileExistsError:
        return _holder(claim) == str(folder)
    return True


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True
