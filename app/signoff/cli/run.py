"""`signoff run`: one prompt, no screen."""

import asyncio
import os
import signal
import sys
from argparse import Namespace
from contextlib import suppress

from signoff.cli import exit_codes, stdin
from signoff.cli.launch import first_session, open_sessions, start_and_list_models
from signoff.cli.output import complain, stop_waiting_for_readers
from signoff.cli.reporting import JsonReporter, PlainReporter
from signoff.core.events import Ending, Level
from signoff.core.failure import SignoffError
from signoff.core.mentions import Source, Sources, before_any_diff
from signoff.core.text import count
from signoff.processes.tasks import Tasks
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.session.values import AgentState

_STOP_TIMEOUT = 0.8
_MODELS_NAMED = 20


async def main(options: Namespace) -> int:
    if not (prompt := _prompt(options.prompt)).strip():
        complain('There is no prompt. Pass it as an argument or on stdin: signoff run "PROMPT"')
        return exit_codes.USAGE
    is_argument = options.prompt not in (None, "-")
    sources = before_any_diff(prompt, Source.TYPED if is_argument else Source.UNSURE)
    services = Services.load(os.environ, rules=options.rules)
    if is_argument and (piped := stdin.piped_input(wait=options.stdin)):
        prompt = f"{prompt}\n\n{piped}"  # beyond `sources`, so it attaches nothing
    async with open_sessions(services) as sessions:
        model, options.model = options.model, None  # the session gets it once the agent is known to have it
        session = await first_session(sessions, options, unattended=True)
        reporter = (JsonReporter if options.json else PlainReporter)(session)
        caught = await _converse(session, prompt, sources, model, reporter.stop_requested)
        await session.warn_of_strays()
        if jobs := session.view.agent.jobs:
            what = f"Ending {count(len(jobs), 'background job')} along with the agent"
            session.notify(Level.WARNING, what, "\n".join(job.title for job in jobs))
        reporter.catch_up()
        if caught:
            sessions.close(session, grace=0)  # it has had its time
        if reporter.output_error:
            raise reporter.output_error
        ending = Ending.STOPPED if caught else session.view.last_ending or Ending.FAILED
        status = {
            Ending.DONE: exit_codes.DENIED if reporter.denials else exit_codes.OK,
            Ending.DENIED: exit_codes.DENIED,
            Ending.FAILED: exit_codes.FAILED,
            Ending.STOPPED: 128 + caught if caught else exit_codes.FAILED,
        }[ending]
        if ending is Ending.STOPPED and not caught:
            reporter.aside("The turn was stopped before it was done")
        reporter.finish(ending, status)
    return status


async def _converse(
    session: Session, prompt: str, sources: Sources, model: str | None, stop_requested: asyncio.Event
) -> int:
    """Returns the signal that cut it short, or 0."""
    caught = 0

    def on_signal(number: int) -> None:
        nonlocal caught
        caught = number
        session.stop()
        stop_requested.set()

    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
            signal.signal(number, stop_waiting_for_readers)  # runs even in a blocked write; the loop still hears of it
    queued_earlier = {item.prompt.id for item in session.view.queue}
    tasks = Tasks(session.fail)
    ends = [tasks.spawn(_one_turn(session, prompt, sources, model)), tasks.spawn(stop_requested.wait())]
    try:
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await tasks.cancel()
    session.stop()
    with suppress(TimeoutError):
        await asyncio.wait_for(session.between_turns(), _STOP_TIMEOUT)
    # The script still has a prompt that was never sent. Kept here, it would pile up with each new try.
    for prompt_id in {item.prompt.id for item in session.view.queue} - queued_earlier:
        session.remove_queued(prompt_id)
    return caught


async def _one_turn(session: Session, prompt: str, sources: Sources, model: str | None) -> None:
    if model:
        await start_and_list_models(session)
        if not session.view.agent.is_ready:
            return
        _settle_model(session, model)
    await session.submit(prompt, sources)
    if session.view.agent.state is AgentState.STARTING:
        session.start()  # so that a new copy's first checkpoint is taken meanwhile
    await session.between_turns()
    await session.look_at_check()


def _settle_model(session: Session, name: str) -> None:
    """On the screen a wrong name is a warning. Here nobody would see it before another model had done the work."""
    models = session.view.models
    try:
        session.use_model(models.resolve(name))
    except SignoffError as error:
        ids = [model.id for model in models.all]
        more = f" and {len(ids) - _MODELS_NAMED:,} more" if len(ids) > _MODELS_NAMED else ""
        remedy = f"{session.view.agent.title} has {', '.join(ids[:_MODELS_NAMED])}{more}."
        raise SignoffError(error.failure.what, error.failure.why, remedy) from error


def _prompt(argument: str | None) -> str:
    if argument not in (None, "-"):
        return _decoded(os.fsencode(argument))
    if argument is None and sys.stdin and sys.stdin.isatty():
        return ""
    return _decoded(stdin.read_prompt())


def _decoded(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise SignoffError("The prompt is not UTF-8", f"See byte {error.start:,}.", "Convert it with iconv.") from error
