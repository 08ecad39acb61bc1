import os

import pytest

from signoff.core.diffs import apply_hunks
from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action, ChangeKind, FileChange, Footprint
from signoff.core.value import replace
from signoff.workspace import disk
from signoff.workspace.inspection import changed_since, inspect
from tests.workspace.project import command_request, edit_request, numbered, put


def look(project, old=None, **change):
    """The inspection of one change to a file that holds `old`."""
    if old is not None:
        put(project, {"a.py": old})
    return inspect(edit_request(FileChange(str(project / "a.py"), **change)), project)


def lines(diff):
    return [line for hunk in diff.hunks for line in hunk.lines]


def test_every_file_of_a_patch_is_readable(project):
    put(project, {"edited": "a\n", "deleted": "was here\n", "moved": "same\n"})
    request = edit_request(
        FileChange(f"{project}/edited", patch="@@ -1 +1 @@\n-a\n+b\n"),
        FileChange(f"{project}/new/made", ChangeKind.CREATE, patch="@@ -0,0 +1 @@\n+made\n"),
        FileChange(f"{project}/deleted", ChangeKind.DELETE),
        FileChange(f"{project}/moved", ChangeKind.RENAME, moved_to=f"{project}/there"),
    )
    found = inspect(request, project)
    assert [(diff.path, diff.kind, diff.moved_to, lines(diff), diff.note) for diff in found.diffs] == [
        ("edited", ChangeKind.EDIT, None, ["-a\n", "+b\n"], ""),
        ("new/made", ChangeKind.CREATE, None, ["+made\n"], ""),
        ("deleted", ChangeKind.DELETE, None, ["-was here\n"], ""),
        ("moved", ChangeKind.RENAME, "there", [], ""),
    ]
    assert (found.warnings, found.divisible) == ((), False)
    assert inspect(replace(request, footprint=Footprint(changes=request.footprint.changes[:3])), project).divisible
    put(project, {"there": "mine\n"})
    assert changed_since(found) == ("there",)
    assert inspect(request, project).warnings == ("The move replaces there, which exists.",)


def test_a_missing_diff_is_said(project):
    found = look(project, "text\n")
    assert (found.diffs[0].note, found.divisible) == ("no diff supplied", False)
    bare = PermissionRequest("1", Action.EDIT, "edit")
    assert "no diff supplied" in inspect(bare, project).warnings[0]


@pytest.mark.parametrize(
    "change", [{"new_text": "new\n"}, {"old_text": "", "new_text": "new\n"}, {"patch": "@@ -0,0 +1 @@\n+new\n"}]
)
def test_an_overwrite_reported_as_new_shows_what_it_replaces(project, change):
    (diff,) = look(project, "precious\n", kind=ChangeKind.CREATE, **change).diffs
    assert (diff.kind, diff.note, lines(diff)) == (ChangeKind.EDIT, "overwrites the file", ["-precious\n", "+new\n"])


def test_fragments_are_placed_at_their_lines_and_joined_by_file(project):
    put(project, {"a": numbered()})
    changes = [FileChange(f"{project}/a", old_text=f"line {number}\n", new_text="x\n") for number in (25, 10)]
    found = inspect(edit_request(*changes), project)
    assert [hunk.old_start for diff in found.diffs for hunk in diff.hunks] == [6, 21]
    assert found.divisible


def test_a_fragment_in_several_places_shows_all_and_says_so(project):
    found = look(project, "x = 1\nx = 1\n", old_text="1", new_text="2")
    assert (found.diffs[0].added, found.divisible) == (2, False)
    assert "in 2 places" in found.warnings[0]


@pytest.mark.parametrize(
    ("old", "change", "new"),
    [
        ("\ta\n\t\tb\n\n\t\n", {"patch": "@@ -1,4 +1,5 @@\n a\n-\tb\n+\tc\n+\n \n \n"}, "\ta\n\t\tc\n\n\n\t\n"),
        ("  a\r\n  b\r\n", {"patch": "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"}, "  a\r\n  c\r\n"),
        ("  a\r\n\r\n", {"patch": "@@ -1,2 +1,4 @@\n a\r\n \n+b\r\n+\n"}, "  a\r\n\r\n  b\r\n\r\n"),
        ("-- a\n  b\n", {"patch": "@@ -1,2 +1 @@\n--- a\n b\n"}, "  b\n"),
        ("a\r\nb\nc\r\n", {"old_text": "a\nb\nc", "new_text": "A\nb\nc"}, "A\r\nb\nc\r\n"),
        ("a\r\nb\r\n", {"old_text": "a", "new_text": "a\na2"}, "a\r\na2\r\nb\r\n"),
        ("\ufeffa\n", {"old_text": "\ufeffa\n", "new_text": "\ufeffb\n"}, "b\n"),
    ],
)
def test_loose_descriptions_are_shown_as_the_file_has_them(project, old, change, new):
    found = look(project, old, **change)
    assert apply_hunks(old.removeprefix("\ufeff"), found.diffs[0].hunks) == new
    assert (found.warnings, found.divisible) == ((), True)


@pytest.mark.parametrize("change", [{"patch": "@@ -1 +1 @@\n-other\n+b\n"}, {"old_text": "other\n", "new_text": "b\n"}])
@pytest.mark.parametrize("old", ["an other one\n", None])
def test_a_diff_that_does_not_fit_is_shown_with_a_warning(project, old, change):
    found = look(project, old, **change)
    assert (lines(found.diffs[0]), found.divisible) == (["-other\n", "+b\n"], False)
    assert "a.py does not fit the agent's diff" in found.warnings[0]


def test_changed_line_endings_and_a_foreign_encoding_are_warned_of(project):
    assert look(project, "a\r\n", new_text="a\n").warnings == ("a.py gets other line endings: CRLF becomes LF.",)
    found = look(project, b"S\xe3o Paulo\nb\n", patch="@@ -1,2 +1,2 @@\n S\ufffdo Paulo\n-b\n+c\n")
    assert lines(found.diffs[0]) == [" São Paulo\n", "-b\n", "+c\n"]
    assert "is not UTF-8" in found.warnings[0]


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda path: path.write_bytes(b"\0" * 2000), "binary file, 2 KB"),
        (lambda path: path.touch() or os.truncate(path, disk.FILE_LIMIT * 3), "too large (30 MB"),
        (os.mkfifo, "a pipe, socket or device"),
        (lambda path: path.symlink_to(os.devnull), "a pipe, socket or device"),
        (os.mkdir, "a folder"),
    ],
)
def test_what_cannot_be_compared_is_named(project, make, said):
    make(project / "a.py")
    found = look(project, kind=ChangeKind.CREATE, new_text="x\n")
    assert said in found.diffs[0].note
    assert "overwrites the file" in found.diffs[0].note
    assert (lines(found.diffs[0]), found.divisible, changed_since(found)) == (["+x\n"], False, ())


@pytest.mark.parametrize(
    ("hidden", "shown"), [("\r", "\\r"), ("\x1b", "\\e"), ("\u200b", "\\u{200B}"), ("\u202e", "\\u{202E}")]
)
def test_hidden_characters_are_warned_of_wherever_they_are(project, hidden, shown):
    text = f"a{hidden}b"
    request = replace(command_request(text), footprint=Footprint((text,), text, urls=(text,), paths=(text,)))
    assert inspect(request, project).warnings == tuple(
        f"{what} holds hidden characters: {shown}" for what in ("The command", "The directory", "The URL", "A path")
    )
    assert look(project, new_text=text).warnings == (f"The diff of a.py holds hidden characters: {shown}",)


def test_ordinary_text_raises_no_warning(project):
    assert inspect(command_request("echo 'é 你好'\n\tls"), project).warnings == ()
    assert look(project, "a\r\n", new_text="b\r\n").warnings == ()


@pytest.mark.parametrize("name", ["nul\0", "\ud800", "x" * 300, "a/../../b"])
def test_an_odd_path_is_shown_whole(project, name):
    found = inspect(edit_request(FileChange(f"{project}/{name}", new_text="x")), project)
    assert found.diffs[0].path.endswith(name)
    assert changed_since(found) == ()


@pytest.mark.parametrize(
    ("act", "changed"),
    [
        (lambda path: path.write_text("two\n"), ("a.py",)),
        (lambda path: path.unlink(), ("a.py",)),
        (lambda path: path.symlink_to(path.rename(path.with_name("b"))), ("a.py",)),
        (lambda path: path.write_text("one\n"), ()),
    ],
)
def test_a_change_while_the_card_is_open_is_noticed(project, act, changed):
    found = look(project, "one\n", new_text="new\n")
    act(project / "a.py")
    assert changed_since(found) == changed
