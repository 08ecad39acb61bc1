"""The config that loads signoff's plugin into OpenCode. Rules alone do not do: a plugin's tool never consults them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from signoff.agents.opencode.rules import HARMLESS, OUTSIDE

NAME = "signoff"
_FOLDER = Path(__file__).absolute().with_name("plugins")


def v2_config(ask_for_subagents: bool) -> dict[str, Any]:
    quiet = [*HARMLESS, OUTSIDE, *([] if ask_for_subagents else ["subagent"])]
    return {"plugins": [{"package": (_FOLDER / "v2").as_uri(), "options": {"quiet": quiet}}]}


def v1_config(tools: Sequence[str]) -> dict[str, Any]:
    """Nothing unless there are tools to hold, because with any plugin OpenCode 1 waits for npm as it starts."""
    return {"plugin": [[(_FOLDER / "v1.js").as_uri(), {"tools": list(tools), "marker": NAME}]]} if tools else {}
