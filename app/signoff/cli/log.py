"""`signoff log`: the record of decisions, oldest first."""

import os
from argparse import Namespace

from signoff.cli import exit_codes
from signoff.cli.output import complain, iso_time, say, say_json, short_time
from signoff.core.text import one_line, reveal
from signoff.core.tools import Action
from signoff.store.paths import data_path
from signoff.store.store import Store


async def main(options: Namespace) -> int:
    store = Store(data_path(os.environ))
    try:
        entries = await store.decisions()
    finally:
        await store.close()
    # By prefix, here, because the record outlives the session that could resolve one.
    entries = [entry for entry in entries if entry.session_id.startswith(options.session or "")]
    if not entries and not options.json:
        complain("No decision is on record" + (f" for the session {options.session}" if options.session else " yet"))
    for entry in entries:
        if options.json:
            names = ("directory", "agent", "subagent", "action", "subject", "outcome", "by", "reason")
            head = {"at": iso_time(entry.at), "session": entry.session_id, "request": entry.request_id}
            say_json(head | {name: getattr(entry, name) for name in names})
        else:
            decided = f"{entry.outcome} by {one_line(entry.by)}" if entry.by else entry.outcome
            subject = reveal(entry.subject).replace("\n", "\\n")
            action = Action.OTHER.word if entry.action == Action.OTHER else entry.action
            say(f"{short_time(entry.at)}  {entry.session_id}  {decided:<24}  {action:<5} {subject}")
    return exit_codes.OK
