"""The words for files that were written to a sandbox's private home, where no apply finds them."""

from collections import defaultdict
from collections.abc import Mapping

from signoff.core.failure import Failure
from signoff.core.text import listed

_NAMED = 8


def stray_warning(files: Mapping[str, bool], kept_in: str) -> Failure:
    """`files` says for each path in the home whether `kept_in` has a copy of it."""
    unkept = [path for path, is_kept in files.items() if not is_kept]
    if not unkept:
        copies = f"Copies are in {kept_in}, until the session is deleted."
    elif len(unkept) < len(files):
        copies = f"Copies are in {kept_in}, until the session is deleted, but not all of {_named(unkept)}."
    else:
        copies = "No copy could be kept."
    return Failure(
        f"Written outside the project: {_named(list(files))}",
        f"Files in the sandbox's private home are not applied, and end with the agent's process. {copies}",
        "To get them with the rest of the work, ask the agent to put them in the project.",
    )


def _named(paths: list[str]) -> str:
    """Several files in one folder go by its name."""
    groups = defaultdict(list)
    for path in sorted(paths):
        groups[path.partition("/")[0]].append(path)
    return listed([f"~/{top}/" if len(group) > 1 else f"~/{group[0]}" for top, group in groups.items()], _NAMED)
