"""What we know of particular programs. The lists are partial: they add warnings and cards, and never allow anything."""

# ruff: noqa: SIM905

import re
from collections.abc import Iterator

from signoff.core.tools import Action
from signoff.policy.commands import Command, Word
from signoff.policy.wrappers import SHELLS, WRAPPERS

_WRITERS = frozenset("rm rmdir unlink shred truncate mv touch mkdir tee chmod chown chgrp".split())
_COPIERS = frozenset("cp ln install rsync".split())
_READERS = frozenset("cat head tail less more tac nl wc od xxd base64 strings".split())
_GIT_VALUED = frozenset("-C -c --git-dir --work-tree --namespace".split())

# A wildcard on one of these would allow any program at all.
_RUNS_ANYTHING = re.compile(
    r"(?:python|pypy|ipython|node|nodejs|deno|bun|ruby|irb|perl|php|lua|luajit|tclsh|julia|r|rscript|java|pwsh"
    r"|powershell|osascript|[gmn]?awk|g?sed|tsx|ts-node|npx|pnpx|bunx|uvx|pipx|ssh|su|watch|find|fd|parallel|flock"
    r"|chroot|unshare|nsenter|strace|ltrace|gdb|lldb|script|expect|tmux|screen|n?vim?|emacs|source|\.|trap|tar"
    r"|sqlite|psql|mysql|caffeinate|taskset|chrt|xvfb-run|nix-shell|direnv|read|let|set|hash|enable|mapfile)[\d.]*"
)
_HAS_SUBCOMMANDS = frozenset(
    "git gh npm pnpm yarn cargo go docker podman kubectl helm terraform pip pip3 uv poetry pdm hatch conda bundle gem"
    " apt apt-get brew dotnet swift systemctl aws gcloud az mise nix rustup composer".split()
)
_SUBCOMMANDS_THAT_RUN = frozenset("run exec x dlx shell tool config rebase bisect submodule compose api".split())
# One more argument makes these destructive.
_RISKY = re.compile(r"rm|unlink|shred|truncate|dd|rsync|git (push|reset|clean|checkout|switch|restore|branch|stash)")

_DESTRUCTIVE = {
    r"rm( .*)? (-[a-zA-Z]*[rR][a-zA-Z]*|--recursive)( .*)?": "rm deletes whole folders",
    r"(rm|unlink|shred) .*": "it deletes files",
    r"truncate .*": "truncate discards the contents of files",
    r"find( .*)? -delete( .*)?": "find deletes all that it finds",
    r"rsync( .*)? --delete.*": "rsync deletes files at the destination",
    r"dd( .*)? of=(?!/dev/null).*": "dd overwrites a file or a disk",
    r"(mkfs[.\w]*|wipefs) .*": "it erases a disk",
    r"ch(mod|own|grp)( .*)? (-[a-zA-Z]*R[a-zA-Z]*|--recursive) .*": "it changes who may use whole folders",
    r"git reset( .*)? --hard( .*)?": "git reset --hard discards uncommitted changes",
    r"git clean( .*)? (-[a-zA-Z]*f[a-zA-Z]*|--force)( .*)?": "git clean deletes untracked files",
    r"git (checkout|switch)( .*)? (--|\.|-f|--force|--discard-changes)( .*)?": "git discards uncommitted changes",
    r"git restore (?!--staged (?!.*--worktree)).*": "git restore discards uncommitted changes",
    r"git push( .*)? (-[a-z]*[fd][a-z]*|--force\S*|--delete|--mirror|[+:]\S+)( .*)?": "git overwrites remote history",
    r"git branch( .*)? -D( .*)?": "git deletes a branch, merged or not",
    r"git stash (drop|clear)( .*)?": "git deletes stashed changes",
    r"(psql|mysql|sqlite3) .*(?i:drop (table|database|schema)|truncate ).*": "it deletes data from a database",
    r"(terraform destroy|kubectl delete|docker (system|volume) (prune|rm))( .*)?": "it deletes infrastructure or data",
}


def without_leading_options(command: Command) -> tuple[Word, ...]:
    """`git -C src push` as `git push`."""
    words = list(command.words[1:])
    while command.name in _HAS_SUBCOMMANDS and words and words[0].text.startswith("-"):
        del words[: 2 if words[0].text in _GIT_VALUED else 1]
    return (Word(command.name), *words)


def destruction(command: Command) -> str | None:
    """How the command is plainly destructive, if it is."""
    line = " ".join(word.text for word in without_leading_options(command))[:2000]
    return next((harm for pattern, harm in _DESTRUCTIVE.items() if re.fullmatch(pattern, line, re.DOTALL)), None)


def files_named(command: Command) -> Iterator[tuple[Action, Word]]:
    """The files that a well-known command reads or changes."""
    name, arguments = command.name, command.words[1:]
    operands = [word for word in arguments if not word.text.startswith("-")]
    if name in _WRITERS:
        yield from ((Action.EDIT, word) for word in operands)
    elif name in _COPIERS:
        yield from ((Action.READ, word) for word in operands[:-1])
        yield from ((Action.EDIT, word) for word in operands[-1:])
    elif name in _READERS:
        yield from ((Action.READ, word) for word in operands)
    elif name == "sed" and any(re.match(r"-[a-zA-Z]*i|--in-place", word.text) for word in arguments):
        yield from ((Action.EDIT, word) for word in [word for word in operands if word.text][1:])
    elif name == "dd":
        yield from ((Action.EDIT, Word(word.text[3:], word.literal)) for word in operands if word.text[:3] == "of=")


def widest_prefix(command: Command) -> tuple[str, ...] | None:
    """The words after which any arguments may be offered: `make`, `git status`, `npm run lint`."""
    name, arguments = command.name, command.arguments
    if name in SHELLS or name in WRAPPERS or _RUNS_ANYTHING.fullmatch(name) or destruction(command):
        return None
    length = 1
    if name in _HAS_SUBCOMMANDS:
        runs_script = name in ("npm", "pnpm", "yarn") and arguments[:1] == ["run"]
        length = 3 if runs_script or name in ("gh", "aws", "gcloud", "az") else 2
        chosen = arguments[: length - 1]
        if len(chosen) < length - 1 or not all(re.fullmatch(r"\w[\w:.-]*", word) for word in chosen):
            return None
        if chosen[0] in _SUBCOMMANDS_THAT_RUN and not runs_script:
            return None
    if _RISKY.fullmatch(" ".join([name, *arguments[: length - 1]])):
        return None
    return tuple(word.text for word in command.words[:length])
