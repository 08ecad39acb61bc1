"""The same keys on the same texts, in the vim mode and in real vim."""

import copy
import json
import random
import re
import shutil
import subprocess

import pytest

from tests.widgets.prompt.vim_typing import ESC, Typist

SCRIPT = r"""
set encoding=utf-8 nojoinspaces shiftwidth=2 expandtab backspace=2 noesckeys belloff=all nomore report=999
let results = []
for [text, keys] in json_decode(join(readfile('cases.json')))
  enew!
  call setline(1, split(text, "\n", 1))
  let &undolevels = &undolevels
  silent! call feedkeys(keys, 'ntx')
  let ahead = getline(1, line('.') - 1) + [strpart(getline('.'), 0, col('.') - 1)]
  call add(results, [join(getline(1, '$'), "\n"), strchars(join(ahead, "\n"))])
endfor
call writefile([json_encode(results)], 'results.json')
qall!
"""
# Sets all that vim would keep from the case before: the last find, the registers and the last change.
RESET = f'ggOab{ESC}0/b\n0fb0yl"_ddgg0'
WORDS = ["a", "ab", "Cab", "b_1", "a.b", "--", ",", "e\u0301a", "日本", "é", "(a b)", "{", "}", "(", ")", "[a[b]]"]
GAPS = [" "] * 6 + ["", "  ", "\n", "\n", "\n\n", "\n  ", " \n"]
COUNTED = [*"hjklwWbBeE$G+-_{};,|", "ge", "gE", "gg", "fa", "Fa", "tb", "Tb", "t ", "f日", "/ab\n", "?a \n", "n", "N"]
OBJECTS = ["w", "W", "p", "(", "b", "]", "{", '"']


def text_of(pick):
    words = WORDS + ['"a b"', '""'] * pick.randrange(2)
    return "".join(pick.choice(words) + pick.choice(GAPS) for _ in range(pick.randrange(1, 14)))[
        : -pick.randrange(1, 3)
    ]


def count(pick):
    return pick.choice(["", "", "", "2", "3"])


def motion(pick):
    return pick.choice(["0", "^", "%"]) if pick.random() < 0.1 else count(pick) + pick.choice(COUNTED)


def text_object(pick):
    return pick.choice("ia") + pick.choice(OBJECTS)


def command(pick):
    # If a change fails, these are read as commands, and must be some that both know.
    typed = pick.choice(["", "e", "e l", "b\nw"]) + ESC
    operand = pick.choice([motion, motion, text_object])(pick)
    operator = pick.choice(["d", "d", "y", "gU", "g~", ">", "<"])
    selection = pick.choice("vvV") + pick.choice([motion(pick), motion(pick) + "o" + motion(pick), text_object(pick)])
    return pick.choice(
        [
            motion(pick),
            count(pick) + operator + operand,
            count(pick) + operator + operator[-1],
            "c" + operand + typed,
            count(pick) + pick.choice([*"iaIAoOsSC", "cc"]) + typed,
            count(pick) + pick.choice([*"xXDYpPJ~", "gJ", "rz", "r\n"]),
            selection + pick.choice([*"dyxJ~uU<>DpP", "rz", "c" + typed]) + ESC,
            count(pick) + ".",
        ]
    )


def is_left_out(keys, earlier, typist):
    """Where the vim mode departs from vim on purpose."""
    draft, cursor = typist.buffer.draft, typist.buffer.cursor
    trial = copy.deepcopy(typist).type(keys)
    return (
        ("%" in keys and '"' in draft.text)  # vim skips brackets in quotes
        or ("{" in keys and "\n" not in draft.text)  # vim 9.0 goes to the end of the only line
        or (re.search("[ia][wW]", keys) and draft.line_start(cursor) == draft.line_end(cursor))  # it takes a neighbour
        or re.match(r"\d?g[~U]\d?[|0^hTF;,{bB]", keys)  # with no text to change, it changes the line
        or re.match(r"(\d(c|d|y|g.|<|>)\d?|(c|d|y|g.|<|>)\d)(g[eE]|[bB])", keys)  # it fails at the start of the text
        or (re.match('[vV]i"', keys) and '""' in draft.text)  # it selects the quotes
        or re.match("V[ia]p", keys)  # it may take the next paragraph too
        or (trial.refusals > typist.refusals and re.search(r"[ia].|[}.]", keys))  # it moves although it fails
        # It repeats a change that failed, a visual put as a delete, and a join with fewer lines than were asked for.
        or (keys.endswith(".") and (trial.refusals or re.search(f"[pP]{ESC}|J", earlier)))
        or (re.search("[ycC]", keys) and trial.registers() == typist.registers())  # taking nothing empties its register
    )


def case(pick):
    text, keys = text_of(pick), RESET + f"{pick.randrange(1, 5)}G{pick.randrange(1, 12)}|"
    typist = Typist(text).type(keys)
    typist.refusals = 0
    for _ in range(pick.randint(1, 4)):
        if not is_left_out(more := command(pick), keys, typist):
            keys += more
            typist.type(more)
    return text, keys


def in_vim(cases, folder):
    (folder / "cases.json").write_text(json.dumps([(text, keys.replace("\n", "\r")) for text, keys in cases]))
    (folder / "script.vim").write_text(SCRIPT)
    command = ["vim", "-u", "NONE", "-i", "NONE", "-N", "-n", "--not-a-term", "-T", "dumb", "-S", "script.vim"]
    subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return json.loads((folder / "results.json").read_text())


def differences(cases, folder):
    for (text, keys), theirs in zip(cases, in_vim(cases, folder), strict=True):
        typist = Typist(text).type(keys)
        if (ours := [typist.text, typist.buffer.cursor]) != theirs:
            yield text, keys.removeprefix(RESET), ours, theirs


@pytest.mark.skipif(not shutil.which("vim"), reason="needs vim")
def test_random_commands_leave_the_text_and_the_cursor_as_vim_does(tmp_path):
    pick = random.Random(0)
    assert list(differences([case(pick) for _ in range(800)], tmp_path)) == []
