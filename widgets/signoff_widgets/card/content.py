"""What a permission card says. Nothing in its body is ever cut."""

from collections.abc import Sequence
from functools import lru_cache

from rich.segment import Segment
from textual.strip import Strip

from signoff.core.cards import Card
from signoff.core.diffs import FileDiff, as_described
from signoff.core.requests import PermissionRequest, QuestionRequest, Request
from signoff.core.tools import Action, ChangeKind
from signoff_widgets.dialogs.ink import Ink, span
from signoff_widgets.dialogs.stack import Stack
from signoff_widgets.diff.exact import CONTINUED, PAGE, exact_height, exact_rows, labelled, revealed, sentences
from signoff_widgets.diff.headings import file_heading, file_name, line_counts
from signoff_widgets.diff.lines import diff_lines
from signoff_widgets.highlight import highlight
from signoff_widgets.wrapping import expand_tabs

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


def card_diffs(card: Card) -> Sequence[FileDiff]:
    """Where nobody has compared the request with the disk, the agent's own description."""
    if card.diffs or isinstance(card.request, QuestionRequest):
        return card.diffs
    return [as_described(change, change.path) for change in card.request.footprint.changes]


def card_title(card: Card, ink: Ink) -> Strip:
    if isinstance(card.request, QuestionRequest):
        return span("Question", ink.strong)
    diffs = card_diffs(card)
    if not diffs or not _is_only_edit(card.request):
        return span(_TITLES[card.request.action], ink.strong)
    title = f"Change {len(diffs):,} files" if diffs[1:] else f"{_VERBS[diffs[0].kind]} {file_name(diffs[0])}"
    return Strip(expand_tabs(revealed([Segment(title, ink.strong), *line_counts(diffs, ink)], ink)))


def card_lines(card: Card, width: int, ink: Ink, *, title_is_whole: bool) -> Stack:
    """A single file needs no heading if the title names it in full."""
    diffs = card_diffs(card)
    headings = len(diffs) > 1 or not (_is_only_edit(card.request) and title_is_whole)
    return Stack.of(request_lines(card, width, ink), diff_lines(diffs, width, ink.palette, headings=headings))


def request_lines(card: Card, width: int, ink: Ink) -> Stack:
    """All but the diffs: warnings first, then who asks, then what for."""
    request, diffs = card.request, card_diffs(card)
    alarm = ink.bad + ink.bold
    parts: list[Sequence[Strip]] = [sentences(text, alarm, width, ink, span("! ", alarm)) for text in card.warnings]
    if request.subagent:
        parts.append(_fact("Asked by subagent", request.subagent, width, ink))
    if isinstance(request, PermissionRequest):
        parts += _subject(request, card, width, ink)
    if len(diffs) > 1:
        parts += [*(file_heading(diff, width, ink, listed=True) for diff in diffs), [span("")]]
    return Stack.of(*parts)


def _is_only_edit(request: Request) -> bool:
    return isinstance(request, PermissionRequest) and request.action is Action.EDIT and not request.footprint.commands


def _subject(request: PermissionRequest, card: Card, width: int, ink: Ink) -> list[Sequence[Strip]]:
    parts: list[Sequence[Strip]] = []
    footprint = request.footprint
    edits, paths = bool(card.diffs or footprint.changes), (*footprint.reads, *footprint.paths)
    is_said = edits or footprint.commands or any(request.title in fact for fact in (*paths, *footprint.urls))
    if request.title and (request.action is Action.OTHER or not is_said):
        parts.append(_verbatim(request.title, None, "", width, ink))
    if request.action is Action.RUN and not footprint.commands:
        parts.append(sentences("The agent did not say which command it will run.", ink.warning, width, ink))
    if request.action is Action.EDIT and not edits:
        parts.append(sentences("no diff supplied", ink.warning, width, ink))
    # Above the command, where a long one cannot push it out of view.
    if (request.action is Action.RUN or footprint.commands) and (directory := card.directory or footprint.directory):
        parts.append(labelled(span("in ", ink.muted), [Segment(directory, ink.muted)], width, ink))
    parts += [_verbatim(command, "bash", "$", width, ink) for command in footprint.commands]
    parts += [_fact("Path", path, width, ink) for path in paths]
    parts += [_fact("URL", url, width, ink) for url in footprint.urls]
    if request.detail:
        language = "json" if request.detail.startswith(("{", "[")) else None
        parts.append(_verbatim(request.detail, language, "", width, ink))
    return parts


def _fact(label: str, value: str, width: int, ink: Ink) -> list[Strip]:
    if 2 * len(label) > width:
        return labelled(span(""), [Segment(f"{label} ", ink.muted), Segment(value, ink.text)], width, ink)
    return labelled(span(f"{label} ", ink.muted), [Segment(value, ink.text)], width, ink)


def _verbatim(text: str, language: str | None, prompt: str, width: int, ink: Ink) -> Stack:
    """After a prompt sign, a row that goes on with the line above is marked: in a command, a line end has meaning."""
    lines = text.removesuffix("\n").split("\n")
    room = width - 2 * bool(prompt)

    @lru_cache(4)
    def page(number: int) -> list[list[Segment]]:
        return highlight(lines[number * PAGE : (number + 1) * PAGE], language, ink.palette)

    def draw(index: int) -> Stack:
        def dress(row: int, code: Strip) -> Strip:
            sign = span(f"{CONTINUED} ", ink.muted) if row else span("  " if index else f"{prompt} ", ink.key)
            return Strip.join([sign, code]) if prompt else code

        return exact_rows(page(index // PAGE)[index % PAGE], room, ink, dress)

    return Stack((exact_height(line, room) for line in lines), draw)
