"""The `signoff` command. It forks for the screen, parses the arguments, and only then imports what they ask for."""

import gc
import os
import sys
from collections.abc import Awaitable, Sequence

from signoff.cli import exit_codes
from signoff.cli.subcommands import SUBCOMMANDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    gc.disable()  # until the imports are done: collecting among them takes a sixth of the start-up time
    if "_ARGCOMPLETE" in os.environ:
        from signoff.cli.completions import complete

        complete()
    if (words and words[0] in SUBCOMMANDS) or not (os.isatty(0) and os.isatty(2)):
        return run_command(parsed(words))
    if not os.isatty(1):
        parsed(words)  # `signoff --help | less` must end before a client takes the terminal

    from signoff.detach.forking import go_under_holder

    holder = go_under_holder()
    options = parsed(words)
    options.holder = holder
    if holder and (options.continue_last or options.resume):
        from signoff.cli.attach import attach_if_running

        if (status := attach_if_running(options, holder)) is not None:
            return status
    return run_command(options)


def parsed(words: Sequence[str]) -> "Namespace":
    from signoff.cli.arguments import parse

    return parse(words)


def run_command(options: "Namespace") -> int:
    if options.command == "screen":
        # A key waits for the interpreter several times on its way, and by default a busy thread keeps that for 5 ms.
        sys.setswitchinterval(0.00025)

    import asyncio
    from importlib import import_module

    from signoff.cli.bugs import ended_by_bugs
    from signoff.cli.output import OutputError, complain, drop_unwritable
    from signoff.core.failure import SignoffError
    from signoff.processes.gil import sharing_loop

    try:
        command = import_module(f"signoff.cli.{options.command}").main
        if options.command != "screen":
            gc.enable()
        with asyncio.Runner(loop_factory=sharing_loop) as runner:
            status: int = runner.run(_then_unset_wakeup(ended_by_bugs(command(options))))
    except SignoffError as error:
        complain(str(error))
        return exit_codes.FAILED
    except KeyboardInterrupt:
        return exit_codes.INTERRUPTED
    except OutputError as error:
        if isinstance(error.__cause__, BrokenPipeError):  # as in `signoff log | head`
            return exit_codes.BROKEN_PIPE
        complain(f"Could not write to stdout\n{error.strerror}.")
        return exit_codes.FAILED
    except Exception as error:  # noqa: BLE001 (the last resort: a log instead of a traceback that may hold secrets)
        from signoff.cli.crash import report_crash

        return report_crash(error)
    finally:
        drop_unwritable()
    return status


async def _then_unset_wakeup(work: Awaitable[int]) -> int:
    """asyncio closes its wake-up socket before it unregisters it, and a signal in between prints a traceback."""
    import signal

    try:
        return await work
    finally:
        signal.set_wakeup_fd(-1)
