"""What a session's runs of the check say of a tree, and how a run is put into words."""

from collections.abc import Sequence

from signoff.core.checks import CheckResult, CheckState, CommandRun
from signoff.core.export import fenced
from signoff.core.output import plain_output
from signoff.core.text import listed
from signoff.core.value import replace

_OUTPUT_FOR_AGENT = 8000
_PATHS_NAMED = 3


def verdict_on(runs: Sequence[CommandRun], command: str, tree: str) -> CommandRun | None:
    return next((run for run in reversed(runs) if run.command == command and tree in run.trees), None)


def standing(runs: Sequence[CommandRun], command: str, tree: str) -> CheckResult | None:
    """What the runs so far say of the tree that the agent works in."""
    if known := verdict_on(runs, command, tree):
        return known.result(tree)
    here = [run for run in runs if not run.aside]
    if ended := [run for run in here if run.has_verdict]:
        return replace(ended[-1].result(tree), state=CheckState.STALE)
    return here[-1].result(tree) if here else None


def failure_prompt(run: CommandRun) -> str:
    output = plain_output(run.output[-2 * _OUTPUT_FOR_AGENT :]).rstrip()
    is_cut = len(output) > _OUTPUT_FOR_AGENT or len(run.output) > 2 * _OUTPUT_FOR_AGENT
    where = " on your changes merged with mine, in a temporary copy" if run.aside else ""
    return "\n\n".join(
        [
            f"The project's {run.purpose} failed{where} ({run.ending}). Find the cause and fix it.",
            fenced(f"$ {run.command}\n" + "… earlier output left out …\n" * is_cut + output[-_OUTPUT_FOR_AGENT:]),
        ]
    )


def some_of(paths: Sequence[str]) -> str:
    return listed(paths, _PATHS_NAMED)
