"""`-c` and `--resume`, where the session is still running. This imports little, so that attaching is quick."""

import os
import sys
from argparse import Namespace

from signoff.cli import exit_codes
from signoff.detach.registry import Running, running_sessions
from signoff.detach.wire import Kind, Link
from signoff.store.paths import data_path

_FOR_A_START = ("acp", "attach", "asking_mode", "model", "mode", "allow", "deny", "trust")


def attach_if_running(options: Namespace, holder: Link) -> int | None:
    """Sends this terminal's client on to that signoff, and returns the exit code. None if the options name none."""
    if not (running := _chosen(running_sessions(data_path(os.environ)), options)):
        return None
    unmet = [f"--{name.replace('_', '-')}" for name in _FOR_A_START if getattr(options, name)]
    if unmet := unmet + ["--agent"] * (options.agent not in (None, running.agent)):
        print(
            f"signoff: The session {running.id} is still running, so {', '.join(unmet)} cannot apply\n"
            f"Attach without that, or end it first: signoff stop {running.id}",
            file=sys.stderr,
        )
        return exit_codes.FAILED
    holder.send(Kind.MOVE, (running.folder, running.id if options.resume else None))
    return exit_codes.OK


def _chosen(running: list[Running], options: Namespace) -> Running | None:
    if options.directory or not options.resume:
        try:
            here = os.path.realpath(options.directory or os.getcwd())
        except OSError:
            return None  # the start says what is wrong with it
        running = [each for each in running if here in (each.project, each.directory)]
    if options.resume:
        matches = [each for each in running if each.id.startswith(options.resume)]
        return matches[0] if len(matches) == 1 else None
    return min(running, key=lambda each: each.host != os.uname().nodename, default=None)
