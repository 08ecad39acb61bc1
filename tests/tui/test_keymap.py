import re
from collections import Counter
from pathlib import Path
from typing import get_origin, get_type_hints

import pytest
from textual.events import Key

from signoff.core.failure import SignoffError
from signoff.store.config import load_config
from signoff.tui.command import Run, RunIn
from signoff.tui.command_list import all_commands, load_keymap
from signoff_widgets.keys import key_label


def keymap_of(tmp_path, line):
    (tmp_path / "config.toml").write_text(f"[keys]\n{line}\n")
    return load_keymap(load_config(tmp_path / "config.toml"))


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


async def test_every_handler_is_supplied_with_what_its_parameters_name(user):
    supplies = user.app.main.commands.supplies(user.tab, "", Key("a", "a"))
    for command in all_commands():
        for name, kind in get_type_hints(command.handler).items():
            if name != "return":
                assert name in supplies, f"{command.name} asks for {name}; there are {', '.join(supplies)}"
                assert kind in (Run, RunIn) or isinstance(supplies[name], get_origin(kind) or kind), (
                    f"{command.name}: {name}"
                )


def test_no_two_commands_share_a_name_or_a_slash_name():
    commands = all_commands()
    names = [name for each in commands for name in (each.name, each.slash_name, *each.synonyms) if name]
    assert [name for name, uses in Counter(names).items() if uses > 1] == []


def test_the_manual_has_every_command_with_its_keys():
    manual = (Path(__file__).parents[2] / "docs" / "keys.md").read_text()
    for command in all_commands():
        rows = re.findall(rf"^.*\| `{command.name}` \|$", manual, re.MULTILINE)
        assert len(rows) == 1, f"docs/keys.md needs one row that ends in | `{command.name}` |"
        row = rows[0]
        assert all(way in row for way in (*(key_label(key, short=False) for key in command.keys), command.slash))


def test_a_config_of_the_first_release_keeps_any_key_that_it_had_a_use_for(tmp_path):
    then = {"escape", "f1", "pageup", "pagedown", "shift+tab", "ctrl+pageup", "ctrl+pagedown"}
    then |= {f"ctrl+{key}" for key in "fglnopqrsty"}
    then |= {f"ctrl+x {key}" for key in (*"acdhinNqruwyz+-", "left", "right", "ctrl+t")}
    added = {key for command in all_commands() for key in command.keys} - then
    assert added >= {"f3", "f4", "ctrl+x b", "ctrl+x o", "ctrl+x s", "ctrl+x enter"}
    for key in added:
        assert keymap_of(tmp_path, f'model = "{key}"').command(key) == "model"
