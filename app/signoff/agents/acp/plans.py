"""How agents draft a plan, and ask to go on with it."""

import os
import re

from signoff.agents.acp.wire import Json, shown, text
from signoff.boundary.views import FileView
from signoff.core.requests import PermissionRequest
from signoff.core.tools import OUTPUT_LIMIT, Action, Footprint

TITLE = "Proposed plan"
_GEMINI_ASKS = "Requesting plan approval for: "
_OWN_ARGUMENTS = ("plan", "planFilePath")


def is_plan_file(path: str, home: str, pattern: str) -> bool:
    """`pattern` is that of the agent's quirks."""
    return bool(pattern and re.fullmatch(f"{re.escape(home.rstrip('/'))}/{pattern}", os.path.normpath(path)))


def named_file(title: str) -> str:
    """Gemini's request holds only the name of the plan's file."""
    return title.removeprefix(_GEMINI_ASKS) if title.startswith(_GEMINI_ASKS) else ""


def proposes(name: str, kind: str, arguments: Json, content: str) -> bool:
    """Claude and Codex pass the plan as an argument. The protocol's own example has it as the call's content."""
    has_plan = name != "EnterPlanMode" and bool(text(arguments, "plan") or content)
    return name == "ExitPlanMode" or (kind == "switch_mode" and has_plan)  # Kimi gives that tool the kind `other`


def as_request(asked: PermissionRequest, plan: str, arguments: Json, file: str, files: FileView) -> PermissionRequest:
    """`file` holds the plan, if the request does not."""
    detail = shown({key: value for key, value in arguments.items() if key not in _OWN_ARGUMENTS})
    if file:
        plan, detail = _read(file, files)
    footprint = Footprint(tool=asked.footprint.tool, inert=True)
    return PermissionRequest(asked.id, Action.OTHER, TITLE, asked.tool_id, asked.subagent, footprint, detail, plan=plan)


def _read(file: str, files: FileView) -> tuple[str, str]:
    """The plan, and what keeps it from being shown whole."""
    try:
        if files.islink(file):
            return "", f"The plan could not be read: {file} is a link"
        data = files.read(file, OUTPUT_LIMIT + 1)
    except (OSError, ValueError) as error:
        return "", f"The plan could not be read: {error}"
    rest = f"The plan is too long to show. The rest is in {file}" if len(data) > OUTPUT_LIMIT else ""
    return data[:OUTPUT_LIMIT].decode(errors="replace"), rest
