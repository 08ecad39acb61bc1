"""`/rewind` and `/fork`, and the part of `/redo` that takes a rewind back."""

from signoff.core.failure import SignoffError
from signoff.core.review import RewindPlan, TurnRef
from signoff.core.text import count, one_line
from signoff.session.open_sessions import OpenSessions
from signoff.session.session import Session
from signoff.tui.command import Group, command
from signoff.tui.composer import Composer
from signoff.tui.flows import Flows
from signoff.tui.tabs import Tabs
from signoff_widgets.dialogs.confirm import Confirm
from signoff_widgets.dialogs.picker import Picker, Row
from signoff_widgets.transcript.view import TranscriptView

_PROMPT_SHOWN = 300


@command("rewind", Group.READING, "Rewind to an earlier prompt: files, conversation or both", slash="/rewind")
async def rewind(session: Session, composer: Composer, transcript: TranscriptView, flows: Flows) -> None:
    from signoff_widgets.review.rewind import RewindPreview

    session.require_idle()
    footer = "Goes back to just before that prompt, and returns it to the editor. Nothing changes before the preview."
    if (index := await _pick_prompt("Rewind", footer, session, flows)) is None:
        return
    plan = await session.plan_rewind(index)
    preview = RewindPreview(plan)
    if (ticked := await flows.ask(preview)) is not None:
        await session.rewind(plan, preview.scope, ticked)
        composer.offer_again(plan.files.plan.prompt)
        transcript.follow()


@command("fork", Group.SESSIONS, "Go on from an earlier prompt in a new tab", slash="/fork", synonyms=("/branch",))
async def fork(session: Session, sessions: OpenSessions, tabs: Tabs, flows: Flows) -> None:
    from signoff.session.forking import SHARED_FILES

    footer = "A new tab gets the conversation up to that prompt, and the prompt to edit. This session stays as it is."
    if (index := await _pick_prompt("Fork", footer, session, flows)) is None:
        return
    prompt = session.rewind_points()[index].prompt
    text = f"A new tab goes on from just before “{one_line(prompt[:_PROMPT_SHOWN])}”.\n\n{SHARED_FILES}"
    if await flows.ask(Confirm("Fork the conversation?", text, {"enter": "Fork"})):
        opened = await tabs.open(await flows.idle_if_long(sessions.fork(session, index), "Forking…"))
        opened.composer.offer_again(prompt)
        opened.session.start()


async def take_back(plan: RewindPlan, session: Session, flows: Flows) -> bool:
    """False if the user called it off."""
    from signoff_widgets.review.rewind import RewindPreview

    ticked = await flows.ask(RewindPreview(plan))
    if ticked is not None:
        await session.return_from_rewind(plan, ticked)
    return ticked is not None


async def _pick_prompt(title: str, footer: str, session: Session, flows: Flows) -> int | None:
    points = session.rewind_points()
    if not points:
        raise SignoffError("There is no earlier prompt to go back to")
    rows = [_row(index, turn, number) for number, (index, turn) in enumerate(points.items(), 1)]
    picker = Picker(title, rows, placeholder="Search your prompts", verb="Preview", footer=footer, start=len(rows) - 1)
    row = await flows.ask(picker)
    return int(row.key) if row else None


def _row(index: int, turn: TurnRef, number: int) -> Row:
    label = f"{number}. {one_line(turn.prompt.strip()[:_PROMPT_SHOWN])}"
    return Row(str(index), label, count(turn.files, "file") if turn.files else "")
