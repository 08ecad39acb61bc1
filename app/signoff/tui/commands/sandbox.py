"""`/sandbox`: the way into one and, inside, the account of it."""

from typing import Any

from rich.text import Text
from textual.app import App

from signoff.core.text import reveal
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.tui.command import Group, Run, command
from signoff.tui.commands.opening import new
from signoff.tui.flows import Flows
from signoff_widgets.dialogs.page import Page, two_columns
from signoff_widgets.palette import palette_of

_LABEL_WIDTH = 14


@command(
    "sandbox", Group.SESSIONS, "Open a sandboxed session or, in one, show what it can see and reach", slash="/sandbox"
)
async def sandbox(session: Session, services: Services, app: App[Any], flows: Flows, run: Run) -> None:
    from signoff.session.sandbox_report import sandbox_report

    if not session.view.workspace.is_sandboxed:
        await run(new, "sandbox")
        return
    await session.look_at_sandbox()
    await session.list_rules()
    status = session.view.sandbox
    assert status
    muted, page = palette_of(app).muted, Text()
    for section in sandbox_report(session.view, status, services):
        page.append(f"{section.title}\n", "bold")
        for item in section.items:
            page.append(two_columns([(item.label, reveal(item.text))], _LABEL_WIDTH, app.size.width, muted))
            if item.remedy:
                remedy = two_columns([("", item.remedy)], _LABEL_WIDTH, app.size.width, muted)
                page.append(remedy.plain, muted)
        page.append("\n")
    page.rstrip()
    await flows.ask(Page("This sandbox", page))
