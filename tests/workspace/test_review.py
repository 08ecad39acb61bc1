import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.core.failure import SignoffError
from signoff.core.tools import ChangeKind
from signoff.workspace.checkpoints.merging import Conflict, merge_bytes
from tests.workspace.project import everything, numbered, put
from tests.workspace.samples import AWKWARD_FILES, awkward


def changed_lines(review):
    return {
        file.diff.path: [line.rstrip() for hunk in file.diff.hunks for line in hunk.lines if line[0] != " "]
        for file in review.files
    }


async def test_a_review_covers_the_last_turn_or_the_session_but_not_the_users_edits(session, project):
    put(project, {"a.txt": numbered()})
    assert (await session.history.review(False)).files == ()
    async with session.turn():
        await session.write("a.txt", numbered(l3="first"))
    put(project, {"a.txt": "typed\n" + numbered(l3="first")})
    async with session.turn():
        await session.write("a.txt", "typed\n" + numbered(l3="first", l20="second"))
    last = await session.history.review(False)
    assert changed_lines(last) == {"a.txt": ["-line 20", "+second"]}
    assert last.files[0].diff.hunks[0].new_start == 17
    assert changed_lines(await session.history.review(True)) == {"a.txt": ["-line 3", "+first", "-line 20", "+second"]}


async def test_later_changes_to_the_same_lines_are_shown_and_labelled(session, project):
    put(project, {"a.txt": "old\n"})
    async with session.turn():
        await session.write("a.txt", "agent\n")
    put(project, {"a.txt": "typed\n"})
    review = await session.history.review(False)
    assert changed_lines(review) == {"a.txt": ["-old", "+typed"]}
    assert review.files[0].label == "with later changes to the same lines"


async def test_binary_files_modes_and_links_are_said(session, project):
    put(project, {"run.sh": "x\n"})
    (project / "run.sh").chmod(0o644)
    async with session.turn(), session.command():
        put(project, {"image": b"\0\1"})
        (project / "run.sh").chmod(0o755)
        (project / "link").symlink_to("run.sh")
    assert [(file.diff.kind, file.diff.note) for file in (await session.history.review(False)).files] == [
        (ChangeKind.CREATE, "binary file, 2 B"),
        (ChangeKind.CREATE, "a link to run.sh"),
        (ChangeKind.EDIT, "mode 644 becomes 755"),
    ]


@pytest.mark.parametrize("kind", AWKWARD_FILES)
async def test_reverting_a_hunk_keeps_every_other_byte_and_the_mode(session, project, kind):
    put(project, {"a": awkward(kind)})
    (project / "a").chmod(0o750)
    async with session.turn(), session.command():
        put(project, {"a": awkward(kind, l2="goes", l20="stays")})
    result = await session.history.revert(await session.history.review(False), 0, 0)
    assert everything(project) == {"a": (awkward(kind, l20="stays"), 0o100750)}
    assert "+goes" in result.for_agent
    assert changed_lines(await session.history.review(False)) == {"a": ["-line 20", "+stays"]}


async def test_a_reverted_file_leaves_the_review_and_redo_brings_it_back(session, project):
    async with session.turn():
        await session.write("a.txt", "made\n")
    await session.history.revert(await session.history.review(False), 0, 0)
    assert (everything(project), (await session.history.review(False)).files) == ({}, ())
    await session.redo()
    assert (project / "a.txt").read_text() == "made\n"


async def test_a_file_that_changed_after_the_review_is_not_reverted(session, project):
    async with session.turn():
        await session.write("a.txt", "made\n")
    review = await session.history.review(False)
    put(project, {"a.txt": "typed\n"})
    with pytest.raises(SignoffError, match="changed after this diff"):
        await session.history.revert(review, 0, None)
    assert (project / "a.txt").read_text() == "typed\n"


_text = st.lists(st.sampled_from([b"a\n", b"b\n", b"\n", b"c\r\n"]), max_size=6).map(b"".join)
_fence = b"".join(b"fence %d\n" % number for number in range(20))


@given(_text, _text, _text, _text)
def test_changes_far_apart_always_merge(top, new_top, bottom, new_bottom):
    merged = merge_bytes(top + _fence + bottom, new_top + _fence + bottom, top + _fence + new_bottom)
    assert merged == new_top + _fence + new_bottom


@given(_text, _text, _text, _text)
def test_a_change_on_both_sides_is_never_made_twice(top, new_top, bottom, new_bottom):
    try:
        merged = merge_bytes(top + _fence + bottom, new_top + _fence + bottom, new_top + _fence + new_bottom)
    except Conflict:
        return
    assert merged == new_top + _fence + new_bottom


async def test_what_was_undone_is_no_later_change_to_the_same_lines(session, project):
    async def whole_session():
        review = await session.history.review(True)
        assert [file.label for file in review.files] == [""]
        return changed_lines(review)["a.txt"]

    put(project, {"a.txt": "0\n"})
    for text in "123":
        async with session.turn():
            await session.write("a.txt", f"{text}\n")
    await session.undo()
    await session.undo()
    assert await whole_session() == ["-0", "+1"]
    await session.redo()
    assert await whole_session() == ["-0", "+2"]
    async with session.turn():
        await session.write("a.txt", "4\n")
    assert await whole_session() == ["-0", "+4"]
    await session.history.revert(await session.history.review(True), 0, None)
    assert (project / "a.txt").read_text() == "0\n"


async def test_rewound_turns_do_not_pass_for_later_changes_to_the_same_lines(session, project):
    put(project, {"a.txt": numbered()})
    for text in ("first", "second", "third"):
        async with session.turn():
            await session.write("a.txt", numbered(l3=text))
    await session.rewind(1)
    (file,) = (await session.history.review(whole_session=True)).files
    assert (file.label, [line for line in file.diff.hunks[0].lines if line[0] in "+-"]) == (
        "",
        ["-line 3\n", "+first\n"],
    )
