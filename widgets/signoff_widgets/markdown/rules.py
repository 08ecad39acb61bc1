"""Where our Markdown is stricter than CommonMark, so that paths and code outside backticks keep every character.

A mark counts only where prose would put it. In doubt it is shown: a stray star costs less than a wrong path.
"""

import re
from types import SimpleNamespace

from markdown_it import MarkdownIt, helpers, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, emphasis, strikethrough
from markdown_it.rules_inline.state_inline import Delimiter
from rich.cells import cell_len

from signoff_widgets.markdown.references import AFTER_CODE

_REACH = 256
"""How far around a mark its word is read."""
_WORD = re.compile(r"\S*")
_PYTHON_NAME = re.compile(r"__(?![A-Z][a-z]+__)[A-Za-z0-9]\w*?__(?![^\W_])|\*\*kwargs\b(?!\*)", re.ASCII)

# Each of these is matched against the part of the word before a run of marks, or the part after it.
_STARTS_WORD = re.compile(r"""(?:^|[—–…]|\*[/,]|\w-)[*_~(\["'“‘„«¿¡]*\Z""")
_ENDS_WORD = re.compile(r"""[*_~)\]"'”’“».,;:!?]*(?:\Z|[—–…]|['’]\w|-[^\W\d]|\]\(|\]\[|\[\^?\d)""")
_STARTS_NO_PHRASE = re.compile(r"[,;)\]}]|=(?!=)|[/.]\*")
_STARTS_GLOB = re.compile(r"[/\\?]|\.[\w{\[]|[-_]\w|[~#](?![\w~])|\$[a-z]")
_ENDS_GLOB = re.compile(r"(?:[/\\=_-]|^\.|^\.?[#~]|^\*?\.\S*\.)\Z")
_ENDS_OPERAND = re.compile(r"[\w)\]}/\\.*^=]\Z")

# Each of these is matched against all that stands between two marks that would pair.
_TWO_NAMES = re.compile(r"[A-Za-z0-9][\w.'-]*+.+\w", re.ASCII | re.DOTALL)
_FEW_WORDS = re.compile(r"[^\W_][\w'’-]*(?: [\w'’-]+)?")
_C_TYPE = r"\b(?:char|int|void|bool|float|double|long|short|unsigned|const|FILE|\w+_t)"
_POINTER_THEN_TYPE = re.compile(rf"[a-z_]\w*(?:[,;)\[]| =).*(?:{_C_TYPE}|\b[A-Z]\w+)", re.DOTALL)
_ENDS_WITH_TYPE = re.compile(rf"{_C_TYPE} ?\Z")

_ESCAPE = re.compile(r"\\(?:[*_`~\[\]<>]|\$\d)")
_ESCAPE_IN_MARKER = re.compile(r"(?:\\[-+#=|]|\d+\\[.)])")
_PATH_OR_PATTERN = re.compile(r"\\[^\W_]|\\\\|\\[.(+?]|\b[A-Za-z]:\\|(?:^|\W)\.\.?\\|[%~]\\|\\__|\w\\\*[.*]")
_LINK_TO_URL = re.compile(r"!?\[[^\]\n]*\]\(<?(?:https?://|mailto:)")
_AUTOLINK = re.compile(r"<(?:[A-Za-z][\w+.-]*://|mailto:)")
_UNDERLINE = re.compile(r"(=+|-+)[ \t]*")


def keep_code_whole(markdown: MarkdownIt) -> None:
    inline = markdown.inline.ruler
    inline.at("emphasis", _emphasis)
    inline.at("strikethrough", _strikethrough)
    inline.at("escape", _escape)
    inline.at("link", _link)
    inline.at("image", _image)
    inline.at("autolink", _autolink)
    markdown.inline.ruler2.after("balance_pairs", "code", _unpair_code)
    markdown.block.ruler.at("lheading", _underlined_heading)
    markdown.helpers = SimpleNamespace(  # type: ignore[assignment]
        parseLinkLabel=helpers.parseLinkLabel, parseLinkTitle=helpers.parseLinkTitle, parseLinkDestination=_link_target
    )


def _word_around(state: StateInline, start: int, end: int) -> tuple[str, str]:
    """What stands between the last space and `start`, and between `end` and the next space."""
    before = _WORD.match(state.src[max(0, start - _REACH) : start][::-1])
    after = _WORD.match(state.src, end, end + _REACH)
    assert before and after
    return before[0][::-1], after[0]


def _emphasis(state: StateInline, silent: bool) -> bool:
    if not silent and (name := _PYTHON_NAME.match(state.src, state.pos, state.posMax)):
        state.pending += name[0]
        state.pos = name.end()
        return True
    start, known = state.pos, len(state.delimiters)
    return emphasis.tokenize(state, silent) and _restrict(state, start, known)


def _strikethrough(state: StateInline, silent: bool) -> bool:
    start, known = state.pos, len(state.delimiters)
    return strikethrough.tokenize(state, silent) and _restrict(state, start, known)


def _restrict(state: StateInline, start: int, known: int) -> bool:
    """Takes from the run of marks that was just read the roles that its place in the word rules out."""
    run = state.src[start : state.pos]
    before, after = _word_around(state, start, state.pos)
    is_quoted = before[-1:] == after[:1] and after[:1] in ("'", '"')
    opens, closes = _may_open(before, run, after), _may_close(before, run, after)
    for delimiter in state.delimiters[known:]:
        delimiter.open = delimiter.open and opens and not is_quoted
        delimiter.close = delimiter.close and closes and not is_quoted
    return True


def _may_open(before: str, run: str, after: str) -> bool:
    if _STARTS_NO_PHRASE.match(after) or (run == "*" and _STARTS_GLOB.match(after)) or before + run == "*_":
        return False
    if _STARTS_WORD.search(before) or _is_unspaced(before[-1:]):
        return True
    return run == "**" and not _ENDS_OPERAND.search(before) and not before.endswith(("(", ","))


def _may_close(before: str, run: str, after: str) -> bool:
    if before.endswith(("(", "[", "{")) or (run == "*" and _ENDS_GLOB.search(before)):
        return False
    if run == "_" and after.startswith("*") and not after.startswith("**"):
        return False
    is_alternative = after.startswith(f"/{run}") and "/" not in before  # as in *this*/*that*
    if _ENDS_WORD.match(after) or _is_unspaced(after[:1]) or is_alternative:
        return True
    # Bold may end inside a word, as in **A**pply, but not as a power or inside a path.
    return run.startswith("**") and not after[0].isdigit() and not before.endswith(("/", "\\"))


def _is_unspaced(character: str) -> bool:
    """Chinese, Japanese and Thai put no spaces between words, and Korean none before a particle."""
    return cell_len(character) == 2 or "\u0e00" <= character <= "\u0eff"


def _unpair_code(state: StateInline) -> None:
    """`**/build/**` is a glob, though `**/build**` and `**build/**` are bold. Nor does `*p` end at `char**`."""
    for delimiters in (state.delimiters, *(meta["delimiters"] for meta in state.tokens_meta if meta)):
        for opening in delimiters:
            if opening.end >= 0:
                inside = state.tokens[opening.token + 1 : delimiters[opening.end].token]
                text = "".join(token.content or token.markup for token in inside).strip("*")
                is_uneven = {opening.length, delimiters[opening.end].length} == {1, 2}
                is_glob = text.startswith("/") and text.endswith("/")
                if is_uneven or is_glob or _joins_two_names(state, opening, delimiters[opening.end], text):
                    opening.end = -1


def _joins_two_names(state: StateInline, opening: Delimiter, closing: Delimiter, text: str) -> bool:
    """Whether each mark may belong to a name of its own, as in `_id to id_` and `char *p, int* q`."""
    tokens = state.tokens
    if opening.marker == ord("*"):
        if _POINTER_THEN_TYPE.fullmatch(text):
            return opening.length == 1 or bool(_ENDS_WITH_TYPE.search(text))
        before = tokens[opening.token - 1].content[-_REACH:] if opening.token else ""
        return " " in text and bool(_ENDS_WITH_TYPE.search(before) and _ENDS_WITH_TYPE.search(text))
    if opening.length != 1 or tokens[opening.token + 1].type != "text" or tokens[closing.token - 1].type != "text":
        return False
    neighbours = tokens[max(0, opening.token - 1) : opening.token] + tokens[closing.token + 1 : closing.token + 2]
    is_sentence = text[:1].isupper() and not any(token.content for token in neighbours)
    return bool(_TWO_NAMES.fullmatch(text)) and not (is_sentence or _FEW_WORDS.fullmatch(text))


def _escape(state: StateInline, silent: bool) -> bool:
    """A backslash escapes only what would be markup, and nothing in a Windows path or a regular expression."""
    if state.src[state.pos] != "\\":
        return False
    before, after = _word_around(state, state.pos, state.pos)
    start = state.pos - len(before)
    if state.src[start - 1 : start] in ("", "\n") and _ESCAPE_IN_MARKER.fullmatch(before + after[:2]):
        return rules_inline.escape(state, silent)
    is_escape = _ESCAPE.match(after) and not _PATH_OR_PATTERN.search(before + after)
    return bool(is_escape) and rules_inline.escape(state, silent)


def _link(state: StateInline, silent: bool) -> bool:
    return state.src[state.pos] == "[" and _may_link(state) and rules_inline.link(state, silent)


def _image(state: StateInline, silent: bool) -> bool:
    return state.src[state.pos] == "!" and _may_link(state) and rules_inline.image(state, silent)


def _link_target(source: str, start: int, end: int) -> object:
    """A backslash is an escape only in a URL. In any other target it is a part of a path."""
    target = helpers.parseLinkDestination(source, start, end)
    if target.ok:
        written = source[start + 1 : target.pos - 1] if source[start] == "<" else source[start : target.pos]
        if "\\" in written and "://" not in written:
            target.str = written
    return target


def _may_link(state: StateInline) -> bool:
    """Not `handlers[name](event)`, `grid[0][1]` or `app/[id]`."""
    return not AFTER_CODE.match(state.src, state.pos) or bool(_LINK_TO_URL.match(state.src, state.pos))


def _autolink(state: StateInline, silent: bool) -> bool:
    """Not `Vec<std::String>`."""
    return bool(_AUTOLINK.match(state.src, state.pos)) and rules_inline.autolink(state, silent)


def _underlined_heading(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One dash is a list item that is still arriving, and dashes under several lines are meant as a rule."""
    for number in range(start + 1, end):
        if state.isEmpty(number):
            break
        if line := _UNDERLINE.fullmatch(state.src, state.bMarks[number] + state.tShift[number], state.eMarks[number]):
            is_heading = line[1][0] == "=" or (len(line[1]) > 1 and number == start + 1)
            return is_heading and rules_block.lheading(state, start, number + 1, silent)
    return False
