"""A call of an MCP server's tool, in one form whichever agent makes it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping

from signoff.agents.arguments import PathBase, read_arguments
from signoff.core.mcp import folded
from signoff.core.text import well_formed
from signoff.core.tools import Action, Footprint, McpTool
from signoff.core.value import replace

_BARE_KEY = re.compile(r"[\w.$@/-]+")
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def tool_in(name: str, servers: Iterable[str], separator: str) -> McpTool | None:
    """The tool that `name` joins to one of `servers`. `separator` is a regular expression."""
    for server in sorted(servers, key=len, reverse=True):
        rest = re.fullmatch(rf"(?:{separator})([\w.-]+)", name[len(server) :])
        if rest and folded(name[: len(server)]) == folded(server):
            return McpTool(server, rest[1])
    return None


def footprint_of(tool: McpTool, own_name: str, arguments: Mapping[str, object], base: PathBase) -> Footprint:
    """Only the server knows what its arguments mean, and it may act on another machine. So what reads as a command or
    an edit is neither: it is kept for the rules and checks that hold a call back."""
    read = read_arguments(own_name, Action.OTHER, arguments, replace(base, folder_arguments=None)).footprint
    return Footprint(
        paths=tuple(dict.fromkeys((*read.changed_paths, *read.paths, *filter(None, [read.directory])))),
        urls=read.urls,
        tool=own_name,
        unplaced=read.unplaced,
        unknowns=read.unknowns,
        mcp=replace(tool, commands=read.commands),
    )


def spelled_out(arguments: Mapping[str, object]) -> str:
    """One argument to a line. What belongs to one is indented below it, so that no text can pass for another."""
    return well_formed("\n".join(_lines(arguments, "")))


def _lines(value: Mapping[str, object] | list[object], indent: str) -> Iterator[str]:
    pairs = [("-", item) for item in value] if isinstance(value, list) else [(f"{_key(k)}:", value[k]) for k in value]
    for label, item in pairs:
        if isinstance(item, (dict, list)) and item:
            yield indent + label
            yield from _lines(item, f"{indent}  ")
        elif isinstance(item, str) and "\n" in item:
            yield f"{indent}{label}\n{item}".replace("\n", f"\n{indent}  │ ")
        else:
            is_bare = isinstance(item, str) and item and item == item.strip()
            yield f"{indent}{label} {item if is_bare else _as_json(item)}"


def _key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else _as_json(key)
