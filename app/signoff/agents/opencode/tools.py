"""OpenCode's tools and permission requests in the core's terms. Both versions differ here only in names."""

import json
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action, ChangeKind, FileChange, PlanStep, StepStatus, ToolCall, ToolStatus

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
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_ADDED_FILE = re.compile(r"^\*\*\* Add File: (.+)\n((?:\+.*\n)*)", re.MULTILINE)


@dataclass(slots=True)
class Tool:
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


@dataclass(frozen=True, slots=True)
class Ask:
    """A permission request, with both versions' fields under one name."""

    id: str
    session_id: str
    permission: str
    patterns: Sequence[str]
    metadata: Json
    tool_id: str | None


def call_of(tool: Tool, directory: str) -> ToolCall:
    title, shown = _title(tool, directory)
    rest = {key: value for key, value in tool.arguments.items() if key not in shown}
    exit_code = tool.metadata.get("exit")
    return ToolCall(
        tool.id,
        tool.action,
        title,
        tool.status,
        "" if tool.action is Action.EDIT else _spelled_out(rest),
        tool.output,
        exit_code if isinstance(exit_code, int) else None,
        _changes(tool, tool.metadata, directory) if tool.action is Action.EDIT else (),
        tool.subagent,
    )


def request_of(ask: Ask, tool: Tool | None, subagent: str | None, directory: str) -> PermissionRequest:
    action, named = _ACTIONS.get(ask.permission, Action.OTHER), ", ".join(ask.patterns)
    request = PermissionRequest(ask.id, action, named, ask.tool_id, subagent, deny_group=ask.session_id)
    caller = tool or Tool("", "")
    # A tool can ask on another's behalf, as a script does for what it calls. Its arguments then mean something else.
    own = caller if caller.action is action else Tool("", "")
    context = "" if own is caller else _spelled_out(caller.arguments)
    if ask.permission == "external_directory":
        folders = [pattern.removesuffix("*") for pattern in ask.patterns]
        return replace(
            request,
            action=Action.READ if caller.action in (Action.READ, Action.SEARCH) else Action.OTHER,
            title=f"Use {', '.join(folders)}, outside the project",
            paths=tuple(_absolute(path, directory) for path in _listed(ask.metadata.get("filepath")) or folders),
            detail=call_of(caller, directory).title,
        )
    match action:
        case Action.EDIT:
            changes = _changes(own, ask.metadata, directory)
            changes = changes or tuple(FileChange(_absolute(pattern, directory)) for pattern in ask.patterns)
            title = ", ".join(_relative(change.path, directory) for change in changes)
            return replace(request, title=title, changes=changes, detail=context)
        case Action.RUN:
            command, workdir = ask.metadata.get("command") or own.text("command"), own.text("workdir")
            return replace(
                request,
                title=command or named,
                command=command,
                directory=_absolute(workdir, directory) if workdir else None,
                detail="It runs in the background." if own.arguments.get("background") else context,
            )
        case Action.READ:
            paths = tuple(_absolute(path, directory) for path in _listed(own.text("filePath", "path")) or ask.patterns)
            return replace(request, title=", ".join(_relative(path, directory) for path in paths), paths=paths)
        case Action.SEARCH:
            return replace(request, paths=(_absolute(own.text("path") or ".", directory),))
        case Action.FETCH:
            return replace(request, url=ask.metadata.get("url"), detail=context)
    title = ask.permission if named in ("", "*") else f"{ask.permission}: {named}"
    return replace(request, title=title, detail=_spelled_out(caller.arguments or ask.metadata))


def plan_of(todos: Sequence[Json]) -> tuple[PlanStep, ...]:
    return tuple(PlanStep(todo["content"], _STEPS.get(todo["status"], StepStatus.PENDING)) for todo in todos)


def _title(tool: Tool, directory: str) -> tuple[str, tuple[str, ...]]:
    """With the arguments that it shows."""
    if keys := _TITLE_KEYS.get(tool.action):
        return tool.text(*keys) or "", keys
    if tool.action is not Action.OTHER:
        paths = _listed(tool.text("filePath", "path")) or _PATCHED_FILE.findall(tool.text("patchText") or "")
        return ", ".join(_relative(_absolute(path, directory), directory) for path in paths), ("filePath", "path")
    if tool.name == "question" and isinstance(questions := tool.arguments.get("questions"), list):
        return " / ".join(str(entry.get("question")) for entry in questions if isinstance(entry, dict)), ("questions",)
    return tool.name, ()


def _changes(tool: Tool, metadata: Json, directory: str) -> tuple[FileChange, ...]:
    # Patches come with their common indentation cut off, so a file's whole text is the better source.
    added = {
        _absolute(path.strip(), directory): re.sub(r"(?m)^\+", "", lines)
        for path, lines in _ADDED_FILE.findall(tool.text("patchText") or "")
    }
    path, content = tool.text("filePath", "path"), tool.text("content")
    if tool.name == "edit" and tool.text("oldString") == "":
        content = tool.text("newString")
    files = tuple(_listed_change(entry, added, directory) for entry in metadata.get("files", ()))
    path = path or metadata.get("filepath")
    if path and content is not None:
        existed = metadata.get("exists", "@@ -0,0 " not in metadata.get("diff", ""))
        kind = files[0].kind if files else ChangeKind.EDIT if existed else ChangeKind.CREATE
        return (FileChange(_absolute(path, directory), kind, new_text=content),)
    if files or not path:
        return files
    if patch := metadata.get("diff"):
        return (FileChange(_absolute(path, directory), patch=patch),)
    return (FileChange(_absolute(path, directory), old_text=tool.text("oldString"), new_text=tool.text("newString")),)


def _listed_change(entry: Json, added: dict[str, str], directory: str) -> FileChange:
    patch = entry.get("patch") or ""
    target = _absolute(entry.get("movePath") or entry.get("filePath") or entry["file"], directory)
    # OpenCode 2 lists a moved file under its new name, and has the old one only in the patch's header.
    header = re.match(r"Index: (/.+)", patch)
    source = _absolute(entry.get("filePath") or (header[1] if header else target), directory)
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


def _absolute(path: str, directory: str) -> str:
    return posixpath.normpath(posixpath.join(directory, path))


def _relative(path: str, directory: str) -> str:
    return path.removeprefix(directory + "/")
