"""`signoff sessions`."""

import os
from argparse import Namespace

from signoff.cli import exit_codes
from signoff.cli.output import complain, iso_time, say, say_json, short_time
from signoff.core.text import cut_line, one_line
from signoff.detach.registry import running_sessions
from signoff.session.copy_marks import work_mark
from signoff.session.unstored import with_unstored
from signoff.store.paths import data_path
from signoff.store.store import Store

_ALL = 1_000_000


async def main(options: Namespace) -> int:
    store = Store(data := data_path(os.environ))
    running = {each.id: each for each in running_sessions(data)}
    try:
        hits = await store.sessions(options.query, limit=_ALL)
    finally:
        await store.close()
    records = [hit.record for hit in (hits if options.query else with_unstored(hits, running.values()))]
    if not records and not options.json:
        complain("No session matches" if options.query else "No session is stored yet")
    for record in records:
        mark, live = work_mark(data, record), running.get(record.id)
        if options.json:
            names = ("id", "title", "directory", "agent", "model", "mode", "branch")
            times = {"created": iso_time(record.created), "updated": iso_time(record.updated)}
            say_json(
                {name: getattr(record, name) for name in names}
                | times
                | {"cost": record.usage.cost, "unapplied": mark == "unapplied", "discarded": mark == "discarded"}
                | {"detached": bool(live and live.is_detached), "state": live and live.state}
            )
        else:
            marks = "".join(f"[{each}] " for each in (live and live.summary, mark) if each)
            agent, title = record.agent.partition(":")[0], cut_line(marks + record.shown_title, 50)
            say(f"{record.id}  {short_time(record.updated)}  {agent:<8}  {title:<50}  {one_line(record.project)}")
    return exit_codes.OK
