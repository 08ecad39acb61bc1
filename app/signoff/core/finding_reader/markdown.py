"""Cuts a review that is written as prose or Markdown into findings. Each of its paragraphs ends up in one of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise, zip_longest

from signoff.core.finding_reader.locations import FileNames, Location
from signoff.core.findings import Finding
from signoff.core.value import Value, replace

FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*([^`]*)")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+")
_TITLE = re.compile(r"\s*(?:#{1,6}\s.*|\*\*[^*]+\*\*:?\s*)")
_RULE = re.compile(r"[\s|:*_=-]*")
_WHERE = "file|path|location|where"
_LABEL = re.compile(
    rf"[\W\d]*+({_WHERE}|line|severity|priority|confidence|category|problem|issue|description|detail|why|impact|risk"
    r"|(?:suggested |proposed )?fix|suggestion|recommendation|solution|example|evidence|before|after)s?[*_ ]*+(?::|$)",
    re.IGNORECASE,
)
_SAYS_NOTHING = re.compile(
    r"[\W\d]*+(?:(?:code|full|review|findings?|issues?|found|summary|notes?|comments?|other|general|overall)\W*+)*+",
    re.IGNORECASE,
)
_LEAD = re.compile(
    r"[\W\d_]*+(?:(?:in|at|on|file|location|P\d|high|medium|low|critical|major|minor|nit|bug)\W++)*+", re.I
)
_MARKS_BEFORE = re.compile(r"[\s#*`\[]*")
_MARKS_AFTER = re.compile(r"[*`)]*(?:\]\([^)\s]*\))?[*`]*(?:(?:\s*[:–—]\**|\s+-+)(?:\s+|$)|\s++(?![a-z])|$)")
_NUMBERED = re.compile(r"[\W_]*+(?:\w+ #?)?\d")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_DASH_BEFORE = re.compile(r" [–—-] `?$")
_PRAISE = re.compile(
    r"[\W\d]*+(?:what(?:'s| is| looks| works)? (?:good|well|right)|what I (?:checked|verified|liked?)|strengths"
    r"|positives?(?: notes| aspects)?|looks good|(?:things )?done well)\W*+",
    re.IGNORECASE,
)
_LONGEST_SECTION = 40
_MOST_COLUMNS, _LONGEST_HEADS = 20, 300


class _Kind(Enum):
    TITLE = auto()
    ITEM = auto()
    """Of a list."""
    ROW = auto()
    """Of a table of findings."""
    PARAGRAPH = auto()
    CODE = auto()


@dataclass
class _Block:
    kind: _Kind
    lines: list[str]
    locations: list[Location] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def indent(self) -> int:
        return len(self.lines[0]) - len(self.lines[0].lstrip())

    @property
    def level(self) -> int:
        """Of a title. One in bold is below every heading."""
        return self.text.split()[0].count("#") or 7

    @property
    def label(self) -> str:
        """That of a field of a finding, as in "**Fix:** …"."""
        found = _LABEL.match(self.lines[0]) if self.kind is not _Kind.ROW else None
        return found[1].lower() if found else ""

    @property
    def leading(self) -> Location | None:
        """The location that it starts with."""
        first = self.locations[0] if self.locations else None
        return first if first and _LEAD.fullmatch(self.lines[0][: first.start]) else None

    @property
    def names_line(self) -> bool:
        return any(each.line and each.is_known for each in self.locations) or bool(self.leading and self.leading.line)


@dataclass
class _Group:
    """The blocks of one finding."""

    blocks: list[_Block] = field(default_factory=list)
    labels: set[str] = field(default_factory=set)
    names_line: bool = False

    def add(self, block: _Block) -> None:
        self.blocks.append(block)
        self.labels.add(block.label)
        self.names_line |= block.names_line

    @property
    def is_heading(self) -> bool:
        """It only announces what follows."""
        head = self.blocks[0]
        is_title = head.kind is _Kind.TITLE or (len(head.lines) == 1 and head.text.rstrip("* ").endswith(":"))
        return len(self.blocks) == 1 and is_title and not self.names_line

    @property
    def has_own_section(self) -> bool:
        """It has a title, and says where it is. Other lines that its section names are then only evidence."""
        head = self.blocks[0]
        is_placed = head.names_line or not self.labels.isdisjoint(_WHERE.split("|"))
        return head.kind is _Kind.TITLE and self.names_line and is_placed

    def takes(self, block: _Block) -> bool:
        head, last, label = self.blocks[0], self.blocks[-1], block.label
        if block.kind is _Kind.CODE:
            return True
        if _Kind.ROW in (block.kind, head.kind):
            return self.has_own_section
        is_sibling = block.kind is head.kind is _Kind.ITEM and block.indent <= head.indent
        if label and (head.label or not is_sibling):
            return label not in self.labels and not (self.names_line and block.names_line and label in _WHERE)
        if block.kind is _Kind.TITLE:
            if self.has_own_section and block.level > head.level and not block.names_line:
                return not _NUMBERED.match(block.text)
            return head.kind is _Kind.TITLE and not self.names_line and bool(block.leading) and block.names_line
        if self.is_heading:
            is_specific = head.kind is not _Kind.PARAGRAPH and not _SAYS_NOTHING.fullmatch(head.text)
            return is_specific and block.kind is _Kind.PARAGRAPH
        if block.names_line and self.names_line and block.leading:
            return False
        if block.indent > head.indent:
            return True
        if head.kind is _Kind.TITLE:
            is_listed = block.kind is _Kind.ITEM and not _NUMBERED.match(head.text)
            return self.has_own_section or not (block.names_line and (self.names_line or is_listed))
        is_announced = last.text.rstrip("* ").endswith(":") or (last is head and _is_only_a_title(head))
        return is_announced and not is_sibling and not (block.names_line and self.names_line)


class Reading(Value):
    findings: list[Finding]
    remarks: list[str]
    """What stands around them, in order: the opening, the verdict, praise, and headings of no single one."""


def read_markdown(text: str, names: FileNames) -> Reading:
    groups: list[_Group] = []
    for block in _blocks(text, names):
        if not (groups and groups[-1].takes(block)):
            groups.append(_Group())
        groups[-1].add(block)
    findings: list[Finding] = []
    remarks: list[str] = []
    names_lines = any(group.names_line for group in groups)
    section: _Block | None = None
    section_at = 0
    only_file = next(iter(names.changed)) if len(names.changed) == 1 else ""
    file_in_hand = ""
    for group in groups:
        head = group.blocks[0]
        if group.is_heading or head.kind is _Kind.TITLE:
            named = next((each.path for each in head.locations if each.path and each.is_known), "")
            file_in_hand = named or file_in_hand
        if section and head.kind is _Kind.TITLE and (group.is_heading or head.level <= section.level):
            section = None
        is_praise = section and head.kind is _Kind.ITEM and _PRAISE.fullmatch(section.text) and not group.names_line
        if group.is_heading:
            if not _SAYS_NOTHING.fullmatch(_without_location(head, head.leading)):
                remarks.append(head.text.strip())
                is_short = _TITLE.fullmatch(head.text) and len(head.text) <= _LONGEST_SECTION
                section, section_at = head if is_short else None, len(remarks) - 1
        elif is_praise:
            remarks[section_at] += "".join(f"\n{block.text}" for block in group.blocks)
        elif names_lines and head.kind is _Kind.PARAGRAPH and not any(block.locations for block in group.blocks):
            remarks.append("\n".join(block.text for block in group.blocks))
        else:
            finding = _finding(group, file_in_hand or only_file)
            if section and head.kind is not _Kind.PARAGRAPH and not _PRAISE.fullmatch(section.text):
                finding = replace(finding, text=f"{section.text.strip('#*: ')}: {finding.text}")  # such as "Critical"
                remarks[section_at] = ""
            findings.append(finding)
    return Reading(findings, list(filter(None, remarks)))


def _blocks(text: str, names: FileNames) -> Iterator[_Block]:
    for block in _split(text, names):
        if block.kind is not _Kind.CODE:
            block.locations = names.locations(block.text)
        yield block


def _split(text: str, names: FileNames) -> list[_Block]:
    blocks: list[_Block] = []
    fence, is_open, names_line = "", False, False
    table: list[str] = []
    for line in [*text.split("\n"), ""]:
        marks = FENCE.fullmatch(line)
        if table and "|" in line and not marks:
            table.append(line)
            continue
        if table:
            blocks += _table_blocks(table, names)
            table = []
        if fence:
            blocks[-1].lines.append(line)
            fence = "" if marks and marks[1].startswith(fence) and not marks[2] else fence
        elif marks:
            blocks.append(_Block(_Kind.CODE, [line]))
            fence, is_open = marks[1], False
        elif _RULE.fullmatch(line):
            if is_open and "|" in line and len(blocks[-1].lines) == 1:
                table = [blocks.pop().text, line]
            is_open = False
        elif _TITLE.fullmatch(line):
            blocks.append(_Block(_Kind.TITLE, [line]))
            is_open = False
        else:
            is_item = _BULLET.match(line) or line.lstrip().startswith("|")
            block = _Block(_Kind.ITEM if is_item else _Kind.PARAGRAPH, [line], names.locations(line))
            # Findings may follow one another line by line, with no mark between them.
            is_another = block.names_line and (block.leading or (names_line and re.match(r"[^\sa-z]", line)))
            if is_open and not (is_item or block.label or is_another):
                blocks[-1].lines.append(line)
                names_line |= block.names_line
            else:
                blocks.append(block)
                names_line = block.names_line
            if names_line and not (is_item or _without_location(block, block.leading)):
                block.kind = _Kind.TITLE
            is_open = block.kind is not _Kind.TITLE
    return blocks


def _table_blocks(lines: list[str], names: FileNames) -> list[_Block]:
    """Each row with the heads of its columns, since it is read alone. A table that names no place stays whole."""
    heads, _, *rows = ([cell.strip() for cell in _CELL_BORDER.split(line.strip().strip("|"))] for line in lines)

    def spelled(head: str, cell: str) -> str:
        return f"{head}: {cell or '–'}" if any(map(str.isalpha, head)) else cell

    if len(heads) > _MOST_COLUMNS or len(lines[0]) > _LONGEST_HEADS:
        rows = []
    texts = [
        " · ".join(filter(None, (spelled(*pair) for pair in zip_longest(heads, row, fillvalue="")))) for row in rows
    ]
    if any(map(names.locations, texts)):
        return [_Block(_Kind.ROW, [text]) for text in texts if text]
    return [_Block(_Kind.PARAGRAPH, lines)]


def _is_only_a_title(block: _Block) -> bool:
    """As in "1. **Rounds twice** (`cart.py:12`)", where the explanation follows."""
    is_marked = "**" in block.text or (block.names_line and not block.leading)
    return len(block.lines) == 1 and is_marked and not block.text.rstrip().endswith(".")


def _finding(group: _Group, file_in_hand: str) -> Finding:
    head = group.blocks[0]
    locations = [each for block in group.blocks for each in block.locations if each.is_known or each is block.leading]
    files = [each for each in locations if each.path]
    chosen = next((each for each in locations if each.line), None)
    if chosen and not chosen.path:
        chosen = replace(chosen, path=files[0].path if files else file_in_hand)
    chosen = chosen or head.leading or (files[0] if len({each.path for each in files}) == 1 else None)
    # A line's number goes out of date, so a location that the finding now carries leaves its text.
    leading = head.leading
    is_carried = (
        leading and chosen and chosen.path and leading.path in ("", chosen.path) and leading.line == chosen.line
    )
    text = _without_location(head, leading if is_carried else None)
    if chosen and chosen.path and chosen.line and not is_carried:
        text = _without_ending(text, head, chosen)
    kept = [head, *(block for block in group.blocks[1:] if not _only_says(block, chosen))]
    for before, block in pairwise(kept):
        text += ("\n\n" if before.kind is block.kind is _Kind.PARAGRAPH and not block.label else "\n") + block.text
    text = text.strip() or head.text.strip()
    return Finding(text, chosen.path, chosen.line, chosen.last_line) if chosen and chosen.path else Finding(text)


def _only_says(block: _Block, location: Location | None) -> bool:
    """As "**File:** `cart.py:12`" does."""
    if not (location and location.path and block.locations == [location] and (label := _LABEL.match(block.text))):
        return False
    return not re.search(r"\w", block.text[label.end() : location.start] + block.text[location.end :])


def _without_ending(text: str, head: _Block, location: Location) -> str:
    """For a title such as "Round once — cart.py:12"."""
    title = head.lines[0].rstrip("` ")
    dash = _DASH_BEFORE.search(title[: location.start])
    is_ending = dash and location in head.locations and location.end == len(title)
    return text.replace(head.lines[0][dash.start() :], "", 1) if dash and is_ending else text


def _without_location(block: _Block, location: Location | None) -> str:
    """Also without its bullet or its heading's marks."""
    text = block.text
    start = bullet.end() if (bullet := _BULLET.match(text)) and block.kind is _Kind.ITEM else 0
    if location and _MARKS_BEFORE.fullmatch(text, start, location.start):
        after = _MARKS_AFTER.match(text, location.end)
        if after and text.count("**", start, after.end()) % 2 == 0:
            return text[after.end() :]
    return text[start:].lstrip("# ") if block.kind is _Kind.TITLE else text[start:]
