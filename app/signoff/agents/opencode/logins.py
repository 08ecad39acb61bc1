"""OpenCode's logins by a web page, through its API. It stores what comes of them with its own logins."""

import asyncio
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from signoff.agents.opencode.calls import Calls
from signoff.agents.opencode.tools import Json
from signoff.agents.opencode.v2_calls import V2Calls
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.logins import LoginField, LoginMethod, LoginPage, Visit
from signoff.core.redaction import redact

_POLL_SECONDS = 0.5


async def login_methods(calls: Calls) -> tuple[LoginMethod, ...]:
    """A method's id is its provider's, a slash, and its own id or number."""
    if isinstance(calls, V2Calls):
        return tuple(
            LoginMethod(f"{entry['id']}/{each['id']}", entry["name"], each["label"], fields=_fields(each.get("form")))
            for entry in await calls.integrations()
            for each in entry["methods"]
            if each["type"] == "oauth"
        )
    return tuple(
        LoginMethod(f"{provider}/{number}", provider, each["label"], fields=_fields(each.get("prompts")))
        for provider, methods in (await calls.client.get("/provider/auth")).items()
        for number, each in enumerate(methods)
        if each["type"] == "oauth"
    )


async def log_in(calls: Calls, method: LoginMethod, values: Mapping[str, str], visit: Visit) -> None:
    provider, _, own_id = method.id.rpartition("/")
    if isinstance(calls, V2Calls):
        await _log_in_v2(calls, quote(provider, safe=""), own_id, values, visit)
    else:
        await _log_in_v1(calls, quote(provider, safe=""), int(own_id), values, visit)


async def _log_in_v2(calls: V2Calls, provider: str, method_id: str, values: Mapping[str, str], visit: Visit) -> None:
    client, path = calls.client, f"/api/integration/{provider}/connect/oauth"
    await calls.integrations()  # waits until the server has loaded them
    attempt = (await client.send("POST", path, {"methodID": method_id, "answer": dict(values)}))["data"]
    path = f"{path}/{quote(attempt['attemptID'], safe='')}"
    if code := await visit(LoginPage(attempt["url"], attempt["instructions"], attempt["mode"] == "code")):
        client.secrets.append(code)
        await client.send("POST", f"{path}/complete", {"code": code})
    while (state := (await client.get(path))["data"])["status"] == "pending":
        await asyncio.sleep(_POLL_SECONDS)
    if state["status"] != "complete":
        raise _failed(state.get("message") or f"OpenCode calls the attempt {state['status']}.")


async def _log_in_v1(calls: Calls, provider: str, number: int, values: Mapping[str, str], visit: Visit) -> None:
    client, path = calls.client, f"/provider/{provider}/oauth"
    attempt = await client.send("POST", f"{path}/authorize", {"method": number, "inputs": dict(values)})
    body: Json = {"method": number}
    if code := await visit(LoginPage(attempt["url"], attempt["instructions"], attempt["method"] == "code")):
        client.secrets.append(code)
        body["code"] = code
    if not await client.send("POST", f"{path}/callback", body, timeout=None):
        raise _failed("OpenCode gave no reason.")


def _failed(why: str) -> SignoffError:
    return SignoffError("The login failed", redact(why), kind=FailureKind.LOGIN)


def _fields(form: Sequence[Json] | None) -> tuple[LoginField, ...]:
    """Of either version's form. A hidden field takes its default in the server."""
    return tuple(
        LoginField(
            each["key"],
            each.get("title") or each.get("message") or each["key"],
            optional=each["type"] == "string" and not each.get("required"),
            default=str(each.get("default") or ""),
            choices={option["value"]: option["label"] for option in each.get("options") or ()},
            when=tuple((rule["key"], rule["op"] == "eq", rule["value"]) for rule in _as_list(each.get("when"))),
        )
        for each in form or ()
        if not each.get("hidden")
    )


def _as_list(rules: Json | list[Json] | None) -> list[Json]:
    return [rules] if isinstance(rules, dict) else rules or []
