"""Undo and partial allows on real agents, judged by the files on disk and by what the model received."""

import pytest

from signoff.core.transcript import TurnSummary
from tests.fakes.scripted_model import Step
from tests.real_agents.registry import RIGS, each, each_sandboxed
from tests.session.harness import blocks, decisions
from tests.workspace.project import numbered

pytestmark = [
    pytest.mark.asyncio(loop_scope="module"),
    pytest.mark.parametrize(
        "conversation", [*each(["opencode2", "codex"], with_all=RIGS), *each_sandboxed()], indirect=True
    ),
]


def indented(ending="\n", **changed):
    """OpenCode cuts a common indentation off its diffs, and may drop the CRs."""
    return "".join(f"    {line}{ending}" for line in numbered(**changed).splitlines())


async def propose(talk, path, old, new, *later):
    talk.require_cards_for_edits()
    reading = [talk.rig.read(path)] if hasattr(talk.rig, "read") else []  # some agents edit only what they have read
    text = await talk.send(*reading, talk.rig.edit(path, old.rstrip(), new.rstrip()), *later, Step("Done."))
    return text, await talk.card()


def last_heard(talk):
    return talk.model.requests[-1].conversation


async def test_undo_takes_back_an_edit_and_a_command_and_the_agent_is_told(talk):
    edited, made = talk.new_path(), talk.new_path()
    edited.write_bytes(indented("\r\n").encode())
    text, card = await propose(talk, edited, "    line 12", "    agent", talk.rig.shell(f"echo made > {made}"))
    (hunk,) = card.diffs[0].hunks
    assert (hunk.old_start, hunk.lines[3], hunk.lines[4].rstrip()) == (8, "-    line 12\r\n", "+    agent")
    for _ in range(2):
        await talk.allow()
    await talk.idle()
    await talk.until(lambda: blocks(talk, TurnSummary)[-1].files == 2)
    edited.write_bytes(edited.read_bytes().replace(b"line 25", b"typed"))
    plan = await talk.session.plan_undo()
    assert {file.key: file.label for file in plan.files if file.ours} == {
        edited.name: "",
        made.name: f"by `echo made > {made}`",
    }
    assert (await talk.session.apply_undo(plan, plan.ticked)).prompt == text
    assert (edited.read_bytes(), made.exists()) == (indented("\r\n", l25="typed").encode(), False)
    await talk.turn(Step("Noted."))
    assert f"{made.name} (deleted)" in last_heard(talk)


async def test_a_partial_allow_writes_the_picked_hunk_and_the_agent_is_told(talk):
    path = talk.new_path()
    path.write_text(indented())
    _, card = await propose(talk, path, indented(), indented(l3="picked", l20="left out"))
    assert (card.divisible, len(card.diffs[0].hunks)) == (True, 2)
    talk.session.allow_part(card.request.id, frozenset({(0, 0)}), {})
    await talk.until(lambda: f"{path.name}: not applied" in last_heard(talk))
    await talk.idle()
    assert (path.read_text(), decisions(talk)[-1]) == (indented(l3="picked"), "partly allowed by you")
    plan = await talk.session.plan_undo()
    await talk.session.apply_undo(plan, plan.ticked)
    assert path.read_text() == indented()
