"""What agents add in `_meta` about a call: its tool's name, and the subagent that makes it."""

from signoff.agents.acp.wire import Json, at, fields, nested, text

_TOOL_NAMES = ("toolName", "tool_name")
_PARENTS = ("parentToolCallId", "parentToolUseId", "parent_tool_call_id")


def tool_name(update: Json) -> str:
    return text(update, "name") or _first_text(update, _TOOL_NAMES)


def parent_id(update: Json) -> str:
    """The id of the call that started the subagent from which this update comes."""
    return _first_text(update, _PARENTS)


def is_from_subagent(update: Json) -> bool:
    meta = update.get("_meta")
    return bool(meta) and bool(
        parent_id(update) or at(meta, "opencode/child-session") or at(meta, "github.com/copilot", "agentId")
    )


def relayed_call(update: Json) -> Json:
    """goose asks about nothing that a subagent does, and only mentions each call, in an update of the parent's."""
    said = fields(update, "_meta", "toolNotification", "params", "data", "tool_call")
    name = text(said, "name")
    return {"title": name, "name": name, "rawInput": said.get("arguments")} if name else {}


def _first_text(update: Json, keys: tuple[str, ...]) -> str:
    return next(filter(None, map(text, nested(update.get("_meta"), keys))), "")
