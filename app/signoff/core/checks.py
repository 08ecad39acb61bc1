"""The project's own `setup` and `check` commands: one run of either, and what a check says of a tree."""

from enum import StrEnum

from signoff.core.value import Value


class CheckState(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    RUNNING = "running"
    STOPPED = "stopped"
    """It did not reach its end, and says nothing of the tree."""
    STALE = "stale"
    """It ended, but the files or the command are no longer those that it tested."""
    NO_COMMAND = "no command"
    """The project has no check, so nothing ran."""


class CheckResult(Value):
    """What is known of one tree. `check_tree` gives any state but `RUNNING`."""

    state: CheckState
    command: str = ""
    """The check, or the `setup` that failed ahead of it."""
    tree: str = ""
    exit_code: int | None = None
    """None if the command did not end by itself, or could not be started."""
    output: str = ""
    """Both of its streams, with the middle left out of a long one."""
    seconds: float = 0

    @property
    def stands_in_the_way(self) -> bool:
        """The tree should not be applied unless the user insists."""
        return self.state not in (CheckState.PASSED, CheckState.NO_COMMAND)


class Purpose(StrEnum):
    SETUP = "setup"
    CHECK = "check"


class CommandRun(Value):
    """A block of the transcript. The session's results are read from these, and stored nowhere else."""

    purpose: Purpose
    command: str
    state: CheckState = CheckState.RUNNING
    """Never `STALE` or `NO_COMMAND`."""
    exit_code: int | None = None
    output: str = ""
    seconds: float = 0
    aside: bool = False
    """It ran on the merged result of an apply, and not where the agent works."""
    trees: tuple[str, ...] = ()
    """The tree that it tested, then that tree with the check's own artefacts. Empty if others changed it meanwhile."""
    remark: str = ""
    """Why it was stopped, or which files changed while it ran."""

    @property
    def has_verdict(self) -> bool:
        return self.state in (CheckState.PASSED, CheckState.FAILED)

    @property
    def ending(self) -> str:
        if not self.exit_code:
            return self.state
        return f"exit {self.exit_code}" if self.exit_code > 0 else f"signal {-self.exit_code}"

    def result(self, tree: str) -> CheckResult:
        return CheckResult(self.state, self.command, tree, self.exit_code, self.output, self.seconds)
