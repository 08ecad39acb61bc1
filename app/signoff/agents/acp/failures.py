"""An agent's errors, as failures that say what to do next."""

import ast
import json
import re
import shlex
from contextlib import suppress

from signoff.agents.acp.connection import TOO_LARGE, RpcError
from signoff.agents.acp.logins import KEY_METHODS, methods_of
from signoff.agents.acp.wire import Json, fields, shown, text
from signoff.agents.large_json import AT_ONCE
from signoff.agents.spec import AgentSpec
from signoff.core.failure import Failure, FailureKind
from signoff.core.logins import LoginMethod
from signoff.core.redaction import redact
from signoff.core.value import Value, replace

# ACP's own code, Gemini's, and Vibe's.
_LOGIN_CODES = (-32000, 401, -31002)
# goose calls it an internal error that it was never set up.
_NO_PROVIDER = re.compile(r"Missing provider|Failed to resolve provider")
_UNAUTHORISED = re.compile(r"^401\b|\(HTTP 401\)")
_REFUSAL_STATUS = re.compile(r"(?:^|\b(?:HTTP|[Ss]tatus|[Ee]rror|code):? )4\d\d\b")
# OpenAI's and Anthropic's libraries for Python: the status, and the body as Python prints it.
_PYTHON_ERROR = re.compile(r"Error code: (\d{3}) - (\{.{0,10000}\})", re.DOTALL)
_PROTOCOL_CODES = (-32700, -32600, -32601, -32602)


class Explainer(Value):
    title: str
    log: str
    login: tuple[str, ...] = ()
    login_methods: tuple[LoginMethod, ...] = ()
    key_variables: tuple[str, ...] = ()
    """Any one of these logs it in."""
    key_in_use: str = ""
    """In words, where we know that the agent has been given one. Codex never says that a key was refused."""

    def knowing(self, spec: AgentSpec, known: AgentSpec | None, greeting: Json) -> "Explainer":
        """With the ways to log in that the agent named in its handshake."""
        methods = methods_of(greeting, spec, known)
        advertised = next((method.command for method in methods if method.command and not method.variables), ())
        # A known agent under a custom command has the same arguments, if that command is the program itself.
        usual = (spec.command[0], *known.login[1:]) if known and spec.command[0].endswith(known.login[0]) else ()
        variables = KEY_METHODS["codex"][1] if known and known.name == "codex" else ()
        return replace(self, login=spec.login or usual or advertised, login_methods=methods, key_variables=variables)

    def of(self, what: str, error: RpcError, kind: FailureKind = FailureKind.OTHER, chat: str = "") -> Failure:
        """`chat` is what the agent said just before. Claude may give the reason only there."""
        message, data = error.message.removeprefix("Internal error: "), error.data
        if message == "Internal error" and (details := text(data, "details")):  # how ACP's SDKs pass on an exception
            message, data = details, {key: value for key, value in fields(data).items() if key != "details"}
        message, chat = provider_words(message), chat.strip()
        why = "\n".join(filter(None, ("" if chat in message else provider_words(chat), message, _data(data))))
        why = redact(why) or "The agent gave no reason" + (f" (error {error.code})." if error.code else ".")
        if error.code in _LOGIN_CODES or _UNAUTHORISED.search(why) or (self.login_methods and _NO_PROVIDER.search(why)):
            why += f"\nIt was given {self.key_in_use}." if self.key_in_use else ""
            return Failure(f"{self.title} needs a login", why, self._how_to_log_in(), FailureKind.LOGIN)
        return Failure(what, why, f"The agent's log is {self.log}", kind)

    def of_turn(self, error: RpcError, chat: str = "") -> Failure:
        if error.code in _PROTOCOL_CODES or error.message == TOO_LARGE:
            return self.of(f"{self.title} could not run the prompt", error, chat=chat)
        if text(error.data, "errorKind") == "loop_detected":  # Qwen's
            return self.of(f"{self.title} ended the turn", RpcError(error.code, error.message), FailureKind.PROVIDER)
        failure = self.of("The call to the model failed", error, FailureKind.PROVIDER, chat)
        if failure.kind is FailureKind.PROVIDER and _REFUSAL_STATUS.search(failure.why):
            return replace(failure, what="The model's provider refused the request")
        return failure

    def _how_to_log_in(self) -> str:
        names = ", ".join(method.name for method in self.login_methods)
        key = f", or a key in {' or '.join(self.key_variables)}" if self.key_variables else ""
        ways = f"It takes: {names}{key}." if names else ""
        if self.login:
            return f"{ways}\nIts own login is `{shlex.join(self.login)}`.".lstrip()
        return ways or "Log in with the agent's own program."


def provider_words(message: str) -> str:
    """Gemini and Codex pass on the provider's whole JSON body. The sentence in it is what a person wants."""
    if found := _PYTHON_ERROR.fullmatch(message):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return f"{found[1]} {provider_words(json.dumps(ast.literal_eval(found[2]), ensure_ascii=False))}"
    try:
        body = json.loads(message) if message.startswith("{") and len(message) <= AT_ONCE else None
    except (ValueError, RecursionError):
        body = None
    if not (said := text(body, "error", "message")):
        return message.strip()
    rest = _data({key: value for key, value in fields(body, "error").items() if key != "message"})
    return f"{said} ({rest})" if rest else said


def _data(data: object) -> str:
    if not isinstance(data, dict):
        return shown(data)
    told = {key: value for key, value in data.items() if key not in ("authMethods", "methodId")}
    return ", ".join(f"{text(key)}: {said}" for key, value in told.items() if (said := shown(value)))
