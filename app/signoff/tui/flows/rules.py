"""`/rules`."""

from functools import partial

from signoff.core.text import count, reveal
from signoff.session.rulebook import ListedRule
from signoff.store.paths import config_path
from signoff.tui.tab import Tab
from signoff_widgets.dialogs.picker import Picker, Row


async def list_rules(tab: Tab, _: str) -> None:
    rulebook, services = tab.session.approvals.rules, tab.desk.services
    config = services.short(config_path(services.environment))
    listed = await rulebook.listed()

    async def revoke(rule: ListedRule) -> None:
        nonlocal listed
        if rule.grant:
            await rulebook.revoke(rule.grant)
            listed = await rulebook.listed()
            picker.set_rows(_rows(listed))

    def on_key(key: str, row: Row | None) -> None:
        if row:
            tab.desk.flows.run(partial(revoke, listed[int(row.key)]))

    footer = (
        "Rules bind only what an agent asks about: signoff is no sandbox, and marks what ran without asking. "
        f"Grants are revoked here; the config's rules are edited in {config}."
    )
    empty = "There are no rules. Press a on a focused card to make one."
    keys = {"ctrl+d": "Revoke"}
    picker = Picker("Rules", _rows(listed), verb="", keys=keys, on_key=on_key, footer=footer, empty=empty)
    await tab.desk.flows.ask(picker)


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
