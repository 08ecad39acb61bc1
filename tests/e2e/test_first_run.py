import re
from pathlib import Path

import pytest

from tests.e2e.user import ALLOW, ENTER, ESC, KITTY_ESC, ctrl


@pytest.fixture
def newcomer(user):
    user.configure("")
    (temporary := user.home / "tmp").mkdir()
    user.environment["TMPDIR"] = str(temporary)
    return user


async def test_with_no_agent_and_no_npm_the_first_screen_says_what_to_do_and_offers_the_tour(newcomer):
    newcomer.environment["PATH"] = str(newcomer.project)
    async with newcomer.screen(columns=80, rows=24) as screen:
        await screen.wait_for("Welcome to signoff")
        await screen.wait_for("OpenCode")
        screen.type(ENTER)
        await screen.wait_for("Install Node.js 18")
        screen.type(ctrl("r"))
        await screen.wait_for("Take the tour")
        screen.say("tour")
        await screen.wait_for("A scripted tour")
        screen.say("go")
        await screen.read_card("unittest")
        await screen.quit()
    assert "--resume" not in screen.text()


async def test_the_tour_plays_to_its_end_at_80x24_and_leaves_nothing(newcomer):
    async def go_on_after(words):
        await screen.wait_for(re.compile(r"\s+".join(words.split())))
        await screen.wait_for("Message ")
        screen.say("on")

    async with newcomer.screen("--demo", "--model", "swift", columns=80, rows=24) as screen:
        await go_on_after("A scripted tour")
        (shop,) = Path(newcomer.environment["TMPDIR"]).glob("*/shop")
        (copy,) = {path.parent for path in shop.parent.glob("data/**/cart.py")}
        await screen.answer("unittest")
        await go_on_after("The tests fail")
        await screen.wait_for("+     return round(net")  # the whole diff is in view
        await screen.answer("cart.py")
        await screen.answer("unittest")
        await go_on_after("All of them pass")
        await screen.read_card("REWRITE.md")
        screen.type(ESC)
        await go_on_after("withdrawn by Stop")
        await screen.wait_for("was never written")
        await screen.wait_for("Message ")
        screen.say(ctrl("l") + "steady")
        await go_on_after("Model: steady")
        await screen.wait_for("This is Scripted Steady")
        screen.say(ctrl("t") + "echo in $(ls cart*)")
        await screen.wait_for("in cart.py")
        screen.type(ctrl("t") + ctrl("x") + "h")
        await go_on_after("brings you back")
        await screen.answer("CHANGELOG.md")
        await screen.wait_for("to review what has changed")
        await screen.wait_for("Message ")
        screen.say("/diff")
        await screen.wait_for(re.compile("Quantities count.*Esc", re.DOTALL))
        screen.type(KITTY_ESC)
        await screen.wait_for("Message ")
        screen.say("/undo")
        await screen.wait_for(re.compile("CHANGELOG.md.*Enter Undo", re.DOTALL))
        await screen.confirm("Enter Undo", ENTER)
        await screen.until(lambda: not (copy / "CHANGELOG.md").exists())
        await screen.wait_for("/redo takes this back")
        screen.say(" again")  # the undone turn's prompt is back in the editor
        await screen.wait_for("untick a hunk")
        await screen.wait_for("Message ")
        assert "round" not in (shop / "cart.py").read_text()
        screen.say("/apply")
        await screen.wait_for("1 of 1 file ticked")
        screen.type("h")
        await screen.wait_for("[~] M cart.py")
        await screen.confirm("[~] M cart.py", ALLOW)
        await screen.wait_for("failed its check")
        screen.type(KITTY_ESC)
        await screen.wait_for("1 of 1 file ticked")
        screen.type("h")
        await screen.wait_for("[x] M cart.py")
        await screen.confirm("[x] M cart.py", ALLOW)
        await screen.until(lambda: "round" in (shop / "cart.py").read_text())
        await go_on_after("Applied 1 file")
        await screen.wait_for("That was the tour")
        await screen.quit()
    await newcomer.nothing_left()
    assert (shop.parent.exists(), list(newcomer.project.iterdir()), newcomer.json_of("sessions")) == (False, [], [])


async def test_no_color_draws_in_the_terminals_own_two_colours(newcomer):
    newcomer.environment["NO_COLOR"] = "1"
    async with newcomer.screen("--demo", columns=80, rows=24) as screen:
        await screen.wait_for("A scripted tour")
        screen.say("/theme dark")
        await screen.wait_for("no themes while NO_COLOR")
        screen.say("go")
        await screen.read_card("unittest")
        styles = b";".join(re.findall(rb"\x1b\[([\d;]*)m", screen.raw)).split(b";")
        assert b"39" in styles and not [code for code in styles if re.fullmatch(rb"[34][0-8]|(9|10)[0-7]", code)]
