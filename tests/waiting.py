import asyncio
import time


async def until(condition, timeout=30.0, explain=None):
    """Wait for `condition()` to be true, and return its value. `explain()` adds context to a time-out."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"still false after {timeout:g} s" + (f":\n{explain()}" if explain else ""))
        await asyncio.sleep(0.005)
    return value
