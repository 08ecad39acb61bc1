"""Prints the runs of the project's setup and check as they go, as plain text on stderr."""

from collections.abc import Iterator
from contextlib import contextmanager

from signoff.cli.output import complain, to_stderr
from signoff.core.checks import CheckState, CommandRun
from signoff.core.component import Component, field
from signoff.core.output import plain_output
from signoff.core.text import duration, one_line
from signoff.core.transcript import Transcript

_END_OF_A_FLOOD = 8000


class RunPrinter(Component):
    _told: dict[int, str | None] = field(default_factory=dict)
    """The output printed so far, by the index of its block. None once the run's end is printed."""

    @property
    def has_printed(self) -> bool:
        return bool(self._told)

    def tell(self, index: int, run: CommandRun) -> None:
        if index not in self._told:
            complain(f"{run.purpose}: {one_line(run.command)}")
        if (told := self._told.setdefault(index, "")) is None:
            return
        is_over = run.state is not CheckState.RUNNING
        if run.output.startswith(told):
            shown = run.output if is_over else run.output[: run.output.rfind("\n") + 1]
            self._told[index] = shown
            _print(shown[len(told) :])
        elif is_over:  # its middle is left out by now
            _print("…\n" + run.output[-_END_OF_A_FLOOD:])
        if is_over:
            self._told[index] = None
            complain(result_in_words(run))


@contextmanager
def printing_runs(transcript: Transcript) -> Iterator[RunPrinter]:
    printer = RunPrinter()

    def tell(index: int) -> None:
        if isinstance(run := transcript.blocks[index], CommandRun):
            printer.tell(index, run)

    unwatch = transcript.watch(tell)
    try:
        yield printer
    finally:
        unwatch()


def _print(output: str) -> None:
    if output:
        to_stderr(plain_output(output).removesuffix("\n"))


def result_in_words(run: CommandRun) -> str:
    ending = f"failed ({run.ending})" if run.state is CheckState.FAILED else run.state
    return f"{run.purpose} {ending} after {duration(run.seconds)}. {run.remark}".rstrip()
