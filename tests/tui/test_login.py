"""/login and the agent's own conversations from the keyboard, on the fake ACP agent."""

import pytest

from signoff.core.status import Recovery
from tests.processes.running import processes_with_home
from tests.session.harness import bench_for, notices, ready
from tests.session.test_logins import BROWSER, BY_KEY, PAGE, fake, sent
from tests.session.test_own_conversations import OWN
from tests.tui.driving import ENTER, ESC, ctrl, running
from tests.waiting import until

LONG_URL = "http://127.0.0.1:1/authorize?state=[b]$(x);&challenge=" + "0123456789" * 30


@pytest.fixture
async def bench(user_environment, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\nprintf %s "$1" > {tmp_path}/opened\n')
    browser.chmod(0o700)
    (tmp_path / "project").mkdir()
    async with bench_for(user_environment | {"BROWSER": str(browser)}, tmp_path / "project") as bench:
        yield bench


@pytest.fixture(autouse=True)
def no_wait_for_enter(monkeypatch):
    monkeypatch.setattr("signoff_widgets.dialogs.confirm.RELEASE", 0)


def visiting(tmp_path, url):
    page = PAGE | {"params": PAGE["params"] | {"url": url}}
    steps = [page, {"wait": str(tmp_path / "opened")}]
    return fake(tmp_path / "state", BY_KEY, BROWSER, login="stored", logging_in=steps)


async def up_to_the_page(user):
    await user.type("Hello" + ENTER)
    await until(
        lambda: (
            (user.session.view.can_resend or user.session.view.queue) and user.session.view.recovery is Recovery.LOGIN
        )
    )
    await user.press(ctrl("r"))
    await user.sees("Choose", "A key", "In the browser")
    await user.press("browser" + ENTER)
    await user.sees("Enter Log in")
    await user.press(ENTER)
    await user.sees("Type AB-12")


async def test_an_address_is_shown_whole_and_opened_only_by_its_key_and_then_the_prompt_goes(
    bench, monkeypatch, tmp_path
):
    async with running(bench.services, bench.project, monkeypatch, agent=visiting(tmp_path, LONG_URL)) as user:
        await up_to_the_page(user)
        assert LONG_URL in "".join(line.split("│")[1].strip() for line in user.text().splitlines() if "│" in line)
        await user.press("o" + ENTER)
        assert not (tmp_path / "opened").exists()
        await user.press(ctrl("o"))
        await user.sees("You said: Hello")
        assert (tmp_path / "opened").read_text() == LONG_URL and "Logged in" in notices(user.session)


async def test_what_is_no_web_address_cannot_be_opened_and_esc_ends_the_login(bench, monkeypatch, tmp_path):
    async with running(
        bench.services, bench.project, monkeypatch, agent=visiting(tmp_path, "file:///a\x1b[2J")
    ) as user:
        await up_to_the_page(user)
        await user.press(ctrl("o"))
        assert "file:///a\\e[2J" in user.text() and "Open in the browser" not in user.text()
        await user.press(ESC)
        await until(lambda: not processes_with_home(bench.services.home))
        assert not (tmp_path / "opened").exists() and "Logged in" not in notices(user.session)


async def test_the_list_marks_the_agents_own_conversations_and_opens_one(bench, monkeypatch, tmp_path):
    async with running(bench.services, bench.project, monkeypatch, agent=fake(tmp_path / "state", own=OWN)) as user:
        await ready(user.session)
        await user.press(ctrl("s"))
        await user.sees("About cleaning", "About prices", "'s own")
        await user.press("clean" + ENTER)
        await user.sees("Tidy up", "rm old.txt", "Tidied.", "was begun in")
        assert len(user.sessions.all) == 1 and "without asking" not in user.text()


async def test_the_list_works_while_an_agent_is_silent_and_shows_its_failure(bench, monkeypatch, tmp_path):
    agent = fake(tmp_path / "state", own=OWN, ignore=["session/list"])
    async with running(bench.services, bench.project, monkeypatch, agent=agent) as user:
        await ready(user.session)
        user.session.rename("Stored here")
        await user.press(ctrl("s"))
        await user.sees("This project", "Stored here", "for its own conversations…")
        await until(lambda: sent(tmp_path / "state", "session/list"))
        user.session.end_agent()
        await user.sees("could not list its conversations")
        await user.press("here" + ctrl("o"))
        await user.sees("It is started for a moment")
        await user.press(ENTER)
        await user.sees("› here", "for its own conversations…")
        await user.press(ESC)
        await until(lambda: not processes_with_home(bench.services.home))
