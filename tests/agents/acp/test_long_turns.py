"""What the adapter keeps of a turn with very many calls."""

import gc

from signoff.agents.acp.tool_call import MergedCall


def update(number, kind="tool_call", **more):
    call = {"toolCallId": str(number), "kind": "execute", "rawInput": {"command": f"make {number}"}}
    return {"update": {"sessionUpdate": kind, **call, "status": "completed", **more}}


def calls_in_memory():
    gc.collect()
    return sum(type(each) is MergedCall for each in gc.get_objects())


async def test_finished_calls_are_forgotten_but_not_one_that_still_runs(client):
    before = calls_in_memory()
    await client.turn(
        update("slow", status="in_progress"),
        *map(update, range(640)),
        update(0, "tool_call_update"),
        update("slow", "tool_call_update", rawOutput={"output": "at last"}),
    )
    assert (len(client.calls), client.calls[0].output) == (641, "at last")
    assert calls_in_memory() - before < 100
