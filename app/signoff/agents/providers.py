"""Finds the hosts of the providers that one user has for an agent. It reads only their own files, never a project's.

What cannot be read is passed over: the agent says what is wrong with its settings, and a missed host gets a card.
"""

import re
import tomllib
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from signoff.agents.hosts import AgentHosts, Provider
from signoff.agents.jsonc import parse_jsonc
from signoff.agents.opencode.providers import listed_providers, logged_in_providers
from signoff.agents.spec import user_config_paths
from signoff.core.hosts import HostPattern, parse_destination

_UNREADABLE = (OSError, ValueError, RecursionError)
_VARIABLE = re.compile(r"\$\{(\w+)\}|\{env:(\w+)\}")
_ASSIGNMENT = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=\s*["']?([^\s"']*)""", re.MULTILINE)
_TOP_OF_YAML = re.compile(r"""^(\w+): +["']?([^\s"']+)""", re.MULTILINE)


def provider_hosts(
    known: AgentHosts,
    environment: Mapping[str, str],
    home: Path,
    model: str | None = None,
    withheld: Container[str] = (),
) -> tuple[HostPattern, ...]:
    """Each is exact, and has a port. Blocking.

    `model` is the session's. A variable that is `withheld` from the agent gives it no provider.
    """
    settings = list(_settings(known, environment, home))
    passed = {name: value for name, value in environment.items() if name not in withheld}
    for table in _found(settings, ["env"]):
        passed |= {name: str(value) for name, value in table.items()} if isinstance(table, dict) else {}
    variables = {**environment, **passed}
    urls = [passed.get(name, "") for name in known.url_variables]
    urls += [url for url in _found(settings, known.url_keys) if isinstance(url, str) and url not in known.stock_urls]
    named = _ids([model, *_found(settings, known.id_keys)])
    providers = list(known.providers)
    if known.has_opencodes_records:
        named |= logged_in_providers(environment)
        ours = {provider.id for provider in providers}
        providers += [provider for provider in listed_providers(environment, home) if provider.id not in ours]
    enabled, disabled = (_ids(_found(settings, [key])) for key in ("enabled_providers", "disabled_providers"))
    usable = [
        each for each in providers if not each.id or (each.id in (enabled or [each.id]) and each.id not in disabled)
    ]
    had = [each for each in usable if _is_had(each, named, passed)]
    if not any(urls) and not any(each.id for each in had):
        had += [each for each in usable if each.is_fallback]
    written = (*(host for each in had for host in each.hosts), *urls)
    return tuple(dict.fromkeys(pattern for text in written if (pattern := _pattern(text, variables))))


def _is_had(provider: Provider, named: set[str], variables: Mapping[str, str]) -> bool:
    is_set = any(variables.get(name, "").lower() not in ("", "0", "false") for name in provider.variables)
    return is_set or provider.id in named or not (provider.id or provider.variables)


def _settings(known: AgentHosts, environment: Mapping[str, str], home: Path) -> Iterator[Any]:
    for path in dict.fromkeys(user_config_paths(known.settings, environment, home)):
        with suppress(*_UNREADABLE):
            if path.is_absolute() and path.is_file():  # A relative one would be a project's.
                yield _parse(path.name, path.read_text("utf-8-sig"))
    for name in known.inline_settings:
        with suppress(*_UNREADABLE):
            yield parse_jsonc(environment.get(name, ""))


def _parse(name: str, text: str) -> Any:
    if name == ".env":
        return {"env": dict(_ASSIGNMENT.findall(text))}
    if name.endswith(".yaml"):
        return {"env": dict(_TOP_OF_YAML.findall(text))}
    return tomllib.loads(text) if name.endswith(".toml") else parse_jsonc(text)


def _found(documents: list[Any], keys: Iterable[str]) -> Iterator[Any]:
    for key in keys:
        values = documents
        for part in key.split("."):
            values = [child for value in values for child in _children(value, part)]
        yield from values


def _children(value: Any, key: str) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values() if key == "*" else [value[key]] if key in value else []
    return value if key == "*" and isinstance(value, list) else []


def _ids(values: Iterable[Any]) -> set[str]:
    names = (name for value in values for name in (value if isinstance(value, dict | list) else [value]))
    return {name.partition("/")[0] for name in names if isinstance(name, str)} - {""}


def _pattern(text: str, variables: Mapping[str, str]) -> HostPattern | None:
    """None if it is no address, or needs a variable that is not set."""
    try:
        text = _VARIABLE.sub(lambda found: variables[found[1] or found[2]], text).strip()
        url = urlsplit(text if "://" in text else f"https://{text}")
        found = parse_destination(url.netloc.rpartition("@")[2], 80 if url.scheme in ("http", "ws") else 443)
    except (KeyError, ValueError):
        return None
    return HostPattern(found.host, found.port)
