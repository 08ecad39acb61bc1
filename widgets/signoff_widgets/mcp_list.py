"""The text of `/mcp`: each server with its state, and below it what is known of that."""

from collections.abc import Sequence

from rich.text import Text

from signoff.core.mcp import McpState, McpStatus
from signoff.core.text import one_line
from signoff_widgets.dialogs.page import two_columns
from signoff_widgets.palette import Palette


def mcp_list(states: Sequence[McpStatus], notes: Sequence[str], screen_width: int, palette: Palette) -> Text:
    signs = {
        McpState.CONNECTED: ("✓", palette.good),
        McpState.IDLE: ("✓", palette.good),
        McpState.STARTING: ("●", palette.accent),
        McpState.FAILED: ("✗", palette.bad),
        McpState.UNUSED: ("–", palette.warning),
    }
    page = Text() if states else Text("There is no MCP server.\n\n")

    def below(text: str, style: str) -> None:
        page.append(two_columns([("", line) for line in text.splitlines()], 2, screen_width, style).plain, style)

    for status in states:
        sign, colour = signs.get(status.state, ("○", palette.muted))
        page.append(f"{sign} ", colour).append(one_line(status.name), "bold").append(f"  {status.state}\n", colour)
        below(status.source or "From the agent's own config", palette.muted)
        below(status.detail, "")
        below(status.remedy, palette.muted)
        page.append("\n")
    return page.append("\n".join(notes), palette.muted)
