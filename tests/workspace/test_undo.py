import asyncio
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.core.failure import SignoffError
from signoff.core.review import TurnChanges
from signoff.core.tools import Action, FileChange, Footprint, ToolCall, ToolStatus
from signoff.workspace.inspection import inspect
from signoff.workspace.partial import stage
from tests.workspace.project import Player, command_request, edit_request, everything, numbered, put
from tests.workspace.samples import AWKWARD_FILES, awkward


async def test_undo_returns_the_prompt_and_tells_the_agent(session, project):
    put(project, {"a.txt": "old\n", "gone.txt": "1\n2\n"})
    before = everything(project)
    async with session.turn("fix it"):
        await session.write("a.txt", "new\n")
        await session.write("deep/er/b.txt", "made\n")
        async with session.command("rm gone.txt"):
            (project / "gone.txt").unlink()
    assert session.changes == TurnChanges(files=3, added=2, removed=3)
    assert await session.rows() == [
        ("a.txt", True, "", ""),
        ("deep/er/b.txt", True, "", ""),
        ("gone.txt", True, "by `rm gone.txt`", ""),
    ]
    result = await session.undo()
    assert everything(project) == before
    assert not (project / "deep").exists()
    assert result.prompt == "fix it"
    assert "a.txt, deep/er/b.txt (deleted), gone.txt (exists again)" in result.for_agent
    assert session.notices == []


async def test_only_that_turns_changes_go(open_session, project):
    put(project, {"shared.py": numbered(), "style.py": "x=1\n", "theirs.py": "old\n", "notes.md": "old\n"})
    ours, theirs = open_session("ours"), open_session("theirs")
    async with ours.turn(), theirs.turn():
        await ours.write("shared.py", numbered(l3="ours"))
        put(project, {"notes.md": "typed\n", "shared.py": numbered(l3="ours", l15="typed")})
        async with ours.command("format"):
            put(project, {"style.py": "x = 1\n"})
            await theirs.write("theirs.py", "new\n")
        await theirs.write("shared.py", numbered(l3="ours", l15="typed", l27="theirs"))
    assert [row[:3] for row in await ours.rows()] == [
        ("shared.py", True, ""),
        ("style.py", True, "by `format`"),
        ("notes.md", False, "not by this session's tools"),
        ("shared.py", False, "ours and the rest: not by this session's tools, another session edited it"),
        ("theirs.py", False, "another session edited it; or by `format`"),
    ]
    assert (project / "style.py").read_text() == "x = 1\n", "a preview changes nothing"
    assert (await ours.undo()).conflicts == ()
    assert {name: data.decode() for name, (data, _) in everything(project).items()} == {
        "shared.py": numbered(l15="typed", l27="theirs"),
        "style.py": "x=1\n",
        "theirs.py": "new\n",
        "notes.md": "typed\n",
    }
    await theirs.undo()
    assert (project / "shared.py").read_text() == numbered(l15="typed")


async def test_a_conflict_leaves_the_file_untouched_and_says_so(session, project):
    put(project, {"a.txt": numbered(), "b.txt": "old\n"})
    async with session.turn():
        await session.write("a.txt", numbered(l3="agent", l20="agent"))
        await session.write("b.txt", "new\n")
    put(project, {"a.txt": numbered(l3="mine now", l20="agent")})
    result = await session.undo()
    assert result.conflicts == ("a.txt: conflict: the same lines were changed since",)
    assert "1 file left untouched" in result.summary
    assert "Left as they were: a.txt" in result.for_agent
    assert (project / "a.txt").read_text() == numbered(l3="mine now", l20="agent")
    assert (project / "b.txt").read_text() == "old\n"


async def test_a_created_file_that_the_user_edited_is_not_deleted(session, project):
    async with session.turn():
        await session.write("a.txt", "made\n")
    put(project, {"a.txt": "made\nand mine\n"})
    result = await session.undo()
    assert (result.conflicts, result.prompt) == (("a.txt: conflict: it was edited since",), "")
    assert (project / "a.txt").read_text() == "made\nand mine\n"


async def test_a_change_during_two_sessions_commands_is_ticked_for_neither(open_session, project):
    (project / "inner").mkdir()
    outer, inner = open_session("outer"), open_session("inner", project / "inner")
    async with outer.turn(), inner.turn(), outer.command("one"), inner.command("two"):
        put(project, {"inner/made.txt": "x\n"})
    assert await outer.rows() == [("inner/made.txt", False, "another session ran a command; or by `one`", "")]
    assert await inner.rows() == [("made.txt", False, "another session ran a command; or by `two`", "")]


async def test_a_command_in_another_project_contests_nothing(open_session, project):
    (sibling := project.with_name("project-2")).mkdir()
    here, there = open_session("here"), open_session("there", sibling)
    async with here.turn(), there.turn(), there.command(), here.command():
        put(project, {"made.txt": "x\n"})
    assert await here.rows() == [("made.txt", True, "by `make`", "")]


async def test_what_the_user_saved_during_an_edit_is_split_off(session, project):
    put(project, {"a.txt": numbered()})
    change = FileChange(str(project / "a.txt"), old_text="line 3\n", new_text="agent\n")
    async with session.turn(), session.tool(edit_request(change)):
        put(project, {"a.txt": numbered(l3="agent", l20="typed")})
    await session.undo()
    assert (project / "a.txt").read_text() == numbered(l20="typed")


async def test_ticking_the_rest_takes_the_whole_file_back(session, project):
    put(project, {"a.txt": numbered()})
    async with session.turn():
        await session.write("a.txt", numbered(l3="agent"))
        put(project, {"a.txt": numbered(l3="typed over it")})
    plan = await session.history.plan_undo()
    result = await session.history.apply(plan, frozenset(file.key for file in plan.files))
    assert (result.conflicts, (project / "a.txt").read_text()) == ((), numbered())


async def test_an_allow_that_stop_beat_claims_nothing(session, project):
    async with session.turn():
        await session.history.before_allow(request := command_request("make"))
        session.history.allow_dropped(request)
        put(project, {"mine.txt": "x\n"})
    assert (await session.history.plan_undo()).ticked == frozenset()
    assert session.changes == TurnChanges()


async def test_an_unasked_edit_is_ours_but_an_unasked_command_only_perhaps(session, project):
    change = FileChange(str(project / "edited.txt"), new_text="x\n")
    async with session.turn():
        put(project, {"edited.txt": "x\n"})
        session.history.ran_unasked(
            ToolCall("1", Action.EDIT, "edited.txt", ToolStatus.DONE, footprint=Footprint(changes=(change,)))
        )
        await session.settled()
        put(project, {"other.txt": "x\n"})
        session.history.ran_unasked(ToolCall("2", Action.RUN, "ls", ToolStatus.DONE))
    assert await session.rows() == [("edited.txt", True, "", ""), ("other.txt", False, "perhaps by `ls`", "")]


@pytest.mark.parametrize(("written", "is_ours"), [("b\n", True), ("the user's\n", False)])
async def test_an_unasked_edit_is_ours_though_the_checkpoint_of_the_one_before_saw_it(
    session, project, written, is_ours, monkeypatch
):
    monkeypatch.setattr("signoff.workspace.checkpoints.recorder._REPORT_SECONDS", 600)
    async with session.turn():
        put(project, {"a": "a\n", "b": written})
        for name in "ab":
            footprint = Footprint(changes=(FileChange(str(project / name), new_text=f"{name}\n"),))
            session.history.ran_unasked(ToolCall(name, Action.EDIT, name, ToolStatus.DONE, footprint=footprint))
    assert [row[:2] for row in await session.rows()] == [("a", True), ("b", is_ours)]


async def test_a_partial_allow_is_undone_like_an_edit(session, project):
    put(project, {"a.txt": numbered()})
    request = edit_request(FileChange(str(project / "a.txt"), new_text=numbered(l3="yes", l20="no")))
    async with session.turn(), session.tool(request):
        stage(inspect(request, project), edited={0: numbered(l3="yes", l20="no", l29="added")}).commit(
            session.history.writer
        )
        session.history.partly_allowed(request)
    assert await session.rows() == [("a.txt", True, "", "")]
    await session.undo()
    assert (project / "a.txt").read_text() == numbered()


async def test_a_file_that_changed_after_the_preview_stops_everything(session, project):
    async with session.turn():
        await session.write("a.txt", "a\n")
        await session.write("b.txt", "b\n")
    plan = await session.history.plan_undo()
    put(project, {"b.txt": "typed\n"})
    before = everything(project)
    with pytest.raises(SignoffError, match=r"b\.txt changed after the preview"):
        await session.history.apply(plan, plan.ticked)
    assert everything(project) == before


async def test_undo_and_redo_repeat_across_restarts(open_session, project):
    first = open_session()
    for text in "123":
        async with first.turn(f"write {text}"):
            await first.write("a.txt", text)
    async with first.turn("only talk"):
        pass
    assert (await first.undo()).prompt == "write 3"
    await first.history.close()
    second = open_session()
    assert [(await second.undo()).prompt for _ in range(2)] == ["write 2", "write 1"]
    with pytest.raises(SignoffError, match="Nothing to undo"):
        await second.undo()
    for text in "123":
        await second.redo()
        assert (project / "a.txt").read_text() == text
    with pytest.raises(SignoffError, match="Nothing to redo"):
        await second.redo()
    assert (await second.undo()).prompt == "write 3"


async def test_a_plan_cannot_be_applied_twice(session):
    async with session.turn():
        await session.write("a.txt", "a\n")
    plan = await session.history.plan_undo()
    await session.history.apply(plan, plan.ticked)
    with pytest.raises(SignoffError, match="out of date"):
        await session.history.apply(plan, plan.ticked)


async def test_undo_never_writes_through_a_folder_that_became_a_link(session, project, tmp_path):
    put(project, {"src/a.txt": "a\n"})
    async with session.turn(), session.command():
        shutil.rmtree(project / "src")
    (outside := tmp_path / "outside").mkdir()
    (project / "src").symlink_to(outside)
    assert "now a link" in (await session.undo()).conflicts[0]
    assert everything(outside) == {}


@pytest.mark.parametrize("kind", AWKWARD_FILES)
async def test_undo_keeps_every_other_byte_and_the_mode(session, project, kind):
    put(project, {"a": awkward(kind), ".gitattributes": "* text=auto eol=lf ident\n"})
    (project / "a").chmod(0o750)
    async with session.turn(), session.command():
        put(project, {"a": awkward(kind, l3="agent")})
    if kind != "utf-16":  # merged only as a whole
        put(project, {"a": awkward(kind, l3="agent", l20="typed")})
    await session.undo()
    assert everything(project)["a"] == (awkward(kind, l20="line 20" if kind == "utf-16" else "typed"), 0o100750)


_names = st.sampled_from(["a", "b", "d", "d/a", "d/e/f", "-x y", "new\nline", ":(é)*", os.fsdecode(b"\xff"), "d/git~1"])
_bytes = st.sampled_from([b"", b"one\n", b"two\n", b"a\r\nb\n"]) | st.binary(max_size=20)
_actions = st.lists(
    st.tuples(st.just("write"), _names, _bytes)
    | st.tuples(st.sampled_from(["delete", "rename", "link"]), _names, _names)
    | st.tuples(st.just("chmod"), _names, st.sampled_from([0o600, 0o644, 0o664, 0o755, 0o700])),
    min_size=2,
    max_size=8,
)


def _act(directory, actions):
    for verb, name, argument in actions:
        path = directory / name
        if path.resolve(strict=False) != path and verb in ("write", "chmod"):
            continue
        with suppress(OSError):
            if verb == "write":
                put(directory, {name: argument})
            elif verb == "chmod" and path.is_file():
                path.chmod(argument)
            elif verb == "rename":
                path.rename(directory / argument)
            elif verb in ("delete", "link"):
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
                if verb == "link":
                    path.symlink_to(f"to {argument}")


@settings(max_examples=40)
@given(st.dictionaries(_names, _bytes, min_size=3), _actions, st.lists(_actions, min_size=1, max_size=3))
def test_undo_then_redo_restores_every_byte(files, setup, turns):
    async def play(directory, data):
        async def apply_whole(plan):  # a file that may have been moved in starts unticked
            return (await player.history.apply(plan, frozenset(file.key for file in plan.files))).conflicts

        player = Player(directory, data, "one")
        states = [everything(directory)]
        for actions in turns:
            async with player.turn(), player.command():
                _act(directory, actions)
            if (state := everything(directory)) != states[-1]:
                states.append(state)
        for state in states[-2::-1]:
            assert await apply_whole(await player.history.plan_undo()) == ()
            assert everything(directory) == state
        for state in states[1:]:
            assert await apply_whole(await player.history.plan_redo()) == ()
            assert everything(directory) == state
        await player.history.close()
        assert player.notices == []

    with tempfile.TemporaryDirectory() as scratch:
        (directory := Path(scratch, "project").resolve()).mkdir()
        _act(directory, [("write", *item) for item in files.items()] + setup)
        asyncio.run(play(directory, Path(scratch, "data")))
