"""Work that the user waits for behind a dialog, and can cancel with Esc."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from signoff.processes.tasks import Tasks
from signoff.tui.flows import Flows
from signoff_widgets.dialogs.waiting import Waiting

Result = TypeVar("Result")
# Work that is done sooner shows no dialog.
_UNNOTICED = 0.15


async def wait_behind(
    dialog: Waiting, work: Coroutine[Any, Any, Result], flows: Flows
) -> "asyncio.Task[Result] | None":
    """Returns the finished work, whose `result` may raise a `SignoffError`. None if the user cancelled it."""
    tasks = Tasks(lambda failure: None)
    task = tasks.spawn(work)
    try:
        await asyncio.wait([task], timeout=_UNNOTICED)
        if not task.done():
            task.add_done_callback(lambda _: dialog.dismiss(None))
            await flows.ask(dialog)
    finally:
        await tasks.cancel(insist=True)
    return None if task.cancelled() else task
