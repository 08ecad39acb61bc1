"""The command line."""

import os
from argparse import SUPPRESS, Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from signoff.agents.catalogue import CATALOGUE
from signoff.cli.subcommands import SUBCOMMANDS

if TYPE_CHECKING:
    from signoff.policy.rules import Rule

_AGENTS = ", ".join(CATALOGUE)
_SHELLS = ("bash", "zsh", "fish")
_EXIT_CODES = "exit codes: 0 done, 1 failed, 2 wrong usage, 3 something was denied, 128+N ended by signal N"


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"signoff {version('signoff')}")
        parser.exit()


class _Completions(Action):
    def __call__(self, parser: ArgumentParser, namespace: Namespace, values: Any, *_: Any, **__: Any) -> None:
        from argcomplete import shellcode

        print(shellcode(["signoff"], use_defaults=False, shell=values))
        parser.exit()


def parser_of(command: str) -> ArgumentParser:
    return _screen_parser() if command == "screen" else _subcommand_parser(command)


def parse(argv: Sequence[str]) -> Namespace:
    """`command` in the result names a module of this package."""
    command = argv[0] if argv and argv[0] in SUBCOMMANDS else "screen"
    parser = parser_of(command)
    options, extra = parser.parse_known_args(argv if command == "screen" else argv[1:])
    options.command, options.holder = command, None
    if command == "screen" and options.directory in SUBCOMMANDS and "--" not in argv:
        parser.error(f"the command comes first: signoff {options.directory} [OPTIONS]")
    if command == "run":
        _take_words(parser, options, extra)
    elif extra:
        parser.error(f"unrecognized arguments: {' '.join(extra)}")
    if command in ("apply", "stop") and not options.id.strip():
        parser.error("ID is empty")
    if command in ("screen", "run"):
        _check_session_options(parser, options)
    return options


def command_like(word: str) -> str | None:
    """What may have been meant by a word that was taken for a directory."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, [*SUBCOMMANDS, "--help", "--version"], 1, 0.75)), None)


def _take_words(parser: ArgumentParser, options: Namespace, extra: list[str]) -> None:
    """`extra` has the words that follow an option. Before Python 3.13, `parse_intermixed_args` loses a `--`."""
    end = extra.index("--") if "--" in extra else len(extra)
    if unknown := [word for word in extra[:end] if word.startswith("-") and word != "-" and " " not in word]:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    words = [*options.words, *extra[:end], *extra[end + 1 :]]
    if len(words) > 2:
        parser.error("the prompt must be one argument: put it in quotes")
    if len(words) == 1 and (words[0] in (".", "..") or "/" in words[0]) and os.path.isdir(words[0]):
        parser.error(f"{words[0]} is a directory: put the prompt after it, or - to read the prompt from stdin")
    options.directory, options.prompt = [None, None, *words][-2:]


def _check_session_options(parser: ArgumentParser, options: Namespace) -> None:
    # An unset variable in a script must not quietly mean the default.
    for name in ("directory", "agent", "acp", "model", "resume"):
        if (value := getattr(options, name)) is not None and not value.strip():
            parser.error(f"{'DIR' if name == 'directory' else '--' + name} is empty")
    options.rules = _rules(parser, options) if options.allow or options.deny else ()
    resuming = options.resume is not None or options.continue_last
    copy = "--worktree" if options.worktree else "--sandbox" if options.sandbox else None
    if copy and (resuming or options.attach):
        parser.error(f"{copy} is for a new session with an agent of its own")
    if options.sandbox is False and resuming:
        parser.error("--no-sandbox is for a new session: one that began in the sandbox stays there")
    if options.from_ref is not None and not (copy and options.from_ref.strip()):
        parser.error("--from is empty" if copy else "--from needs --worktree or --sandbox")
    if options.demo and (resuming or copy or options.directory):
        parser.error("--demo always starts a new session, in a temporary project")


def _rules(parser: ArgumentParser, options: Namespace) -> "tuple[Rule, ...]":
    from signoff.core.failure import SignoffError
    from signoff.core.text import reveal
    from signoff.policy.rules import COMMAND_LINE, Effect, parse_rule

    rules = []
    for effect in (Effect.ALLOW, Effect.DENY):
        try:
            rules += [parse_rule(text, effect, COMMAND_LINE) for text in getattr(options, effect.value)]
        except SignoffError as error:
            failure = error.failure
            parser.error(reveal(f"--{effect.value}: {failure.what}. {failure.why} {failure.remedy}"))
    return tuple(dict.fromkeys(rules))


def _screen_parser() -> ArgumentParser:
    commands = "\n".join(f"  signoff {name:<10}{about}" for name, about in SUBCOMMANDS.items())
    parser = ArgumentParser(
        prog="signoff",
        description="A terminal client for coding agents, with approvals that cannot happen by accident.",
        epilog=f"other commands (each has its own --help):\n{commands}",
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("directory", nargs="?", metavar="DIR", help="the project (default: here)")
    _add_session_options(parser)
    about = "print the script that lets this shell complete signoff's arguments"
    parser.add_argument("--completions", action=_Completions, choices=_SHELLS, default=SUPPRESS, help=about)
    parser.add_argument("--version", action=_Version, nargs=0, default=SUPPRESS, help="show the version and exit")
    return parser


def _subcommand_parser(command: str) -> ArgumentParser:
    parser = ArgumentParser(
        prog=f"signoff {command}", description=f"{SUBCOMMANDS[command].capitalize()}.", allow_abbrev=False
    )
    if command == "run":
        parser.epilog = _EXIT_CODES
        parser.usage = "%(prog)s [OPTIONS] [DIR] PROMPT"
        parser.add_argument("words", nargs="*", metavar="[DIR] PROMPT", help="with - or no PROMPT, stdin is read")
        parser.add_argument("--stdin", action="store_true", help="wait for piped input however late it begins")
        _add_session_options(parser)
    elif command == "apply":
        parser.epilog = "exit codes: 0 applied, or nothing to apply; 1 nothing was written; 2 wrong usage"
        parser.add_argument("id", metavar="ID", help="the session, as signoff sessions lists it")
        parser.add_argument("--no-check", action="store_true", help="do not run the project's check first")
    elif command == "install":
        parser.add_argument("name", metavar="NAME", help=f"one of: {_AGENTS}")
    elif command == "stop":
        parser.add_argument("id", metavar="ID", help="any of its sessions, as signoff sessions lists them")
    elif command == "sessions":
        parser.add_argument("query", nargs="?", default="", metavar="TEXT", help="only sessions in which this occurs")
    elif command == "log":
        parser.add_argument("--session", metavar="ID", help="only this session's")
    if command in ("run", "apply", "sessions", "log"):
        parser.add_argument("--json", action="store_true", help="write JSON Lines")
    return parser


def _add_session_options(parser: ArgumentParser) -> None:
    agent = parser.add_mutually_exclusive_group()
    agent.add_argument("--agent", metavar="NAME", help=f"{_AGENTS}, or one from the config")
    agent.add_argument("--acp", metavar="COMMAND", help="any agent that speaks ACP on stdio")
    agent.add_argument("--attach", metavar="URL", help="an OpenCode server that you run")
    agent.add_argument("--demo", action="store_true", help="a scripted tour that needs no account or network")
    parser.add_argument("--asking-mode", metavar="ID", help="with --acp: the agent's own mode in which it asks")
    parser.add_argument("--model", metavar="ID", help="ID#VARIANT also picks a reasoning level")
    parser.add_argument("--mode", choices=("ask", "edits", "plan", "auto"), help="what needs a card (default: ask)")
    for effect, example in (("allow", "@read-only or 'run(make *)'"), ("deny", "'run(git push *)'")):
        about = f"{effect} what matches, such as {example}; may be repeated, and is not stored"
        parser.add_argument(f"--{effect}", action="append", default=[], metavar="RULE", help=about)
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument(
        "-c",
        "--continue",
        dest="continue_last",
        action="store_true",
        help="attach to what runs detached here, or resume the last tabs; with run, the last session",
    )
    earlier.add_argument(
        "--resume", metavar="ID", help="attach to that session, or resume it; in DIR, if its folder was renamed"
    )
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--worktree", action="store_true", help="work in a private copy, and apply the result")
    about = "the same, with the agent confined, and no cards but those for new hosts"
    place.add_argument("--sandbox", action="store_const", const=True, help=about)
    about = "work in place, although the config makes the sandbox the default"
    place.add_argument("--no-sandbox", dest="sandbox", action="store_const", const=False, help=about)
    about = "start the private copy from this commit (default: your files as they are)"
    parser.add_argument("--from", dest="from_ref", metavar="REF", help=about)
    parser.add_argument("--trust", action="store_true", help="let agents run this folder's hooks, plugins and the like")
