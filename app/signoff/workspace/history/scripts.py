"""The scripts that commit and push. They run in the user's shell, where hooks, signing and logins can ask questions.

Only a script's path is typed. Messages are in files beside it, and names are quoted for `sh`, which alone reads them.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from shlex import join, quote

from signoff.core.history import BranchRequest, Publishing
from signoff.core.text import one_line

MESSAGE, BODY, INDEX, PATHS, STAGED = "message", "body", "index", "paths", "staged"


def command_line(script: Path) -> str:
    """Means the same to bash, zsh and fish, of which the last reads a backslash even between single quotes."""
    return "sh " + "".join('"\\\\"' if part == "\\" else quote(part) for part in re.split(r"(\\)", str(script)) if part)


def committing(job: Path, head: str | None, *, has_staged: bool) -> list[str]:
    """It commits from an index of its own, as `git commit --only` does, and then brings the user's up to date."""
    kept = f"Nothing was committed. The changes are in your files, and the message is in {job / MESSAGE}"
    lines = [
        f'[ "$(git rev-parse --quiet --verify HEAD)" = {quote(head or "")} ] || {_stop("HEAD has moved. " + kept)}',
        f'GIT_INDEX_FILE="$job/{INDEX}" git commit --file="$job/{MESSAGE}" || {_stop(kept)}',
        f'git --literal-pathspecs reset --quiet --pathspec-from-file="$job/{PATHS}" --pathspec-file-nul ||',
        "  " + _stop("It is committed, but your index could not be updated. git reset does that, and unstages all."),
    ]
    if has_staged:
        lost = "It is committed, but what you had staged in the same files is now unstaged."
        lines.append(f'git update-index -z --index-info < "$job/{STAGED}" || {_stop(lost)}')
    return lines


def branching(job: Path, request: BranchRequest, tree: str, *, parent: str | None, tip: str, signs: bool) -> list[str]:
    """`tip` is the branch's present commit, or empty. Run again after a failed push, it makes no second commit."""
    ref = quote(f"refs/heads/{request.name}")
    command = join(["git", "commit-tree", tree, *(["-p", parent] if parent else []), *["-S"] * signs])
    failed = _stop(f"The branch was not made. The work is in the copy, and the message is in {job / MESSAGE}")
    return [
        f'if [ "$(git rev-parse --quiet --verify {ref}^{{tree}})" != {tree} ]; then',
        f'  commit=$({command} -F "$job/{MESSAGE}") &&',
        f'    git update-ref -m "signoff: keep a result" {ref} "$commit" {quote(tip)} || {failed}',
        "fi",
        f"git --no-pager log -1 --oneline --decorate --shortstat {ref} --",
    ]


def publishing(job: Path, request: BranchRequest, remote: str, base: str) -> list[str]:
    """`base` is the branch that a pull request is for, or empty for the repository's default."""
    if request.publishing is Publishing.KEEP:
        return []
    ref = f"refs/heads/{request.name}"
    again = "Run the same line to try again."
    pushing = join(["git", "push", "--set-upstream", "--", remote, f"{ref}:{ref}"])
    lines = [f"{pushing} || {_stop(f'The branch {request.name} is kept, but was not pushed. {again}')}"]
    if request.publishing is Publishing.PULL_REQUEST:
        title = request.message.strip().partition("\n")[0]
        options = [f"--head={request.name}", *[f"--base={base}"] * bool(base), f"--title={title}"]
        asking = join(["gh", "pr", "create", *options, f"--body-file={job / BODY}"])
        lines.append(f"{asking} || {_stop(f'The branch is pushed, but no pull request was opened. {again}')}")
    return lines


def script(root: Path, job: Path, lines: Sequence[str]) -> str:
    """It removes its folder once all has worked."""
    return "\n".join([f"job={quote(str(job))}", f"cd {quote(str(root))} || exit", *lines, 'rm -rf -- "$job"', ""])


def _stop(text: str) -> str:
    return f"{{ printf '%s\\n' {quote('signoff: ' + one_line(text))} >&2; exit 1; }}"
