"""Large input at the keyboard: what is within a limit arrives whole, and a refusal loses nothing."""

import threading
from pathlib import Path

import pytest

from signoff.core.events import RequestOpened
from signoff.core.failure import SignoffError
from signoff.core.prompts import HISTORY_CHARACTERS, Attachment, Prompt
from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action, Footprint
from signoff.session.internal.queue import PromptQueue
from signoff.tui import external_editor
from signoff.workspace import attachments
from signoff_widgets.prompt.buffer import Buffer
from signoff_widgets.prompt.draft import Draft, pasted
from signoff_widgets.prompt.history import PromptHistory
from tests.tui.driving import ENTER, ESC, UP, ctrl
from tests.waiting import until

LOG = "mail to a@b.org, and to @word\n" * 33_000


@pytest.fixture
def reading(bench, monkeypatch):
    """Files are read only once this is set."""
    (bench.project / "large.log").write_text(LOG)
    may_read, read = threading.Event(), attachments.attachments_of
    monkeypatch.setattr(attachments, "attachments_of", lambda *given: may_read.wait() and read(*given))
    yield may_read
    may_read.set()


async def test_a_key_after_a_paste_neither_joins_nor_searches_it(user, monkeypatch):
    await user.paste(LOG)
    with monkeypatch.context() as patch:
        for name in ("expanded", "expanded_sources"):
            patch.delattr(Draft, name)
        await user.key_by_key("why?")
    assert user.session.view.draft == user.draft == LOG + "why?"


async def test_a_paste_beyond_the_limit_of_a_prompt_is_refused_and_the_draft_stays(user):
    await user.paste(text := "字" * 3_000_000)
    await user.paste("字" * 1_200_000)
    await user.sees("The paste was dropped")
    await user.type(ESC + "o")
    await user.paste("字" * 1_200_000)
    await user.sees("Not pasted: the limit is 12 MB")
    await user.type(ESC)
    assert user.draft == text


async def test_a_field_and_a_title_refuse_what_is_too_long(user):
    await user.type("/rename" + ENTER)
    await user.type("mine")
    await user.paste(LOG)
    await user.sees("Not pasted: the limit is 100,000 characters")
    await user.press(ENTER)
    await until(lambda: user.session.view.record.title == "mine")
    await user.type("/rename ")
    await user.paste("x" * 501)
    await user.press(ENTER)
    await user.sees("A title has at most 500 characters")


async def test_a_draft_that_is_too_long_for_a_reason_stays_and_so_does_the_card(user, agent):
    agent.emit(RequestOpened(PermissionRequest("r", Action.RUN, "rm a", footprint=Footprint(commands=("rm a",)))))
    await user.sees("Deny")
    await user.paste(LOG)
    await user.press(ctrl("n"))
    await user.press(ENTER)
    await user.sees("A reason has at most 100,000 characters")
    assert (user.draft, len(user.session.view.cards)) == (LOG, 1)


async def test_keys_go_on_while_large_files_are_attached(user, agents, reading):
    await user.key_by_key("@large.log " + ENTER + "next")
    await user.press(ENTER)
    await user.sees("still being attached")
    reading.set()
    (prompt,) = (await agents.prompted()).prompts
    assert (prompt.text, prompt.attachments[0].data, user.draft) == ("@large.log ", LOG.encode(), "next")


async def test_esc_cancels_the_attaching_and_keeps_the_draft(user, reading):
    await user.key_by_key("@large.log ")
    await user.type(ENTER + ESC)
    await until(lambda: not user.tab.composer.is_attaching)
    assert (user.draft, user.session.view.has_begun, user.session.view.queue) == ("@large.log ", False, ())


async def test_a_mention_typed_after_a_long_paste_comes_back_from_the_stored_history(user, agents, bench):
    (bench.project / "a.py").write_text("a")
    await user.paste(LOG)
    await user.key_by_key("@a.py " + ctrl("c"))
    await until(lambda: user.tab.composer._mentions.of(LOG + "@a.py "))
    await user.tab.composer.reload_history()
    await user.type(UP + ENTER)
    assert [file.name for file in (await agents.prompted()).prompts[0].attachments] == ["a.py"]


async def test_a_tab_beyond_the_limit_is_refused(user, monkeypatch):
    monkeypatch.setattr("signoff.session.open_sessions.MOST_TABS", 1)
    await user.type("/new" + ENTER)
    await user.sees("tabs are open, which is the limit")


async def test_an_edited_text_beyond_the_limit_stays_in_its_file(monkeypatch, tmp_path):
    async def edit(terminal, file, line):
        with file.open("ab") as opened:
            opened.truncate(10**10)

    monkeypatch.setattr(external_editor, "_edit_and_wait", edit)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(SignoffError, match="over the limit of 12 MB") as refusal:
        await external_editor.edit_text(None, "typed", "prompt.md")
    with Path(refusal.value.failure.remedy.removeprefix("It is kept in ")).open("r+b") as kept:
        assert kept.read(5) == b"typed"
        kept.truncate(0)


def test_the_queue_has_a_limit_on_its_size():
    queue, files = PromptQueue((), lambda _: None), (Attachment("a", "/a", "text/plain", bytes(20_000_000)),) * 2
    for number in range(5):
        queue.add(Prompt(str(number), "", files))
    with pytest.raises(SignoffError, match="over 200 MB"):
        queue.add(Prompt("last", "more"))


def test_the_history_and_undo_keep_a_bounded_amount_of_pastes():
    history, buffer = PromptHistory(), Buffer(Draft())
    for number in range(30):
        history.add(draft := pasted(f"{number}" + "x" * 2_000_000))
        buffer.replace(0, len(buffer.draft.text), draft)
    recalled = list(iter(lambda: history.step(1, Draft()), None))
    assert HISTORY_CHARACTERS / 2 < sum(draft.length for draft in recalled) <= HISTORY_CHARACTERS
    for _ in range(30):
        buffer.press("ctrl+z")
    assert buffer.draft.beginning.startswith("20x")
