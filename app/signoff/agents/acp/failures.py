"""An agent's errors, as failures that say what to do next."""

import json
import shlex

from signoff.agents.acp.connection import TOO_LARGE, RpcError
from signoff.agents.acp.wire import Json, fields, items, shown, text
from signoff.agents.spec import AgentSpec
from signoff.core.failure import Failure, FailureKind
from signoff.core.redaction import redact
from signoff.core.value import Value, replace

# ACP's own code, Gemini's, and Vibe's.
_LOGIN_CODES = (-32000, 401, -31002)
_PROTOCOL_CODES = (-32700, -32600, -32601, -32602)


class Explainer(Value):
    title: str
    log: str
    login: tuple[str, ...] = ()
    login_methods: tuple[str, ...] = ()

    def knowing(self, spec: AgentSpec, known: AgentSpec | None, greeting: Json) -> "Explainer":
        """With the ways to log in that the agent named in its handshake."""
        methods = items(greeting, "authMethods")
        advertised = next(filter(None, (_terminal_login(spec, method) for method in methods)), ())
        # A known agent under a custom command has the same arguments, if that command is the program itself.
        usual = (spec.command[0], *known.login[1:]) if known and spec.command[0].endswith(known.login[0]) else ()
        names = tuple(name for method in methods if (name := text(method, "name")))
        return replace(self, login=spec.login or usual or advertised, login_methods=names)

    def of(self, what: str, error: RpcError, kind: FailureKind = FailureKind.OTHER, chat: str = "") -> Failure:
        """`chat` is what the agent said just before. Claude may give the reason only there."""
        message, chat = provider_words(error.message.removeprefix("Internal error: ")), chat.strip()
        why = "\n".join(filter(None, ("" if chat in message else provider_words(chat), message, _data(error.data))))
        why = redact(why) or "The agent gave no reason" + (f" (error {error.code})." if error.code else ".")
        if error.code in _LOGIN_CODES:
            return Failure(f"{self.title} needs a login", why, self._how_to_log_in(), FailureKind.LOGIN, self.login)
        return Failure(what, why, f"The agent's log is {self.log}", kind)

    def of_turn(self, error: RpcError, chat: str = "") -> Failure:
        if error.code in _PROTOCOL_CODES or error.message == TOO_LARGE:
            return self.of(f"{self.title} could not run the prompt", error, chat=chat)
        return self.of("The model's provider refused the request", error, FailureKind.PROVIDER, chat)

    def _how_to_log_in(self) -> str:
        ways = f"It takes: {', '.join(self.login_methods)}. " if self.login_methods else ""
        how = f"Run `{shlex.join(self.login)}`" if self.login else "Log in with the agent's own program"
        return f"{ways}{how}, then restart the agent. Its log is {self.log}"


def provider_words(message: str) -> str:
    """Gemini and Codex pass on the provider's whole JSON body. The sentence in it is what a person wants."""
    try:
        body = json.loads(message) if message.startswith("{") else None
    except (ValueError, RecursionError):
        body = None
    if not (said := text(body, "error", "message")):
        return message.strip()
    rest = _data({key: value for key, value in fields(body, "error").items() if key != "message"})
    return f"{said} ({rest})" if rest else said


def _data(data: object) -> str:
    if not isinstance(data, dict):
        return shown(data)
    return ", ".join(f"{text(key)}: {said}" for key, value in data.items() if (said := shown(value)))


def _terminal_login(spec: AgentSpec, method: object) -> tuple[str, ...]:
    if command := text(older := fields(method, "_meta", "terminal-auth"), "command"):
        return (command, *map(text, items(older, "args")))
    if text(method, "type") != "terminal":
        return ()
    settings = [f"{text(name)}={text(value)}" for name, value in fields(method, "env").items()]
    return (*(["env", *settings] if settings else []), *spec.command, *map(text, items(method, "args")))
