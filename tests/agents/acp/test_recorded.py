"""What Copilot, Qwen, goose, Kimi and pi really sent, read with their quirks and as from an unknown agent."""

import json

import pytest

from signoff.core.diffs import apply_hunks
from signoff.core.requests import Choice, Deny, Question, QuestionRequest, Withdraw
from signoff.core.tools import Action, ChangeKind, ToolStatus
from signoff.workspace.inspection import inspect
from tests.agents.acp.replaying import Replay, recorded

FAILING = "echo Checking that the tests of the project pass; echo err >&2; exit 3"
NOTES = "one\ntwo\nthree\n"
ASKERS = ("copilot", "qwen", "goose", "kimi")
known_or_not = pytest.mark.parametrize("is_known", [True, False], ids=["known", "unknown"])


def replay(name, is_known=True, **options):
    return Replay(recorded(name), name if is_known else None, **options).ended()


def cards_in(project, name, agent):
    """Each edit's kind, name and warnings, with the file as its card's diff leaves it."""
    for file, content in {"notes.txt": NOTES, "old.txt": "old\n", "mv.txt": "m\n"}.items():
        (project / file).write_text(content)
    messages = json.loads(json.dumps(recorded(name)).replace("/p/", f"{project}/"))
    cards = []
    for request in Replay(messages, agent, project).requests:
        if getattr(request, "action", None) is Action.EDIT and not request.title.startswith("/"):
            found = inspect(request, project)
            for diff in found.diffs:
                before = (project / diff.path).read_text() if diff.kind is not ChangeKind.CREATE else ""
                cards.append((diff.kind, diff.moved_to or diff.path, apply_hunks(before, diff.hunks)))
            assert (found.warnings, request.detail, request.footprint.unknowns) == ((), "", ())
    return cards


@known_or_not
@pytest.mark.parametrize("name", ASKERS)
def test_a_write_and_an_edit_get_cards_with_the_true_diff_and_nothing_else(name, is_known, tmp_path):
    appended = [(ChangeKind.EDIT, "old.txt", "old\nmore\n")] * (name == "kimi")
    assert cards_in(tmp_path, name, name if is_known else None) == [
        (ChangeKind.CREATE, "new.txt", "hi\n"),
        *appended,
        (ChangeKind.EDIT, "notes.txt", "one\n2\nthree\n"),
    ]


def test_each_file_of_copilots_patch_gets_a_card_of_its_own(tmp_path):
    assert cards_in(tmp_path, "copilot-patch", "copilot") == [
        (ChangeKind.CREATE, "added.txt", "new\n"),
        (ChangeKind.DELETE, "old.txt", ""),
        (ChangeKind.EDIT, "notes.txt", "one\n2\nthree\n"),
        (ChangeKind.RENAME, "there.txt", "n\n"),
    ]


def test_each_file_of_copilots_patch_has_a_row_that_tells_what_became_of_it():
    call, first, second, *_, end = recorded("copilot-patch")
    played = Replay([call, first], "copilot")
    played.answer = Deny()
    assert [(row.title, row.status) for row in played.play([second]).calls] == [
        ("added.txt", ToolStatus.DONE),
        ("old.txt", ToolStatus.FAILED),
    ]
    unasked = Replay([call, first, second, end], "copilot")
    assert [row.title for row in unasked.calls] == ["added.txt", "old.txt, notes.txt, mv.txt"]


def test_an_unknown_agent_that_names_one_file_of_a_patch_is_judged_by_them_all():
    files = {f"/p/{name}.txt" for name in ("added", "old", "notes", "mv", "there")}
    assert [set(each.footprint.changed_paths) for each in replay("copilot-patch", False).requests] == [files] * 4


@known_or_not
@pytest.mark.parametrize("name", ASKERS)
def test_a_commands_card_has_it_once_and_whole_with_its_folder(name, is_known):
    request = next(each for each in replay(name, is_known).requests if each.action is Action.RUN)
    assert [command.removeprefix("touch z; ") for command in request.footprint.commands] == [FAILING]
    assert request.footprint.directory == ("/p/sub" if name in ("qwen", "kimi") else None)
    assert request.detail == ("A job" if name == "copilot" else "")


@pytest.mark.parametrize(("name", "is_known"), [*((name, known) for name in ASKERS for known in (0, 1)), ("pi", 1)])
def test_a_commands_row_has_its_exit_code_and_only_what_it_printed(name, is_known):
    call = next(each for each in replay(name, is_known).calls if each.action is Action.RUN)
    assert call.footprint.command.endswith(FAILING)
    assert (call.status, call.exit_code) == (ToolStatus.DONE, 3)
    assert call.output == "Checking that the tests of the project pass\nerr"


@known_or_not
def test_copilots_two_requests_for_one_edit_outside_the_project_make_one_card(is_known):
    messages = [each for each in recorded("copilot") if "/out/x.txt" in json.dumps(each)]
    played = Replay(messages, "copilot" if is_known else None)
    assert [(each.action, each.footprint.changed_paths) for each in played.requests] == [(Action.EDIT, ("/out/x.txt",))]
    assert [each["outcome"]["optionId"] for each in played.sent] == ["allow_once"] * 2


@pytest.mark.parametrize("between", ["a deny", "a Stop", "another edit", "a third request"])
def test_the_second_request_gets_a_card_unless_just_that_edit_was_allowed(between):
    call, first, second, *_ = [each for each in recorded("copilot") if "/out/x.txt" in json.dumps(each)]
    played = Replay([call, first], "copilot", answer=Deny() if between == "a deny" else None)
    if between == "a Stop":
        played.open.withdraw_all()
    elif between == "another edit":
        second["toolCall"]["rawInput"]["file_text"] = "something else"
    elif between == "a third request":
        played.play([second])
    assert len(played.play([second]).requests) == 2


@known_or_not
def test_qwens_questions_are_asked_as_questions_and_it_gets_the_answers(is_known):
    played = replay("qwen", is_known)
    (request,) = [each for each in played.requests if isinstance(each, QuestionRequest)]
    choices = (Choice("A", "about A"), Choice("B", "about B"))
    assert request.questions == (Question("Which?", "Pick", choices), Question("Sizes?", "Size", choices, True))
    assert played.sent[3] == {
        "outcome": {"outcome": "selected", "optionId": "proceed_once"},
        "answers": {"0": "A", "1": "A, B"},
    }


@pytest.mark.parametrize(("answer", "option"), [(Deny(), "cancel"), (Withdraw(), None)])
def test_a_question_of_qwens_that_is_not_answered_is_not_submitted(answer, option):
    assert replay("qwen", answer=answer).sent[3]["outcome"].get("optionId") == option


@pytest.mark.parametrize(
    ("name", "subagent", "title"),
    [
        ("qwen", "general-purpose", "sub.txt"),
        ("copilot", "general-purpose", "touch subby"),
        ("goose", "subagent", "touch subby"),
        ("kimi", "subagent", f"Running: {FAILING[:50]}…"),
    ],
)
def test_a_subagents_call_has_a_row_and_its_chat_is_no_reply(name, subagent, title):
    played = replay(name)
    assert [(each.subagent, each.title, each.status) for each in played.calls if each.subagent] == [
        (subagent, title, ToolStatus.DONE)
    ]
    assert (played.said, sum(each.action is Action.TASK for each in played.calls)) == ("", 1)


@known_or_not
def test_the_cut_command_of_kimis_subagent_is_never_taken_for_whole(is_known):
    request = replay("kimi", is_known).requests[-1]
    assert (request.action, request.footprint.commands) == (Action.RUN, ())
    assert request.footprint.unknowns == ("The agent cut its description short, so more may follow than is shown",)


def test_a_folder_that_goose_ignores_is_not_the_commands_folder():
    known, unknown = (replay("goose", is_known).requests[-1].footprint for is_known in (True, False))
    assert (known.command, known.directory) == ("touch here", None)
    assert (unknown.directory, unknown.may_ignore_directory) == ("/p/sub", True)


def test_copilots_grep_is_a_search_of_the_project():
    call = next(each for each in replay("copilot").calls if each.title == "one")
    assert (call.action, call.footprint.reads, call.footprint.search.pattern) == (Action.SEARCH, ("/p",), "one")
