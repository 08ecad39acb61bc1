"""What a command of git in a worktree does to the things that it shares with the user's repository."""

import re
from pathlib import Path

from signoff.policy.contents import listed_by_git
from signoff.policy.effects import Call
from signoff.policy.places import Places, is_under
from signoff.policy.programs import ArgumentRole

_OWN_BRANCH = re.compile(r"signoff[/-]")
_TAKING = ("pop", "apply", "drop", "clear", "branch")
_REMOTE_CHANGES = ("add", "remove", "rm", "rename", "set-url", "set-branches")
_CONFIG_CHANGES = "-e --edit --unset --unset-all --remove-section"
_CONFIG_ELSEWHERE = "-f --file --global --system"
_CONFIG_READS = "-l --list --get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool"


def shared_change(call: Call, places: Places) -> str | None:
    """In words, for a card. None outside a worktree, and in another repository that lies in it."""
    copy, view = places.worktree.copy, places.view
    if call.command.name != "git" or not copy or not is_under(folder := view.realpath(call.folder), copy):
        return None
    if next((str(top) for top in (Path(folder), *Path(folder).parents) if view.lexists(f"{top}/.git")), copy) != copy:
        return None
    arguments = call.arguments
    words = [*arguments.name.split()[1:], *(word.text for word in arguments.after_subcommands)]
    verb, *operands = [word for word in words if not word.startswith("-")] or [""]
    first = operands[0] if operands else ""
    if (verb == "stash" and first in _TAKING and words[1] == first) or (
        verb == "reflog" and first in ("delete", "expire", "drop")
    ):
        entries = _listed(places, "stash", "list", "--no-show-signature", "--format=%gs")
        own = _own_branch(places)
        if entries is None or any(not each.startswith((f"WIP on {own}: ", f"On {own}: ")) for each in entries):
            return "the stash, which holds work that was not stashed on this copy's branch"
    elif verb == "worktree" and first in ("remove", "move", "prune"):
        return "the list of worktrees"
    elif verb == "remote" and first in _REMOTE_CHANGES:
        return "the remotes"
    elif verb == "config":
        changes = (len(arguments.values) > 1 and first not in ("get", "list")) or first == "edit"
        if (changes or arguments.has(_CONFIG_CHANGES)) and not arguments.has(f"{_CONFIG_READS} {_CONFIG_ELSEWHERE}"):
            return "the git config"
    elif names := _replaced_refs(call, verb, operands):
        return _users_ref(call, places, names)
    return None


def _replaced_refs(call: Call, verb: str, operands: list[str]) -> list[str]:
    """Those that it would delete, rename or move by force."""
    has = call.arguments.has
    if verb == "branch" and has("-d -D --delete -m -M --move -c -C --copy"):
        return operands[-1:] if has("-c -C --copy") else operands
    if verb == "tag" and has("-d --delete"):
        return operands
    if verb in ("branch", "tag") and has("-f --force"):
        return [word.text for word in call.arguments.of(ArgumentRole.LOOK)[:1]]
    if verb in ("checkout", "switch") and has("-B -C --force-create"):
        return [word.text for _, word in call.arguments.values[:1]]
    return operands if verb == "update-ref" else []


def _users_ref(call: Call, places: Places, names: list[str]) -> str | None:
    refs = _listed(places, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/tags", "refs/stash")
    if refs is None or any(word.doubt or not word.literal for word in call.arguments.after_subcommands):
        return "a branch or tag that signoff cannot name"
    others = set(refs) - {f"refs/heads/{_own_branch(places)}"}
    found = [name for name in names if others & {name, f"refs/heads/{name}", f"refs/tags/{name}"}]
    return f"the branch or tag {found[0][:200]}" if found else None


def _own_branch(places: Places) -> str:
    """Empty if the agent has switched to a branch that may be the user's."""
    names = _listed(places, "symbolic-ref", "--quiet", "--short", "HEAD")
    return names[0] if names and _OWN_BRANCH.match(names[0]) else ""


def _listed(places: Places, *arguments: str) -> list[str] | None:
    return listed_by_git(arguments, places.worktree.copy, places.view, separator="\n")
