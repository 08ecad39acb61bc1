"""A plugin for the whole suite: every ACP message that a test makes signoff send must fit the SDK's schema."""

import json

import pytest

from signoff.agents.acp.connection import Connection

PARAMS = {
    "initialize": "InitializeRequest",
    "authenticate": "AuthenticateRequest",
    "session/list": "ListSessionsRequest",
    "session/new": "NewSessionRequest",
    "session/load": "LoadSessionRequest",
    "session/resume": "ResumeSessionRequest",
    "session/fork": "ForkSessionRequest",
    "session/prompt": "PromptRequest",
    "session/cancel": "CancelNotification",
    "session/set_mode": "SetSessionModeRequest",
    "session/close": "CloseSessionRequest",
    "session/set_config_option": "SetSessionConfigOptionSelectRequest",
}
FORM_RESULTS = {action: f"{action.title()}ElicitationResponse" for action in ("accept", "decline", "cancel")}


def assert_fits(value, model):
    from acp import schema  # takes over a second

    # The SDK drops or replaces what it cannot read, so only a value that comes back whole is valid.
    assert getattr(schema, model).model_validate(value).model_dump(by_alias=True, exclude_unset=True) == value


def assert_valid(message):
    match message:
        case {"method": "session/set_model", "id": int(), "params": params}:  # older than the SDK's schema
            assert {key: type(value) for key, value in params.items()} == {"sessionId": str, "modelId": str}
        case {"method": "_trust/status" | "_trust/decision", "id": int()}:
            pass  # Vibe's own extension, which the tests with Vibe check
        case {"method": "_session/steering", "id": int(), "params": params}:  # an extension with a prompt's parameters
            assert_fits(params, "PromptRequest")
        case {"method": "session/set_config_option", "id": int(), "params": {"type": "boolean"} as params}:
            assert_fits(params, "SetSessionConfigOptionBooleanRequest")
        case {"method": method, "params": params}:
            assert ("id" in message) == PARAMS[method].endswith("Request")
            assert_fits(params, PARAMS[method])
        case {"id": _, "result": {"answers": dict(), **result}}:  # Qwen's extension, which the tests with Qwen check
            assert_fits(result, "RequestPermissionResponse")
        case {"id": _, "result": result}:
            assert_fits(result, FORM_RESULTS.get(result.get("action"), "RequestPermissionResponse"))
        case _:
            assert_fits(message, "ClientErrorMessage")


@pytest.fixture(scope="session", autouse=True)
def acp_messages():
    """Those sent since the last test ended."""
    sent, send = [], Connection._send

    def record(connection, message):
        sent.append(message)
        send(connection, message)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Connection, "_send", record)
        yield sent


@pytest.fixture(autouse=True)
def acp_messages_fit_the_schema(acp_messages):
    yield
    messages, acp_messages[:] = acp_messages[:], []
    for message in messages:
        assert_valid(json.loads(json.dumps(message, default=lambda long: "".join(long.parts()))))
