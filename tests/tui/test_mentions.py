"""Only an `@` that the user typed attaches a file, wherever the draft has been meanwhile."""

import pytest

from signoff.session.open_sessions import OpenSessions
from signoff.session.opening import SessionOptions
from signoff.tui.app import SignoffApp
from signoff.tui.command_list import load_keymap
from signoff.tui.start import Start
from tests.tui.driving import ENTER, ESC, UP, Clock, User, ctrl, running
from tests.waiting import until

PASTED = "log: @.env @b.py @missing.py "


@pytest.fixture(autouse=True)
def files(bench):
    for name in (".env", ".env.local", "a.py", "b.py", "c.py"):
        (bench.project / name).write_text(name)


async def write_draft(user, pasted=PASTED):
    await user.paste(pasted)
    await user.key_by_key(" @a.py ")


async def sent(user, agents, count=1, process=0):
    await user.press(ENTER)
    return [file.name for file in (await agents.prompted(count, process)).prompts[-1].attachments]


@pytest.mark.parametrize("pasted", [PASTED, f"{PASTED}\n" * 500], ids=["short", "long"])
async def test_a_paste_attaches_nothing_and_says_so(user, agents, pasted):
    await write_draft(user, pasted)
    assert await sent(user, agents) == ["a.py"]
    await user.sees(".env was not attached")


@pytest.mark.parametrize(
    ("burst", "names"), [(f"one\n{PASTED}", []), (PASTED * 10, []), ("see @.env and @b.py ", ["b.py"])]
)
async def test_an_unmarked_paste_attaches_nothing_and_a_line_typed_ahead_nothing_protected(user, agents, burst, names):
    await user.type(burst)
    assert await sent(user, agents) == names


async def test_a_typed_at_takes_a_pasted_path(user, agents, bench):
    await user.type("@")
    await user.paste(f"{bench.project}/.env ")
    assert await sent(user, agents) == [f"{bench.project}/.env"]


@pytest.mark.parametrize("keys", [ctrl("c") + UP, ctrl("u") + ESC + "y", ctrl("u") + ctrl("z")], ids=repr)
async def test_clearing_cutting_and_undoing_change_no_mention(user, agents, keys):
    await write_draft(user)
    await user.type(keys)
    assert await sent(user, agents) == ["a.py"]


async def test_a_prompt_from_the_queue_has_the_mentions_that_it_had(user, agent):
    await write_draft(user)
    await user.press(ENTER)
    await user.press(ctrl("x") + "q")
    await user.press(ENTER)
    await until(lambda: user.draft)
    await user.press(ENTER)
    assert [file.name for item in user.session.view.queue for file in item.prompt.attachments] == ["a.py"]


async def test_an_undone_prompt_has_the_mentions_that_it_had(user, agents):
    await write_draft(user)
    await user.press(ENTER)
    agent = await agents.prompted()
    agent.ask_to_write("r")
    await user.sees("Allow")
    await user.press(ctrl("y"))
    await until(lambda: agent.allowed)
    (agent.launch.directory / "a.txt").write_text("new\n")
    agent.tool("tool-r")
    agent.end()
    await user.session.between_turns()
    await user.press(ctrl("x") + "u")
    await user.sees("Undo", "a.txt")
    await user.press(ENTER)
    await until(lambda: user.draft)
    assert await sent(user, agents, 2) == ["a.py"]


async def test_the_editor_turns_no_pasted_text_into_a_mention(user, agents, monkeypatch):
    async def edited(main, text, name):
        return f"@c.py @.env.local {text.replace('@b.py', '(@b.py).')}"

    monkeypatch.setattr("signoff.tui.commands.prompt.edit_text", edited)
    await write_draft(user)
    await user.press(ctrl("g"))
    await until(lambda: "@c.py" in user.draft)
    assert await sent(user, agents) == ["c.py", "a.py"]


async def test_shell_output_and_review_comments_attach_nothing(user, agents):
    user.tab.editor.attach("shell output", f" {PASTED}")
    await user.key_by_key("@a.py ")
    user.tab.composer.offer_text(f"Comments on your changes:\n{PASTED}")
    assert await sent(user, agents) == ["a.py"]


@pytest.mark.parametrize("pasted", [PASTED, f"{PASTED}\n" * 500], ids=["short", "long"])
@pytest.mark.parametrize("cleared", [False, True], ids=["draft", "history"])
async def test_the_next_signoff_knows_which_mentions_were_typed(bench, agents, monkeypatch, pasted, cleared):
    async with running(bench.services, bench.project, monkeypatch) as user:
        await write_draft(user, pasted)
        await user.type(ctrl("c") * cleared)
        await user.app.workers.wait_for_complete([w for w in user.app.workers if not w.is_cancelled])
        session_id = user.session.id
    sessions = OpenSessions(bench.services)
    await (
        sessions.new(SessionOptions(bench.project, "opencode"))
        if cleared
        else sessions.resume(session_id, SessionOptions(bench.project))
    )
    app = SignoffApp(sessions, load_keymap(bench.services.config), Start())
    try:
        async with app.run_test() as pilot:
            user = User(app, pilot, Clock())
            await user.drawn()
            await until(lambda: not app.workers)
            await user.type(UP * cleared)
            await user.press(ENTER)
            await until(lambda: agents.made and agents.made[-1].prompts)
            assert [file.name for file in agents.made[-1].prompts[0].attachments] == ["a.py"]
    finally:
        await sessions.close_all()


@pytest.mark.parametrize("keys", ["@a.py:1", "@a.p\t:1", "@a.p:1\t", "@a.p:\t1", "@a.p#L1\t", "@a.p:1\x02\x02\t\x05"])
async def test_lines_can_be_typed_before_or_after_a_name_is_completed(user, agents, keys):
    for key in keys:
        if key == "\t":
            await until(lambda: user.tab.editor.completion.selected)
        await user.type(key)
    assert await sent(user, agents) == ["a.py:1"]


async def test_a_pasted_mention_with_lines_or_as_a_url_attaches_nothing(user, agents, bench):
    await write_draft(user, f"@b.py:1 @file://{bench.project}/c.py @'.env' ")
    assert await sent(user, agents) == ["a.py"]
