"""What a tool call does, and what its card and its row say, from the agent's description of it. No state."""

import re

from signoff.agents.acp import labels
from signoff.agents.acp.changes import described_changes, replaces_every_match, without_extra_line
from signoff.agents.acp.mcp_calls import McpCall
from signoff.agents.acp.quirks import Quirks
from signoff.agents.acp.wire import Json, first_text, text
from signoff.agents.arguments import PathBase, Reading, is_inert, read_arguments
from signoff.agents.mcp_calls import spelled_out
from signoff.core.patches import is_patch
from signoff.core.tools import Action, ChangeKind, Footprint
from signoff.core.value import Value, replace

_ACTIONS = {
    "edit": Action.EDIT,
    "delete": Action.EDIT,
    "move": Action.EDIT,
    "execute": Action.RUN,
    "read": Action.READ,
    "search": Action.SEARCH,
    "fetch": Action.FETCH,
}
_SUBAGENT_TOOLS = ("task", "subagent", "agent", "delegate")
_SUBAGENT_TYPES = ("subagent_type", "agent_type")
_BARE_CHANGES = (ChangeKind.DELETE, ChangeKind.RENAME)
INERT_KINDS = ("think", "switch_mode")
_GEMINI_DIRECTORY = re.compile(r"\[in (.*?)\](?: \(| \[background\]|$)", re.DOTALL)


class Description(Value):
    """`MergedCall` explains the fields."""

    base: PathBase
    quirks: Quirks
    name: str
    kind: str
    title: str
    summary: str
    content: str
    arguments: Json
    takes_nothing: bool
    locations: list[str]
    diffs: list[object]
    folder: str
    is_mcp: bool
    mcp: McpCall | None
    called_no_tool: bool

    @property
    def reads_content(self) -> bool:
        """Whether `account` depends on it."""
        return self.quirks.title_is_command

    def account(self) -> tuple[Action, Reading]:
        """What the call is, by its arguments first, by its kind second, and by its name last."""
        if self.mcp:
            return Action.OTHER, Reading(self.mcp.footprint(self.arguments, self.base), frozenset(), False)
        kind = "other" if self.is_mcp else dict(self.quirks.tool_kinds).get(self.name, self.kind)
        action = _ACTIONS.get(kind, Action.OTHER)
        if action is Action.READ and "pattern" in self.arguments:  # a search, as Copilot and Kimi send it
            action = Action.SEARCH
        elif action is Action.OTHER and not self.is_mcp:
            kind = labels.kind_by_name(self.name) or kind
            is_delegating = "prompt" in self.arguments and any(key in self.arguments for key in _SUBAGENT_TYPES)
            action = Action.TASK if is_delegating or self.name.lower() in _SUBAGENT_TOOLS else action
        by_name = _ACTIONS.get(kind, action) if action is Action.OTHER else action
        reading = read_arguments(self.name, by_name, self.arguments, self.base)
        footprint = self._with_description(reading.footprint, by_name, kind)
        # A tool that takes more than a command or a file may act elsewhere, so it stays a tool as well.
        if not self.is_mcp and (reading.is_whole or self.diffs or action in (Action.READ, Action.SEARCH)):
            if footprint.commands and action is not Action.EDIT:
                action = Action.RUN
            elif footprint.changes and action is not Action.RUN:
                action = Action.EDIT
        if not (footprint.commands or footprint.changes):
            action = by_name
        # OpenCode 1 answers a call of a tool that is off with one of its own, under this title.
        is_idle = self.kind in INERT_KINDS or is_inert(self.name) or self.title == "Invalid Tool"
        if action is Action.OTHER and not self.is_mcp and (is_idle or self.called_no_tool):
            footprint = replace(footprint, inert=True)
        return action, replace(reading, footprint=footprint)

    def _with_description(self, footprint: Footprint, action: Action, kind: str) -> Footprint:
        """With what the agent says of the call besides its arguments."""
        named = footprint.changes
        if self.quirks.patches_have_extra_line:
            named = tuple(map(without_extra_line, named))
        changes = described_changes(self.base, kind, self.diffs, self.locations, self.arguments, named)
        is_obeyed = self.quirks.sends_checked_arguments or self.base.folder_arguments is not None
        is_in_doubt = bool(footprint.directory) and not is_obeyed
        footprint = replace(footprint, changes=changes, may_ignore_directory=is_in_doubt)
        if self.quirks.title_is_command and kind == "execute" and self.title and not footprint.commands:
            folder = _GEMINI_DIRECTORY.match(self.content)
            footprint = replace(footprint, commands=(self.title,), directory=folder and self.base.absolute(folder[1]))
        if self.folder and footprint.commands and not footprint.directory:
            footprint = replace(footprint, directory=self.folder)
        is_unsaid = action is Action.OTHER and not self.arguments and kind not in INERT_KINDS
        if is_unsaid or (action is Action.RUN and not footprint.commands):  # its label is all that there is to go by
            guesses = labels.possible_commands(self.summary or self.title)
            footprint = replace(footprint, unplaced=footprint.unplaced + guesses)
        placed = {*footprint.changed_paths, *footprint.reads, *footprint.paths, footprint.directory}
        others = tuple(path for path in self.locations if path not in placed)
        if action in (Action.READ, Action.SEARCH):
            return replace(footprint, reads=footprint.reads + others)
        return replace(footprint, paths=footprint.paths + others)

    @property
    def subagent_type(self) -> str:
        return first_text(self.arguments, *_SUBAGENT_TYPES) or "subagent"

    def subject(self, action: Action, footprint: Footprint) -> str:
        if footprint.mcp:
            return str(footprint.mcp)
        paths = [change.path for change in footprint.changes] or footprint.reads
        files = ", ".join(dict.fromkeys(map(self.base.short, paths)))
        subjects = {
            Action.EDIT: files or self.summary,
            Action.READ: files,
            Action.RUN: footprint.command or self.summary,
            Action.SEARCH: first_text(self.arguments, "pattern", "query") or files,
            Action.FETCH: first_text(self.arguments, "url", "query"),
            Action.TASK: first_text(self.arguments, "description", "instructions"),
            Action.OTHER: self.name if self.is_mcp or self.quirks.titles_are_summaries else "",
        }
        return subjects.get(action) or self.title or "a tool that the agent did not name"

    def row_title(self, action: Action, footprint: Footprint) -> str:
        """A card lists what a tool acts on below its title. A row has only the title."""
        title = self.subject(action, footprint)
        if action is not Action.OTHER or footprint.inert or self.is_mcp:
            return title
        paths = map(self.base.short, (*footprint.changed_paths, *footprint.reads, *footprint.paths))
        named = dict.fromkeys((*footprint.commands, *paths, *footprint.urls))
        return title if all(each in title for each in named) else f"{self.name} {', '.join(named)}".strip()

    def details(self, action: Action, reading: Reading, grant: str) -> list[str]:
        """What a card shows besides the footprint."""
        if self.mcp:
            return [self.mcp.shown(self.arguments)]
        footprint = reading.footprint
        is_drawn = self.diffs or all(one.is_described or one.kind in _BARE_CHANGES for one in footprint.changes)
        if action is Action.EDIT and footprint.changes and is_drawn and not footprint.unknowns:
            return ["Replaces every match in the file." if replaces_every_match(self.arguments) else "", self.content]
        if action is Action.RUN and footprint.commands:
            rest = {key: value for key, value in self.arguments.items() if key not in reading.placed | {"description"}}
            return [text(self.arguments, "description"), self.content, spelled_out(rest)]
        listed = () if self.is_mcp else (*footprint.reads, *footprint.paths)
        rest = {key: value for key, value in self.arguments.items() if value != self.content}
        if self.base.absolute(text(rest, "path")) in listed:
            rest.pop("path", None)
        patches = [text(rest.pop(key)) for key in list(rest) if not self.is_mcp and is_patch(text(rest[key]))]
        summary = self.summary if action is Action.OTHER and not self.arguments else ""
        allowing = f"Allow answers: {grant}" if grant and action is Action.OTHER else ""
        return [summary, self.content, spelled_out(rest), *patches, allowing]

    def untold(self, action: Action, footprint: Footprint) -> tuple[str, ...]:
        """Of a request that has nothing but labels."""
        if self.arguments or footprint.subject or footprint.inert or self.quirks.title_is_command:
            return ()
        if any(map(labels.is_cut, (self.title, self.summary, self.content))):
            return ("The agent cut its description short, so more may follow than is shown",)
        is_blind = action in (Action.OTHER, Action.SEARCH) and not (self.takes_nothing or self.is_mcp)
        return ("The agent did not say what the tool is given",) if is_blind else ()
