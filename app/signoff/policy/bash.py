"""Reads a command line with tree-sitter-bash.

That grammar was made for highlighting, and it differs from bash without reporting an error: it takes CR for a space,
splits a word at a line continuation, joins a line that starts with a backslash to the one before, and overlooks
backticks in a here-document. So every token, and every gap between tokens, is checked against bash's own rules, and
any disagreement is a doubt.
"""

import re
import sys
from functools import cache
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from signoff.core.slicing import slices
from signoff.policy.bash_flow import Flow, fed_by, input_redirects, last_command
from signoff.policy.commands import Assignment, Output, Part, Redirect, Script, ShellCommand, Variable, Word

UNPARSED = "its syntax is wrong or unusual"
_TOO_DEEP = "it is nested too deeply to check"
_LONGEST = 1_000_000
_DEEPEST = 30
"""Of substitutions. Each level holds the text of all those inside it."""
_READ_SIZE = 256
"""The parser lets other threads run only when it calls back for more."""
_ESCAPED_AT_ONCE = 16_000
DEVICES = frozenset({"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"})
HAS_OLD_BASH = sys.platform == "darwin"

_SEQUENCES = {"program", "subshell", "compound_statement", "command_substitution", "process_substitution"}
_PLAIN = _SEQUENCES | {"list", "pipeline", "negated_command", "redirected_statement", "herestring_redirect"}
_ON_ONE_LINE = {"command", "redirected_statement", "file_redirect", "herestring_redirect", "negated_command"}
_ON_ONE_LINE |= {"declaration_command", "unset_command"}
_REDIRECTS = {"file_redirect", "herestring_redirect", "heredoc_redirect"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_EXPANSIONS = {"simple_expansion", "expansion", "arithmetic_expansion"} | _SUBSTITUTIONS
_WORDS = {"word", "number", "string", "raw_string", "ansi_c_string", "concatenation", "brace_expression"} | _EXPANSIONS
_KEYWORDS = {"!", "{", "}", "[", "[[", "if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done"}

_NOT_A_LETTER = re.compile(r"\W")
_UNUSABLE = re.compile("[\0\1\ud800-\udfff]")  # No argument holds these, but for \1, which expansion uses.
_BLANK = re.compile(rb"(?:[ \t]|\\\n)*")
_BLANK_LINES = re.compile(rb"(?:[ \t\n]|\\\n)*")
_WORD_END = re.compile(rb"(?:\\\n)*(?:[ \t\n;&|)]|[<>](?!\()|\Z)")
_LOST_DASH = re.compile(rb"[ \t]+-[ \t]*(?=<<[^<])")  # tree-sitter drops the dash of `python - <<EOF`.
_BARE = re.compile(r"""(?:\\[^\n]|[^\x00-\x20\x7f|&;()<>"'`$\\])++""")
_QUOTED = re.compile(r"""(?:\\.|[^"`$\\]|\$(?![\w({\[@*#?!$-]|\\\n))*+""", re.DOTALL)
_ANSI_C = re.compile(r"\$'(?:\\.|[^'\\])*+'", re.DOTALL)
_HARMLESS = re.compile(r"\$(?:\w+|[-@*#?!$]|\{\w+(?::?-[\w./-]*)?\}|\(\([\d +*/%-]+\)\))", re.ASCII)
_VARIABLE = re.compile(r"\$(?:(\w+|[-@*#?!$])|\{(\w+|[@*])(?:(:?-|%%?|##?|//?)([\w./*?+, -]*))?\})", re.ASCII)
_RUNS_SOMETHING = re.compile(r"`|[$<>]\(|\\\n")


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def parse(line: str) -> Script:
    if len(line) > _LONGEST:
        return Script(doubts=["it is too long to check"])
    reader = _Reader(source := _UNUSABLE.sub("?", line).encode())
    # The tree keeps this function, and the collector cannot see into a tree: a path to the reader would leak both.
    tree = Parser(_language()).parse(lambda offset, _: source[offset : offset + _READ_SIZE])
    reader.expect(not tree.root_node.has_error and not _UNUSABLE.search(line))
    reader.read(tree.root_node)
    return reader.script


class _Reader:
    def __init__(self, source: bytes) -> None:
        self.source = source
        self.script = Script()
        self._unread: list[Node] = []
        self._closing_backticks: set[int] = set()
        self._lost_dashes: set[int] = set()
        self._substituted_until = 0
        self._flow = Flow()
        self._substitution_ends: list[int] = []
        self._fed = bytearray()
        """1 for each byte of the source in which a command reads redirected input."""
        self._reopens_stream = False

    def expect(self, agreed: object) -> None:
        if not agreed and UNPARSED not in self.script.doubts:
            self.script.doubts.append(UNPARSED)

    def read(self, root: Node) -> None:
        start, end = (root.children[0].start_byte, root.children[-1].end_byte) if root.children else (0, 0)
        self.expect(_BLANK_LINES.fullmatch(self.source[:start]) and _BLANK_LINES.fullmatch(self.source[end:]))
        self._unread.append(root)
        while self._unread:  # no recursion: a long chain is a deep tree
            node = self._unread.pop()
            waiting = len(self._unread)
            self._statement(node)
            self._unread[waiting:] = reversed(self._unread[waiting:])
        self.expect(not self._lost_dashes)
        # On Linux, `cat < a > /dev/stdin` opens `a` anew, for writing.
        self.expect(not self._reopens_stream or all(redirect.writes for redirect in self.script.redirects))

    def _text(self, node: Node) -> str:
        return self._between(node.start_byte, node.end_byte)

    def _between(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="replace")

    def _follows(self, node: Node, characters: bytes) -> bool:
        before = self.source[max(0, node.start_byte - 2) : node.start_byte]
        return not before or (before[-1] in characters and before[:-1] != b"\\")

    def _statement(self, node: Node) -> None:
        kind = node.type
        if kind in _SUBSTITUTIONS and self._is_too_deep(node):
            self.script.doubts += [_TOO_DEEP] * (_TOO_DEEP not in self.script.doubts)
            return
        self._flow.enter(node)
        if kind == "comment":
            self.expect(self._follows(node, b" \t\n;&|(") and "\n" not in self._text(node))
            self.script.plain &= node.start_byte >= self._substituted_until
        elif kind == "heredoc_redirect":
            self._heredoc(node)
        elif kind in _WORDS - _SUBSTITUTIONS:
            self._word(node)
        elif not node.children:
            self.expect(not node.is_named or not _RUNS_SOMETHING.search(self._text(node)))
            self.expect(kind not in _KEYWORDS or _WORD_END.match(self.source, node.end_byte))
        else:
            self._check_gaps(node, node.children)
            if kind == "command":
                self._command(node)
            elif kind == "file_redirect":
                self._redirect(node)
            elif kind == "variable_assignment":
                self.script.plain = False
                self._set_variable(node, self._assignment(node))
            else:
                self._compound(node)

    def _note_fed(self, span: range) -> None:
        self._fed += bytes(max(0, span.stop - len(self._fed)))
        self._fed[span.start : span.stop] = b"\1" * len(span)

    def _is_too_deep(self, substitution: Node) -> bool:
        around = [end for end in self._substitution_ends if end > substitution.start_byte]
        self._substitution_ends = [*around, substitution.end_byte]
        return len(around) >= _DEEPEST

    def _check_gaps(self, node: Node, children: list[Node]) -> None:
        for left, right in pairwise(children):
            gap = self.source[left.end_byte : right.start_byte]
            if right.type == "heredoc_redirect" and gap and _LOST_DASH.match(self.source, left.end_byte):
                self._lost_dashes.add(left.end_byte)
                continue
            one_line = node.type in _ON_ONE_LINE or right.type in ("&&", "||", "|", "|&", "&")
            self.expect((_BLANK if one_line else _BLANK_LINES).fullmatch(gap))
            if node.type in _SEQUENCES and left.is_named and right.is_named and right.type != "comment":
                self.expect(b"\n" in gap.replace(b"\\\n", b"") or children[0].type == "((")

    def _compound(self, node: Node) -> None:
        kind, opening = node.type, node.children[0].type
        self.script.plain &= kind in _PLAIN and opening != "(("
        if kind in ("for_statement", "while_statement"):
            repeated = node.children[-1] if kind == "for_statement" else node
            self.script.loops.append(range(repeated.start_byte, repeated.end_byte))
        if kind == "for_statement":
            self._loop(node)
            return
        if kind == "redirected_statement" and input_redirects(node):
            self._note_fed(fed_by(node))
        elif kind in ("declaration_command", "unset_command"):
            self._declaration(node)
        elif kind in _SUBSTITUTIONS:
            self._substituted_until = max(self._substituted_until, node.end_byte)
            self.expect(not self._text(node).lstrip().startswith("$(("))
            self.expect(opening in ("$(", "<(", ">(", "`"))
        if opening == "`":
            # bash finds the closing backtick first, whatever the quotes, and reads the inside a second time.
            self.expect(not re.search(r"[`\\#]", self._text(node).lstrip()[1:-1]))
            self._closing_backticks.add(node.end_byte - 1)
        elif opening == "[":  # To bash this is a simple command, which an operator ends.
            self.expect(not re.search(r"[;&|<>\n]", self._text(node)))
        elif kind == "subshell":
            self.expect(not self._text(node).replace("\\\n", "").startswith("(("))
        elif kind == "herestring_redirect":
            self._check_descriptor(node)
            self._word(node.children[-1])
            self.expect(all(child.type in ("<<<", "file_descriptor") for child in node.children[:-1]))
            return
        self._unread += node.children

    def _command(self, node: Node) -> None:
        words: list[Word] = []
        assignments: list[Word] = []
        for child in node.children:
            if child.type in _REDIRECTS:
                self._unread.append(child)
            elif child.type == "variable_assignment":
                assignments.append(self._assignment(child))
            else:
                words.append(self._word(child.children[0] if child.type == "command_name" else child))
        self.expect(words)
        source = self._text(node)
        if node.end_byte in self._lost_dashes:
            self._lost_dashes.remove(node.end_byte)
            words, source = [*words, Word("-")], f"{source} -"
        if words:
            start = node.start_byte
            is_fed = bool(input_redirects(node)) or any(self._fed[start : start + 1])
            move = self._flow.move_of(node) if any(word.text in ("cd", "pushd", "popd") for word in words[:4]) else None
            given = self._input(self._flow.source_of(node))
            self.script.commands.append(
                ShellCommand(tuple(words), tuple(assignments), source, start, given, is_fed, move)
            )

    def _input(self, source: Node | None) -> Word | Redirect | Output | None:
        if source is None or (source.children[:1] and source.children[0].type == "file_descriptor"):
            return None
        if source.type == "heredoc_redirect":
            parts = {child.type: self._text(child) for child in source.children}
            text = parts.get("heredoc_body", "")
            is_literal = parts.get("heredoc_start", "").startswith(("'", '"')) or not re.search(r"[$`\\]", text)
            return Word(text, is_literal, (_escaped(text) if is_literal else Output(None),))
        if source.type not in _REDIRECTS:
            return Output(source.start_byte if source.type == "command" else None)
        target = source.children[-1]
        if target.type == "process_substitution":
            return Output(_printer(target))
        word = _Reader(self.source)._word(target)  # by another reader, so that what it runs is not counted twice
        return word if source.type == "herestring_redirect" else Redirect(word, source.start_byte, writes=False)

    def _loop(self, node: Node) -> None:
        name, body = node.child_by_field_name("variable"), node.children[-1]
        values = node.children_by_field_name("value")
        words = tuple(map(self._word, values)) or None
        holds_in = range(body.start_byte, body.end_byte)
        self.script.assignments.append(Assignment(self._text(name or node), words, node.start_byte, holds_in, True))
        self._unread += [child for child in node.children if child not in values]

    def _declaration(self, node: Node) -> None:
        """Its plain assignments are read like any other. Any other argument may set a variable out of our sight."""
        for child in node.children[1:]:
            if child.type == "variable_name":
                if node.type == "unset_command":
                    self.script.assignments.append(Assignment(self._text(child), (Word("", parts=("",)),)))
            elif child.type != "variable_assignment" and not re.fullmatch("-[aAfgiprvx]+", self._text(child)):
                self.script.assignments.append(Assignment("*", None))

    def _set_variable(self, node: Node, word: Word) -> None:
        name, _, text = word.text.partition("=")
        values = (Word(text, word.literal, word.parts[1:]),) if word.parts and name.isidentifier() else None
        holds_in = self._flow.following(node, cannot_fail=True)
        self.script.assignments.append(Assignment(re.split(r"\W", name)[0], values, node.start_byte, holds_in))

    def _assignment(self, node: Node) -> Word:
        name, operator, *values = node.children
        target = self._between(name.start_byte, operator.end_byte)
        if not re.fullmatch(r"[A-Za-z_]\w*\+?=", target, re.ASCII):
            self.expect(name.type == "subscript")
            self.script.plain = False
            self._unread.append(name)
        if not values:
            self.expect(_WORD_END.match(self.source, node.end_byte))
            return Word(target, parts=(target, ""))
        self.expect(len(values) == 1 and values[0].start_byte == operator.end_byte)
        if values[0].type == "array":
            self.script.plain = False
            self._unread += values
            return Word(self._text(node), literal=False)
        value = self._word(values[0])
        return Word(target + value.text, value.literal, (target, *value.parts))

    def _check_descriptor(self, node: Node) -> None:
        if node.children[0].type == "file_descriptor":
            self.expect(self._text(node.children[0]).isdigit() and self._follows(node, b" \t\n;&|("))
        else:  # A number or {name} just before the operator is no argument: {name}> even sets a variable.
            before = self.source[max(0, node.start_byte - 80) : node.start_byte].replace(b"\\\n", b"")
            self.expect(not re.search(rb"(?:(?:^|[\s;|(])\d+|\})\Z", before))

    def _redirect(self, node: Node) -> None:
        self._check_descriptor(node)
        operator, *rest = (child for child in node.children if child.type != "file_descriptor")
        targets = [self._word(child) for child in rest]
        # Words after the target are the command's arguments, which tree-sitter files under the redirect.
        self.expect(len(targets) == (0 if operator.type.endswith("-") else 1))
        self.expect(targets or _WORD_END.match(self.source, node.end_byte))
        for child, target in zip(rest[:1], targets, strict=False):
            copies = operator.type in (">&", "<&") and re.fullmatch("[0-9]+|-", self._text(child))
            self._reopens_stream |= operator.type != "<" and target.text in DEVICES - {"/dev/null"}
            if copies or target.text in DEVICES or child.type == "process_substitution":
                continue
            self.expect(operator.type not in (">&", "<&"))  # bash expands the name after these twice.
            self.script.redirects.append(Redirect(target, node.start_byte, writes=operator.type != "<"))
            self.script.plain &= operator.type == "<" and target.literal  # It could expand to /dev/tcp/host/port.

    def _heredoc(self, node: Node) -> None:
        self._check_descriptor(node)
        parts = {child.type: child for child in node.children}
        start, end, body = parts.get("heredoc_start"), parts.get("heredoc_end"), parts.get("heredoc_body")
        header = [child for child in node.children if child not in (body, end)]
        self._unread += [child for child in header if child != start] + (body.named_children if body else [])
        opening = re.fullmatch(r"""(['"]?)([\w.-]+)\1""", self._text(start)) if start else None
        if not (start and end and opening):
            self.expect(False)
            return
        self._check_gaps(node, header)
        self.expect(_WORD_END.match(self.source, start.end_byte) and not node.children_by_field_name("argument"))
        self.expect(header[-1].type != "comment" or self._follows(header[-1], b" \t"))
        line_end = self.source.find(b"\n", start.end_byte)
        self.expect(header[-1].end_byte <= line_end and not self.source[header[-1].end_byte : line_end].strip(b" \t"))
        text, _, last = self._between(line_end, end.end_byte).rpartition("\n")
        self.expect((last.lstrip("\t") if "<<-" in parts else last) == opening[2])
        self.expect(self.source[end.end_byte : end.end_byte + 1] in (b"", b"\n"))
        self.expect(not re.search(rf"\n\t*{re.escape(opening[2])}(?:\n|\Z|.*\))", text))
        if not opening[1]:
            self.expect(not re.search(r"`|\$[({\[]|\\(?:\n|\Z)", _HARMLESS.sub("", text)))
        if node.start_byte < self._substituted_until and (HAS_OLD_BASH or not opening[1]):
            # bash 3.2, which macOS has, ends a substitution at a parenthesis in a here-document.
            self.script.plain &= not re.search(r"[()`$]", re.sub(r"\([\w ,./-]*\)", "", text))

    def _word(self, node: Node) -> Word:
        self.expect(node.end_byte in self._closing_backticks or _WORD_END.match(self.source, node.end_byte))
        self.expect(not self._text(node).startswith(("#", " ", "\t", "\n")))
        parts = node.children if node.type == "concatenation" else [node]
        self.expect(sum(part.end_byte - part.start_byte for part in parts) == node.end_byte - node.start_byte)
        pieces = [self._piece(part) for part in parts]
        bare = "".join(self._text(part) if part.type in ("word", "number") else "_" for part in parts)
        expands = re.search(r"[*?]|^~|^=\w|[=:]~|\[.*\]|\{.*(?:,|\.\.)", re.sub(r"\\.", "_", bare)[:4096])
        literal = all(piece.literal for piece in pieces) and not expands and len(bare) <= 4096
        made_of = [part for piece in pieces for part in piece.parts]
        if re.search(r"\$\w+\{.*\}", self._text(node)[:4096]):  # bash expands the braces first, into other names
            made_of.append(Output(None, quoted=False))
        return Word("".join(piece.text for piece in pieces), literal, tuple(made_of))

    def _piece(self, node: Node) -> Word:
        kind, text = node.type, self._text(node)
        if kind == "string":
            return self._string(node)
        if kind == "raw_string":
            self.expect(re.fullmatch("'[^']*'", text))
            return Word(text[1:-1], parts=(_escaped(text[1:-1]),))
        if kind == "ansi_c_string":
            self.expect(_ANSI_C.fullmatch(text))
            return (
                Word(text, False, (Output(None),)) if "\\" in text else Word(text[2:-1], parts=(_escaped(text[2:-1]),))
            )
        if kind in _EXPANSIONS:
            self.expect(text == text.lstrip())
            return self._expansion(node, quoted=False)
        if kind == "$":
            self.expect(text == "$" and _WORD_END.match(self.source, node.end_byte))
        elif not _BARE.fullmatch(text):
            self.expect(False)
            self._unread += node.children
        return Word(re.sub(r"\\(.)", r"\1", text), kind != "brace_expression", (text,))

    def _string(self, node: Node) -> Word:
        self.expect(self._text(node).startswith('"'))
        position, text, literal = node.start_byte + 1, "", True
        parts: list[Part] = []
        for child in node.children:
            if child.type in _EXPANSIONS:
                source = self.source[child.start_byte : child.end_byte]
                start = child.end_byte - len(source.lstrip())  # tree-sitter counts the blanks before it in
                before, expansion = self._quoted(position, start, followed=True), self._expansion(child, quoted=True)
                text += before + expansion.text
                parts += [_escaped(before), *expansion.parts]
                position, literal = child.end_byte, False
        last = self._quoted(position, node.end_byte - 1)
        return Word(text + last, literal, (*parts, _escaped(last)))

    def _quoted(self, start: int, end: int, followed: bool = False) -> str:
        text = self._between(start, end)
        self.expect(_QUOTED.fullmatch(text) and not (followed and text.endswith("$")))
        return re.sub(r'\\\n|\\([$`"\\])', r"\1", text)

    def _expansion(self, node: Node, *, quoted: bool) -> Word:
        text = self._text(node).lstrip()
        if node.type in _SUBSTITUTIONS:
            self._unread.append(node)
        elif not _HARMLESS.fullmatch(text):
            # Arithmetic, a subscript or ${x@P} runs what a variable holds, and `$_` holds the last argument.
            self.script.plain = False
            for substitution in _substitutions_in(node):
                self._unread.append(substitution)
                text = text.replace(self._text(substitution).lstrip(), "_", 1)
            self.expect(node.type != "simple_expansion" and not re.search(r"[`'\\\n]|.[$<>]\(|^\$\{[\s|]", text))
            self.script.assignments += [Assignment(name, None) for name in re.findall(r"\$\{(\w+):?=", text)]
        return Word(self._text(node).lstrip(), False, (self._value_of(node, quoted),))

    def _value_of(self, node: Node, quoted: bool) -> Part:
        text = self._text(node).lstrip()
        if node.type == "process_substitution":
            return "/dev/stdin"
        if node.type == "command_substitution":
            return Output(_printer(node), quoted)
        if node.type == "arithmetic_expansion" or text.startswith("${#"):
            return "0"
        if found := _VARIABLE.fullmatch(text):
            return Variable(found[1] or found[2], node.start_byte, quoted, found[3] or "", found[4] or "")
        return Output(None, quoted and "@" not in text)


def _escaped(text: str) -> str:
    """It begins with an escaped NUL, which stands for nothing, so that an empty quoted text stays a word."""
    return "\\\0" + "".join([_signs_escaped(piece) for piece in slices(text, _ESCAPED_AT_ONCE)])


def _signs_escaped(text: str) -> str:
    return text.translate({ord(sign): f"\\{sign}" for sign in _NOT_A_LETTER.findall("".join(set(text)))})


def _printer(substitution: Node) -> int | None:
    """The position of the one command whose output a substitution gives."""
    inside = substitution.named_children
    command = last_command(inside[0], through={"pipeline"}) if len(inside) == 1 else None
    return command.start_byte if command else None


def _substitutions_in(node: Node) -> list[Node]:
    found, unread = [], list(node.children)
    while unread:
        if (child := unread.pop()).type in _SUBSTITUTIONS:
            found.append(child)
        else:
            unread += child.children
    return found
