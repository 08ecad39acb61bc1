"""The steps of `/apply`: the review, the merge, the check, and then the user's files, a commit or a branch."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

from signoff.core.applying import Conflict, Merged
from signoff.core.checks import CheckResult, CheckState, CommandRun
from signoff.core.component import Component
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.history import BranchRequest, GitScript, Publishing, present_task, suggested_message
from signoff.core.requests import is_network
from signoff.core.text import count, listed, one_line, reveal
from signoff.core.value import replace
from signoff.processes.tasks import Tasks
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.terminal.shell import Shell
from signoff.tui.composer import Composer
from signoff.tui.flash import Flash
from signoff.tui.flows import Flows
from signoff.tui.focus import Focus, TabFocus
from signoff.tui.keymap import Keymap
from signoff.tui.shell_dock import ShellDock
from signoff_widgets.apply.checking import AfterCheck, CheckDialog
from signoff_widgets.apply.choices import Choices
from signoff_widgets.apply.history import BranchDialog, CommitDialog
from signoff_widgets.apply.screen import ApplyScreen, Destination
from signoff_widgets.apply.waiting import Waiting
from signoff_widgets.dialogs.dialog import Modal
from signoff_widgets.dialogs.page import Page

T = TypeVar("T")
Answer = TypeVar("Answer")

_CONFLICTS_NAMED, _HUNKS_NAMED = 200, 10


class _Back(Exception):
    """The user left a step with Esc. Nothing was written, and the review comes back."""


class _HandedToAgent(Exception):
    """The agent has work to do first."""


class ApplyFlow(Component):
    _session: Session
    _services: Services
    _flows: Flows
    _keymap: Keymap
    _shell: ShellDock
    _focus: TabFocus
    _composer: Composer
    _flash: Flash
    _message: str = ""
    _unused_message: str = ""
    """What the user has typed for a commit that is not yet prepared."""

    async def run(self) -> None:
        try:
            choices = await self._wait("Reading the copy's changes…", self._read())
        except _Back:
            return
        if not choices.rows:
            self._flash("There is nothing to apply: the copy has no changes that you lack")
            return
        self._message = suggested_message(present_task(self._session.transcript.blocks))
        try:
            await self._until_done(choices)
        finally:
            if self._unused_message:
                self._composer.add_history(self._unused_message)
                await self._composer.reload_history()
                self._flash("↑ in the prompt brings your commit message back")

    async def _read(self) -> Choices:
        plan = await self._session.plan_apply()
        await self._session.find_check()
        await self._session.look_at_check()
        return await asyncio.to_thread(Choices, plan)

    async def _until_done(self, choices: Choices) -> None:
        ways = {Destination.FILES: self._apply, Destination.COMMIT: self._commit, Destination.BRANCH: self._branch}
        problem = ""
        while destination := await self._review(choices, problem):
            try:
                await ways[destination](await self._merge(choices))
            except _Back:
                problem = ""
            except _HandedToAgent:
                return
            except SignoffError as error:
                problem = str(error)
            else:
                return

    async def _review(self, choices: Choices, problem: str) -> Destination | None:
        view = self._session.view
        command = await self._session.find_check()

        def check() -> CheckResult:
            if not command:
                return CheckResult(CheckState.NO_COMMAND)
            return replace(view.check or CheckResult(CheckState.STALE), command=command.line)

        screen = ApplyScreen(choices, self._services.short(choices.plan.root), check(), self._allow_key, problem)
        screen.author = view.attempt_name
        return await self._flows.ask(screen, following=(self._session, lambda: screen.show_check(check())))

    async def _merge(self, choices: Choices) -> Merged:
        merged = await self._wait("Merging with your files…", self._session.merge_apply(choices.plan, choices.ticks))
        if not merged.conflicts:
            return merged
        lines = [_conflict_line(each) for each in merged.conflicts[:_CONFLICTS_NAMED]]
        lines += [f"  and {len(merged.conflicts) - len(lines):,} more"] * (len(merged.conflicts) > len(lines))
        advice = "The agent can resolve this in the copy, once that has your changes. Or apply the rest without these."
        text = "\n".join([f"Nothing was written. {advice}", "", *lines])
        keys = {self._send_key: "Bring your changes in, and ask the agent", "u": "Untick these", "escape": "Back"}
        key = await self._flows.ask(Page(f"Conflicts in {count(len(merged.conflicts), 'file')}", text, keys))
        if key == "u":
            choices.untick(merged.conflicts)
        if key != self._send_key:
            raise _Back
        handing_over = self._session.hand_conflicts_to_agent(merged)
        await self._wait("Bringing your changes into the copy…", handing_over, can_cancel=False)
        raise _HandedToAgent

    async def _apply(self, merged: Merged, *, for_commit: bool = False) -> None:
        is_checked = await self._check(merged, "Apply")
        writing = self._session.apply(merged, is_checked=is_checked, for_commit=for_commit)
        await self._wait("Writing…", writing, can_cancel=False)

    async def _commit(self, merged: Merged) -> None:
        preview = await self._wait("Working out the commit…", self._session.preview_commit(merged))
        dialog = CommitDialog(preview, self._message, self._allow_key)
        message = await self._flows.ask(dialog)
        self._keep(dialog.message)
        if not message:
            raise _Back
        await self._apply(merged, for_commit=True)
        try:
            preparing = self._session.prepare_commit(merged, preview, message)
            script = await self._wait("Preparing the commit…", preparing, can_cancel=False)
        except SignoffError as error:
            self._session.fail(replace(error.failure, remedy="The changes are in your files, uncommitted."))
        else:
            await self._run_in_shell(script, "commit")

    async def _branch(self, merged: Merged) -> None:
        session = self._session
        preview = await self._wait("Working out the commit…", session.preview_branch(merged, self._message))
        request, complaint = BranchRequest(preview.name, self._message), ""
        while True:
            dialog = BranchDialog(preview, request, self._allow_key, complaint)
            is_confirmed, request = await self._flows.ask(dialog), dialog.request
            self._keep(request.message)
            if not is_confirmed:
                raise _Back
            try:
                await self._wait("Looking at your branches…", session.check_branch_name(merged, request.name))
                break
            except SignoffError as error:
                complaint = one_line(error.failure.what)
        await self._check(merged, "Go on")
        script = await self._wait("Preparing the commit…", session.prepare_branch(merged, preview, request))
        steps = {
            Publishing.KEEP: "make it",
            Publishing.PUSH: f"make it and push it to {preview.remote}",
            Publishing.PULL_REQUEST: f"make it, push it to {preview.remote} and open a pull request",
        }
        if await self._run_in_shell(script, f"branch {request.name}"):
            _, files = preview.step(request.name)
            prepared = f"Prepared the branch {request.name}, with {count(files, 'file') if files else 'no new commit'}"
            session.notify(
                Level.INFO, prepared, f"The shell was asked to {steps[request.publishing]}, and shows how that went."
            )

    async def _check(self, merged: Merged, verb: str) -> bool:
        """Returns once the user may go on. True if that rests on a check that passed."""
        session = self._session
        if not (command := await session.find_check()):
            self._flash("No check is set, so the result was not tested. /check sets one.")
            return False
        checking = Tasks(lambda failure: None)  # `_watch_check` raises it
        check = checking.spawn(session.check_tree(merged.tree))
        try:
            answer: AfterCheck | None = AfterCheck.SHOW_CARD
            while answer is AfterCheck.SHOW_CARD:
                if self._asks_about_a_host():
                    await self._flows.idle_while(session.until(lambda: not self._asks_about_a_host()))
                dialog = CheckDialog(command.line, verb, self._allow_key, self._send_key)
                answer, results = await self._watch_check(dialog, check)
        finally:
            checking.cancel_now()
        if answer is None:
            raise _Back
        if answer is AfterCheck.TELL_AGENT:
            await session.send_check_failure()
            raise _HandedToAgent
        if results[0].stands_in_the_way:
            session.notify(Level.WARNING, "You went on although the check did not pass")
        return results[0].state is CheckState.PASSED

    async def _watch_check(
        self, dialog: CheckDialog, check: Awaitable[CheckResult]
    ) -> tuple[AfterCheck | None, list[CheckResult]]:
        """The dialog would hide a card that the check waits for. So it makes way, and the check runs on."""
        session = self._session

        def show_progress(index: int) -> None:
            if isinstance(run := session.transcript.blocks[index], CommandRun) and run.aside:
                dialog.show_progress(run.command, run.output)

        def make_way() -> None:
            if self._asks_about_a_host():
                dialog.dismiss(AfterCheck.SHOW_CARD)

        with ExitStack() as watching:
            watching.callback(session.transcript.watch(show_progress))
            watching.callback(session.watch(lambda: dialog.call_later(make_way)))
            return await self._show_during(dialog, asyncio.shield(check), dialog.finish)

    def _asks_about_a_host(self) -> bool:
        return any(is_network(shown.card.request) for shown in self._session.view.cards.values())

    async def _run_in_shell(self, script: GitScript, what: str) -> bool:
        """False if the shell did not take the line."""
        self._unused_message = ""
        try:
            pane = await self._flows.idle_while(self._shell.open(outside=True))
            await self._flows.idle_while(pane.run_command(script.line))
        except SignoffError as error:
            remedy = f"Run this in a shell of your own: {script.line}"
            self._session.notify(Level.WARNING, f"The {what} is prepared, but not made", error.failure.why, remedy)
            return False
        self._focus.move(Focus.SHELL)
        self._flows.start(partial(self._leave_shell, pane.shell, script))
        return True

    async def _leave_shell(self, shell: Shell, script: GitScript) -> None:
        """Otherwise the next prompt would run as a command, unconfined. After a failure, the keys stay for a retry."""
        has_worked = await self._flows.idle_while(shell.until(lambda: not os.path.exists(script.folder)))
        if has_worked and self._focus.on is Focus.SHELL and self._shell.is_outside and not shell.is_half_typed:
            self._focus.move(Focus.PROMPT)

    def _keep(self, message: str) -> None:
        if message != self._message:
            self._message = self._unused_message = message

    async def _wait(self, text: str, work: Coroutine[Any, Any, T], *, can_cancel: bool = True) -> T:
        dialog = Waiting(text, self._composer.editor.insert_text, self._composer.paste, can_cancel=can_cancel)
        _, results = await self._show_during(dialog, work, lambda _: dialog.dismiss())
        if not results:
            raise _Back
        return results[0]

    async def _show_during(
        self, dialog: Modal[Answer], work: Awaitable[T], finish: Callable[[T], object]
    ) -> tuple[Answer | None, list[T]]:
        """The dialog's answer, and the result of `work` unless that was cancelled by the dialog's end."""
        results: list[T] = []
        errors: list[SignoffError] = []

        async def run() -> None:
            try:
                results.append(await work)
            except SignoffError as error:
                errors.append(error)
                dialog.dismiss()
            else:
                finish(results[0])

        async with asyncio.TaskGroup() as group:
            task = group.create_task(run())
            answer = await self._flows.ask(dialog)
            task.cancel()
        if errors:
            raise errors[0]
        return answer, results

    @property
    def _allow_key(self) -> str:
        return self._keymap.keys("allow")[0]

    @property
    def _send_key(self) -> str:
        """The remedy's key, unless the config has made that two keys or none, which no dialog takes."""
        return next((key for key in self._keymap.keys("remedy") if " " not in key), "ctrl+r")


def _conflict_line(conflict: Conflict) -> str:
    numbers = [str(index + 1) for index in conflict.hunks]
    where = f", in hunk{'s' * (len(numbers) > 1)} {listed(numbers, _HUNKS_NAMED)}" if numbers else ""
    return f"  {one_line(reveal(conflict.path))}: {conflict.why}{where}"
