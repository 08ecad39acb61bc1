"""What a permission card says. Nothing in its body is ever cut."""

from collections.abc import Sequence
from functools import lru_cache

from rich.segment import Segment
from textual.strip import Strip

from signoff.core.cards import Card
from signoff.core.diffs import FileDiff, as_described, split_lines
from signoff.core.limits import LONGEST_PATH, label
from signoff.core.network import Attempt
from signoff.core.requests import PermissionRequest, QuestionRequest, Request, is_network, is_plan
from signoff.core.tools import UNKNOWN_SERVER, Action, ChangeKind, McpTool
from signoff_widgets.card.plan import formatted_plan
from signoff_widgets.diff.headings import file_heading, file_name, line_counts
from signoff_widgets.diff.large import are_short
from signoff_widgets.diff.lines import diff_lines
from signoff_widgets.drawing.background import CHARACTERS_AT_ONCE, LINES_AT_ONCE
from signoff_widgets.drawing.exact import CONTINUED, PAGE, ExactRows, labelled, revealed, sentences
from signoff_widgets.drawing.stack import Stack
from signoff_widgets.drawing.strips import span
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.wrapping import expand_tabs
from signoff_widgets.highlight import highlight

_VERBS = {
    ChangeKind.CREATE: "Create",
    ChangeKind.EDIT: "Edit",
    ChangeKind.DELETE: "Delete",
    ChangeKind.RENAME: "Rename",
}
_TITLES = {
    Action.EDIT: "Edit a file",
    Action.RUN: "Run a command",
    Action.READ: "Read",
    Action.SEARCH: "Search",
    Action.FETCH: "Fetch from the web",
    Action.TASK: "Start a subagent",
    Action.OTHER: "Use a tool",
}
_PLAN_COST = 8
"""Of a character of Markdown, against one of plain text."""
LAYING_OUT = "Laying out a long request…"


def card_diffs(card: Card) -> Sequence[FileDiff]:
    """Where nobody has compared the request with the disk, the agent's own description."""
    if card.diffs or isinstance(card.request, QuestionRequest):
        return card.diffs
    return [
        as_described(change, change.path)
        for change in card.sandbox.footprint_to_project(card.request.footprint).changes
    ]


def is_short(card: Card) -> bool:
    """Whether its lines can be measured within a frame."""
    request = card.request
    if isinstance(request, QuestionRequest):
        return True
    footprint = request.footprint
    facts = (*card.warnings, *footprint.reads, *footprint.paths, *footprint.changed_paths, *footprint.urls)
    texts = (request.title, request.detail, card.directory, *footprint.commands, *facts)
    if sum(map(len, texts)) + _PLAN_COST * len(request.plan or "") > CHARACTERS_AT_ONCE:
        return False
    return sum(text.count("\n") for text in texts) + 10 * len(facts) <= LINES_AT_ONCE and are_short(card.diffs)


def card_title(card: Card, styles: Styles) -> Strip:
    if isinstance(card.request, QuestionRequest):
        return span("Question", styles.strong)
    if is_plan(card.request):
        return span("Go on with this plan?", styles.strong)
    if is_network(card.request):
        return span("Connect from the sandbox", styles.strong)
    if card.request.footprint.mcp:
        return span("Use a tool of an MCP server", styles.strong)
    diffs = card_diffs(card)
    if not diffs or not _is_only_edit(card.request):
        return span(_TITLES[card.request.action], styles.strong)
    title = f"Change {len(diffs):,} files" if diffs[1:] else f"{_VERBS[diffs[0].kind]} {label(file_name(diffs[0]))}"
    return Strip(expand_tabs(revealed([Segment(title, styles.strong), *line_counts(diffs, styles)], styles)))


def card_lines(card: Card, width: int, styles: Styles, *, title_is_whole: bool) -> Stack:
    """A single file needs no heading if the title names it in full."""
    diffs = card_diffs(card)
    headings = len(diffs) > 1 or not (_is_only_edit(card.request) and title_is_whole)
    return Stack.of(request_lines(card, width, styles), diff_lines(diffs, width, styles.palette, headings=headings))


def request_lines(card: Card, width: int, styles: Styles) -> Stack:
    """All but the diffs: warnings first, then who asks, then what for."""
    request, diffs = card.request, card_diffs(card)
    alarm = styles.bad + styles.bold
    warnings = Stack.each(card.warnings, lambda text: sentences(text, alarm, width, styles, span("! ", alarm)))
    parts: list[Sequence[Strip]] = [warnings]
    if request.subagent == "subagent":  # it has no name
        parts.append(sentences("Asked by a subagent", styles.muted, width, styles))
    elif request.subagent:
        parts.append(_fact("Asked by subagent", request.subagent, width, styles))
    if isinstance(request, PermissionRequest) and request.attempt:
        parts += _attempt(request.attempt, width, styles)
    elif isinstance(request, PermissionRequest) and request.footprint.mcp:
        parts += _mcp_call(request.footprint.mcp, request.detail, width, styles)
    elif isinstance(request, PermissionRequest):
        parts += _plan(request, width, styles) if is_plan(request) else _subject(request, card, width, styles)
    if len(diffs) > 1:
        parts += [Stack.each(diffs, lambda diff: file_heading(diff, width, styles, listed=True)), [span("")]]
    return Stack.of(*parts)


def suggestion_lines(card: Card, key: str, width: int, styles: Styles) -> list[Strip]:
    pieces = [Segment("Always allow ", styles.text)]
    for number, rule in enumerate(card.suggestion):
        pieces += [Segment(" and " if number else "", styles.text), Segment(rule, styles.strong)]
    pieces.append(Segment(" in this project", styles.text))
    if any(rule.startswith("@") for rule in card.suggestion):
        pieces.append(Segment(" (ls, cat, grep, git log…)", styles.muted))
    return labelled(span(f"{key} ", styles.key), pieces, width, styles)


def _is_only_edit(request: Request) -> bool:
    return isinstance(request, PermissionRequest) and request.action is Action.EDIT and not request.footprint.commands


def _subject(request: PermissionRequest, card: Card, width: int, styles: Styles) -> list[Sequence[Strip]]:
    parts: list[Sequence[Strip]] = []
    footprint = card.sandbox.footprint_to_project(request.footprint)
    edits, paths = bool(card.diffs or footprint.changes), (*footprint.reads, *footprint.paths)
    is_said = edits or footprint.commands or any(request.title in fact for fact in (*paths, *footprint.urls))
    if request.title and (request.action is Action.OTHER or not is_said):
        parts.append(_verbatim(request.title, None, "", width, styles))
    if request.action is Action.RUN and not footprint.commands:
        parts.append(sentences("The agent did not say which command it will run.", styles.warning, width, styles))
    if request.action is Action.EDIT and not edits:
        parts.append(sentences("no diff supplied", styles.warning, width, styles))
    # Above the command, where a long one cannot push it out of view.
    if (footprint.directory or footprint.commands) and (directory := card.directory or footprint.directory):
        parts.append(labelled(span("in ", styles.muted), [Segment(directory, styles.muted)], width, styles))
    parts += [_verbatim(command, "bash", "$", width, styles) for command in footprint.commands]
    parts.append(Stack.each(paths, lambda path: _fact("Path", path, width, styles)))
    parts.append(Stack.each(footprint.urls, lambda url: _fact("URL", url, width, styles)))
    if request.detail:
        language = "json" if request.detail.startswith(("{", "[")) else None
        parts.append(_verbatim(request.detail, language, "", width, styles))
    return parts


def _mcp_call(tool: McpTool, arguments: str, width: int, styles: Styles) -> list[Sequence[Strip]]:
    name = labelled(span("Tool   ", styles.muted), [Segment(tool.name, styles.strong)], width, styles)
    given = _verbatim(arguments, None, "", width, styles) if arguments else [span("no arguments", styles.muted)]
    server = "The agent did not say which" if tool.server == UNKNOWN_SERVER else tool.server
    return [_fact("Server", server, width, styles), name, given]


def _attempt(attempt: Attempt, width: int, styles: Styles) -> list[Sequence[Strip]]:
    host = labelled(span("Host ", styles.muted), [Segment(str(attempt.destination), styles.strong)], width, styles)
    parts: list[Sequence[Strip]] = [host, _fact("From", attempt.origin, width, styles)]
    if attempt.path is not None:
        parts.append(_fact("First request", f"{attempt.method} {attempt.path}", width, styles))
    return [*parts, sentences("Whatever the sandbox can read could be sent there.", styles.muted, width, styles)]


def _plan(request: PermissionRequest, width: int, styles: Styles) -> list[Sequence[Strip]]:
    parts: list[Sequence[Strip]] = [sentences(request.detail, styles.warning, width, styles)] if request.detail else []
    if not (request.plan and request.plan.strip()):
        return parts or [sentences("The agent sent no text with it.", styles.warning, width, styles)]
    formatted = formatted_plan(request.plan, width, styles)
    return [*parts, formatted or _verbatim(request.plan, "markdown", "", width, styles)]


def _fact(name: str, value: str, width: int, styles: Styles) -> Sequence[Strip]:
    if len(value) > LONGEST_PATH:
        return _verbatim(f"{name} {value}", None, "", width, styles)
    if 2 * len(name) > width:
        return labelled(span(""), [Segment(f"{name} ", styles.muted), Segment(value, styles.text)], width, styles)
    return labelled(span(f"{name} ", styles.muted), [Segment(value, styles.text)], width, styles)


def _verbatim(text: str, language: str | None, prompt: str, width: int, styles: Styles) -> Stack:
    """After a prompt sign, a row that goes on with the line above is marked: in a command, a line end has meaning."""
    lines = [line.removesuffix("\n") for line in split_lines(text)] or [""]  # one `split` would hold up the keys
    room, exact = width - 2 * bool(prompt), ExactRows()

    @lru_cache(4)
    def page(number: int) -> list[list[Segment]]:
        return highlight(lines[number * PAGE : (number + 1) * PAGE], language, styles.palette)

    def draw(index: int) -> Stack:
        def dress(row: int, code: Strip) -> Strip:
            sign = span(f"{CONTINUED} ", styles.muted) if row else span("  " if index else f"{prompt} ", styles.key)
            return Strip.join([sign, code]) if prompt else code

        return exact.rows(page(index // PAGE)[index % PAGE], room, styles, dress)

    return Stack((exact.height(line, room) for line in lines), draw)
