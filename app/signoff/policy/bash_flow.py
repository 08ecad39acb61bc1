"""What a syntax tree says of order and of input: what surely follows a statement, and what a command reads from.

tree-sitter hangs the redirect of a list's or a pipeline's last command on the whole list, and then takes that list for
the first part of a pipeline. Both are allowed for here.
"""

import sys
from collections.abc import Iterator

from tree_sitter import Node

from signoff.policy.commands import Move

_BODIES = {"program", "subshell", "compound_statement", "do_group", "command_substitution", "process_substitution"}
_SUBSHELLS = {"subshell", "command_substitution", "process_substitution"}
_CHAINS = {"list", "pipeline"}
_HIGHEST = 64


class Flow:
    def __init__(self) -> None:
        self._parents: dict[int, Node] = {}  # `Node.parent` searches from the root each time

    def enter(self, node: Node) -> None:
        self._parents.update(dict.fromkeys((child.id for child in node.children), node))

    def following(self, node: Node, *, cannot_fail: bool) -> range:
        """The positions that are reached only after this statement has succeeded, in the same shell."""
        start = end = node.end_byte
        for child, parent in self._ancestors(node):
            is_first = parent.children[0].id == child.id
            if parent.type in ("redirected_statement", "declaration_command"):
                start, end = parent.end_byte if start == end else start, parent.end_byte
            elif parent.type == "pipeline" and is_first and end > start:
                end = parent.end_byte
            elif parent.type == "list" and (parent.children[1].type == "&&" or (is_first and cannot_fail)):
                end, cannot_fail = parent.end_byte, cannot_fail and is_first
            else:
                in_background = child.next_sibling is not None and child.next_sibling.type == "&"
                return range(
                    start, parent.end_byte if cannot_fail and parent.type in _BODIES and not in_background else end
                )
        return range(start, end)

    def move_of(self, node: Node) -> Move:
        around = (parent for _, parent in self._ancestors(node) if parent.type in _SUBSHELLS)
        shell = next((range(one.start_byte, one.end_byte) for one in around), range(-1, sys.maxsize))
        return Move(self.following(node, cannot_fail=False), self.following(node, cannot_fail=True), shell)

    def source_of(self, command: Node) -> Node | None:
        """The redirect or the command from which it gets its input."""
        if (parent := self._parents.get(command.id)) and parent.type == "while_statement":
            command = parent
        piped = None
        redirects = input_redirects(command)
        for child, parent in self._ancestors(command):
            if parent.type == "redirected_statement" and parent.children[0].id == child.id:
                redirects += input_redirects(parent)
            elif parent.type not in _CHAINS:
                break
            elif parent.type == "pipeline" and not piped and (before := child.prev_named_sibling):
                piped = last_command(before, through=_CHAINS) or before
            if parent.type in _CHAINS and parent.children[-1].id != child.id:
                break
        return redirects[-1] if redirects else piped

    def _ancestors(self, node: Node) -> Iterator[tuple[Node, Node]]:
        for _ in range(_HIGHEST):
            if (parent := self._parents.get(node.id)) is None:
                return
            yield node, parent
            node = parent


def input_redirects(node: Node) -> list[Node]:
    return [
        child
        for child in node.children
        if child.type in ("heredoc_redirect", "herestring_redirect")
        or (child.type == "file_redirect" and any(part.type in ("<", "<&") for part in child.children))
    ]


def last_command(node: Node, through: set[str]) -> Node | None:
    """The simple command whose output is that of the statement, if there is one."""
    while node.type != "command":
        goes_on = any(part.type in ("pipeline", "&&", "||") for one in input_redirects(node) for part in one.children)
        if node.type == "redirected_statement" and not goes_on:
            node = node.children[0]
        elif node.type in through:
            node = node.children[-1]
        else:
            return None
    return node


def fed_by(statement: Node) -> range:
    """The positions of the commands that the statement's redirects apply to."""
    body = statement.children[0]
    while body.type in _CHAINS:
        body = body.children[-1]
    return range(body.start_byte, body.end_byte)
