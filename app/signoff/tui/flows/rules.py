"""`/rules` and `/untrust`."""

from collections.abc import Mapping
from functools import partial

from signoff.core.events import Level
from signoff.core.text import count, reveal
from signoff.session.rulebook import ListedRule
from signoff.store.paths import config_path
from signoff.tui.tab import Tab
from signoff_widgets.dialogs.confirm import Confirm
from signoff_widgets.dialogs.picker import Picker, Row


async def list_rules(tab: Tab, _: str) -> None:
    rulebook, services = tab.session.approvals.rules, tab.desk.services
    config = services.short(config_path(services.environment))
    agent = tab.session.link.agent
    listed = await rulebook.listed()
    saved = await agent.saved_approvals() if agent else {}
    saved_in = f"Saved in {tab.session.link.title} for this project"

    async def revoke(rule: ListedRule) -> None:
        nonlocal listed
        if rule.grant:
            await rulebook.revoke(rule.grant)
            listed = await rulebook.listed()
            picker.set_rows(rows())

    async def remove_saved(chosen: str) -> None:
        nonlocal saved
        assert agent
        for approval_id in await _confirm_removal(tab, saved, chosen):
            await agent.remove_saved_approval(approval_id)
        saved = await agent.saved_approvals()
        picker.set_rows(rows())

    def rows() -> list[Row]:
        return [*(Row(key, f"allow {reveal(covered)}", "", saved_in) for key, covered in saved.items()), *_rows(listed)]

    def on_key(key: str, row: Row | None) -> None:
        if row and row.group == saved_in:
            tab.desk.flows.run(partial(remove_saved, row.key))
        elif row:
            tab.desk.flows.run(partial(revoke, listed[int(row.key)]))

    footer = (
        "Rules bind only what an agent asks about: signoff is no sandbox, and marks what ran without asking. "
        f"Grants are revoked here; the config's rules are edited in {config}."
    )
    empty = "There are no rules. Press a on a focused card to make one."
    keys = {"ctrl+d": "Revoke"}
    picker = Picker("Rules", rows(), verb="", keys=keys, on_key=on_key, footer=footer, empty=empty)
    await tab.desk.flows.ask(picker)


async def untrust(tab: Tab, _: str) -> None:
    session = tab.session
    if folders := await session.trust.revoke(session.link.spec):
        remedy = "An agent that is running keeps the config it has loaded. /restart ends it and asks again."
        session.state.notify(Level.INFO, f"No longer trusted: {', '.join(folders)}", remedy=remedy)
    else:
        tab.flash("This folder is not trusted")


async def _confirm_removal(tab: Tab, saved: Mapping[str, str], chosen: str) -> list[str]:
    """The ids of the agent's own approvals that the user wants removed."""
    agent = tab.session.link.title
    lines = [f"{'›' if key == chosen else ' '} {reveal(covered)}" for key, covered in saved.items()]
    text = "\n".join([f"{agent} will ask about these again, also when you use it without signoff.", "", *lines])
    choices = {"y": "Remove all", "o": "Only the marked one"} if len(saved) > 1 else {"y": "Remove"}
    answer = await tab.desk.flows.ask(Confirm(f"Remove {agent}'s saved approvals?", text, choices))
    return list(saved) if answer == "y" else [chosen] if answer == "o" else []


def _rows(listed: list[ListedRule]) -> list[Row]:
    rows = [
        Row(
            str(index),
            f"{each.rule.effect.value} {reveal(str(each.rule))}",
            f"used {count(each.uses, 'time')}",
            f"Granted for {each.rule.source}" if each.grant else "From the config",
        )
        for index, each in enumerate(listed)
    ]
    return sorted(rows, key=lambda row: row.group, reverse=True)
