"""Answers a shell that completes a signoff command line. The script from `signoff --completions` calls us for that."""

import os
from argparse import Action, Namespace

import argcomplete
from argcomplete.completers import BaseCompleter, DirectoriesCompleter
from argcomplete.lexers import split_line

from signoff.cli.arguments import parser_of
from signoff.cli.subcommands import SUBCOMMANDS
from signoff.core.failure import SignoffError
from signoff.core.text import one_line


def complete() -> None:
    """Ends the process."""
    words = split_line(os.environ["COMP_LINE"], int(os.environ["COMP_POINT"]))[3][1:]
    command = words[0] if words and words[0] in SUBCOMMANDS else "screen"
    os.environ["_ARGCOMPLETE"] = "1" if command == "screen" else "2"  # the word that argcomplete takes for the program
    values = _Values(command, is_first_word=not words)
    argcomplete.autocomplete(parser_of(command), always_complete_options=False, default_completer=values)


class _Values(BaseCompleter):
    """For the arguments that have no fixed choices."""

    def __init__(self, command: str, *, is_first_word: bool) -> None:
        self._command = command
        self._is_first_word = is_first_word

    def __call__(self, *, prefix: str, action: Action, parsed_args: Namespace, **_: object) -> dict[str, str]:
        """Each value, with its description."""
        try:
            match action.dest:
                case "directory" | "words" if not getattr(parsed_args, action.dest, None):
                    folders = dict.fromkeys(DirectoriesCompleter()(prefix), "folder")
                    return (SUBCOMMANDS if self._is_first_word else {}) | _without_hidden(folders, prefix)
                case "agent" | "name":
                    return _agents()
                case "id" if self._command == "stop":
                    return _running()
                case "id" | "resume" | "session":
                    return _stored(only_copies=self._command == "apply")
        except SignoffError as error:
            argcomplete.warn(error)
        return {}


def _without_hidden(folders: dict[str, str], prefix: str) -> dict[str, str]:
    """As a shell does, unless the name begun has a dot."""
    start = prefix.rfind("/") + 1
    return folders if prefix[start:] else {name: said for name, said in folders.items() if name[start] != "."}


def _agents() -> dict[str, str]:
    from signoff.agents.catalogue import CATALOGUE
    from signoff.store.config import load_config
    from signoff.store.paths import config_path

    own = dict.fromkeys(load_config(config_path(os.environ)).agents, "from your config")
    return own | {name: spec.title for name, spec in CATALOGUE.items()}


def _running() -> dict[str, str]:
    from signoff.detach.registry import running_sessions
    from signoff.store.paths import data_path

    return {each.id: one_line(each.title) for each in running_sessions(data_path(os.environ))}


def _stored(*, only_copies: bool) -> dict[str, str]:
    import asyncio

    from signoff.store.paths import data_path
    from signoff.store.store import Store

    async def read() -> dict[str, str]:
        store = Store(data_path(os.environ))
        try:
            records = [hit.record for hit in await store.sessions()]
        finally:
            await store.close()
        return {each.id: one_line(each.shown_title) for each in records if each.origin or not only_copies}

    return asyncio.run(read())
