"""The command line."""

from argparse import SUPPRESS, Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import Any

_COMMANDS = {
    "run": "send one prompt without a screen; what would need a card is denied",
    "install": "install a tested copy of an agent",
    "doctor": "check the config, the store and each agent",
    "sessions": "list the stored sessions",
    "log": "list every request, and who or what decided it",
}
_EXIT_CODES = "exit codes: 0 done, 1 failed, 2 wrong usage, 3 something was denied, 130 interrupted"


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"signoff {version('signoff')}")
        parser.exit()


def parse(argv: Sequence[str]) -> Namespace:
    """`command` in the result names a module of this package."""
    command = argv[0] if argv and argv[0] in _COMMANDS else "screen"
    parser = _screen_parser() if command == "screen" else _subcommand_parser(command)
    options = parser.parse_intermixed_args(argv if command == "screen" else argv[1:])
    options.command = command
    if command == "run":
        if len(options.words) > 2:
            parser.error("the prompt must be one argument: put it in quotes")
        options.directory, options.prompt = [None, None, *options.words][-2:]
    if command in ("screen", "run"):
        resuming = options.resume is not None or options.continue_last
        if options.worktree and (resuming or options.attach):
            parser.error("--worktree is for a new session with an agent of its own")
        if options.demo and resuming:
            parser.error("--demo always starts a new session")
    return options


def _screen_parser() -> ArgumentParser:
    commands = "\n".join(f"  signoff {name:<10}{about}" for name, about in _COMMANDS.items())
    parser = ArgumentParser(
        prog="signoff",
        description="A terminal client for coding agents, with approvals that cannot happen by accident.",
        epilog=f"other commands (each has its own --help):\n{commands}",
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("directory", nargs="?", metavar="DIR", help="the project (default: here)")
    _add_session_options(parser)
    parser.add_argument("--version", action=_Version, nargs=0, default=SUPPRESS, help="show the version and exit")
    return parser


def _subcommand_parser(command: str) -> ArgumentParser:
    parser = ArgumentParser(
        prog=f"signoff {command}", description=f"{_COMMANDS[command].capitalize()}.", allow_abbrev=False
    )
    if command == "run":
        parser.epilog = _EXIT_CODES
        parser.usage = "%(prog)s [OPTIONS] [DIR] PROMPT"
        parser.add_argument("words", nargs="*", metavar="PROMPT", help="read from stdin if it is - or missing")
        _add_session_options(parser)
    elif command == "install":
        parser.add_argument("name", metavar="NAME", help="opencode, claude, codex, gemini or vibe")
    elif command == "sessions":
        parser.add_argument("query", nargs="?", default="", metavar="TEXT", help="only sessions in which this occurs")
    elif command == "log":
        parser.add_argument("--session", metavar="ID", help="only this session's")
    if command in ("run", "sessions", "log"):
        parser.add_argument("--json", action="store_true", help="write JSON Lines")
    return parser


def _add_session_options(parser: ArgumentParser) -> None:
    agent = parser.add_mutually_exclusive_group()
    agent.add_argument("--agent", metavar="NAME", help="opencode, claude, codex, gemini, vibe, or one from the config")
    agent.add_argument("--acp", metavar="COMMAND", help="any agent that speaks ACP on stdio")
    agent.add_argument("--attach", metavar="URL", help="an OpenCode server that you run")
    agent.add_argument("--demo", action="store_true", help="a scripted tour that needs no account or network")
    parser.add_argument("--model", metavar="ID", help="ID#VARIANT also picks a reasoning level")
    parser.add_argument("--mode", choices=("ask", "edits", "plan", "auto"), help="what needs a card (default: ask)")
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument(
        "-c", "--continue", dest="continue_last", action="store_true", help="resume the last session here"
    )
    earlier.add_argument("--resume", metavar="ID", help="resume that session")
    parser.add_argument("--worktree", action="store_true", help="work in a new git worktree, on a new branch")
