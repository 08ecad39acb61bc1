"""One conversation with one agent. It runs without a screen: the app and `signoff run` are two users of it.

This is all that they see of it: commands go in, and `view`, `transcript` and `watch` say what came of them. Each
command is a method of the part in `internal/` that carries it out, and is described there. A command that is not a
coroutine has taken effect when it returns, which is what keeps Stop one step.
"""

from signoff.processes.locks import Lock
from signoff.session.internal.parts import Parts
from signoff.session.services import Services
from signoff.session.view import SessionView
from signoff.store.records import SavedSession


class Session:
    def __init__(self, services: Services, saved: SavedSession, claim: Lock, *, is_new: bool, unattended: bool) -> None:
        """`opening.py` has the usual ways to get one. `unattended` denies whatever would need a card."""
        parts = self._parts = Parts(services, saved, claim, is_new=is_new, unattended=unattended)

        # Reading
        self.id = saved.record.id
        self.view = SessionView(parts)
        self.transcript = parts.stored.transcript
        self.watch = parts.watchers.watch
        self.until = parts.watchers.until

        # Prompts and turns
        self.set_draft = parts.stored.set_draft
        self.submit = parts.scheduler.submit
        self.prepare_prompt = parts.scheduler.prepare
        self.queue_prompt = parts.scheduler.add
        self.release_queue = parts.scheduler.release_queue
        self.remove_queued = parts.queue.remove
        self.stop = parts.stop
        self.stop_for_queue = parts.scheduler.stop_for_queue
        self.resend = parts.scheduler.resend
        self.compact = parts.scheduler.compact

        # Cards and rules
        self.allow = parts.approvals.allow
        self.allow_together = parts.approvals.allow_together
        self.allow_part = parts.approvals.allow_part
        self.deny = parts.approvals.deny
        self.reply = parts.approvals.reply
        self.proposal = parts.cards.proposal
        self.grants_for = parts.rules.grants_for
        self.list_rules = parts.rules.listed
        self.revoke_grant = parts.rules.revoke

        # The mode and the model
        self.set_mode = parts.modes.set
        self.cycle_mode = parts.modes.cycle
        self.choose_model = parts.models.choose
        self.use_model = parts.models.use
        self.refresh_models = parts.models.refresh
        self.choose_option = parts.options.choose

        # The agent
        self.start_ahead = parts.process.start_ahead
        self.start = parts.start
        self.restart = parts.restarts.restart
        self.end_agent = parts.runner.end_agent
        self.end_job = parts.process.end_job
        self.require_no_jobs = parts.process.require_no_jobs
        self.key_providers = parts.process.key_providers
        self.connect_key = parts.restarts.connect_key
        self.mcp_states = parts.mcp.states
        self.saved_approvals = parts.process.saved_approvals
        self.remove_saved_approval = parts.process.remove_saved_approval

        # Logins, and the conversations that an agent keeps
        self.login_methods = parts.errands.login_methods
        self.log_in = parts.errands.log_in
        self.own_conversations = parts.errands.conversations
        self.own_history = parts.errands.history

        # The sandbox
        self.starter = parts.confinement.starter
        self.port_variable = parts.confinement.port_variable
        self.look_at_sandbox = parts.confinement.look
        self.warn_of_strays = parts.confinement.warn_of_strays

        # Trust in the project's config
        self.answer_trust = parts.trust.answer
        self.require_trust = parts.trust.require
        self.grant_trust = parts.trust.grant
        self.revoke_trust = parts.trust.revoke

        # Review and undo
        self.review = parts.undo.review
        self.totals = parts.undo.totals
        self.revert = parts.undo.revert
        self.edit_file = parts.editing.edit
        self.plan_undo = parts.undo.plan
        self.apply_undo = parts.undo.apply

        # Another agent's review, which `reviewing/` makes
        self.may_read = parts.rules.may_read
        self.require_no_review = parts.reviews.require_none
        self.start_review = parts.reviews.start
        self.findings = parts.reviews.findings
        self.pick_findings = parts.reviews.pick
        self.reword_finding = parts.reviews.reword
        self.dismiss_findings = parts.reviews.dismiss

        # The project's setup and check
        self.set_up_again = parts.setup.run_again
        self.find_check = parts.check_command.find
        self.suggest_check = parts.check_command.suggest
        self.remember_check = parts.check_command.remember
        self.check = parts.checks.check
        self.check_tree = parts.checks.check_tree
        self.look_at_check = parts.checks.look
        self.send_check_failure = parts.checks.send_failure

        # Applying a private copy's work
        self.plan_apply = parts.applier.plan
        self.merge_apply = parts.applier.merge
        self.apply = parts.applier.apply
        self.hand_conflicts_to_agent = parts.applier.hand_over
        self.preview_commit = parts.history.preview_commit
        self.prepare_commit = parts.history.prepare_commit
        self.preview_branch = parts.history.preview_branch
        self.check_branch_name = parts.history.check_branch_name
        self.prepare_branch = parts.history.prepare_branch

        # Going back
        self.require_idle = parts.rewinder.require_idle
        self.rewind_points = parts.rewinder.points
        self.plan_rewind = parts.rewinder.plan
        self.rewind = parts.rewinder.apply
        self.plan_return = parts.rewinder.plan_return
        self.return_from_rewind = parts.rewinder.apply_return

        # The session itself
        self.keep = parts.stored.keep
        self.rename = parts.stored.set_title
        self.place_tab = parts.stored.set_tab
        self.place_in_race = parts.stored.set_race
        self.notify = parts.notices.notify
        self.fail = parts.notices.fail
        self.suggest = parts.notices.suggest
        self.close = parts.close

    async def between_turns(self) -> None:
        await self.until(lambda: not self.view.is_busy or self._parts.scheduler.is_paused)
