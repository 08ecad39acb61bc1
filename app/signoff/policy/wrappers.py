"""Sees through the commands that run other commands: `env`, `sudo`, `xargs`, `sh -c`, `find -exec` and the like."""

# ruff: noqa: SIM905

import re
from dataclasses import dataclass

from signoff.policy.commands import Command, Script, Word

SHELLS = frozenset({"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", "fish", "csh", "tcsh"})
_RESERVED = frozenset("! { } [[ ]] if then elif else fi for while until do done case esac select function".split())
_EVALUATORS = frozenset({"eval", "alias", "coproc"})
_DEEPEST = 8
_UNKNOWN = Word("…", literal=False)


@dataclass(frozen=True, slots=True)
class _Wrapper:
    flags: str = ""
    valued: str = ""
    """The options that take a value."""
    operands: int = 0
    """How many words come between the options and the command."""


WRAPPERS = {
    "builtin": _Wrapper(),
    "busybox": _Wrapper(),
    "command": _Wrapper("-p"),
    "doas": _Wrapper("-n", "-u"),
    "env": _Wrapper("- -i -0 -v --ignore-environment --null", "-u -C -P --unset --chdir"),
    "exec": _Wrapper("-c -l", "-a"),
    "ionice": _Wrapper("-t", "-c -n --class --classdata"),
    "nice": _Wrapper("-0 -1 -2 -3 -4 -5 -6 -7 -8 -9", "-n --adjustment"),
    "noglob": _Wrapper(),
    "nohup": _Wrapper(),
    "setsid": _Wrapper("-c -f -w --fork --wait"),
    "stdbuf": _Wrapper("", "-i -o -e --input --output --error"),
    "sudo": _Wrapper(
        "-A -b -E -H -k -n -P -S --preserve-env --non-interactive --set-home",
        "-u -g -h -p -C -D -R -T --user --group --chdir --prompt",
    ),
    "time": _Wrapper("-p -v -l -a -q --verbose --portability", "-f -o --format --output"),
    "timeout": _Wrapper("-v --foreground --preserve-status --verbose", "-k -s --kill-after --signal", operands=1),
    "xargs": _Wrapper(
        "-0 -o -p -r -t -x --null --no-run-if-empty --verbose",
        "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs",
    ),
}


def analyse(line: str, depth: int = 0) -> Script:
    """The parsed line, with all that its commands run in turn."""
    from signoff.policy.bash import parse  # tree-sitter is too slow to import at start-up

    script = parse(line)
    for command in script.commands:
        _look_into(command, script, depth)
    return script


def _look_into(command: Command, script: Script, depth: int) -> None:
    first, arguments, name = command.words[0], command.words[1:], command.name
    if depth > _DEEPEST:
        script.doubts.append("its commands are nested too deeply")
    elif not first.literal and not re.fullmatch(r"~/[\w./-]+|\[", first.text):
        script.doubts.append(f"the name of a command is computed: {first.text}")
    elif first.text in _RESERVED or "=" in first.text:
        script.doubts.append(f"{first.text} stands where a command's name belongs")
    elif name in _EVALUATORS:
        script.doubts.append(f"{name} runs text as a command")
        _run_text(Word(" ".join(command.arguments)), script, depth)
    elif name == "trap" and len(arguments) > 1:
        _run_text(arguments[arguments[0].text == "--"], script, depth)
    elif name in SHELLS:
        _look_into_shell(command, script, depth)
    elif name in ("source", ".") and arguments and arguments[0].text.startswith(("<(", "/dev/")):
        script.doubts.append(f"{name} runs what another command prints")
    elif name in ("printf", "test"):  # -v names a variable, and a name's subscript is evaluated.
        options = arguments[:1] if name == "printf" else arguments
        script.plain &= all(word.literal and not word.text.startswith("-v") for word in options)
    else:
        for words in _inner_commands(command, script):
            script.wrapped.append(inner := Command(words))
            _look_into(inner, script, depth + 1)


def _run_text(text: Word, script: Script, depth: int) -> None:
    if not text.literal:
        script.doubts.append("a shell is given computed text to run")
    inner = analyse(text.text, depth + 1)
    script.wrapped += inner.everything
    script.reads += inner.reads
    script.writes += inner.writes
    script.doubts += inner.doubts


def _look_into_shell(command: Command, script: Script, depth: int) -> None:
    words, letters = list(command.words[1:]), ""
    while words and words[0].text.startswith(("-", "+")):
        option = words.pop(0).text
        if option in ("--version", "--help"):
            return
        if option in ("--rcfile", "--init-file"):
            del words[:1]
        elif not option.startswith("--"):
            letters += option
            del words[: option.lower().count("o")]
    if words and "c" in letters:
        _run_text(words[0], script, depth)
    elif not words or "s" in letters or words[0].text.startswith("/dev/"):
        script.doubts.append(f"{command.name} runs whatever its input says")
    elif not words[0].literal:
        script.doubts.append(f"what {command.name} runs is computed")


def _inner_commands(command: Command, script: Script) -> list[tuple[Word, ...]]:
    name, words = command.name, list(command.words[1:])
    if name == "find":
        return _found_commands(words)
    if name not in WRAPPERS or (name == "command" and command.arguments[:1] in (["-v"], ["-V"])):
        return []
    options = _take_options(WRAPPERS[name], words)
    if options is None:
        script.doubts.append(f"{name} has an option that signoff does not know, or a computed one")
        return []
    while words and re.match(r"[^=$`]+=", words[0].text):
        del words[0]
    if words and name == "xargs":
        mark = options.get("-I") or options.get("-J")
        words = _filled(words, mark) if mark else [*words, _UNKNOWN]
    return [tuple(words)] if words else []


def _take_options(wrapper: _Wrapper, words: list[Word]) -> dict[str, str] | None:
    """Removes all up to the inner command from `words`. None if it is not clear where that command starts."""
    flags, valued = wrapper.flags.split(), wrapper.valued.split()
    original, options = list(words), {}
    while words and words[0].text.startswith("-"):
        text = words.pop(0).text
        if text == "--":
            break
        if text in ("--version", "--help"):
            words.clear()
            return {}
        is_long = text.startswith("--")
        option, value = text.partition("=")[::2] if is_long else (text[:2], text[2:])
        if option in valued:
            options[option] = value or (words.pop(0).text if words else "")
        elif option not in flags:
            return None
        elif value and not is_long:
            words.insert(0, Word(f"-{value}"))
    del words[: wrapper.operands]
    return options if all(word.literal for word in original[: len(original) - len(words)]) else None


def _found_commands(words: list[Word]) -> list[tuple[Word, ...]]:
    found: list[list[Word]] = []
    inside = False
    for word in words:
        if not inside and word.text in ("-exec", "-execdir", "-ok", "-okdir"):
            found.append([])
            inside = True
        elif word.text in (";", "+"):
            inside = False
        elif inside:
            found[-1].append(word)
    return [tuple(_filled(command, "{}")) for command in found if command]


def _filled(words: list[Word], mark: str) -> list[Word]:
    return [Word(word.text, word.literal and mark not in word.text) for word in words]
