"""OpenCode's tools and permission requests in the core's terms. Both versions differ here only in names."""

import json
import posixpath
import re
from collections.abc import Collection, Sequence
from typing import Any

from msgspec import Struct, field

from signoff.agents.arguments import PathBase, is_inert, read_arguments
from signoff.agents.matches import with_matches
from signoff.agents.mcp_calls import footprint_of, spelled_out, tool_in
from signoff.agents.outline import DEEPEST, is_deeper
from signoff.agents.oversize import excess_in, sample_of, sampled
from signoff.core.patches import changes_in
from signoff.core.requests import PermissionRequest
from signoff.core.tools import (
    Action,
    ChangeKind,
    FileChange,
    Footprint,
    McpTool,
    PlanStep,
    StepStatus,
    ToolCall,
    ToolStatus,
)
from signoff.core.value import Value, replace

Json = dict[str, Any]

_ACTIONS = {
    name: action
    for action, names in {
        Action.EDIT: "edit write patch apply_patch",
        Action.RUN: "bash shell",
        Action.READ: "read list",
        Action.SEARCH: "grep glob",
        Action.FETCH: "webfetch websearch",
        Action.TASK: "task subagent",
    }.items()
    for name in names.split()
}
_TITLE_KEYS = {
    Action.RUN: ("command",),
    Action.SEARCH: ("pattern",),
    Action.FETCH: ("url", "query"),
    Action.TASK: ("description",),
}
_KINDS = {
    "add": ChangeKind.CREATE,
    "added": ChangeKind.CREATE,
    "delete": ChangeKind.DELETE,
    "deleted": ChangeKind.DELETE,
}
_STEPS = {"in_progress": StepStatus.ACTIVE, "completed": StepStatus.DONE, "cancelled": StepStatus.CANCELLED}
_SCRIPT = "execute"
"""Code Mode's tool. It can do nothing but call others, which ask for themselves."""
_MCP_RESOURCES = ("_mcp_resource", "_mcp_resources", "_mcp_resource_templates")
_NOT_OF_A_SERVER = ("external_directory", "doom_loop", "plan_enter", "plan_exit")
_REFUSAL = re.compile(r"Permission denied: |The user has specified a rule|Invalid arguments|(?:Unknown|No) tool")


class Tool(Struct):
    """One call, as far as it is known. Its arguments are whatever the model wrote, so no type can be relied on."""

    id: str
    name: str
    subagent: str | None = None
    arguments: Json = field(default_factory=dict)
    status: ToolStatus = ToolStatus.PENDING
    output: str = ""
    metadata: Json = field(default_factory=dict)

    @property
    def action(self) -> Action:
        return _ACTIONS.get(self.name, Action.OTHER)

    def text(self, *keys: str) -> str | None:
        return next((value for key in keys if isinstance(value := self.arguments.get(key), str)), None)


class Ask(Value):
    """A permission request, with both versions' fields under one name."""

    id: str
    session_id: str
    permission: str
    patterns: Sequence[str]
    metadata: Json
    tool_id: str | None


def call_of(tool: Tool, base: PathBase, servers: Collection[str] = ()) -> ToolCall:
    """`servers` are the names of OpenCode's MCP servers."""
    if excess := excess_in(tool.arguments) or excess_in(_changed(tool.metadata)):
        call = call_of(
            replace(tool, arguments=sample_of(tool.arguments), metadata=sample_of(tool.metadata)), base, servers
        )
        return replace(call, footprint=sampled(call.footprint, excess))
    if mcp := _mcp_tool(tool.name, servers):
        footprint, title = footprint_of(mcp, tool.name, tool.arguments, base), str(mcp)
        detail = spelled_out(tool.arguments)
    else:
        footprint = _footprint(tool, tool.metadata, base)
        title, shown = _title(tool, footprint, base)
        rest = {key: value for key, value in tool.arguments.items() if key not in shown}
        detail = "" if tool.action is Action.EDIT else _spelled_out(rest)
    exit_code = tool.metadata.get("exit")
    # An edit asks before it writes, so one that fails with no request has failed a check of its arguments.
    refused = tool.status is ToolStatus.FAILED and bool(tool.action is Action.EDIT or _REFUSAL.match(tool.output))
    refused |= tool.status is ToolStatus.FAILED and is_too_deep(tool.arguments)
    call = ToolCall(
        tool.id,
        tool.action,
        title,
        tool.status,
        detail,
        tool.output,
        exit_code if isinstance(exit_code, int) else None,
        footprint,
        tool.subagent,
        refused,
    )
    return with_matches(call, tool.metadata.get("matches", tool.metadata.get("count")))


def request_of(
    ask: Ask, tool: Tool | None, subagent: str | None, base: PathBase, servers: Collection[str] = ()
) -> PermissionRequest:
    arguments = tool.arguments if tool else {}
    if excess := excess_in(arguments) or excess_in(ask.patterns, ask.metadata | _changed(ask.metadata)):
        ask = replace(ask, patterns=sample_of(ask.patterns), metadata=sample_of(ask.metadata))
        request = request_of(ask, tool and replace(tool, arguments=sample_of(arguments)), subagent, base, servers)
        return replace(request, footprint=sampled(request.footprint, excess), obstacle=excess)
    action, named = _ACTIONS.get(ask.permission, Action.OTHER), ", ".join(ask.patterns)
    caller = tool or Tool("", "")
    if caller.name.endswith(_MCP_RESOURCES):  # OpenCode 1 asks for these as for a file
        action = Action.OTHER
    # A tool can ask on another's behalf, as a script does for what it calls. Its arguments then mean something else.
    is_own = caller.action is action and (action is not Action.OTHER or caller.name != _SCRIPT)
    given = ask.metadata.get("input")
    own = caller if is_own else Tool("", ask.permission, arguments=given if isinstance(given, dict) else {})
    footprint = _footprint(own, ask.metadata, base)
    title, detail = named, "" if own is caller else _spelled_out(caller.arguments)
    patterns = tuple(_absolute(pattern.removesuffix("*"), base) for pattern in ask.patterns)
    if mcp := _mcp_tool(ask.permission, servers):
        footprint, title = footprint_of(mcp, ask.permission, own.arguments, base), str(mcp)
        # Without our plugin, a script's request has no arguments, and its code is all that there is to show.
        detail = spelled_out(own.arguments if given is not None else caller.arguments)
    elif ask.permission == "external_directory":
        paths = tuple(_absolute(path, base) for path in _listed(ask.metadata.get("filepath"))) or patterns
        is_read = caller.action in (Action.READ, Action.SEARCH)
        action, footprint = (Action.READ, Footprint(reads=paths)) if is_read else (action, Footprint(paths=paths))
        title = f"Use {', '.join(pattern.removesuffix('*') for pattern in ask.patterns)}, outside the project"
        detail = call_of(caller, base).title
    elif action is Action.EDIT:
        footprint = replace(footprint, changes=footprint.changes or tuple(map(FileChange, patterns)))
        title = ", ".join(base.short(change.path) for change in footprint.changes)
    elif action is Action.RUN:
        footprint = replace(footprint, commands=tuple(_listed(ask.metadata.get("command"))) or footprint.commands)
        title = footprint.command or named
        detail = "It runs in the background." if own.arguments.get("background") else detail
    elif action is Action.READ:
        footprint = replace(footprint, reads=footprint.reads or patterns)
        title, detail = ", ".join(map(base.short, footprint.reads)), ""
    elif action is Action.SEARCH:
        footprint = _footprint(replace(own, arguments=ask.metadata | own.arguments), {}, base)
        footprint, detail = replace(footprint, reads=footprint.reads or (base.directory,)), ""
    elif action is Action.FETCH:
        footprint = replace(footprint, urls=tuple(_listed(ask.metadata.get("url"))) or footprint.urls)
        if ask.permission == "webfetch" and not footprint.urls:
            footprint = replace(footprint, urls=tuple(ask.patterns))
    else:
        name = caller.name if caller.name.endswith(_MCP_RESOURCES) else ask.permission
        title = name if named in ("", "*") else f"{name}: {named}"
        detail = _spelled_out(own.arguments if own.arguments or given is not None else ask.metadata)
    return PermissionRequest(ask.id, action, title, ask.tool_id, subagent, footprint, detail, ask.session_id)


def files_in(tool_name: str, parts: Sequence[Json]) -> list[str]:
    """A line for each image or other file in a result. OpenCode's own tools say as much in their text."""
    return [f"({part['mime']}, not shown)" for part in parts if "mime" in part and tool_name not in _ACTIONS]


def is_too_deep(*arguments: Json) -> bool:
    """An event is cut off at `DEEPEST`, and its arguments start a few levels down."""
    return any(is_deeper(each, DEEPEST - 20) for each in arguments)


def plan_of(todos: Sequence[Json]) -> tuple[PlanStep, ...]:
    return tuple(PlanStep(todo["content"], _STEPS.get(todo["status"], StepStatus.PENDING)) for todo in todos)


def _changed(metadata: Json) -> Json:
    """Each patch once, and without OpenCode 1's copies of whole files, which we never read."""
    files = metadata.get("files")
    patches = [entry.get("patch") for entry in files if isinstance(entry, dict)] if isinstance(files, list) else []
    return {"files": patches, "diff": None if patches else metadata.get("diff")}


def _mcp_tool(name: str, servers: Collection[str]) -> McpTool | None:
    is_built_in = name in _ACTIONS or name in _NOT_OF_A_SERVER or name.endswith(_MCP_RESOURCES)
    return None if is_built_in else tool_in(name, servers, "_")


def _footprint(tool: Tool, metadata: Json, base: PathBase) -> Footprint:
    """OpenCode drops `..` from a path before the disk sees it."""
    own_shell = replace(base, folder_arguments=("workdir",)) if tool.action is Action.RUN else base
    footprint = read_arguments(tool.name, tool.action, tool.arguments, own_shell).footprint
    return replace(
        footprint,
        directory=footprint.directory and posixpath.normpath(footprint.directory),
        reads=tuple(map(posixpath.normpath, footprint.reads)),
        changes=_changes(tool, metadata, base) if tool.action is Action.EDIT else footprint.changes,
        inert=is_inert(tool.name) or (tool.name == _SCRIPT and metadata.get("toolCalls") == []),
    )


def _title(tool: Tool, footprint: Footprint, base: PathBase) -> tuple[str, tuple[str, ...]]:
    """With the arguments that it shows."""
    if keys := _TITLE_KEYS.get(tool.action):
        return tool.text(*keys) or "", keys
    if tool.action is not Action.OTHER:
        paths = [change.path for change in footprint.changes] or footprint.reads
        return ", ".join(map(base.short, paths)), ("filePath", "path")
    if tool.name == "question" and isinstance(questions := tool.arguments.get("questions"), list):
        return " / ".join(str(entry.get("question")) for entry in questions if isinstance(entry, dict)), ("questions",)
    if tool.name == _SCRIPT and (calls := tool.metadata.get("toolCalls")):
        return ", ".join(dict.fromkeys(call["tool"] for call in calls)), ()
    return tool.name, ()


def _changes(tool: Tool, metadata: Json, base: PathBase) -> tuple[FileChange, ...]:
    patched = changes_in(tool.text("patchText") or "", lambda path: _absolute(path, base)) or []
    # Patches come with their common indentation cut off, so a file's whole text is the better source.
    added = {change.path: change.new_text for change in patched if change.new_text is not None}
    path, content = tool.text("filePath", "path"), tool.text("content")
    if tool.name == "edit" and tool.text("oldString") == "":
        content = tool.text("newString")
    files = tuple(_listed_change(entry, added, base) for entry in metadata.get("files", ()))
    path = path or metadata.get("filepath")
    if path and content is not None:
        existed = metadata.get("exists", "@@ -0,0 " not in metadata.get("diff", ""))
        kind = files[0].kind if files else ChangeKind.EDIT if existed else ChangeKind.CREATE
        return (FileChange(_absolute(path, base), kind, new_text=content),)
    if files or not path:
        return files or tuple(patched)
    if patch := metadata.get("diff"):
        return (FileChange(_absolute(path, base), patch=patch),)
    return (FileChange(_absolute(path, base), old_text=tool.text("oldString"), new_text=tool.text("newString")),)


def _listed_change(entry: Json, added: dict[str, str], base: PathBase) -> FileChange:
    patch = entry.get("patch") or ""
    target = _absolute(entry.get("movePath") or entry.get("filePath") or entry["file"], base)
    # OpenCode 2 lists a moved file under its new name, and has the old one only in the patch's header.
    header = re.match(r"Index: (/.+)", patch)
    source = _absolute(entry.get("filePath") or (header[1] if header else target), base)
    if source != target:
        return FileChange(source, ChangeKind.RENAME, patch, moved_to=target)
    kind = _KINDS.get(entry.get("type") or entry.get("status", ""), ChangeKind.EDIT)
    if kind is ChangeKind.CREATE and source in added:
        return FileChange(source, kind, new_text=added[source])
    return FileChange(source, kind, patch or None)


def _spelled_out(arguments: Json) -> str:
    return "\n".join(
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in arguments.items()
    )


def _listed(text: str | None) -> list[str]:
    return [text] if text else []


def _absolute(path: str, base: PathBase) -> str:
    return posixpath.normpath(base.absolute(path))
