"""Every command, with its keys and its slash name. Help, the palette, completion and the config all read this table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from signoff.store.config import Config


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    group: str
    help: str
    keys: tuple[str, ...] = ()
    """Each is one key, or two pressed one after the other."""
    slash: str = ""
    """As it is typed, with its arguments."""
    short: str = ""
    """For the hint that follows the first of two keys."""

    @property
    def slash_name(self) -> str:
        return self.slash.partition(" ")[0]


_CARDS, _AGENT, _PROMPT, _SESSIONS, _SHELL, _READING, _APP = GROUPS = (
    "Cards", "Agent", "Prompt", "Sessions", "Shell", "Reading and review", "signoff",
)  # fmt: skip
COMMANDS = (
    Command("allow", _CARDS, "Allow the card in view, once", ("ctrl+y",)),
    Command("deny", _CARDS, "Deny the card in view", ("ctrl+n",)),
    Command("stop", _CARDS, "Stop the turn and withdraw its cards", ("escape",)),
    Command("next_card", _CARDS, "Go to the next waiting card in any session", ("ctrl+x c",), short="next card"),
    Command("rules", _CARDS, "List the rules, and revoke grants", slash="/rules"),
    Command("untrust", _CARDS, "Take back the trust in this folder", slash="/untrust"),
    Command("model", _AGENT, "Pick the model", ("ctrl+l",), "/model [ID]"),
    Command("cycle_mode", _AGENT, "Cycle the modes ask, edits and plan", ("shift+tab",)),
    Command("mode", _AGENT, "Set the mode: ask, edits, plan or auto", slash="/mode [MODE]"),
    Command("agent", _AGENT, "Install an agent, or carry the conversation to another", slash="/agent [NAME]"),
    Command("remedy", _AGENT, "Take the way out that a failure offers", ("ctrl+r",)),
    Command("retry", _AGENT, "Send the failed turn again", slash="/retry"),
    Command("restart", _AGENT, "Restart the agent, keeping its session", slash="/restart"),
    Command("login", _AGENT, "Log in to the agent, or give it an API key", slash="/login"),
    Command("compact", _AGENT, "Have the agent summarise its context", slash="/compact"),
    Command("jobs", _AGENT, "List background work, and end it", slash="/jobs"),
    Command("editor", _PROMPT, "Edit the draft in $EDITOR", ("ctrl+g",)),
    Command("queue", _PROMPT, "Edit or drop queued prompts", ("ctrl+x q",), "/queue", "queue"),
    Command("new", _SESSIONS, "Open a new session in a tab", ("ctrl+x n",), "/new [worktree]", "new"),
    Command("new_worktree", _SESSIONS, "Open a new session in a git worktree", ("ctrl+x N",), short="new worktree"),
    Command("sessions", _SESSIONS, "Search, open, rename and delete sessions", ("ctrl+s",), "/sessions"),
    Command("next_tab", _SESSIONS, "Go to the next tab", ("ctrl+x right", "ctrl+pagedown"), short="next tab"),
    Command("previous_tab", _SESSIONS, "Go to the previous tab", ("ctrl+x left", "ctrl+pageup"), short="previous"),
    Command("close", _SESSIONS, "Close this session", ("ctrl+x w",), "/close", "close"),
    Command("rename", _SESSIONS, "Rename this session", slash="/rename [TITLE]"),
    Command("details", _SESSIONS, "Show this session's process, memory and log", ("ctrl+x i",), "/details", "details"),
    Command("export", _SESSIONS, "Write this session as Markdown", slash="/export [FILE]"),
    Command("shell", _SHELL, "Go to the shell, and back", ("ctrl+t",), "/shell"),
    Command("zoom_shell", _SHELL, "Zoom the shell", ("ctrl+x z",), short="zoom shell"),
    Command("hide_shell", _SHELL, "Hide the shell; it keeps running", ("ctrl+x h",), short="hide shell"),
    Command("grow_shell", _SHELL, "Make the shell larger", ("ctrl+x +",), short="larger"),
    Command("shrink_shell", _SHELL, "Make the shell smaller", ("ctrl+x -",), short="smaller"),
    Command("attach_shell", _SHELL, "Attach the shell's selection or last output", ("ctrl+x a",), "/attach", "attach"),
    Command("send_shell_key", _SHELL, "Send the shell's own key to the shell", ("ctrl+x ctrl+t",), short="to shell"),
    Command("page_up", _READING, "Scroll an overflowing card, else the transcript, up", ("pageup",)),
    Command("page_down", _READING, "Scroll it down", ("pagedown",)),
    Command("browse", _READING, "Browse the transcript: fold and copy blocks", ("ctrl+o",)),
    Command("search", _READING, "Search the transcript", ("ctrl+f",)),
    Command("copy", _READING, "Copy the last reply, or its last code block", ("ctrl+x y",), "/copy [code]", "copy"),
    Command("diff", _READING, "Review what the last turn or the session changed", ("ctrl+x d",), "/diff", "diff"),
    Command("undo", _READING, "Undo the last turn's changes, after a preview", ("ctrl+x u",), "/undo", "undo"),
    Command("redo", _READING, "Take back an undo", ("ctrl+x r",), "/redo", "redo"),
    Command("palette", _APP, "Open the command palette", ("ctrl+p",)),
    Command("theme", _APP, "Pick the theme: dark, light or terminal", slash="/theme [NAME]"),
    Command("help", _APP, "Show the keys and commands", ("f1",), "/help"),
    Command("quit", _APP, "Quit", ("ctrl+q",), "/quit"),
)
SYNONYMS = {
    "/clear": "/new", "/connect": "/login", "/continue": "/sessions", "/exit": "/quit", "/models": "/model",
    "/permissions": "/rules", "/resume": "/sessions", "/rewind": "/undo", "/status": "/details", "/themes": "/theme",
}  # fmt: skip
"""What other clients call our commands. Completion offers ours, unless the agent has a command of that name."""
FIXED = (
    (_CARDS, "Tab", "Move to the card, and back"),
    (_CARDS, "y  n  r", "On a focused card: allow, deny, deny with a reason"),
    (_CARDS, "a  d  h", "On a focused card: always, full-screen diff, pick hunks"),
    (_PROMPT, "Enter", "Send, or queue during a turn; on an empty prompt, send a held queue"),
    (_PROMPT, "Ctrl+J", "New line (Shift+Enter too, where the terminal has it)"),
    (_PROMPT, "↑  ↓", "Recall earlier prompts"),
    (_PROMPT, "@  /  !", "Attach a file, run a command, run in the shell"),
    (_PROMPT, "Alt+O", "Open a folded paste"),
    (_PROMPT, "Ctrl+Z  Alt+Z", "Undo and redo in the draft; Ctrl+A, E, W, U and K work as in a shell"),
    (_PROMPT, "Ctrl+C", "Copy a selection; else Stop; else clear the draft; else, twice, quit"),
    (_SESSIONS, "Ctrl+X 1…9", "Go to that tab"),
    (_SHELL, "Shift+PgUp  PgDn", "In the shell: scrollback"),
)

_NAMED = (
    "escape|enter|tab|backspace|delete|insert|home|end|pageup|pagedown|up|down|left|right|space|f[1-9]|f1\\d|f2[0-4]"
)
_KEY = re.compile(rf"((?:(?:ctrl|alt|shift)\+)*)({_NAMED}|\S)", re.IGNORECASE)
_ALIASES = {"esc": "escape", "pgup": "pageup", "pgdn": "pagedown"}
# Typing, sending and editing need these. Terminals send Ctrl+M, I and H as Enter, Tab and Backspace.
_RESERVED = re.compile(r"(shift\+)?(.|space|enter|backspace)|tab|delete|up|down|left|right|ctrl\+[cjmih]")
_SINGLE_KEY_ONLY = ("allow", "deny", "stop", "shell")
_LABELS = {"escape": "Esc", "pageup": "PgUp", "pagedown": "PgDn", "left": "←", "right": "→", "up": "↑", "down": "↓"}


class Keymap:
    def __init__(self, config: Config) -> None:
        """Raises `SignoffError`, naming the config's line, for a key that cannot work."""
        self._config = config
        self._keys = {command.name: command.keys for command in COMMANDS}
        for name, keys in config.keys.items():
            if name not in self._keys:
                near = get_close_matches(name, self._keys, 1)
                fix = f"Did you mean {near[0]}?" if near else f"The actions are: {', '.join(self._keys)}."
                raise config.error(f"keys.{name}", f"there is no action named {name}", fix)
            self._keys[name] = tuple(self._checked(name, key) for key in keys)
            if not keys and name in _SINGLE_KEY_ONLY:
                raise config.error(f"keys.{name}", f"{name} needs a key", "Give it one, or remove the line.")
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
            return next(command.slash_name for command in COMMANDS if command.name == name)
        return label(self._keys[name][0], short=short)

    def after(self, leader: str) -> Iterator[tuple[str, str]]:
        for command in COMMANDS:
            for key in self._keys[command.name]:
                if key.startswith(f"{leader} "):
                    yield label(key.removeprefix(f"{leader} "), short=True), command.short or command.name

    def _bind(self, name: str, key: str) -> None:
        for taken, other in self._names.items():
            if other != name and (taken == key or taken.startswith(f"{key} ") or key.startswith(f"{taken} ")):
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


def _normal(press: str) -> str:
    """As Textual names it; empty if it is no key."""
    modifiers, plus, last = press.rpartition("+")
    if not (match := _KEY.fullmatch(modifiers + plus + _ALIASES.get(last.lower(), last))):
        return ""
    held = sorted(set(match[1].lower().split("+")) - {""})
    return "+".join([*held, match[2].lower() if held or len(match[2]) > 1 else match[2]])


def label(key: str, *, short: bool = False) -> str:
    def one(press: str) -> str:
        if len(press) == 1:
            return press
        text = "+".join(_LABELS.get(part, part.capitalize()) for part in press.split("+"))
        return text.replace("Ctrl+", "^") if short and len(press) == len("ctrl+x") else text

    return " ".join(map(one, key.split(" ")))
