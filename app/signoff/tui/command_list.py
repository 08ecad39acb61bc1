"""Finds the commands that the modules in `commands/` declare."""

import pkgutil
from importlib import import_module

from signoff.store.config import Config
from signoff.tui import commands
from signoff.tui.command import DECLARED, Command, Group
from signoff.tui.keymap import Keymap


def all_commands() -> list[Command]:
    """By group, then by the name of their module, then as they stand in it."""
    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        import_module(module.name)
    groups = list(Group)
    return sorted(DECLARED, key=lambda command: (groups.index(command.group), command.handler.__module__))


def load_keymap(config: Config) -> Keymap:
    """Raises `SignoffError`, naming the config's line, for a key that cannot work."""
    return Keymap(all_commands(), config)
