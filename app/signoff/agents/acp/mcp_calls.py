"""Tells an MCP call from an ACP agent's own. The protocol has no field for that, and no two agents spell one alike."""

import re
from collections.abc import Sequence

from signoff.agents.acp.call_meta import tool_name
from signoff.agents.acp.wire import Json, content_text, fields, items, text
from signoff.agents.arguments import PathBase
from signoff.agents.mcp_calls import footprint_of, spelled_out, tool_in
from signoff.agents.outline import parse_whole
from signoff.core.mcp import folded
from signoff.core.tools import UNKNOWN_SERVER, Footprint, McpTool
from signoff.core.value import Value, replace

# Claude, Qwen and Kimi; then Vibe.
_PREFIXED = re.compile(r"mcp__([\w.-]+?)__([\w.-]+)|mcp_([\w-]+)\.([\w.-]+)")
# Where a list of parts begins as JSON text: Gemini's and Qwen's errors, and Kimi's results that have an image.
_WRAPPED = re.compile(
    r"MCP tool '\S+' reported tool error .*? with response: (?=\[\{\"functionResponse\")"
    r'|(?=\[\{"type":"text","text":"<mcp_tool_result )'
)
_OF_GOOSE_ITSELF = ("developer", "todo")
_LEFT_OUT = "The agent left out some of the tool's arguments"


class McpCall(Value):
    tool: McpTool
    own_name: str
    """What the agent calls it, which a rule may also do."""
    is_wrapped: bool = False
    """Its arguments come inside others, as Codex sends them."""
    told: tuple[str, str] | None = None
    """Gemini sends no arguments, and spreads them over its request's title and content."""

    def footprint(self, arguments: Json, base: PathBase) -> Footprint:
        if not self.told:
            return footprint_of(self.tool, self.own_name, self._unwrapped(arguments), base)
        first, listed, remark = self._parts(*self.told)
        # A value may hold a comma, so the list is split only for the checks, and is shown as it came.
        words = re.split(r"(?:^|, |[(\[]+)(\w+): ", listed)
        named = [{name: value} for name, value in zip(words[1::2], words[2::2], strict=True)]
        footprint = footprint_of(self.tool, self.own_name, first | {"listed": named}, base)
        is_cut = listed.startswith("Payload omitted") or (first and remark.endswith("..."))
        return replace(footprint, unknowns=(*footprint.unknowns, _LEFT_OUT)) if is_cut else footprint

    def shown(self, arguments: Json) -> str:
        if not self.told:
            return spelled_out(self._unwrapped(arguments))
        first, listed, remark = self._parts(*self.told)
        return "\n".join(filter(None, (spelled_out(first), listed, remark)))

    def result(self, output: str) -> str:
        """Without the agent's wrapping. Vibe ends a result with the tool's name, and Kimi with a copy of it."""
        output = "" if output == self.own_name else output.removesuffix(f"\n{self.own_name}")
        if output.endswith("</mcp-result-extras>"):
            output = output.rpartition("\n<mcp-result-extras>")[0] or output
        found = _WRAPPED.match(output)
        try:
            parts = parse_whole(output[found.end() :]) if found else None
        except (ValueError, RecursionError):
            return output
        return "\n".join(filter(None, map(_part_text, parts))) or output if isinstance(parts, list) else output

    def _unwrapped(self, arguments: Json) -> Json:
        given = arguments.get("arguments") if self.is_wrapped else arguments
        return given if isinstance(given, dict) else {"input": given} if given else {}

    def _parts(self, title: str, content: str) -> tuple[Json, str, str]:
        """The title is `tool(a: 1, b: 2)`. With an argument `command` it is that, and the content is `[a: 1, b: 2]`."""
        if title == self.own_name:
            return {}, title.removesuffix(")").partition(f"{self.tool.name}(")[2], content
        found = re.fullmatch(r"\[(.*)\](?: (.*))?", content, re.DOTALL)
        return {"command": title}, found[1] if found else "", (found[2] or "") if found else content


class McpNames(Value):
    """How to tell one agent's MCP calls."""

    servers: Sequence[str] = ()
    """Those that we gave it."""
    asks_by_tool: bool = False
    """See `Quirks.asks_by_mcp_tool`."""

    def follow(self, known: McpCall | None, message: Json, name: str, content: str, given: Json) -> McpCall | None:
        """What a call is after this update or request. `name` is its first name or title, and `given` its arguments."""
        meta, title, stated = fields(message, "_meta"), text(message, "title"), tool_name(message)
        is_request, is_other = "sessionUpdate" not in message, text(message, "kind") in ("", "other")
        if server := text(meta, "gemini-cli", "mcp", "server_name"):
            tool = McpTool(server, text(meta, "gemini-cli", "mcp", "tool_name"))
            is_listing = title.startswith(f"{tool.name}(") and title.endswith(")") and not content.startswith("[")
            return McpCall(tool, title if is_listing else f"{tool.name} ({server} MCP Server)", told=(title, content))
        if meta.get("is_mcp_tool_call") is True and (server := text(given, "server")):
            return McpCall(tool := McpTool(server, text(given, "tool")), str(tool), is_wrapped=True)
        # A title that repeats an argument is the model's own words, which could be the name of another tool.
        is_name = bool(stated) or not any(name in value for value in given.values() if isinstance(value, str))
        if self.asks_by_tool:
            if is_request:
                return (self._by_request(title, name if is_name else "", known) if is_other else None) or known
            named = tool_in(name, self.servers, "-") if is_name and title == name else None
            # It guesses a kind from the tool's name.
            return McpCall(named, name) if named and text(message, "kind") != "execute" else known
        if known and not (is_request and stated not in ("", name)):  # a call may ask on another tool's behalf
            return _unhashed(known, title)
        name = stated or name
        found = self._by_prefix(name) if is_name or (is_other and not is_request) else None
        if is_name and is_other and (stated or title == name):  # so in the message that has its kind
            found = found or self._by_server(name, meta)
        return _unhashed(McpCall(found, name), title) if found else None

    def _by_request(self, title: str, name: str, known: McpCall | None) -> McpCall | None:
        """The title is the one that the relay gave the tool, or else the server's, or else the tool's name."""
        server, _, tool = title.partition(": ")
        if tool and server in self.servers:
            return McpCall(McpTool(server, tool), name or f"{server}-{tool}")
        if not re.fullmatch(r"[\w.-]+", title):
            return None
        if folded(name).endswith(folded(f"-{title}")):
            return McpCall(McpTool(name[: -len(title) - 1], title), name)
        return known or McpCall(McpTool(UNKNOWN_SERVER, title), title)

    def _by_prefix(self, name: str) -> McpTool | None:
        if not (found := _PREFIXED.fullmatch(name)):
            return None
        server = found[1] or found[3]
        server = next((each for each in self.servers if folded(each) == folded(server)), server)
        return McpTool(server, found[2] or found[4])

    def _by_server(self, name: str, meta: Json) -> McpTool | None:
        """Only for a call of no other kind: `web_fetch` may be the agent's own, whatever the user calls a server."""
        extension = text(meta, "goose", "toolCall", "extensionName")
        own = [extension] if extension and extension not in _OF_GOOSE_ITSELF else []
        return tool_in(name.removeprefix("mcp_"), self.servers, r"__|: |[_.:/-]") or tool_in(name, own, "__")


def _unhashed(call: McpCall, title: str) -> McpCall:
    """Qwen ends a name that is long or has a dot with a hash, which no rule would match. Its title has none."""
    hashed = re.fullmatch(r"(.*)_[0-9a-z]{7}", call.tool.name)
    named = re.match(r"([\w.-]+)(?: \(\S+ MCP Server\))?(?:: |$)", title)
    if not (hashed and named and folded(named[1]).startswith(folded(hashed[1]))):
        return call
    return replace(call, tool=McpTool(call.tool.server, named[1]))


def _part_text(part: object) -> str:
    if response := fields(part, "functionResponse", "response"):
        blocks = items(response, "content") or items(response, "error", "content")
        return "\n".join(map(content_text, blocks)) or text(response, "error", "message")
    if url := text(part, "imageUrl", "url"):
        return content_text({"type": "image", "mimeType": url[:100].removeprefix("data:").partition(";")[0]})
    return "" if re.fullmatch(r"</?mcp_tool_result\b[^>]*>", said := content_text(part)) else said


def blocks_in(result: object) -> str:
    """Copilot passes a server's own blocks on, beside a text that has them twice and no word of an image."""
    return "\n".join(map(content_text, items(result, "contents")))


def result_in(result: object) -> str:
    """As Codex passes a server's result or error on, and Copilot its error."""
    said = "\n".join(map(content_text, items(result, "result", "content")))
    return said or text(result, "error", "message") or text(result, "message")
