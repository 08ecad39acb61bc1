"""The scripts that commit and push. They run in the user's shell, where hooks, signing and logins can ask questions.

Only a script's path is typed. Messages are in files beside it, and names are quoted for `sh`, which alone reads them.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from shlex import join, quote

from signoff.core.history import BranchRequest, Publishing
from signoff.core.text import one_line, reveal

MESSAGE, BODY, INDEX, PATHS, STAGED = "message", "body", "index", "paths", "staged"
PLAIN, MIXED = "plain", "mixed"
"""Indexes of the commit's files as they lay on disk: those that held none of the user's work, and the others."""
USERS_INDEX, NAMES = "users-index", "names"
"""What the user's index held, and the commit's paths. git has quoted these, so that each is one line."""

_FUNCTIONS = r"""own() { git -c core.quotePath=true -c core.splitIndex=false -c core.ignoreStat=false "$@"; }
within() ( GIT_INDEX_FILE="$job/$1"; export GIT_INDEX_FILE; shift; own "$@" )
differing() ( export LC_ALL=C; sort "$job/$1" "$job/$2" | uniq -u | cut -f 2 | sort -u )
among() { LC_ALL=C grep -Fx -f "$job/$1"; }
tell() { [ -s "$job/$1" ] && printf 'signoff: %s\n' "$2" >&2 && sed 's/^/  /' "$job/$1" >&2; }"""
_COMPARING = (
    f'cp -p "$job/{INDEX}" "$job/attempt"',
    f"within {PLAIN} update-index -q --refresh",
    f'within {PLAIN} diff-files --name-only -z > "$job/edited"',
    'within attempt update-index --add --remove -z --stdin < "$job/edited"',
    f"within {MIXED} update-index -q --refresh",
    f'within {MIXED} diff-files --name-only > "$job/changed"',
    f'within {MIXED} ls-files > "$job/mixed-names"',
    f'within {INDEX} ls-files --stage > "$job/prepared"',
    'within attempt ls-files --stage > "$job/taken"',
    'own ls-files --stage > "$job/now"',
)


def command_line(script: Path) -> str:
    return f"sh {_word(script)}"


def _word(path: Path) -> str:
    """Means the same to bash, zsh and fish, of which the last reads a backslash even between single quotes."""
    return "".join('"\\\\"' if part == "\\" else quote(part) for part in re.split(r"(\\)", str(path)) if part)


def committing(job: Path, head: str | None, removed: Sequence[str], *, has_staged: bool) -> list[str]:
    """It commits from an index of its own, as `git commit --only` does, and then brings the user's up to date.

    Each run starts from a fresh copy of that index, since a hook that fails may have staged something in it.
    """
    kept = f"Nothing was committed. The changes are in your files, and the message is in {job / MESSAGE}"
    by_hand = (
        f"Nothing was committed. Stage what you want with git add -p, then run: git commit -F {_word(job / MESSAGE)}"
    )
    lines = [
        _FUNCTIONS,
        f'[ "$(git rev-parse --quiet --verify HEAD)" = {quote(head or "")} ] || {_stop("HEAD has moved. " + kept)}',
        f"{{ {' && '.join(_COMPARING)}; }} || {_stop(kept)}",
        *(
            f'[ ! -f {quote(path)} ] || printf "%s\\n" {quote(one_line(reveal(path)))} >> "$job/changed"'
            for path in removed
        ),
        # The user's index is about to be reset for the commit's paths, which must lose nothing that was staged since.
        f'differing {USERS_INDEX} now > "$job/restaged"',
        'differing now prepared > "$job/unprepared"; differing now taken > "$job/untaken"',
        f'{{ among {NAMES} < "$job/restaged" | among unprepared | among untaken; among mixed-names < "$job/restaged"',
        '  cat "$job/changed"; } | LC_ALL=C sort -u > "$job/refused"',
        f"tell refused 'You have changed or staged these since, and it is unclear what to commit:' && {_stop(by_hand)}",
        'differing prepared taken > "$job/fixed"',
        "tell fixed 'These have changed, and are taken as they are now:'",
        f'LC_ALL=C sort -u "$job/{NAMES}" | LC_ALL=C comm -13 - "$job/restaged" > "$job/others"',
        "tell others 'What you have staged in these stays staged, and is not in this commit:'",
        f'tree=$(within attempt write-tree) && GIT_INDEX_FILE="$job/attempt" git commit --file="$job/{MESSAGE}" ||',
        "  " + _stop(f"{kept}. Run the same line to try again."),
        f'git --literal-pathspecs reset --quiet --pathspec-from-file="$job/{PATHS}" --pathspec-file-nul ||',
        "  " + _stop("It is committed, but your index could not be updated. git reset does that, and unstages all."),
        'own diff-tree -r --name-only "$tree" HEAD -- > "$job/hooked"',
        # Otherwise the user's index would hold the reverse of what a hook added. It overwrites nothing staged.
        """tell hooked 'A hook changed what the commit holds of these:' && git read-tree -i -m "$tree" HEAD""",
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
