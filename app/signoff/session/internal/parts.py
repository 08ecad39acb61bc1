"""Makes a session's parts, and ends them. Each is given only those that it uses, and only those made before it."""

from collections.abc import Mapping
from pathlib import Path

from signoff.core.events import Ending
from signoff.core.failure import Failure
from signoff.core.requests import Decision
from signoff.core.transcript import ToolUse, UserMessage, in_memory
from signoff.core.transcript_writer import TranscriptWriter, after_restart
from signoff.core.turns import Turns
from signoff.processes.locks import Lock
from signoff.processes.tasks import Tasks
from signoff.session.internal.agent_events import AgentEvents
from signoff.session.internal.agent_options import AgentOptions
from signoff.session.internal.agent_process import AgentProcess
from signoff.session.internal.answers import Answers
from signoff.session.internal.applier import Applier
from signoff.session.internal.approvals import Approvals
from signoff.session.internal.attaching import Attacher
from signoff.session.internal.automatic_check import AutomaticCheck
from signoff.session.internal.blocked_calls import BlockedCalls
from signoff.session.internal.cards import Cards
from signoff.session.internal.check_command import CheckCommand
from signoff.session.internal.checked_files import CheckedFiles
from signoff.session.internal.checks import Checks
from signoff.session.internal.command_runs import CommandRuns
from signoff.session.internal.confinement import Confinement
from signoff.session.internal.copy_upkeep import CopyUpkeep
from signoff.session.internal.decision_log import DecisionLog
from signoff.session.internal.editing import Editing
from signoff.session.internal.errands import Errands
from signoff.session.internal.history import History
from signoff.session.internal.lazy_checkpoints import LazyCheckpoints
from signoff.session.internal.mcp_servers import McpServers
from signoff.session.internal.memory import Memory
from signoff.session.internal.models import Models
from signoff.session.internal.modes import Modes
from signoff.session.internal.network import SessionNetwork
from signoff.session.internal.network_cards import NetworkCards
from signoff.session.internal.network_records import NetworkRecords
from signoff.session.internal.notices import Notices
from signoff.session.internal.preamble import Preamble
from signoff.session.internal.queue import PromptQueue
from signoff.session.internal.restarts import Restarts
from signoff.session.internal.reviews import Reviews
from signoff.session.internal.rewinder import Rewinder
from signoff.session.internal.rulebook import Rulebook
from signoff.session.internal.sandbox_paths import marked_paths
from signoff.session.internal.scheduler import Scheduler
from signoff.session.internal.setup import Setup
from signoff.session.internal.steering import Steering
from signoff.session.internal.stored_session import StoredSession
from signoff.session.internal.trust import Trust
from signoff.session.internal.turn_records import TurnRecords
from signoff.session.internal.turn_runner import TurnRunner
from signoff.session.internal.unasked import UnaskedCalls
from signoff.session.internal.undo import Undo
from signoff.session.internal.watchers import Watchers
from signoff.session.services import Services
from signoff.session.values import AgentStatus, Workspace
from signoff.store.records import SavedSession
from signoff.workspace.writing import pending


class Parts:
    def __init__(self, services: Services, saved: SavedSession, claim: Lock, *, is_new: bool, unattended: bool) -> None:
        record = saved.record
        timeouts = self._timeouts = services.timeouts
        workspace = self.workspace = Workspace(Path(record.project), Path(record.directory), record.sandboxed)
        self._is_new_copy = is_new and workspace.is_copy and not saved.blocks
        paths = marked_paths(workspace, services.data)
        watchers = self.watchers = Watchers()
        stored = self.stored = StoredSession(services.store, watchers, saved, claim, is_new=is_new)
        notices = self.notices = Notices(stored.transcript, watchers)
        tasks = self.tasks = Tasks(notices.fail)
        writer = TranscriptWriter(stored.transcript, paths if workspace.is_sandboxed else None)
        machine = Turns()
        queue = self.queue = PromptQueue(saved.queue, stored.save_queue)
        preamble = self.preamble = Preamble(stored)
        checkpoints = self.checkpoints = LazyCheckpoints(workspace.working, services.data, record.id, notices, tasks)
        log = self._log = DecisionLog(services.store, stored, notices, paths)
        rules = self.rules = Rulebook(services, workspace, paths, stored)
        cards = self.cards = Cards(workspace.working, paths, services.home, writer, watchers, tasks, machine.is_open)
        network_records = NetworkRecords(log, stored.transcript, notices, watchers, machine)
        network_cards = NetworkCards(cards, network_records, rules, machine, tasks)
        network = self.network = SessionNetwork(services, rules, network_cards, network_records, unattended)
        trust = self.trust = Trust(services, workspace, stored, watchers, tasks, unattended)
        confinement = self.confinement = Confinement(services, workspace, network, notices, watchers)
        status = AgentStatus(services.agent(record.agent), services.log_of(record.id))
        mcp = self.mcp = McpServers(services, workspace, status.log, confinement, notices)
        process = self.process = AgentProcess(
            *(services, workspace, paths, stored, writer, trust, confinement, mcp),
            *(watchers, tasks, Tasks(notices.fail), status),
        )
        models = self.models = Models(process, services.store, stored, notices, watchers, tasks, timeouts.model_list)
        options = self.options = AgentOptions(process, models, stored, notices)
        unasked = self.unasked = UnaskedCalls(
            rules, log, writer, checkpoints, stored, notices, watchers, tasks, unattended
        )
        records = self.records = TurnRecords(stored, log, checkpoints, watchers, tasks)
        answers = Answers(process, log, writer, cards, checkpoints)
        runner = self.runner = TurnRunner(
            *(machine, process, answers, records, log, unasked, writer, queue, preamble, models, network_cards),
            *(stored, notices, watchers, tasks, timeouts.stop),
        )
        modes = self.modes = Modes(process, runner, stored, notices, watchers, tasks, timeouts.loosening)
        approvals = self.approvals = Approvals(
            runner, rules, cards, log, checkpoints, modes, network_cards, stored, notices, tasks, unattended
        )
        attacher = Attacher(workspace.working, rules, log, stored, notices)
        steering = self.steering = Steering(runner, queue, process, notices)
        settings = services.project_settings(workspace.project)
        files = self.checked_files = CheckedFiles(services, workspace, stored)
        runs = self.runs = CommandRuns(stored.transcript, confinement, services.agent_environment, watchers, tasks)
        setup = self.setup = Setup(
            settings.setup if workspace.is_copy else None, files, runs, runner, queue, notices, tasks, unattended
        )
        scheduler = self.scheduler = Scheduler(runner, queue, steering, process, attacher, setup, stored, notices)
        command = self.check_command = CheckCommand(settings.check, workspace.project, services.store)
        checks = self.checks = Checks(
            command, settings, files, runs, setup, scheduler, runner, stored.transcript, notices, watchers
        )
        self._automatic = AutomaticCheck(command, checks, files, runs, runner, records, queue, stored, watchers)
        self.restarts = Restarts(process, scheduler, runner, models, preamble, stored, notices)
        self.errands = Errands(services, workspace, process, self.restarts, trust, stored, notices)
        self.editing = Editing(workspace, checkpoints)
        blocked = self.blocked_calls = BlockedCalls(workspace.is_sandboxed, notices, watchers)
        upkeep = self.copy_upkeep = CopyUpkeep(services, stored, runner, notices, watchers)
        applier = self.applier = Applier(
            services, workspace, checkpoints, scheduler, runner, upkeep, log, stored, notices, tasks
        )
        self.history = History(services, stored)
        self.undo = Undo(
            checkpoints, applier, scheduler, runner, process, preamble, stored, notices, services.environment
        )
        self.reviews = Reviews(workspace.working, stored, watchers, Tasks(notices.fail))
        memory = Memory(stored, preamble, notices)
        self.rewinder = Rewinder(
            checkpoints, self.undo, memory, modes, scheduler, runner, queue, process, stored, notices, tasks
        )

        # The only three ways back up. Each is called from the event loop, never from inside a command.
        runner.on_idle = self._after_turn
        runs.on_idle = scheduler.advance
        process.listener = AgentEvents(
            *(process, approvals, scheduler, steering, runner, writer, checkpoints),
            *(preamble, memory, models, modes),
            *(stored, notices, blocked, options),
        )

        self._settle_what_was_open(saved.decided)
        runs.settle()
        self.reviews.settle()
        checks.resume()
        if pending.records(services.data):
            checkpoints.get().recover()
        applier.recover()
        self.rewinder.finish_interrupted()
        if workspace.is_sandboxed and not is_new:
            tasks.spawn(confinement.recover_strays())
        self._notifications = None
        if services.config.notify.command:
            from signoff.session.internal.notifications import Notifications
            from signoff.session.internal.notifier import Notifier

            notifier = Notifier(services, stored, notices, cards.waiting.__contains__)
            self._notifications = Notifications(notifier, stored.transcript, cards, records, watchers)
            self._notifications.follow()

    def start(self) -> None:
        """Starts the agent in the background, and in a new copy its first checkpoint and the project's setup."""
        self.process.start()
        if self._is_new_copy:
            self._is_new_copy = False
            self.checkpoints.prepare()
        if not self.scheduler.is_paused:
            self.setup.start_if_due()

    def stop(self) -> None:
        """Stops the turn, the project's setup or check, and a review."""
        self.runner.stop()
        self.runs.stop()
        self.reviews.stop()

    async def close(self, grace: float | None = None) -> Failure | None:
        """Stops the turn, gives the agent `grace` seconds to leave, and ends everything that the session started.

        Returns a warning that came of that.
        """
        self.scheduler.close()
        self.process.close(self._timeouts.closing if grace is None else grace)
        self.reviews.stop()
        try:
            await self.network.close()
            await self.tasks.cancel()
            await self.reviews.close()
            await self._log.close()
            await self.copy_upkeep.close()
            await self.process.until_gone()
            await self.mcp.close()
            if self._notifications:
                await self._notifications.close()
            return await self.confinement.close()
        finally:
            self.runs.settle()
            await self.checkpoints.close()
            await self.stored.close()

    def _after_turn(self) -> None:
        if self.runner.last_ending is Ending.DONE:
            self.mcp.after_turn()
        if self.workspace.is_copy and not (self.scheduler.is_paused or self.stored.record.reviews):
            self._automatic.after_turn()
            if self.workspace.is_sandboxed:
                self.tasks.spawn(self.confinement.warn_of_strays())
        self.scheduler.advance()

    def _settle_what_was_open(self, decided: Mapping[str, Decision]) -> None:
        """Closes the cards and calls that a killed signoff left open, and records those that are not on record."""
        transcript = self.stored.transcript
        turn_id = None
        for index, block in in_memory(transcript.blocks):
            if isinstance(block, UserMessage):
                turn_id = block.turn_id
            ended = after_restart(block, decided)
            if ended is not block and isinstance(block, ToolUse) and isinstance(ended, ToolUse):
                transcript.replace(index, ended)
                if ended.decision and ended.decision != block.decision and block.request_id not in decided:
                    self._log.note_call(ended.call, ended.decision, turn_id)
