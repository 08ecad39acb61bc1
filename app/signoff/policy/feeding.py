"""The commands that `xargs`, `parallel` and `find` make by filling names into a template."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence

from signoff.core.tools import Action
from signoff.core.value import replace
from signoff.policy.commands import UNKNOWN_WORD, UNKNOWN_WORDS, Doubt, Word
from signoff.policy.effects import Call
from signoff.policy.files import Files
from signoff.policy.find import Find
from signoff.policy.outputs import ANY_FILE, found_by
from signoff.policy.programs import ArgumentRole

_REPLACEMENT = re.compile(r"\{[^}\s]*\}")


def find_commands(call: Call, files: Files) -> Iterator[tuple[list[Word], str]]:
    """Each with its folder. What `find` does by itself is added to `files`."""
    find = Find(call.command.words[1:])
    acts = [action for action in find.actions if action.command or action.name == "-delete"]
    for root in find.roots:
        files.use(ArgumentRole.READ if root.doubt and acts else ArgumentRole.LIST, root, [call.folder])
    for word in find.written:
        files.use(ArgumentRole.WRITE, word, [call.folder])
    if acts:
        find.search(call.folder, files.folders)
    for action in acts:
        for path in found_by(find, files.folders.sample(action.files, call.folder), call.folder, files.folders.view):
            if action.command:
                folder, name = os.path.split(path) if action.name.endswith("dir") else ("", path)
                yield _filled(action.command, ANY_FILE, Word(name, literal=False)), os.path.join(call.folder, folder)
            else:
                files.touch(Action.EDIT, os.path.join(call.folder, path))


def xargs_commands(call: Call, template: Sequence[Word]) -> list[list[Word]]:
    marks = [word.text for word in call.arguments.of(ArgumentRole.MARK) if word.text]
    if marks or call.arguments.has("-i --replace"):
        return [_filled(template, (marks or [ANY_FILE])[-1], item) for item in _items(call, UNKNOWN_WORD)]
    items = _items(call, UNKNOWN_WORDS)
    # Each item stands twice: as the last operand, and as one before it. With none, the command still runs once.
    commands = [[*template, *items], *([*template, item, item] for item in items)]
    return commands if call.arguments.has("-r --no-run-if-empty") else [*commands, [*template]]


def parallel_lines(call: Call, words: Sequence[Word]) -> Iterator[Word]:
    texts = [word.text for word in words]
    separators = [n for n, text in enumerate(texts) if text.startswith(":::")]
    end = separators[0] if separators else len(words)
    template, items = joined(words[:end]), list(words[end + 1 :]) or _items(call, UNKNOWN_WORD)
    is_plain = [texts[n] for n in separators] in ([], [":::"]) and {*_REPLACEMENT.findall(template.text)} <= {ANY_FILE}
    for item in items if is_plain else [UNKNOWN_WORD]:
        argument = '"$_"' if item.doubt else shlex.quote(item.text)
        pieces = _REPLACEMENT.split(template.text)
        line = argument.join(pieces) if pieces[1:] else f"{template.text} {argument}"
        yield replace(template, text=line) if end else item


def joined(words: Sequence[Word]) -> Word:
    doubt = max((word.doubt for word in words), default=Doubt.NONE)
    return Word(" ".join(word.text for word in words), all(word.literal for word in words), doubt=doubt)


def _items(call: Call, unknown: Word) -> list[Word]:
    lists, arguments = call.arguments.of(ArgumentRole.READ), call.arguments
    lines = call.shell.read(call.path(lists[-1])) if lists else call.input()
    by_line = not arguments.has("-d --delimiter") or any(
        word.text in ("\n", "\\n") for word in arguments.of(ArgumentRole.TEXT)
    )
    if lines is None or not by_line or any(re.search(r"""['"\\]""", line) for line in lines):
        return [unknown]
    texts = dict.fromkeys(text for line in lines for text in (line.strip(), *line.split()) if text)
    return [Word(text, literal=False) for text in texts or [ANY_FILE]]


def _filled(words: Sequence[Word], mark: str, item: Word) -> list[Word]:
    return [
        Word(word.text.replace(mark, item.text), False, doubt=max(word.doubt, item.doubt))
        if mark in word.text
        else word
        for word in words
    ]
