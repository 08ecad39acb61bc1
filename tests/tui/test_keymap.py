import re
from pathlib import Path

import pytest

from signoff.core.failure import SignoffError
from signoff.store.config import load_config
from signoff.tui.flows.table import FLOWS
from signoff.tui.keymap import COMMANDS, Keymap, label


def keymap_of(tmp_path, line):
    (tmp_path / "config.toml").write_text(f"[keys]\n{line}\n")
    return Keymap(load_config(tmp_path / "config.toml"))


def test_keys_are_written_as_people_write_them(tmp_path):
    keymap = keymap_of(tmp_path, 'model = ["Ctrl+B", "ctrl+x M", "shift+ctrl+PgUp"]\nhelp = []')
    assert keymap.keys("model") == ("ctrl+b", "ctrl+x M", "ctrl+shift+pageup")
    assert (keymap.command("ctrl+l"), keymap.command("f1"), keymap.label("help")) == (None, None, "/help")


def test_two_keys_can_be_swapped(tmp_path):
    keymap = keymap_of(tmp_path, 'model = "ctrl+s"\nsessions = "ctrl+l"')
    assert (keymap.command("ctrl+s"), keymap.command("ctrl+l")) == ("model", "sessions")


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('allow = "y"', "needed for typing"),
        ('allow = "enter"', "needed for typing"),
        ('allow = "ctrl+m"', "needed for typing"),
        ('allow = "ctrl+x y"', "not a key for allow"),
        ("stop = []", "needs a key"),
        ('sesions = "f2"', "Did you mean sessions"),
        ('model = "control-b"', "not a key"),
        ('model = "ctrl+s"', "taken by sessions"),
        ('model = "ctrl+x"', "taken by"),
    ],
)
def test_a_key_that_cannot_work_is_a_config_error_with_its_line(tmp_path, line, problem):
    with pytest.raises(SignoffError, match=problem) as error:
        keymap_of(tmp_path, line)
    assert "line 2" in str(error.value)


def test_every_command_does_something():
    by_the_keyboard = {"allow", "deny", "stop", "cycle_mode", "page_up", "page_down", "shell", "browse", "search"}
    assert {command.name for command in COMMANDS} - set(FLOWS) == by_the_keyboard


def test_the_manual_has_every_command_with_its_keys():
    manual = (Path(__file__).parents[2] / "docs" / "keys.md").read_text()
    for command in COMMANDS:
        (row,) = re.findall(rf"^.*\| `{command.name}` \|$", manual, re.MULTILINE)
        assert all(way in row for way in (*map(label, command.keys), command.slash))
