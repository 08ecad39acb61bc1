"""How much memory a process and its descendants hold."""

import contextlib


def tree_memory(pid: int) -> int:
    """Resident bytes, summed; 0 once the process has ended. It reads the process table, so call it in a thread."""
    import psutil

    try:
        root = psutil.Process(pid)
        tree = [root, *root.children(recursive=True)]
    except psutil.NoSuchProcess:
        return 0
    total = 0
    for process in tree:
        with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            total += process.memory_info().rss
    return total
