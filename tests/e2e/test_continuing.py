"""`signoff -c` after each way in which signoff can end."""

import os
import signal

import pytest

from signoff.store.store import Store
from tests.e2e.user import ctrl


async def stored_draft(user, screen, draft):
    store = Store(user.data)
    try:
        while draft not in [(await store.load(hit.record.id)).draft for hit in await store.sessions()]:
            assert screen.exit_status is None
    finally:
        await store.close()


@pytest.mark.parametrize("ending", ["quit", "hang-up", "kill"])
async def test_all_tabs_come_back_and_only_the_one_in_view_starts_its_agent(user, ending):
    def starts():
        return sum(message.get("method") == "initialize" for message in user.received())

    user.use_fake_agent()
    async with user.screen() as screen:
        await screen.ready()
        for word in ("one", "two"):
            screen.say(word)
            await screen.wait_for(f"You said: {word}")
            screen.type(ctrl("x") + "n")
            await screen.wait_for("New session")
        screen.type("third draft")
        await screen.wait_for("third draft")
        screen.type(ctrl("x") + "2" + "second draft")
        await screen.until(lambda: starts() == 3 and "second draft" in screen.text())
        if ending == "quit":
            await screen.quit()
        elif ending == "hang-up":
            screen.hang_up()
        else:
            await stored_draft(user, screen, "second draft")
            os.kill(screen.pid, signal.SIGKILL)
        await screen.wait()
    await user.nothing_left()
    async with user.screen("-c") as screen:
        await screen.wait_for("second draft")
        assert " ".join(screen.text().split("\n")[0].split()) == "1 fake: one ▎2 fake: two 3 fake: New session +"
        screen.say("")
        await screen.wait_for("You said: second draft")
        screen.type(ctrl("x") + "3")
        await screen.wait_for("third draft")
        await screen.quit()
    assert starts() == 4
