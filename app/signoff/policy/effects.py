"""What one command does by itself to files and URLs, given the roles of its arguments."""

import os
import re

from signoff.core.patches import changes_in
from signoff.core.tools import Action
from signoff.core.value import Value
from signoff.policy import snippets
from signoff.policy.commands import Doubt, ShellCommand, Word
from signoff.policy.files import Files
from signoff.policy.folders import TooManyFiles
from signoff.policy.options import Arguments
from signoff.policy.outputs import Lines, sweep_of
from signoff.policy.programs import ArgumentRole
from signoff.policy.shell_state import ShellState

_FILES = (
    ArgumentRole.LIST,
    ArgumentRole.LOOK,
    ArgumentRole.SOURCE,
    ArgumentRole.NAME,
    ArgumentRole.ANY,
    ArgumentRole.READ,
    ArgumentRole.WRITE,
    ArgumentRole.MOVE,
)


class Call(Value):
    """A command whose words are expanded, in one of the folders in which it may run."""

    command: ShellCommand
    arguments: Arguments
    folder: str
    shell: ShellState

    def path(self, word: Word) -> str:
        return os.path.join(self.folder, word.text)

    def input(self) -> Lines:
        return self.shell.input_of(self.command, self.folder)


def add_files(call: Call, files: Files) -> None:
    """Raises `TooManyFiles`, once all that is plain has been added."""
    _add_named(call, files)
    _add_copies(call, files)
    _add_from_code(call, files)
    if call.arguments.program.default == ArgumentRole.PATCH:
        _add_patched(call, files)
    _check_scripts(call.arguments)


def urls_of(arguments: Arguments) -> list[str]:
    """An empty one is computed."""
    urls = []
    for word in arguments.of(ArgumentRole.URL):
        if word.doubt:
            urls.append("")
        elif re.match(r"(?!file:)\w+://", word.text, re.IGNORECASE):
            urls.append(word.text)
        elif re.match(r"[\w-]+(?:\.[\w-]+)+(?:[:/]|$)", word.text):
            urls.append(f"http://{word.text}")
    return urls


def _add_named(call: Call, files: Files) -> None:
    arguments, program, sweep = call.arguments, call.arguments.program, sweep_of(call.arguments)
    bases = list(map(call.path, arguments.of(ArgumentRole.BASE)))
    starts = [call.folder, *bases]
    for role, word in arguments.values:
        if role in _FILES:
            files.use(role, word, starts, sweep)
        elif role is ArgumentRole.MOUNT:
            source = re.search(r"(?:^|,)(?:source|src)=([^,]*)", word.text)
            files.use(ArgumentRole.NAME, word.holding(source[1] if source else word.text.partition(":")[0]), starts)
        elif role is ArgumentRole.BASE:
            files.use(ArgumentRole.READ, word, [call.folder])
        elif role is ArgumentRole.URL and (
            local := re.match(r"file:(?://(?:localhost)?)?(.*)", word.text, re.IGNORECASE)
        ):
            files.use(ArgumentRole.READ, word.holding(local[1]), starts)
        elif role in (ArgumentRole.URL, ArgumentRole.ELSEWHERE):
            files.use(ArgumentRole.LOOK, word, starts)
        elif word.doubt is Doubt.UNKNOWN_WORDS and program.operands != "text*":  # one of them may be a file
            files.use(ArgumentRole.ANY, word, starts)
    if program.default not in ("", ArgumentRole.PATCH) and not arguments.has_file_operand:
        files.use(ArgumentRole(program.default), Word("."), bases or starts, sweep)


def _add_copies(call: Call, files: Files) -> None:
    sources, targets = call.arguments.of(ArgumentRole.READ, ArgumentRole.MOVE), call.arguments.of(ArgumentRole.TARGET)
    sweep = sweep_of(call.arguments)
    if targets and not sources and call.command.name == "ln":  # `ln -s a` makes its link here
        sources, targets = targets, [Word(".")]
        files.use(ArgumentRole.MOVE, sources[0], [call.folder], sweep)
    for target in targets:
        files.use(ArgumentRole.WRITE, target, [call.folder])
        if target.doubt or target.text.startswith("/dev/"):
            continue
        for source in sources:
            files.copy(call.path(source), path := call.path(target), sweep)
            if call.arguments.has("-s --symbolic --symbolic-link"):  # a link's text is read from the link's folder
                files.use(
                    ArgumentRole.MOVE,
                    source,
                    [path if files.folders.view.isdir(path) else os.path.dirname(path)],
                    sweep,
                )


def _add_from_code(call: Call, files: Files) -> None:
    code = [word.text for word in call.arguments.of(ArgumentRole.CODE)]
    if call.arguments.program.runs_input and isinstance(call.command.input, Word):
        code.append(call.command.input.text)
    for text in snippets.strings_in("\n".join(code)):
        files.use(ArgumentRole.CODE, Word(text), [call.folder])


def _add_patched(call: Call, files: Files) -> None:
    patches: list[Lines] = []
    for word in call.arguments.of(ArgumentRole.PATCH):
        if "\n" in word.text:
            patches.append(word.text.split("\n"))
        elif word.text != "-":
            files.use(ArgumentRole.READ, word, [call.folder])
            patches.append(call.shell.read(call.path(word)))
    for lines in patches or [call.input()]:
        if not (changes := changes_in("\n".join(lines or ()) + "\n", lambda name: name)):
            raise TooManyFiles("signoff cannot read the patch")
        for name in {name for change in changes for name in (change.path, change.moved_to) if name}:
            parts = name.split("/")
            takes_off_folders = call.command.name == "patch" or call.arguments.has("-p")
            for start in range(len(parts) if takes_off_folders else 1):
                files.touch(Action.EDIT, os.path.join(call.folder, "/".join(parts[start:])))


def _check_scripts(arguments: Arguments) -> None:
    if hiding := [
        option for option in arguments.options if arguments.program.options.get(option) is ArgumentRole.UNKNOWN
    ]:
        raise TooManyFiles(f"{arguments.name} has the option {hiding[0]}")
    for role, is_plain in ((ArgumentRole.SED, snippets.is_plain_sed), (ArgumentRole.AWK, snippets.is_plain_awk)):
        scripts = arguments.of(role)
        if any(word.doubt for word in scripts) or not is_plain("\n".join(word.text for word in scripts)):
            raise TooManyFiles(f"the script of {role} is computed, or may read, write or run something")
    changes = len(arguments.values) > 1 or arguments.has("-e --edit --unset --unset-all --remove-section")
    only_reads = arguments.name == "git config" and not changes
    if arguments.of(ArgumentRole.SETTING) and not only_reads and arguments.has("--global --system"):
        raise TooManyFiles("it changes your own git config")
    for word in [] if only_reads else arguments.of(ArgumentRole.SETTING):
        if word.doubt or not snippets.is_plain_setting(word.text):
            raise TooManyFiles(f"it changes the setting {word.text.partition('=')[0][:100]}")
