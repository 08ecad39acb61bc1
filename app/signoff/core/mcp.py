"""The user's MCP servers: how each is reached, which of its settings are secret, and what is known of its state."""

import base64
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import StrEnum
from urllib.parse import parse_qsl, unquote, urlsplit

from signoff.core.failure import Failure, SignoffError
from signoff.core.patterns import lazy_pattern
from signoff.core.value import Value, field

VARIABLE = lazy_pattern(r"\$\$\{|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
"""`${NAME}` or `${NAME:-default}`. `$${` stands for a plain `${`."""
OWN_CONFIG = "To use it with this agent, add it to the agent's own config."
_SECRET_NAME = lazy_pattern(r"(?i)key|token|secret|pass|_pwd|auth(?!or(?!i))|credential|cookie|bearer")
_URL = lazy_pattern(r"\w+://\S+")
_PLAIN = lazy_pattern(r".{0,7}|[A-Za-z]{0,12}|[\d.]{0,9}|~?(/[\w .@-]+)+/?|application/json")
_SWITCH = lazy_pattern(r"(?i)true|false|none|null|auto|enabled|disabled|\d{0,5}")
_TOKEN = lazy_pattern(r"(?=.*\d)(?=.*[A-Za-z])(?=.*[A-Za-z0-9]{12})[\w+=-]{20,}")


class McpServer(Value):
    """It has either a command or a URL."""

    name: str
    command: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)


class McpState(StrEnum):
    NOT_STARTED = "not started"
    STARTING = "starting"
    CONNECTED = "connected"
    IDLE = "idle"
    """It worked, and the agent has hung up. Some agents connect anew for each call."""
    REACHABLE = "reachable"
    """It answered signoff. The agent does not say whether it is connected."""
    FAILED = "failed"
    UNUSED = "not used"
    """The agent does not take it, or the sandbox does not reach it."""


class McpStatus(Value):
    name: str
    state: McpState
    detail: str = ""
    remedy: str = ""
    source: str = ""
    """Its command or URL as the config has it. Empty for a server of the agent's own config."""


def failed(name: str, cause: Failure) -> McpStatus:
    return McpStatus(name, McpState.FAILED, f"{cause.what} {cause.why}".strip(), cause.remedy)


def resolved(server: McpServer, environment: Mapping[str, str]) -> McpServer:
    """With its variables and `~/` expanded, and the login of its URL as a header."""

    def value(found: re.Match[str]) -> str:
        if not found[1]:
            return "${"
        if not environment.get(found[1]) and found[2] is None:
            remedy = f"Set {found[1]}, and start signoff again."
            raise SignoffError(f"The variable {found[1]} is not set.", remedy=remedy)
        return environment.get(found[1]) or found[2]

    def expanded(text: str) -> str:
        home = environment.get("HOME", "~") if text.startswith("~/") else ""
        return home + VARIABLE.sub(value, text[bool(home) :])

    url, headers = expanded(server.url), {name: expanded(text).strip() for name, text in server.headers.items()}
    if fault := (url and url_fault(url)) or next(filter(None, map(header_fault, headers.values())), ""):
        raise SignoffError(f"With its variables expanded, {fault}", remedy="Correct the variable.")
    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    if login:  # agents that run on Node refuse such a URL
        pair = ":".join(map(unquote, login.partition(":")[::2]))
        url = parts._replace(netloc=host).geturl()
        headers = {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"} | headers
    variables = {name: expanded(text) for name, text in server.env.items()}
    return McpServer(server.name, tuple(map(expanded, server.command)), variables, url, headers)


def folded(name: str) -> str:
    """Agents change the case of a server's or a tool's name, and swap its hyphens, dots and underscores."""
    return name.lower().replace("-", "_").replace(".", "_")


def source_of(server: McpServer) -> str:
    return server.url or shlex.join(server.command)


def url_fault(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_url = False
    return "" if is_url and url.isprintable() and " " not in url else "the URL is not one of HTTP or HTTPS."


def header_fault(text: str) -> str:
    return "" if text.isascii() and text.isprintable() else "a header holds a line end, or a character beyond ASCII."


def secrets_of(server: McpServer, environment: Mapping[str, str]) -> set[str]:
    """Of its settings and of the variables that they name. A value such as `debug` or a path is none, unless its name
    says so: it would be blanked in every message."""
    texts = (*server.command, *server.env.values(), server.url, *server.headers.values())
    named = [found[1] for text in texts for found in VARIABLE.finditer(text) if found[1]]
    secrets = {*_in_settings(server), *(each for name in named for each in _in_value(name, environment.get(name, "")))}
    with suppress(SignoffError):  # the session that needs the server reports this
        secrets.update(_in_settings(resolved(server, environment)))
    return {secret for secret in secrets if secret and not VARIABLE.search(secret)}


def _in_settings(server: McpServer) -> Iterator[str]:
    for name, text in (*server.env.items(), *server.headers.items()):
        yield from _in_value(name, text)
    for before, word in zip(server.command, server.command[1:], strict=False):
        flag, text = pair.groups() if (pair := re.fullmatch(r"([\w-]+)(?:=|:\s*)(?!//)(.*)", word)) else (before, word)
        is_named = _SECRET_NAME.search(flag) and (pair or flag.startswith("-")) and not text.startswith("-")
        yield from _in_value(flag, text) if is_named or _TOKEN.fullmatch(text) else _in_urls(word)
    yield from _in_urls(server.url)


def _in_value(name: str, text: str) -> Iterator[str]:
    if _URL.fullmatch(text) and not _SECRET_NAME.search(name):
        yield from _in_urls(text)
    elif not (_SWITCH if _SECRET_NAME.search(name) else _PLAIN).fullmatch(text):
        yield from (text, re.sub(r"(?i)^(?:bearer|basic|token) +", "", text), *_in_urls(text))


def _in_urls(text: str) -> Iterator[str]:
    for url in _URL.findall(text):
        address, _, query = url.partition("://")[2].partition("?")
        authority, *path = address.split("/")
        login = authority.rpartition("@")[0]
        yield from (password := login.partition(":")[2] or login, unquote(password))
        yield from filter(_TOKEN.fullmatch, path)
        for name, value in parse_qsl(query):
            yield from _in_value(name, value)
