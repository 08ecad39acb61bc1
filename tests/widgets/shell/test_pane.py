import contextlib

import pytest
from textual import events
from textual.app import App
from textual.screen import ModalScreen

from signoff.terminal.shell import Shell
from signoff_widgets.palette import DARK, LIGHT
from signoff_widgets.shell.pane import ShellPane
from signoff_widgets.themes import install_themes
from tests.terminal.shells import bash_environment, prompt, showing
from tests.waiting import until


class Host(App):
    def __init__(self, pane):
        super().__init__()
        install_themes(self)
        self.pane, self.copied, self.clicks = pane, [], 0

    def compose(self):
        yield self.pane

    def on_key(self, event):
        self.pane.press(event)

    def on_shell_pane_copy(self, message):
        self.copied.append(message.text)

    def on_shell_pane_clicked(self):
        self.clicks += 1


@contextlib.asynccontextmanager
async def hosted(home, **environment):
    pane = ShellPane(Shell(home, bash_environment(home) | environment, 10_000), str(home))
    try:
        async with Host(pane).run_test(size=(70, 11)) as pilot:
            yield pane, pilot
    finally:
        await pane.shell.close()


def strips(pane):
    return pane.render_lines(pane.size.region)


def drawn(pane):
    return [strip.text.rstrip() for strip in strips(pane)]


async def draws(pane, text):
    await until(lambda: text in "\n".join(drawn(pane)), explain=lambda: "\n".join(drawn(pane)))


def style_of(pane, text):
    return next(segment.style for strip in strips(pane) for segment in strip if segment.text == text)


async def test_keys_reach_the_shell_which_has_the_size_of_the_pane(tmp_path):
    async with hosted(tmp_path) as (pane, pilot):
        await prompt(pane.shell)
        pane.paste("stty size")
        await pilot.press("x", "backspace", "enter")
        await draws(pane, "\n10 70\nready$")
        await pilot.resize_terminal(50, 21)
        await pane.run_command("stty size")
        await draws(pane, "\n20 50\nready$")
        assert pane.last_output() == "20 50"
        assert {strip.cell_length for strip in strips(pane)} == {50}


async def test_the_caption_shows_the_place_the_job_the_focus_and_the_exit(tmp_path):
    (tmp_path / "[b]").mkdir()
    async with hosted(tmp_path) as (pane, pilot):
        await pane.run_command("cd '[b]'; sleep 600")
        await draws(pane, "─ shell · ~/[b] · sleep ─")
        pane.active = True
        await draws(pane, "━ ● shell · ~/[b] · sleep ━")
        pane.send(b"\x03")
        await pane.run_command("exit 7")
        await draws(pane, "exited with 7 · Enter restarts")
        await pilot.press("enter")
        await draws(pane, "exit\nready$")
        assert "exited" not in drawn(pane)[0]


async def test_a_shell_that_cannot_start_says_why(tmp_path):
    async with hosted(tmp_path, SHELL="/no/such/shell") as (pane, _):
        await draws(pane, "Could not start /no/such/shell.\nThere is no such file.")
        assert "did not start · Enter tries again" in drawn(pane)[0]


async def test_scrollback_by_keys_and_wheel_and_typing_returns_to_the_prompt(tmp_path):
    async with hosted(tmp_path) as (pane, pilot):
        await pane.run_command("seq 100")
        await draws(pane, "100\nready$")
        await pilot.press("shift+pageup")
        assert drawn(pane)[1] == "83"
        pane.post_message(events.MouseScrollUp(pane, 3, 3, 0, 0, 0, False, False, False))
        await draws(pane, "↑ 12 lines back")
        await pilot.press("x")
        await draws(pane, "100\nready$ x")


async def test_dragging_and_double_clicking_select_and_copy(tmp_path):
    async with hosted(tmp_path) as (pane, pilot):
        await pane.run_command("printf 'one two\\nthree\\n'")
        await draws(pane, "three\nready$")
        await pilot.mouse_down(pane, (4, 2))
        await pilot.hover(pane, (2, 3))
        await pilot.mouse_up(pane, (2, 3))
        assert (pane.selected_text(), pilot.app.clicks) == ("two\nthr", 1)
        assert style_of(pane, "thr").bgcolor.name == DARK.selection
        await pilot.double_click(pane, (1, 2))
        await until(lambda: pilot.app.copied == ["two\nthr", "one"])


async def test_a_program_that_asks_gets_the_mouse_and_the_focus(tmp_path):
    async with hosted(tmp_path) as (pane, pilot):
        await pane.run_command("printf '\\e[?1000;1006;1004h'; echo on$?; cat")
        await draws(pane, "on0")
        await pilot.click(pane, (4, 2))
        pane.active = True
        await draws(pane, "^[[<0;5;2M^[[<0;5;2m^[[I")


async def test_colours_follow_the_theme_and_the_cursor_shows_only_with_the_keyboard(tmp_path):
    async with hosted(tmp_path) as (pane, pilot):
        await pane.run_command("printf '\\e[1;31mred\\e[0;38;2;1;2;3mtrue\\e[m\\n'")
        await draws(pane, "redtrue\nready$")
        assert (style_of(pane, "red").color.name, style_of(pane, "red").bold) == (DARK.bad, True)
        pilot.app.theme = "light"
        assert (style_of(pane, "red").color.name, style_of(pane, "true").color.name) == (LIGHT.bad, "#010203")
        assert not any(segment.style.reverse for strip in strips(pane) for segment in strip)
        pane.active = True
        assert style_of(pane, " ").reverse


async def test_text_in_the_sixteen_colours_stays_legible(tmp_path):
    async with hosted(tmp_path) as (pane, _):
        await pane.run_command("printf '\\e[30mblack\\e[37;43mon yellow\\e[m\\n'")
        await draws(pane, "blackon yellow")
        assert [style_of(pane, text).color.name for text in ("black", "on yellow")] == [DARK.text, DARK.background]


async def test_no_color_drops_colours_but_keeps_a_highlight_visible(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with hosted(tmp_path) as (pane, _):
        await pane.run_command("printf '\\e[31;44mchosen\\e[m\\n'")
        await draws(pane, "\nchosen\n")
        style = style_of(pane, "chosen")
        assert (style.color.is_default, style.bgcolor.is_default, style.reverse) == (True, True, True)


async def test_a_frame_that_is_never_finished_is_shown_all_the_same(tmp_path):
    async with hosted(tmp_path) as (pane, _):
        await pane.run_command("printf '\\e[?2026h'; echo held$?")
        await draws(pane, "held0")


@pytest.mark.parametrize("way", ["hidden", "covered"])
async def test_out_of_sight_it_keeps_draining_and_shows_the_result_afterwards(tmp_path, way):
    async with hosted(tmp_path) as (pane, pilot):
        await prompt(pane.shell)
        if way == "hidden":
            pane.display = False
        else:
            await pilot.app.push_screen(ModalScreen())
        await pane.run_command("seq 300000")
        await showing(pane.shell, "300000\nready$")
        if way == "hidden":
            pane.display = True
        else:
            await pilot.app.pop_screen()
        await until(lambda: "299999" in pilot.app.export_screenshot())


async def test_an_idle_pane_does_nothing(tmp_path):
    async with hosted(tmp_path) as (pane, _):
        await pane.run_command("cd /")
        await draws(pane, "shell · / ")
        await until(lambda: pane._look is None and pane.shell.link.reader._timer is None)
        assert not pane._timers


async def test_too_large_a_paste_is_refused_in_words(tmp_path):
    async with hosted(tmp_path) as (pane, _):
        await prompt(pane.shell)
        pane.paste("x" * 12_000_000)
        await draws(pane, "not sent")
        assert not pane.shell.link.writer.queue
