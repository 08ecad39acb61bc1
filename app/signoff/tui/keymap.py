"""Which key or slash name means which command, after the config's `[keys]`."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from signoff.store.config import Config
from signoff.tui.command import Command
from signoff_widgets.keys import key_label

_NAMED = (
    "escape|enter|tab|backspace|delete|insert|home|end|pageup|pagedown|up|down|left|right|space|f[1-9]|f1\\d|f2[0-4]"
)
_KEY = re.compile(rf"((?:(?:ctrl|alt|shift)\+)*)({_NAMED}|\S)", re.IGNORECASE)
_ALIASES = {"esc": "escape", "pgup": "pageup", "pgdn": "pagedown"}
# Typing, sending and editing need these. Terminals send Ctrl+M, I and H as Enter, Tab and Backspace.
_RESERVED = re.compile(r"(shift\+)?(.|space|enter|backspace)|tab|delete|up|down|left|right|ctrl\+[cjmih]")
_SINGLE_KEY_ONLY = ("allow", "deny", "stop", "shell")


class Keymap:
    def __init__(self, commands: Sequence[Command], config: Config) -> None:
        self.commands = {command.name: command for command in commands}
        self.slash_commands = {command.slash_name: command for command in commands if command.slash}
        self.synonyms = {synonym: command.slash_name for command in commands for synonym in command.synonyms}
        self._config = config
        self._keys = {command.name: command.keys for command in commands}
        for name, keys in config.keys.items():
            if name not in self._keys:
                near = get_close_matches(name, self._keys, 1)
                fix = f"Did you mean {near[0]}?" if near else f"The actions are: {', '.join(self._keys)}."
                raise config.error(f"keys.{name}", f"there is no action named {name}", fix)
            self._keys[name] = tuple(self._checked(name, key) for key in keys)
            if not keys and name in _SINGLE_KEY_ONLY:
                raise config.error(f"keys.{name}", f"{name} needs a key", "Give it one, or remove the line.")
        taken = [key for name in config.keys for key in self._keys[name]]
        for command in commands:
            if command.yields_keys and command.name not in config.keys:
                self._keys[command.name] = tuple(
                    key for key in command.keys if not any(_clash(key, other) for other in taken)
                )
        self._names: dict[str, str] = {}
        for name in sorted(self._keys, key=config.keys.__contains__):
            for key in self._keys[name]:
                self._bind(name, key)
        self._leaders = {key.split(" ")[0] for key in self._names if " " in key}

    def command(self, key: str) -> str | None:
        return self._names.get(key)

    def is_leader(self, key: str) -> bool:
        return key in self._leaders

    def keys(self, name: str) -> tuple[str, ...]:
        return self._keys[name]

    def label(self, name: str, *, short: bool = False) -> str:
        """How to get the command: its first key, else its slash name."""
        if not self._keys[name]:
            return self.commands[name].slash_name
        return key_label(self._keys[name][0], short=short)

    def after(self, leader: str) -> Iterator[tuple[str, str]]:
        for command in self.commands.values():
            for key in self._keys[command.name]:
                if key.startswith(f"{leader} "):
                    yield key_label(key.removeprefix(f"{leader} "), short=True), command.short or command.name

    def _bind(self, name: str, key: str) -> None:
        for taken, other in self._names.items():
            if other != name and _clash(taken, key):
                fix = f"Pick another key, or give {other} another."
                raise self._config.error(f"keys.{name}", f"{key} is taken by {other} ({taken})", fix)
        self._names[key] = name

    def _checked(self, name: str, text: str) -> str:
        presses = [_normal(press) for press in text.split()]
        if not 1 <= len(presses) <= (1 if name in _SINGLE_KEY_ONLY else 2) or not all(presses):
            example = '"ctrl+b" or "f2"' if name in _SINGLE_KEY_ONLY else '"ctrl+b", "f2" or "ctrl+x m"'
            raise self._config.error(f"keys.{name}", f"{text!r} is not a key for {name}", f"Write {example}.", text)
        if _RESERVED.fullmatch(presses[0]) or (presses[0] == "escape" and (name != "stop" or len(presses) > 1)):
            fix = "Use a key with Ctrl or Alt, or a function key."
            raise self._config.error(f"keys.{name}", f"{text} is needed for typing", fix, text)
        return " ".join(presses)


def _clash(key: str, other: str) -> bool:
    return key == other or key.startswith(f"{other} ") or other.startswith(f"{key} ")


def _normal(press: str) -> str:
    """As Textual names it; empty if it is no key."""
    modifiers, plus, last = press.rpartition("+")
    if not (match := _KEY.fullmatch(modifiers + plus + _ALIASES.get(last.lower(), last))):
        return ""
    held = sorted(set(match[1].lower().split("+")) - {""})
    return "+".join([*held, match[2].lower() if held or len(match[2]) > 1 else match[2]])
