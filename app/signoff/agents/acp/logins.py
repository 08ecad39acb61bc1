"""The ways to log in that an agent names in its handshake, and those that need nothing of the user."""

import os
from collections.abc import Iterator

from signoff.agents.acp.wire import Json, at, fields, items, text
from signoff.agents.launch import Launch
from signoff.agents.spec import AgentSpec
from signoff.core.logins import LoginField, LoginMethod, LoginPage
from signoff.core.value import replace

# By agent: its method for an API key, and the variables that it then reads, the strongest first.
KEY_METHODS = {
    "codex": ("api-key", ("CODEX_API_KEY", "OPENAI_API_KEY")),
    "gemini": ("gemini-api-key", ("GEMINI_API_KEY",)),
}
TYPED = "the key that you typed"
_ACP_SWITCHES = ("acp", "--acp", "--experimental-acp")


def methods_of(greeting: Json, spec: AgentSpec, known: AgentSpec | None) -> tuple[LoginMethod, ...]:
    return tuple(method for entry in items(greeting, "authMethods") for method in _method(entry, spec, known))


def unattended_method(methods: tuple[LoginMethod, ...], known: AgentSpec | None, launch: Launch) -> str:
    """The method to send to an agent that wants a login, if one needs nothing of the user.

    That is the one that they chose before, or one that is nothing but variables which are set. A known agent's key is
    not among those, since sending it would replace a stored login.
    """
    chosen = launch.login.method_id if launch.login else ""
    for method in sorted(methods, key=lambda each: each.id != chosen):
        needed = [field.name for field in method.fields if not field.optional]
        is_by_variables = bool(needed) and not (known and known.name in KEY_METHODS)
        if not method.command and (method.id == chosen or is_by_variables) and all(map(launch.environment.get, needed)):
            return method.id
    return ""


def page_of(params: Json) -> LoginPage | None:
    """Of an elicitation. None if that is a form."""
    return LoginPage(text(params, "url"), text(params, "message")) if text(params, "mode") == "url" else None


def _method(entry: object, spec: AgentSpec, known: AgentSpec | None) -> Iterator[LoginMethod]:
    method_id, kind = text(entry, "id"), text(entry, "type")
    method = LoginMethod(method_id, text(entry, "name") or method_id, text(entry, "description").strip())
    key_method, key_variables = KEY_METHODS.get(known.name if known else "", ("", ()))
    if not method_id or at(entry, "_meta", "gateway"):  # a gateway is something that a client would provide
        return
    if kind == "terminal" and spec.package and spec.package.companions and spec.login:
        yield replace(method, command=spec.login)  # pi's adapter would look for pi on PATH, where our copy is not
    elif program := text(older := fields(entry, "_meta", "terminal-auth"), "command"):
        # pi names its program as if that were on PATH.
        program = spec.command[0] if program == os.path.basename(spec.command[0]) else program
        yield _in_terminal(method, (program,), older)
    elif kind == "terminal":
        yield _in_terminal(method, spec.command, entry)
    elif text(entry, "_meta", "type") == "terminal":  # Qwen's arguments are for its own screen
        yield _in_terminal(method, tuple(w for w in spec.command if w not in _ACP_SWITCHES), at(entry, "_meta"))
    elif kind == "env_var":
        about = "\n".join(filter(None, (method.description, text(entry, "link"))))
        yield replace(method, description=about, fields=_variables(entry), takes_variables=True)
    elif method_id == key_method:
        yield replace(method, fields=(LoginField(key_variables[0], "API key", secret=True),), takes_variables=True)
    elif kind in ("", "agent"):
        yield method


def _in_terminal(method: LoginMethod, start: tuple[str, ...], described: object) -> LoginMethod:
    variables = {name: text(value) for name, value in fields(described, "env").items() if name.isidentifier()}
    return replace(method, command=(*start, *map(text, items(described, "args"))), variables=variables)


def _variables(entry: object) -> tuple[LoginField, ...]:
    listed = items(entry, "vars") or [{"name": text(entry, "varName")}]
    return tuple(
        LoginField(name, text(each, "label") or name, at(each, "secret") is not False, at(each, "optional") is True)
        for each in listed
        if (name := text(each, "name")).isidentifier()
    )
