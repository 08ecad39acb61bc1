"""A stream's rows go straight to the terminal, past Textual. They must leave the picture that a full redraw gives."""

from tests.bench.replies import markdown
from tests.e2e.user import KITTY_ESC

F1 = "\x1bOP"


def cells(screen):
    return [(row.text, row.styles) for row in screen.emulator.screen.rows]


async def check_against_full_redraw(screen):
    picture = cells(screen)
    for rows in (41, 40):
        screen.emulator.feed(b"\x1b[2J")
        screen.resize(120, rows)
        await screen.until(lambda rows=rows: screen.lines()[rows - 1])
    await screen.until(lambda: cells(screen) == picture)


async def test_a_reply_streams_under_a_dialog_and_then_in_plain_view(user):
    (reply := user.home / "reply.md").write_text(markdown(1.5))
    streams = {"say_file": str(reply), "chunk": 100, "delay": 0.02}
    opened, streamed, closed = (user.home / name for name in ("opened", "streamed", "closed"))
    steps = {"wait": str(opened)}, streams, {"stamp": str(streamed)}, {"wait": str(closed)}, streams
    async with user.screen() as screen:
        await screen.ready()
        screen.play({"say": "Begun.\n\n"}, *steps)
        await screen.wait_for("Begun.")
        screen.type(F1)
        await screen.wait_for("╯")
        frame = [line.count("│") for line in screen.lines()]
        opened.touch()
        await screen.until(streamed.exists)
        assert [line.count("│") for line in screen.lines()] == frame
        screen.type(KITTY_ESC)
        await screen.wait_until_gone("╯")
        closed.touch()
        await screen.until(
            lambda: "── done" in screen.text() and "✓" in screen.lines()[0] and "F1 help" in screen.text()
        )
        await check_against_full_redraw(screen)
