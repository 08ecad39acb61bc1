"""How sessions begin and end: new, in a worktree, or back from the store."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from signoff.boundary.copies import sandbox_of
from signoff.core.events import Ending, Level
from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.core.transcript import Notice
from signoff.core.value import Value, replace
from signoff.processes.locks import Lock
from signoff.session.internal.models import recent_models
from signoff.session.missing_folder import missing_folder, remedy_for_missing
from signoff.session.services import ATTACH_PREFIX, TOUR, Services
from signoff.session.session import Session
from signoff.session.values import Removing
from signoff.session.view import SessionView
from signoff.store.config import Config
from signoff.store.records import SavedSession, SessionRecord

LAST_AGENT = "last agent"


class SessionOptions(Value):
    """What the user asked of a session. None leaves it to the config, or to what was used last."""

    directory: Path
    agent: str | None = None
    model: str | None = None
    mode: Mode | None = None
    worktree: bool = False
    unattended: bool = False
    trust: bool = False
    """The folder's config may run, from now on."""
    names_directory: bool = False
    """`directory` was given, not assumed. A resumed session whose project is gone goes on there."""
    sandbox: bool | None = None
    from_ref: str | None = None
    """The commit that a private copy starts from, in place of the present state."""
    on_progress: Callable[[str], None] | None = None
    """Hears how far a private copy has got."""
    model_owner: str | None = None
    """As `default_model` takes it."""

    def is_sandboxed(self, config: Config) -> bool:
        return config.sandbox.default and not self.worktree if self.sandbox is None else self.sandbox

    def first_mode(self, config: Config) -> Mode:
        """The config's `ask` and `edits` say how to guard the user's files, which a sandbox does instead."""
        is_free = self.is_sandboxed(config) and config.mode is not Mode.PLAN
        return self.mode or (Mode.AUTO if is_free else config.mode)


def options_after(view: SessionView, config: Config, place: str = "") -> SessionOptions:
    """For a new session that is opened from this one. `place` is "worktree" or "sandbox", if the user named one."""
    record = view.record
    stays_sandboxed = record.sandboxed and place != "worktree"
    options = SessionOptions(view.workspace.project, record.agent, record.model, worktree=place == "worktree")
    is_sandboxed = place == "sandbox" or stays_sandboxed or options.is_sandboxed(config)
    # `auto` is never handed on to an unconfined session, nor the modes that guard real files to a sandbox.
    keeps_mode = record.sandboxed or view.mode is Mode.PLAN if is_sandboxed else view.mode is not Mode.AUTO
    return replace(options, mode=view.mode if keeps_mode else None, sandbox=is_sandboxed)


async def default_agent(services: Services) -> str | None:
    """The config's, else the one used last, else the first one found."""
    if services.config.agent:
        return services.config.agent
    last = await services.store.recall(LAST_AGENT)
    for key in [*([last] if last else []), *services.agents]:
        try:
            if services.locate(services.agent(key)):
                return key
        except SignoffError:
            continue  # the last one has since left the config
    return None


def remember_agent(services: Services, key: str) -> None:
    if key != TOUR and not key.startswith(ATTACH_PREFIX):
        services.store.remember(LAST_AGENT, key)


async def new_session(services: Services, options: SessionOptions) -> Session:
    """With no agent to be found it is a session of OpenCode, whose start says how to install that."""
    if sandbox := sandbox_of(options.directory):
        why = "It is a sandbox's copy, and whatever was planted there would run with no sandbox."
        remedy = f"Resume its session, or start in {sandbox.project}."
        raise SignoffError(f"No session can start in {options.directory}", why, remedy)
    agent = options.agent or await default_agent(services) or "opencode"
    services.agent(agent)
    if options.is_sandboxed(services.config):
        try:
            await _require_sandbox(services, options.directory, agent)
        except SignoffError as error:
            if options.sandbox:
                raise
            way_out = "The config makes the sandbox the default. To do without it, pass --no-sandbox."
            remedy = f"{error.failure.remedy}\n{way_out}".lstrip()
            raise SignoffError.of(replace(error.failure, remedy=remedy)) from error
    now = time.time()
    record = SessionRecord(
        os.urandom(6).hex(),
        str(options.directory),
        agent,
        model=options.model or await default_model(services, agent, options.model_owner),
        mode=options.first_mode(services.config).value,
        created=now,
        updated=now,
        sandboxed=options.is_sandboxed(services.config),
    )
    claim = services.store.claim(record.id)
    lacks: list[Notice] = []
    if options.worktree or record.sandboxed:
        from signoff.session import copies

        try:
            record, lacks = await copies.make(services, record, options.from_ref, options.on_progress)
        except BaseException:
            claim.release()
            raise
    session = _session(services, SavedSession(record, [], "", ()), claim, options, is_new=True)
    for lack in lacks:
        session.notify(lack.level, lack.text, lack.detail, lack.remedy)
    return session


async def resume_session(services: Services, session_id: str, options: SessionOptions) -> Session:
    """No agent is started: an old session can be read for nothing."""
    record = await services.store.find(session_id)
    services.agent(record.agent)
    if options.agent and options.agent != record.agent:
        why = f"It is a session of {record.agent}."
        raise SignoffError(f"{record.id} cannot be resumed with {options.agent}", why, "Resume it, then use /agent.")
    if record.sandboxed:
        await _require_sandbox(services, Path(record.project), record.agent)
    claim = services.store.claim(record.id)
    notice, about_copy = None, []
    try:
        saved = await services.store.load(record.id)
        record = saved.record
        if options.names_directory and str(options.directory) not in (record.project, record.directory):
            from signoff.session.internal.moving import moved

            record, notice = await moved(services, saved, options.directory)
        if record.origin:
            from signoff.session import copies

            about_copy = await copies.make_again(services, record, options.on_progress)
        if options.unattended and not os.path.isdir(record.directory):
            gone = missing_folder(record) or record.directory
            why = "\n".join([f"{gone} no longer exists.", *(each.detail for each in about_copy)])
            raise SignoffError(f"{record.id} cannot go on", why, remedy_for_missing(record, gone))
    except BaseException:
        claim.release()
        raise
    was_auto = record.mode == Mode.AUTO and not record.sandboxed
    mode = options.mode or (Mode.ASK if was_auto else Mode(record.mode))
    resumed = replace(record, mode=mode.value, model=options.model or record.model)
    if resumed != record:
        services.store.save_session(resumed)
    session = _session(services, replace(saved, record=resumed), claim, options, is_new=False)
    if was_auto and mode is not Mode.AUTO:
        session.notify(Level.INFO, f"Mode {mode}: auto is never restored")
    if notice:
        session.transcript.add(notice)
    for each in about_copy:
        session.notify(each.level, each.text, each.detail, each.remedy)
    if folder := missing_folder(record):
        detail = "" if os.path.isdir(record.directory) else "The session can be read, but not go on."
        session.notify(Level.WARNING, f"{folder} no longer exists", detail, remedy_for_missing(record, folder))
    return session


async def _require_sandbox(services: Services, project: Path, agent: str) -> None:
    from signoff.session.sandboxing import require_own_process, require_sandbox

    require_own_process(services.agent(agent))
    await require_sandbox(services, project)


def _session(services: Services, saved: SavedSession, claim: Lock, options: SessionOptions, *, is_new: bool) -> Session:
    session = Session(services, saved, claim, is_new=is_new, unattended=options.unattended)
    if saved.record.sandboxed:
        from signoff.session.sandboxing import missing_folders

        for missing in missing_folders(services):
            session.notify(Level.WARNING, missing.what, missing.why, missing.remedy)
    if options.trust:
        session.grant_trust()
    return session


async def latest_session(services: Services, directory: Path) -> str:
    for hit in await services.store.sessions(directory=str(directory)):
        # A session with neither is open and still blank, or was left blank by a signoff that was killed.
        if hit.record.title or await services.store.has_abandoned_text(hit.record.id):
            return hit.record.id
    remedy = "signoff sessions lists them all. If this folder was renamed: signoff --resume ID ."
    raise SignoffError(f"There is no session to continue in {directory}", remedy=remedy)


async def draft_left_behind(services: Services, session: Session) -> str:
    """For a new session: what was typed but not sent in the last one here, unless that one is still open."""
    store = services.store
    if session.view.has_begun:
        return ""
    for hit in await store.sessions(directory=session.view.record.directory, limit=2):
        if hit.record.id != session.id:
            return await store.abandoned_draft(hit.record.id)
    return ""


async def end_session(
    services: Services, session: Session, grace: float | None = None, removing: Removing = Removing.IF_APPLIED
) -> str | None:
    """Close it, and clear away what it no longer needs. Returns what the user should know of its private copy."""
    warning = await session.close(grace)
    record = session.view.record
    unused = session.view.is_unused
    if unused:
        await services.store.delete(record.id, keep_history=True)
    if unused and session.view.last_ending is not Ending.FAILED:  # a failure has named the log
        remove_log(services, record)
    if not record.origin:
        return None
    from signoff.session import copy_cleanup

    news = await (copy_cleanup.close_unused if unused else copy_cleanup.close_copy)(services, record, removing)
    return "\n".join(filter(None, (str(warning or ""), news))) or None


async def delete_session(services: Services, record: SessionRecord, *, with_work: bool = False) -> str | None:
    """Returns what stays of it. Unapplied work goes only `with_work`, once the user has been told of it."""
    from signoff.session.copy_cleanup import delete_copy, unapplied_work
    from signoff.workspace.checkpoints.housekeeping import forget

    if not with_work and (work := await unapplied_work(services, record)):
        raise SignoffError("The session was not deleted", work)
    await services.store.delete(record.id)
    await forget(services.data, record.id)
    remove_log(services, record)
    return await delete_copy(services, record)


def remove_log(services: Services, record: SessionRecord) -> None:
    for log in services.log_of(record.id).parent.glob(f"{record.id}.log*"):
        with suppress(OSError):
            log.unlink()


async def default_model(services: Services, agent: str, owner: str | None = None) -> str | None:
    """`owner` is the agent that the config's `model` is for, where the config itself names none."""
    if services.config.model and agent != TOUR and (services.config.agent or owner) in (None, agent):
        return services.config.model
    return next(map(str, await recent_models(services.store, agent)), None)


def model_owner(view: SessionView, config: Config) -> str | None:
    """For work that mixes agents: the config's `model` is for this session's, unless that has no such model."""
    try:
        view.models.resolve(config.model or "")
    except SignoffError:
        return None
    return view.record.agent
