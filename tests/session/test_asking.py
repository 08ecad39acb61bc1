"""The status line names a mode without a caveat only where the agent is known to ask."""

import shlex

import pytest

from signoff.agents.catalogue import ASKING_MODE
from signoff.core.modes import Mode
from signoff.core.transcript import ToolUse
from signoff.session.services import ACP_PREFIX
from signoff.session.status import status_of
from tests.fakes.fake_acp_agent import command, script
from tests.session.harness import bench_for, blocks, card, decisions, idle, notices, ready


@pytest.fixture
async def start(tmp_path):
    (project := tmp_path / "project").mkdir()
    async with bench_for({"HOME": str(tmp_path / "home"), "PATH": "/usr/bin:/bin"}, project) as bench:

        async def start(*words, **traits):
            session = await bench.new(ACP_PREFIX + shlex.join([*words, *command(tmp_path / "state", **traits)]))
            await ready(session)
            return session

        yield start


def caveats(session):
    shown = {}
    for mode in reversed(Mode):
        session.set_mode(mode)
        shown[mode] = status_of(session.view).mode_caveat
    return {mode.value: caveat for mode, caveat in shown.items() if caveat}


async def test_an_agent_whose_asking_mode_nobody_named_is_in_doubt_and_goes_by_its_own_name(start):
    traits = {"name": "@acme/coder", "modes": ["bold", "careful"]}
    unnamed, named = await start(**traits), await start(f"{ASKING_MODE}careful", **traits)
    assert caveats(unnamed) == dict.fromkeys(("ask", "edits", "plan"), "if the agent asks")
    assert "whether coder asks" in notices(unnamed) and "--asking-mode" in notices(unnamed)
    assert (caveats(named), notices(named), status_of(named.view).agent) == ({}, "", "coder")


async def test_an_agent_without_modes_is_judged_by_what_it_does(start):
    session = await start(modes=[])
    assert (caveats(session)["ask"], notices(session)) == ("if the agent asks", "")
    await session.submit(script({"run": "true"}))
    session.allow((await card(session)).request.id)
    await idle(session)
    assert caveats(session) == {}
    await session.submit(script({"write": "a.txt", "content": "a", "ask": False}))
    await idle(session)
    assert caveats(session) == dict.fromkeys(("ask", "plan"), "but not for all edits")
    assert "Mode plan: edits are denied; commands need a card, but fake has edited a file" in notices(session)


async def test_a_command_that_an_unknown_agent_only_announces_is_on_record(start):
    session = await start(modes=["only"])
    call = {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "bash", "kind": "execute", "status": "pending"}
    await session.submit(script({"update": call}, {"say": "It ran."}))
    await idle(session)
    assert (decisions(session), blocks(session, ToolUse)[0].call.may_have_failed) == (["ran without asking"], True)
    assert "asking-mode" not in notices(session)


async def test_pi_under_a_command_that_hides_it_is_promised_nothing(start):
    session = await start(name="pi-acp", modes=[])
    assert caveats(session) == dict.fromkeys(Mode, "not enforced")
    assert "edits files and runs commands without asking" in notices(session)
