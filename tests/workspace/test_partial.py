import pytest

from signoff.core.failure import SignoffError
from signoff.core.tools import ChangeKind, FileChange
from signoff.workspace.inspection import inspect
from signoff.workspace.partial import proposal, stage
from tests.workspace.project import edit_request, everything, numbered, put, writer
from tests.workspace.samples import AWKWARD_FILES, awkward


def two_hunks(project, first="yes"):
    fragments = {"line 3\nline 4": f"{first}\nline 4", "line 20": "no"}
    changes = (FileChange(str(project / "a"), old_text=old, new_text=new) for old, new in fragments.items())
    return inspect(edit_request(*changes), project)


@pytest.mark.parametrize("kind", AWKWARD_FILES)
@pytest.mark.parametrize("by", ["ticking", "editing"])
def test_a_partial_allow_keeps_every_other_byte_and_the_mode(project, kind, by):
    put(project, {"a": awkward(kind)})
    (project / "a").chmod(0o750)
    found = two_hunks(project, first="é")
    if by == "ticking":
        staged = stage(found, frozenset({(0, 0)}))
    else:
        staged = stage(found, edited={0: proposal(found, 0).replace("no\n", "line 20\n")})
    assert (project / "a").read_bytes() == awkward(kind), "staging writes nothing"
    staged.commit(writer(project))
    assert everything(project) == {"a": (awkward(kind, l3="é"), 0o100750)}


def test_a_link_stays_a_link(project):
    put(project, {"real": numbered()})
    (project / "a").symlink_to("real")
    stage(two_hunks(project), frozenset({(0, 1)})).commit(writer(project))
    assert ((project / "a").is_symlink(), (project / "real").read_text()) == (True, numbered(l20="no"))


def test_the_agent_is_told_what_was_applied_and_what_was_not(project):
    put(project, {"a": numbered()})
    applied, left = stage(two_hunks(project), frozenset({(0, 0)})).message.split("a: not applied:")
    assert ("+yes" in applied, "+no" in applied, "+yes" in left, "+no" in left) == (True, False, False, True)
    assert "+mine" in stage(two_hunks(project), edited={0: numbered(l3="mine")}).message


@pytest.fixture
def patch(project):
    put(project, {"gone": "x\n", "kept": "x\n"})
    deletions = (FileChange(f"{project}/{name}", ChangeKind.DELETE) for name in ("gone", "kept"))
    return inspect(edit_request(*deletions, FileChange(f"{project}/new/made", new_text="made\n")), project)


def test_whole_files_of_a_patch_can_be_picked(project, patch):
    staged = stage(patch, frozenset({(0, 0), (2, 0)}))
    staged.commit(writer(project))
    assert set(everything(project)) == {"kept", "new/made"}
    assert "gone: applied in full.\n\nkept: not applied" in staged.message


def test_a_write_that_fails_takes_the_others_back(project, patch):
    put(project, {"new": "a file where the folder should go"})
    before = everything(project)
    with pytest.raises(SignoffError, match=r"(?s)Could not write new/made.*No file was changed"):
        stage(patch, frozenset({(0, 0), (2, 0)})).commit(writer(project))
    assert everything(project) == before


def test_a_file_that_changed_meanwhile_is_refused(project):
    put(project, {"a": numbered()})
    staged = stage(two_hunks(project), frozenset({(0, 0)}))
    put(project, {"a": "typed\n"})
    with pytest.raises(SignoffError, match="Changed since the agent proposed this edit: a"):
        staged.commit(writer(project))
    assert (project / "a").read_text() == "typed\n"


def test_what_cannot_be_staged_says_why(project):
    with pytest.raises(SignoffError, match="cannot be allowed in part"):
        stage(two_hunks(project), frozenset({(0, 0)}))
    put(project, {"a": awkward("cp1252")})
    with pytest.raises(SignoffError, match="Nothing to apply"):
        stage(two_hunks(project))
    with pytest.raises(SignoffError, match=r"cp1252, which cannot hold U\+4F60"):
        stage(two_hunks(project, first="你"), frozenset({(0, 0)}))
    put(project, {"a": numbered(l2="£5").encode("cp1252")})
    with pytest.raises(SignoffError, match=r"encoding is unclear, so U\+00E9"):
        stage(two_hunks(project, first="é"), frozenset({(0, 0)}))
