"""Has the C library give large pieces of memory back to the system as soon as they are freed."""

import sys
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGE = 512 * 1024


@cache
def return_large_pieces() -> None:
    """glibc otherwise raises both thresholds to the largest piece so far, and keeps such pieces for each thread."""
    if sys.platform == "linux":
        import ctypes  # late, since a short session has no need of it

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # musl has none, and no such habit
            mallopt(_M_MMAP_THRESHOLD, _LARGE)
            mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE)
