"""The config of MCP servers: `[mcp.NAME]`. No error repeats a value, since any of them may be a secret."""

import re

from signoff.core.mcp import VARIABLE, McpServer, folded, header_fault, url_fault
from signoff.core.text import has_hidden
from signoff.core.value import Value
from signoff.store.config_table import Table

_NAME = r"[A-Za-z][A-Za-z0-9]*(?:[-_][A-Za-z0-9]+)*"
_LONGEST_NAME = 32
_NO_TYPE = "Remove it: a server with a command uses stdio, and one with a url uses streamable HTTP."
_ONLY_LISTED = "Remove it. To turn a server off, put # before its lines."
# What other clients' configs have.
_FOREIGN_KEYS = {
    "args": 'Put the arguments in the command: command = ["npx", "-y", "tickets-mcp"].',
    "type": _NO_TYPE,
    "transport": _NO_TYPE,
    "enabled": _ONLY_LISTED,
    "disabled": _ONLY_LISTED,
    "cwd": "Remove it: a server runs in the session's folder.",
    "environment": "Did you mean env?",
    "env_vars": 'Write env = { NAME = "${NAME}" }.',
    "http_headers": "Did you mean headers?",
    "httpUrl": "Did you mean url?",
    "serverUrl": "Did you mean url?",
    "bearer_token_env_var": 'Write headers = { Authorization = "Bearer ${NAME}" }.',
}
FOREIGN_TABLES = ("mcpServers", "mcp_servers", "mcp-servers", "servers")


class McpEntry(Value):
    command: tuple[str, ...]
    env: dict[str, str]
    url: str
    headers: dict[str, str]


def read_mcp(servers: Table) -> tuple[McpServer, ...]:
    spellings: dict[str, str] = {}
    for name, entry in servers.values.items():
        inner = next(iter(entry.values()), None) if isinstance(entry, dict) else None
        if not isinstance(entry, dict) or (name in FOREIGN_TABLES and isinstance(inner, dict)):
            raise servers.error(name, "this is not a server.", "Give each server a table of its own: [mcp.NAME].")
        if isinstance(inner, dict) and {"command", "url"} & inner.keys() and not {"command", "url"} & entry.keys():
            raise servers.error(name, "a dot in a server's name begins another table.", "Use - or _ instead.")
        if not re.fullmatch(_NAME, name) or len(name) > _LONGEST_NAME:
            fix = f"Use up to {_LONGEST_NAME} letters and digits, a letter first, with single - or _ between them."
            raise servers.error(name, "agents cannot put this name into the names of its tools.", fix)
        if (other := spellings.setdefault(folded(name), name)) != name:
            raise servers.error(name, f"some agents cannot tell this name from {other}.", "Rename one of the two.")
        if ("command" in _known(servers.table(name)).values) == ("url" in entry):
            fix = 'Give command = ["tickets-mcp"] for a program, or url = "https://…" for a server on HTTP.'
            raise servers.error(name, "a server needs either a command or a url.", fix)
    return tuple(_server(name, servers.table(name)) for name in servers.values)


def _known(table: Table) -> Table:
    if key := next((key for key in table.values if key in _FOREIGN_KEYS), None):
        raise table.error(key, "unknown key.", _FOREIGN_KEYS[key])
    return table.only(McpEntry)


def _server(name: str, table: Table) -> McpServer:
    if "url" in table.values:
        if "env" in table.values:
            raise table.error("env", "a server with a url gets no variables.", "Give it headers instead.")
        return McpServer(name, url=_url(table), headers=_headers(table.table("headers")))
    if "headers" in table.values:
        raise table.error("headers", "a server with a command gets no headers.", "Give it env instead.")
    env = table.table("env")
    return McpServer(name, _command(table), {key: _setting(env, key, text) for key, text in env.variables().items()})


def _command(table: Table) -> tuple[str, ...]:
    if isinstance(line := table.values["command"], str):
        _with_variables(table, "command", line)  # first, since its errors do not repeat the line
    words = table.command("tickets-mcp --stdio")
    program = words[0]
    if program.startswith(("http://", "https://")):
        raise table.error("command", "this is a URL.", 'Write url = "…" instead.')
    if " " in program and not program.startswith(("/", "~/", "${")):
        raise table.error("command", "its first word holds a space.", 'Give each word by itself: ["npx", "-y", "…"].')
    if "/" in program and not program.startswith(("/", "~/", "${")):
        why = "a relative path would run a file of whichever project is open."
        raise table.error("command", why, "Give the program's whole path, or a name on PATH.")
    return tuple(_with_variables(table, "command", word) for word in words)


def _url(table: Table) -> str:
    url = _with_variables(table, "url", (table.text("url") or "").strip())
    if not VARIABLE.search(url) and (fault := url_fault(url)):
        raise table.error("url", fault, 'Give a whole one: url = "https://example.org/mcp".')
    return url


def _headers(table: Table) -> dict[str, str]:
    headers = {key: _setting(table, key, table.text(key) or "") for key in table.values}
    for key, text in headers.items():
        if not re.fullmatch(r"[A-Za-z0-9_.-]+", key):
            raise table.error(key, "this cannot be a header's name.", 'Write Authorization = "Bearer ${TOKEN}".')
        if fault := header_fault(text):
            raise table.error(key, fault, "Type its value again.")
    return headers


def _setting(table: Table, key: str, text: str) -> str:
    if found := re.fullmatch(r"(?:\w+ )?(?:\$([A-Z_][A-Z0-9_]*)|%([A-Z_][A-Z0-9_]*)%)", text):
        raise table.error(key, "this variable would not be expanded.", f"Write ${{{found[1] or found[2]}}}.")
    return _with_variables(table, key, text)


def _with_variables(table: Table, key: str, text: str) -> str:
    if found := re.search(r"\{env:(\w+)\}", text):
        raise table.error(key, "this variable would not be expanded.", f"Write ${{{found[1]}}}.")
    if "${" in VARIABLE.sub("", text):
        fix = "Write ${NAME} or ${NAME:-default}, and $${ for a plain ${."
        raise table.error(key, "a ${ is not followed by a variable's name and a }.", fix)
    if has_hidden(text):
        raise table.error(key, "it holds an invisible character.", "Type it again, with plain spaces.")
    return text
