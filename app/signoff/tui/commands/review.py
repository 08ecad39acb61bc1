"""`/diff`, `/review`, `/undo` and `/redo`."""

from signoff.core.review import Scope, UndoPlan, UndoResult
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.tui.command import Group, command
from signoff.tui.commands.going_back import take_back
from signoff.tui.composer import Composer
from signoff.tui.external_editor import edit_file
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff.tui.user_terminal import UserTerminal
from signoff_widgets.transcript.view import TranscriptView

_SCOPES = {"": Scope.TURN, "session": Scope.SESSION, "uncommitted": Scope.UNCOMMITTED}


@command(
    "diff",
    Group.READING,
    "Review the last turn, the session, what is uncommitted, or a branch",
    "ctrl+x d",
    slash="/diff [BRANCH]",
)
async def diff(
    argument: str, session: Session, composer: Composer, terminal: UserTerminal, flows: Flows, flash: Flash
) -> None:
    from signoff_widgets.review.findings import FindingSource
    from signoff_widgets.review.screen import ReviewScreen

    async def edit(path: str, line: int | None) -> None:
        await session.edit_file(path, lambda file, waits: edit_file(terminal, file, line, waits=waits))

    is_news = session.view.has_new_findings
    scope = Scope.SESSION if is_news and not argument else _SCOPES.get(argument, Scope.BRANCH)
    source = FindingSource(session.findings, session.pick_findings, session.reword_finding, session.dismiss_findings)
    ref = argument if scope is Scope.BRANCH else ""
    screen = ReviewScreen(session.review, session.revert, edit, scope, ref, source)
    screen.author, screen.starts_at_findings = session.view.attempt_name, is_news
    screen.on_comments = composer.keep_comments
    comments = await flows.ask(screen)
    composer.keep_comments("")
    if comments:
        if composer.is_shell_command or composer.shown_slash:  # the comments would become a part of that command
            composer.take(composer.editor.draft, composer.editor.sources)
        composer.offer_text(comments)
        session.dismiss_findings(screen.findings.picked)
        flash("Enter sends your comments")


@command("review", Group.READING, "Have another agent review the session's changes", slash="/review [AGENT]")
async def review(argument: str, session: Session, services: Services, transcript: TranscriptView, flows: Flows) -> None:
    from signoff.session.reviewing.starting import read_reviewer, start_review
    from signoff.tui.reviewer_picker import pick_reviewer

    session.require_no_review()
    who, focus = read_reviewer(argument, session.view, services)
    if who := who or await pick_reviewer(focus, session, services, flows):
        await flows.idle_while(start_review(services, session, who, focus))
    transcript.follow()


@command("undo", Group.READING, "Undo the last turn's changes, after a preview", "ctrl+x u", slash="/undo")
async def undo(session: Session, composer: Composer, transcript: TranscriptView, flows: Flows) -> None:
    if result := await _preview_and_apply(await session.plan_undo(), session, flows):
        composer.offer_again(result.prompt)
        transcript.follow()


@command("redo", Group.READING, "Take back an undo or a rewind", "ctrl+x r", slash="/redo")
async def redo(session: Session, composer: Composer, transcript: TranscriptView, flows: Flows) -> None:
    if rewound := await session.plan_return():
        plan, is_done = rewound.files.plan, await take_back(rewound, session, flows)
    else:
        plan = await session.plan_undo(redo=True)
        is_done = bool(await _preview_and_apply(plan, session, flows))
    if is_done:
        if composer.editor.draft == plan.prompt:
            composer.editor.take()
        transcript.follow()


async def _preview_and_apply(plan: UndoPlan, session: Session, flows: Flows) -> UndoResult | None:
    from signoff_widgets.review.undo import UndoPreview

    ticked = await flows.ask(UndoPreview(plan))
    return None if ticked is None else await session.apply_undo(plan, frozenset(ticked))
