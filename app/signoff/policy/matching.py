"""Whether a rule matches a title, a URL, or for an allow rule a path. Allow rules are read narrowly, others broadly."""

import re
from pathlib import Path
from urllib.parse import SplitResult, unquote

import bracex

from signoff.core.mcp import folded
from signoff.core.tools import McpTool
from signoff.policy.places import Location, Places
from signoff.policy.rules import WILDCARD, Effect, Rule, marked
from signoff.policy.wildcards import fits_sequence, fits_text

_ANY_FOLDERS = WILDCARD * 2


def matches_everything(rule: Rule) -> bool:
    return rule.pattern in ("*", "**")


def readings(rule: Rule) -> set[str]:
    """A deny or ask rule's marked pattern, as it stands and with its braces expanded."""
    return {marked(text) for text in (rule.pattern, *bracex.expand(rule.pattern, keep_escapes=True, limit=0))}


def matches_title(rule: Rule, title: str) -> bool:
    """A title may be a tool's name, a colon, and what it acts on."""
    if rule.effect is Effect.ALLOW:
        return fits_text(marked(rule.pattern), title)
    names = {_tool_name(text) for text in (title, title.partition(": ")[0])}
    # In Claude's spelling, a server's name alone stands for all of its tools.
    patterns = {
        _tool_name(text) + end for text in readings(rule) for end in ("", f"_{WILDCARD}" * text.startswith("mcp__"))
    }
    return any(fits_text(pattern, name) for pattern in patterns for name in names)


def allows_mcp_tool(rule: Rule, tool: McpTool, own_name: str) -> bool:
    """By `SERVER: TOOL`, which is the same for every agent, or else by the agent's own name for the tool."""
    pattern = marked(rule.pattern)
    if not (found := re.fullmatch(r"([^\s(:]+): *(\S+)", pattern)):
        return fits_text(pattern, own_name)
    return fits_text(folded(found[1]), folded(tool.server)) and fits_text(folded(found[2]), folded(tool.name))


def may_name_mcp_tool(rule: Rule, tool: McpTool) -> bool:
    """Whether a deny or ask rule would match the tool, if that were of the server that the rule begins with."""
    ends = ((text, end) for text in readings(rule) for end in re.finditer(":" if ":" in text else "_|$", text))
    servers = {text[: end.start()] for text, end in ends}
    return any(matches_title(rule, str(McpTool(server.replace(WILDCARD, ""), tool.name))) for server in servers)


def _tool_name(text: str) -> str:
    """Agents spell one MCP tool as mcp__server__tool, server_tool, server: tool and tool (server MCP Server)."""
    text = re.sub(r"^(\S+) \((\S+) MCP Server\)$", r"\2_\1", text)
    return re.sub(r"[\s_:./-]+", "_", re.sub(r"^mcp(?:__|[:.])(?=[^\0])", "", text.lower()))


def allows_place(rule: Rule, place: Location, places: Places, home: str) -> bool:
    pattern, project = marked(rule.pattern), places.project
    if "/" not in pattern.rstrip("/") and WILDCARD in pattern:
        whole = Path(project, _ANY_FOLDERS, pattern)
    else:
        whole = Path(home, pattern[2:]) if pattern.partition("/")[0] == "~" else Path(project, pattern)
    if pattern.endswith("/"):
        whole /= _ANY_FOLDERS
    names = {place.real, places.worktree.to_project(place.real)}
    return any(fits_sequence(whole.parts, Path(name).parts, _ANY_FOLDERS, fits_text) for name in names)


def matches_url(rule: Rule, url: SplitResult, *, host_alone: bool = False) -> bool:
    """The host is matched by itself, so that no wildcard in it reaches into the path.

    With `host_alone`, a deny or ask rule matches whatever path it names.
    """
    target = url.path.removeprefix("/") + (f"?{url.query}" if url.query else "")
    if rule.effect is Effect.ALLOW:
        scheme, host, path = _url_parts(marked(rule.pattern))
        same_scheme = not scheme or fits_text(scheme, url.scheme)
        return same_scheme and fits_text(host, url.netloc.lower()) and fits_text(path, target)
    name = (url.hostname or "").rstrip(".")
    port = url.netloc.rpartition(":")[2] if re.search(r":\d+$", url.netloc) else {"http": "80"}.get(url.scheme, "443")
    for pattern in readings(rule):
        _, host, path = _url_parts(pattern)
        hosts = (
            {host.strip("."), f"{WILDCARD}.{host.strip('.')}"}
            if pattern.startswith((".", "domain:"))
            else {host.rstrip(".")}
        )
        is_host = any(
            fits_text(_ascii(each), _ascii(given))
            for each in hosts
            for given in (name, f"{name}:{port}", url.netloc.lower())
        )
        paths = (
            {path, f"{path.rstrip('/')}/{WILDCARD}", f"{path}?{WILDCARD}"} if path and not host_alone else {WILDCARD}
        )
        if is_host and any(fits_text(unquote(each).lower(), unquote(target).lower()) for each in paths):
            return True
    return False


def _url_parts(pattern: str) -> tuple[str, str, str]:
    pattern = pattern.partition("#")[0].removeprefix("domain:").strip()
    scheme, rest = pattern.split("://", 1) if "://" in pattern.partition("?")[0] else ("", pattern)
    host, slash, path = rest.partition("/")
    return scheme.lower(), host.lower(), WILDCARD if not slash and (not scheme or host.endswith(WILDCARD)) else path


def _ascii(host: str) -> str:
    return ".".join(
        label if label.isascii() else "xn--" + label.encode("punycode").decode() for label in host.split(".")
    )
