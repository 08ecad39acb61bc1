"""`/rules` and `/untrust`."""

from collections.abc import Mapping
from functools import partial

from signoff.core.events import Level
from signoff.core.text import count, reveal
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.session.values import ListedRule
from signoff.store.paths import config_path
from signoff.tui.command import Group, command
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff_widgets.dialogs.confirm import Confirm
from signoff_widgets.dialogs.picker import Picker, Row


@command("rules", Group.CARDS, "List the rules, and revoke grants", slash="/rules", synonyms=("/permissions",))
async def list_rules(session: Session, services: Services, flows: Flows) -> None:
    config = services.short(config_path(services.environment))
    agent = session.view.agent.title
    listed = await session.list_rules()
    saved = await session.saved_approvals()
    saved_in = f"Saved in {agent} for this project"

    async def revoke(rule: ListedRule) -> None:
        nonlocal listed
        if rule.grant:
            await session.revoke_grant(rule.grant)
            listed = await session.list_rules()
            picker.set_rows(rows())

    async def remove_saved(chosen: str) -> None:
        nonlocal saved
        for approval_id in await _confirm_removal(agent, saved, chosen, flows):
            await session.remove_saved_approval(approval_id)
        saved = await session.saved_approvals()
        picker.set_rows(rows())

    def rows() -> list[Row]:
        return [*(Row(key, f"allow {reveal(covered)}", "", saved_in) for key, covered in saved.items()), *_rows(listed)]

    def on_key(key: str, row: Row | None) -> None:
        if row and row.group == saved_in:
            flows.start(partial(remove_saved, row.key))
        elif row:
            flows.start(partial(revoke, listed[int(row.key)]))

    footer = (
        "Rules bind only what an agent asks about: signoff is no sandbox, and marks what ran without asking. "
        f"Grants are revoked here; the config's rules are edited in {config}."
    )
    empty = "There are no rules. Press a on a focused card to make one."
    keys = {"ctrl+d": "Revoke"}
    picker = Picker("Rules", rows(), verb="", keys=keys, on_key=on_key, footer=footer, empty=empty)
    await flows.ask(picker)


@command("untrust", Group.CARDS, "Take back the trust in this folder", slash="/untrust")
async def untrust(session: Session, flash: Flash) -> None:
    if folders := await session.revoke_trust(session.view.agent.spec):
        remedy = "An agent that is running keeps the config it has loaded. /restart ends it and asks again."
        session.notify(Level.INFO, f"No longer trusted: {', '.join(folders)}", remedy=remedy)
    else:
        flash("This folder is not trusted")


async def _confirm_removal(agent: str, saved: Mapping[str, str], chosen: str, flows: Flows) -> list[str]:
    """Returns the ids of the agent's own approvals that the user wants removed."""
    lines = [f"{'›' if key == chosen else ' '} {reveal(covered)}" for key, covered in saved.items()]
    text = "\n".join([f"{agent} will ask about these again, also when you use it without signoff.", "", *lines])
    choices = {"y": "Remove all", "o": "Only the marked one"} if len(saved) > 1 else {"y": "Remove"}
    answer = await flows.ask(Confirm(f"Remove {agent}'s saved approvals?", text, choices))
    return list(saved) if answer == "y" else [chosen] if answer == "o" else []


def _rows(listed: list[ListedRule]) -> list[Row]:
    rows = [
        Row(
            str(index),
            f"{each.rule.effect.value} {reveal(str(each.rule))}",
            f"used {count(each.uses, 'time')}",
            f"Granted for {each.rule.source}" if each.grant else f"From the {each.rule.source}",
        )
        for index, each in enumerate(listed)
    ]
    return sorted(rows, key=lambda row: row.group, reverse=True)
