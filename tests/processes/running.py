import psutil


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def command_line(process):
    """Empty once it has ended."""
    try:
        return " ".join(process.cmdline())
    except psutil.NoSuchProcess:
        return ""


def pids_in(path):
    return [int(word) for word in path.read_text().split()] if path.exists() else []


def processes_with_home(home):
    """However far they strayed from their parent."""
    everyone = psutil.process_iter(["environ", "name"])
    return [process for process in everyone if (process.info["environ"] or {}).get("HOME") == str(home)]
