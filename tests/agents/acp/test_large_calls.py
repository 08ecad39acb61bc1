"""A call costs in proportion to what the agent sends, and one beyond a limit is never allowed."""

import json

import pytest

from signoff.agents.acp import description
from signoff.agents.large_json import MOST_VALUES, TEXT_LIMIT
from signoff.agents.oversize import MOST_ARGUMENTS
from signoff.core.diffs import MOST_LINES
from signoff.core.events import RequestChanged, ToolUpdated
from tests.agents.acp.test_updates import Feed, call, diff, more
from tests.waiting import until

LINE = "a line of a command's output, as long as many of them are\n"
OPTIONS = [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]


def delta(number):
    return more(_meta={"terminal_output": {"data": LINE}})


def whole(number):
    return more(content=[{"type": "content", "content": {"type": "text", "text": LINE * (number + 1)}}])


def asking(**fields):
    return {"ask": "session/request_permission", "params": {"toolCall": call(**fields), "options": OPTIONS}}


@pytest.mark.parametrize(("update", "lines"), [(delta, 3000), (whole, 600)])
async def test_output_that_comes_line_by_line_is_not_reported_whole_for_each_and_all_of_it_arrives(update, lines):
    feed = Feed(call(kind="execute", status="in_progress"), *map(update, range(lines)))
    await until(lambda: feed.call.output == LINE * lines)
    reported = sum(len(event.call.output) for event in feed.events if isinstance(event, ToolUpdated))
    assert reported < 600_000 + 2 * len(LINE) * lines


async def test_the_last_output_is_reported_before_its_turn_ends():
    feed = Feed(call(kind="execute", status="in_progress"), *map(delta, range(300)))
    feed.tools.end_turn(commands_go_on=True)
    assert feed.call.output == LINE * 300


def test_arguments_are_read_once_however_many_updates_follow(monkeypatch):
    read, readings = description.read_arguments, []
    monkeypatch.setattr(description, "read_arguments", lambda *given: readings.append(1) or read(*given))
    feed = Feed(call(kind="execute", rawInput={"command": "make"}), *map(whole, range(20)))
    feed.request()
    assert len(readings) == 1


@pytest.mark.parametrize(
    ("fields", "limit"),
    [
        ({"rawInput": {"path": "a", "rows": [1] * MOST_ARGUMENTS}}, "25,000 values"),
        ({"rawInput": json.dumps({"rows": [1] * MOST_ARGUMENTS})}, "25,000 values"),
        ({"content": [diff("/p/a", None, "\n" * (MOST_LINES + 1))]}, "250,000 lines"),
        ({"content": [diff(f"/p/{name}", None, "x" * 7_000_000) for name in "abc"]}, "20 MB in all"),
    ],
)
def test_a_call_beyond_a_limit_cannot_be_allowed_and_shows_no_sample_as_its_diff(fields, limit):
    feed = Feed(call(kind="edit", **fields))
    assert limit in feed.request().obstacle
    assert not any(change.is_described for change in feed.call.footprint.changes)


async def test_a_request_that_grows_beyond_the_limit_of_a_text_can_no_longer_be_allowed(client, tmp_path):
    grown = {"update": more(content=[diff("/p/a", None, "x" * (TEXT_LIMIT + 1))])}
    (steps := tmp_path / "steps.json").write_text(json.dumps([{"wait": str(tmp_path / "go")}, grown]))
    client.send({"together": [asking(kind="edit", content=[diff("/p/a", None, "x")]), {"play_file": str(steps)}]})
    assert not (await client.request()).obstacle
    (tmp_path / "go").touch()
    assert "10 MB for one text" in (await client.next(RequestChanged)).request.obstacle


async def test_a_request_of_too_many_values_is_answered_with_the_limit(client, tmp_path):
    (steps := tmp_path / "steps.json").write_text(json.dumps([asking(rawInput=[1] * MOST_VALUES)]))
    await client.turn({"play_file": str(steps)})
    assert "200,000" in client.received()[0]["message"] and "200,000" in client.notices
