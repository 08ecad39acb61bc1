"""Links, editors with a window, GNU screen and other locales, on a real terminal."""

import re
import shutil
import subprocess
import sys

import pytest

from signoff.tui.terminal_limits import InputRecoder, limits_of
from tests.e2e.user import ENTER, Screen, ctrl

URL = "https://example.org/" + "part/" * 200 + "end"


async def test_the_rows_of_a_long_url_are_one_link(user):
    async with user.screen(columns=80, rows=30) as screen:
        await screen.ready()
        screen.say(f"Open {URL} now")
        await screen.wait_for("── done")
        await screen.quit()
    links = re.findall(r"\x1b\]8;(id=\w+);(.*?)\x1b\\", screen.raw.decode())
    assert len(links) > 10 and len(set(links)) == 1 and links[0][1] == URL


@pytest.mark.skipif(not shutil.which("screen"), reason="needs GNU screen")
@pytest.mark.parametrize(("locale", "done"), [("C.UTF-8", "── done"), ("C", "-- done")])
async def test_gnu_screen_shows_the_frame_and_the_themes_colours(user, tmp_path, locale, done):
    (tmp_path / "sockets").mkdir(0o700)
    environment = user.environment | {"SCREENDIR": str(tmp_path / "sockets"), "LANG": locale, "COLORTERM": "truecolor"}
    environment.pop("LC_ALL", None)
    async with Screen(["screen", "-c", "/dev/null", user.program], cwd=user.project, env=environment) as screen:
        await screen.ready()
        screen.say(f"Open {URL} *now*")
        await screen.wait_for(done)
        assert not re.search(rb"\x1b\[[37]m(\x1b\[[\d;]*m)*now", screen.raw)
        assert "".join(screen.text().split()).count(URL) == 2 and screen.text().count("/end") <= 2
        await screen.quit()
    assert b"48;5;23" in screen.raw and not re.search(rb"\x1b\[4[1-6]m", screen.raw)


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("localedef"), reason="needs glibc's localedef")
async def test_a_latin_1_terminal_gets_a_frame_in_ascii_and_its_own_letters(user, tmp_path):
    name = "en_US.ISO-8859-1"
    if subprocess.run(["localedef", "-i", "en_US", "-f", "ISO-8859-1", tmp_path / name], check=False).returncode:
        pytest.skip("needs the sources of the locales")
    user.environment |= {"LOCPATH": str(tmp_path), "LC_ALL": name}
    async with user.screen(columns=80, rows=24) as screen:
        await screen.ready()
        screen.send(b"caf\xe9 ok\r")
        await screen.wait_for("-- done")
        assert user.prompts_received() == ["café ok"]
        assert set(re.findall(rb"[\x80-\xff]|\\u", screen.raw)) == {b"\xe9"}
        screen.play({"run": "rm 好*"})
        await screen.wait_for("$ rm \\u{597D}*")


@pytest.mark.parametrize(
    ("encoding", "fitted"),
    [("UTF-8", "╭─✓é好"), ("ANSI_X3.4-1968", "+-vé好"), ("ISO-8859-1", "+-vé??"), ("EUC-KR", "+-v?好")],
)
def test_a_character_that_the_terminal_lacks_keeps_its_cells(encoding, fitted):
    assert limits_of({}, encoding).fitted("╭─✓é好") == fitted


def test_input_is_recoded_across_reads_but_not_in_a_mouse_report():
    recoder, data = InputRecoder("euc_jp"), "好".encode("euc_jp")
    assert recoder.recode(data[:1]) + recoder.recode(data[1:] + b"\x1b[M \xe4!") == "好".encode() + b"\x1b[M \xe4!"


def install_editor(user, name):
    """Like VS Code's launcher, it gives the file back only if it is told to wait."""
    editor = user.home / name
    editor.write_text('#!/bin/sh\nif [ "$1" = --wait ]; then echo edited > "$2"; fi\n')
    editor.chmod(0o755)
    user.environment["EDITOR"] = str(editor)


@pytest.mark.parametrize(
    ("name", "shown", "sent"), [("code", "edited", "edited"), ("other", 'EDITOR="code --wait"', "draft")]
)
async def test_an_editor_with_a_window_is_waited_for_or_the_remedy_is_given(user, name, shown, sent):
    install_editor(user, name)
    async with user.screen(columns=300) as screen:
        await screen.ready()
        screen.type("draft" + ctrl("g"))
        await screen.wait_for(shown)
        screen.type(ENTER)
        await screen.until(user.prompts_received)
    assert user.prompts_received() == [sent]


@pytest.mark.parametrize("encoding", ["ascii", "latin-1", "cp1251"])
def test_curly_quotes_are_never_drawn_as_the_quotes_of_a_shell(encoding):
    assert not set(limits_of({}, encoding).fitted("echo “a; rm x” ‘b’")) & {'"', "'"}
