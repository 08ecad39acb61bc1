"""`/diff`, `/undo` and `/redo`."""

from signoff.tui.external_editor import edit_file
from signoff.tui.tab import Tab
from signoff_widgets.review.screen import ReviewScreen
from signoff_widgets.review.undo import UndoPreview


async def diff(tab: Tab, _: str) -> None:
    session = tab.session

    async def edit(path: str, line: int | None) -> None:
        await edit_file(tab.desk, session.state.directory / path, line)

    screen = ReviewScreen(session.undo.review, session.undo.revert, edit)
    screen.on_comments = tab.keep_comments
    comments = await tab.desk.flows.ask(screen)
    tab.keep_comments("")
    if comments:
        tab.offer_text(comments)
        tab.flash("Enter sends your comments")


async def undo(tab: Tab, _: str, *, redo: bool = False) -> None:
    plan = await tab.session.undo.plan(redo=redo)
    ticked = await tab.desk.flows.ask(UndoPreview(plan))
    if ticked is None:
        return
    result = await tab.session.undo.apply(plan, frozenset(ticked))
    if not redo:
        tab.offer_again(result.prompt)
    elif tab.editor.draft == plan.prompt:
        tab.editor.clear_to_history()
    tab.transcript.follow()


async def redo(tab: Tab, argument: str) -> None:
    await undo(tab, argument, redo=True)
