"""What a command prints, as far as that can name files: for `$(…)`, `xargs` and `while read`.

The table's `prints` says which function here applies. Each gives lines of which any may be printed, or None if we
cannot tell.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from signoff.boundary.views import FileView
from signoff.core.value import Value
from signoff.policy.commands import ShellCommand
from signoff.policy.contents import Sweep, files_in, listed_by_git, matching_files, matching_lines
from signoff.policy.find import Find
from signoff.policy.folders import Folders
from signoff.policy.options import Arguments
from signoff.policy.places import SCRATCH
from signoff.policy.programs import ArgumentRole

Lines = list[str] | None
ANY_FILE = "{}"
"""Stands for a file that is not there yet."""
LISTS = ("lines", "names", "files", "found", "tracked", "changed")
"""These may print nothing at all."""
_PLAIN_DIFF = re.compile(r"--(?:name-only|cached|staged|relative|merge-base|diff-filter=\w+)?|-z")
_LARGEST_LIST = 256 * 1024
_ANY_LINE = ("-e", "")
# What means the same to ripgrep and to grep.
_SHARED_SYNTAX = re.compile(
    r"""(?: [^\\\[(){}*+?\n] | \\[wWdDsSt] | \\[bB](?!\{) | \\[^\w<>`'\n]
          | \[\^?+ (?: (?!&&|--|~~)[^\\\[\]\n] | \\[wWdDsSt] | \\[^\w\n] )++ \]
          | \( (?: \?(?: i\) | i?: | <?[=!] ) | (?![?*]) ) | \)
          | (?: [*+?] | \{\d+(?:,\d*)?\} ) (?!\+)
        )*+""",
    re.VERBOSE,
)


class Printing(Value):
    command: ShellCommand
    arguments: Arguments
    folder: str
    folders: Folders
    input: Callable[[], Lines]
    read: Callable[[str], Lines]


def printed_by(call: Printing) -> Lines:
    printer = _PRINTERS.get(call.arguments.program.prints)
    is_known = call.arguments.program.prints in ("token", "id") or not any(word.doubt for word in call.command.words)
    return printer(call) if printer and is_known else None


def lines_of(path: str, view: FileView) -> Lines:
    try:
        if view.isfile(path) and len(data := view.read(path, _LARGEST_LIST + 1)) <= _LARGEST_LIST:
            return re.split(r"[\n\0]", os.fsdecode(data).rstrip("\n\0"))
    except (OSError, ValueError):
        return None
    return None


def sweep_of(arguments: Arguments) -> Sweep | None:
    """How the command goes through folders, if it does."""
    program = arguments.program
    if not arguments.has(program.recursive):
        return None
    globs: dict[ArgumentRole, list[str]] = {
        role: [] for role in (ArgumentRole.ONLY, ArgumentRole.SKIP_FILES, ArgumentRole.SKIP_FOLDERS)
    }
    has_files = False
    for role, word in arguments.values:
        has_files |= role in (ArgumentRole.READ, ArgumentRole.MOVE)
        is_negated = role is ArgumentRole.ONLY and program.negates and word.text.startswith("!")
        # After a file, tar ignores an exclusion. After an exclusion, grep takes all that no glob names.
        if (role is ArgumentRole.SKIP and not has_files) or is_negated:
            globs[ArgumentRole.SKIP_FILES].append(word.text[is_negated:])
            globs[ArgumentRole.SKIP_FOLDERS].append(word.text[is_negated:].rstrip("/"))
        elif role is ArgumentRole.ONLY and (word.doubt or (globs[ArgumentRole.SKIP_FILES] and not globs[role])):
            globs[role].append("*")
        elif role in globs:
            globs[role].append(word.text)
        if role is ArgumentRole.ONLY and program.negates and not is_negated:
            globs[ArgumentRole.SKIP_FOLDERS].clear()  # the later glob wins, and may name such a folder
    follows, hidden = arguments.has(program.follows), arguments.has(program.hidden)
    only, files, folders = map(tuple, globs.values())
    return Sweep(follows, hidden, only, files, folders, _search_of(arguments), program.ignores)


def _search_of(arguments: Arguments) -> tuple[str, ...]:
    patterns = arguments.of(ArgumentRole.PATTERN)
    shows_more = arguments.has("-v -f -z -U -L --invert-match --file --null-data --multiline --passthru")
    if not patterns or shows_more or any(word.doubt for word in patterns):
        return ()
    texts = [word.text for word in patterns]
    if arguments.has("--crlf --encoding --no-unicode --no-fixed-strings"):
        return _ANY_LINE
    if arguments.has("-F --fixed-strings") or arguments.name == "fgrep":
        return _search("-F", texts)
    if not arguments.name.endswith("grep"):
        return _ANY_LINE if arguments.has("-E") else _ripgrep_search(texts)
    if arguments.has("-P --perl-regexp"):
        return _search("-P", texts)
    return _search("-E" if arguments.has("-E --extended-regexp") or arguments.name == "egrep" else "-G", texts)


def _search(dialect: str, patterns: Sequence[str]) -> tuple[str, ...]:
    return (dialect, *(part for pattern in patterns for part in ("-e", pattern)))


def _ripgrep_search(patterns: Sequence[str]) -> tuple[str, ...]:
    if not all(map(_SHARED_SYNTAX.fullmatch, patterns)):
        return _ANY_LINE
    if not any(re.search(r"\\\w|\(\?|\[.*\\.*\]", pattern) for pattern in patterns):
        return _search("-E", patterns)  # the grep of macOS has no -P
    return _search("-P", ["(*UCP)" + "|".join(f"(?:{pattern})" for pattern in patterns)])


def tool_sweep(pattern: str, include: str) -> Sweep:
    """An agent's own search, which is ripgrep's: dot files too, but not what git ignores."""
    only = (include,) if include and not include.startswith("!") else ()
    return Sweep(only=only, skipped_folders=(".git",), search=_ripgrep_search([pattern]), ignores=True)


def found_by(find: Find, names: Sequence[str], folder: str, view: FileView) -> list[str]:
    """With a stand-in under each root, so that a root counts even if nothing is found now."""
    roots = [root.text for root in find.roots if view.isdir(os.path.join(folder, root.text))]
    return [*names, *(os.path.join(root, ANY_FILE) for root in roots or ["."])]


def _token(call: Printing) -> Lines:
    """A number, a date or an id. Most such programs can be made to repeat an argument."""
    return ["0", *(word.text.removeprefix("+") for word in call.command.words[1:] if re.search("[./]", word.text))]


def _arguments(call: Printing) -> Lines:
    name, texts = call.command.name, [word.text for word in call.command.words[1:]]
    if name == "dirname" and len(texts) == 1:
        return [os.path.dirname(texts[0].rstrip("/")) or ("/" if texts[0].startswith("/") else ".")]
    if name == "basename" and len(texts) in (1, 2) and not texts[0].startswith("-"):
        return [os.path.basename(texts[0].rstrip("/")).removesuffix("".join(texts[1:]))]
    if name == "printf" and texts and re.fullmatch(r"%s(?:\\[n0])" if texts[2:] else r"%s(?:\\[n0])?", texts[0]):
        return texts[1:]
    if name == "printf" and len(texts) == 1 and not re.search(r"%|\\[^n]", texts[0]):
        return texts[0].split("\\n")
    if name == "echo" and not any("\\" in text for text in texts):
        return re.sub(r"^(?:-[neE]+ )+", "", " ".join(texts)).split("\n")
    return None


def _lines(call: Printing) -> Lines:
    names = [word.text for word in call.arguments.of(ArgumentRole.READ)] or ["-"]
    parts = [call.input() if name == "-" else call.read(os.path.join(call.folder, name)) for name in names]
    lines = [line for part in parts for line in part or ()]
    return None if None in parts else _filtered(lines, call.arguments)


def _filtered(lines: list[str], arguments: Arguments) -> list[str]:
    patterns = [part for word in arguments.of(ArgumentRole.PATTERN) for part in ("-e", word.text)]
    if (
        arguments.name != "grep"
        or not patterns
        or not {*arguments.options} <= {"-E", "-F", "-e", "-i", "-v", "-w", "-x"}
    ):
        return lines
    passed = matching_lines(lines, [*(option for option in arguments.options if option != "-e"), *patterns])
    return [*passed, *(line for line in lines if line.endswith(ANY_FILE))]


def _names(call: Printing) -> Lines:
    given = [word.text for word in call.arguments.of(ArgumentRole.LIST)]
    hidden = call.arguments.has(call.arguments.program.hidden)
    names = [*given, *["..", "."] * call.arguments.has("-a -f --all")]
    for name in [] if call.arguments.has("-d --directory") else given or ["."]:
        entries = call.folders.entries(os.path.join(call.folder, name))
        names += [entry.name for entry in entries if hidden or entry.name[0] != "."]
    return names


def _files(call: Printing) -> Lines:
    sweep, names = sweep_of(call.arguments), []
    for root in [word.text for word in call.arguments.of(ArgumentRole.READ, ArgumentRole.LIST)] or [""]:
        start = os.path.join(call.folder, root)
        if not (sweep and call.folders.view.isdir(start) and call.folders.places.locate(start).inside):
            names.append(root)
            continue
        paths = [entry.path for entry in files_in(start, sweep, call.folders)]
        if sweep.search:
            notable = {path for path in paths if call.folders.stands_out(os.path.normpath(path))}
            paths = [path for path in paths if path not in notable] + matching_files(
                sorted(notable), sweep, call.folders.view
            )
        names += [root + path[len(start) :] for path in paths if call.folders.view.isfile(path) or not sweep.search]
    return names


def _found(call: Printing) -> Lines:
    find = Find(call.command.words[1:])
    if any(action.name not in ("-print", "-print0") for action in find.actions):
        return None
    find.search(call.folder, call.folders)
    return found_by(find, [name for action in find.actions for name in action.files], call.folder, call.folders.view)


def _tracked(call: Printing) -> Lines:
    pathspecs = [word.text for word in call.arguments.of(ArgumentRole.SOURCE)]
    return (
        None
        if call.arguments.of(ArgumentRole.FOLDER)
        else listed_by_git(["ls-files", "-z", "--", *pathspecs], call.folder, call.folders.view)
    )


def _changed(call: Printing) -> Lines:
    words = [word.text for word in call.arguments.after_subcommands]
    is_plain = all(not word.startswith("-") or _PLAIN_DIFF.fullmatch(word) for word in words)
    if not is_plain or call.arguments.of(ArgumentRole.FOLDER, ArgumentRole.SETTING):
        return None
    return listed_by_git(["diff", "-z", "--no-ext-diff", *words], call.folder, call.folders.view)


def _top(call: Printing) -> Lines:
    folder = Path(call.folder)
    return next(([str(top)] for top in (folder, *folder.parents) if call.folders.view.lexists(f"{top}/.git")), None)


_PRINTERS: Mapping[str, Callable[[Printing], Lines]] = {
    "token": _token,
    "id": lambda call: ["0"],
    "programs": lambda call: [os.path.join("/usr/bin", word.text) for word in call.arguments.of(ArgumentRole.TEXT)],
    "folder": lambda call: [call.folder],
    "top": _top,
    "scratch": lambda call: [SCRATCH],
    "paths": lambda call: [os.path.join(call.folder, word.text) for word in call.arguments.of(ArgumentRole.LIST)],
    "arguments": _arguments,
    "lines": _lines,
    "names": _names,
    "files": _files,
    "found": _found,
    "tracked": _tracked,
    "changed": _changed,
}
