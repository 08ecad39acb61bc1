"""Updates that come just before or just after the reply that opens a session."""

import pytest

from signoff.core.events import Level, NoticeRaised

ERROR = {"sessionUpdate": "notice", "severity": "error", "title": "The MCP server did not start"}
LEFT = {"sessionUpdate": "current_mode_update", "currentModeId": "auto"}


def chunk(words):
    return {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": words}}


@pytest.fixture(params=["new", "load", "resume"])
async def opening(request, connect):
    if request.param == "new":
        return {}
    earlier = await connect()
    await earlier.turn(text="An earlier prompt")
    return {"resume": earlier.info.session_id, "restore": request.param}


@pytest.mark.parametrize("when", ["ahead", "behind"])
async def test_an_agent_that_leaves_its_mode_as_the_session_opens_is_set_back_and_its_errors_are_shown(
    connect, opening, when
):
    client = await connect(**opening, **{when: [ERROR, LEFT]})
    assert [each["value"] for each in client.received("session/set_config_option")] == ["default"]
    assert (await client.next(NoticeRaised)).level is Level.ERROR
    assert ERROR["title"] in client.notices
    if when == "behind":
        assert "went into its mode “Auto”" in (await client.next(NoticeRaised, 2)).text


async def test_only_the_history_of_a_load_is_discarded(connect, opening):
    client = await connect(**opening, ahead=[chunk("Before. ")], behind=[chunk("After. ")])
    await client.turn(text="Hi")
    assert client.said == "Before. " * (opening.get("restore") != "load") + "After. You said: Hi"
