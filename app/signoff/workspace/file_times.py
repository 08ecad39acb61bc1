"""When a file was made. Its other times cannot tell: a move changes one, and a write changes both."""

import ctypes
import os
import struct
import sys
import time

_CLOCK_REALTIME_COARSE = 5
# From statx(2), which Python does not offer. Its structure is the same on every architecture.
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX_SIZE, _BTIME_OFFSET = 256, 80
_statx = getattr(ctypes.CDLL(None), "statx", None)


def now_ns() -> int:
    """By the clock that file times come from, which on Linux lags behind the usual one."""
    return time.clock_gettime_ns(_CLOCK_REALTIME_COARSE) if sys.platform == "linux" else time.time_ns()


def birth_ns(path: str, status: os.stat_result) -> int | None:
    """None where the file system does not keep it."""
    if seconds := getattr(status, "st_birthtime", None):
        return int(seconds * 1e9)
    result = ctypes.create_string_buffer(_STATX_SIZE)
    if not _statx or _statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, result):
        return None
    (mask,) = struct.unpack_from("I", result)
    seconds, nanoseconds = struct.unpack_from("qI", result, _BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds) if mask & _STATX_BTIME and seconds else None


def is_before(file_time_ns: int, moment_ns: int) -> bool:
    """Some file systems round times down, to as much as two seconds."""
    return file_time_ns + (0 if file_time_ns % 10**9 else 2 * 10**9) < moment_ns
