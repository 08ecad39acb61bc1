"""`signoff doctor`: what is here, what works, and the remedy for each thing that does not."""

import asyncio
import os
import shutil
import sys
import tempfile
import textwrap
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from signoff.agents.catalogue import CATALOGUE
from signoff.cli import exit_codes
from signoff.cli.advice import in_words, without_a_screen
from signoff.cli.data_checks import about_copies, missing_folders, unwritable
from signoff.cli.launch import open_sessions, start_and_list_models
from signoff.cli.mcp_checks import check_server
from signoff.cli.output import say
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.mcp import McpState, McpStatus
from signoff.core.redaction import redact
from signoff.core.text import count, printable
from signoff.core.transcript import Notice
from signoff.core.value import replace
from signoff.processes.tasks import Tasks
from signoff.session.copy_marks import can_be_made_again
from signoff.session.open_sessions import OpenSessions
from signoff.session.opening import SessionOptions
from signoff.session.sandboxing import require_sandbox
from signoff.session.services import Services
from signoff.store.config import Config
from signoff.store.config_copies import SandboxConfig
from signoff.store.paths import config_path, data_path
from signoff.store.records import SessionRecord
from signoff.store.store import Store
from signoff.tui.command_list import load_keymap
from signoff.tui.start import check_theme
from signoff.workspace.checkpoints.housekeeping import check_checkpoints

_AGENTS_AT_ONCE = 4
_INDENT = 12


class _Report:
    def __init__(self, write: Callable[[str], None]) -> None:
        self.problems = 0
        self._write = write

    def good(self, topic: str, text: str) -> None:
        self._line("✓", topic, text)

    def absent(self, topic: str, text: str) -> None:
        self._line("-", topic, text)

    def bad(self, topic: str, text: str) -> None:
        self.problems += 1
        self._line("✗", topic, text)

    def _line(self, mark: str, topic: str, text: str) -> None:
        self._write(f"{mark} {topic:<9} " + redact(text).replace("\n", "\n" + " " * _INDENT))


def _say_wrapped(text: str) -> None:
    """On a terminal, lines break between words. A path stays whole, so that it can be copied."""
    if os.isatty(1):
        width, indent = shutil.get_terminal_size().columns, " " * _INDENT
        wrapper = textwrap.TextWrapper(width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
        text = "\n".join(map(wrapper.fill, printable(text).split("\n")))
    say(text)


async def main(options: Namespace) -> int:
    report = _Report(_say_wrapped)
    services = _check_config(report)
    if git := shutil.which("git"):
        report.good("git", git)
    else:
        report.bad("git", "not found, so undo, review and worktrees are unavailable\nInstall git.")
    await _check_sandbox(report, services)
    await _check_data(report, services)
    with tempfile.TemporaryDirectory(prefix="signoff-doctor-") as spare:
        # A store of its own, so that the agents are checked even if the real one is the problem.
        for_agents = replace(services, store=Store(Path(spare)), config=replace(services.config, mcp=()))
        async with open_sessions(for_agents, sweeps=False) as sessions:
            (empty := Path(spare, "empty").resolve()).mkdir()
            found = await _check_agents(report, sessions, empty)
        for server in services.config.mcp:
            _report_server(report, await check_server(services, server, empty))
    if not found:
        report.bad("agents", "none is installed\nRun: signoff install opencode")
    say(f"\n{count(report.problems, 'problem')} found" if report.problems else "\nNo problem found")
    return exit_codes.FAILED if report.problems else exit_codes.OK


def _check_config(report: _Report) -> Services:
    path = config_path(os.environ)
    try:
        services = Services.load(os.environ)
        load_keymap(services.config)
        check_theme(services.config)
    except SignoffError as error:
        report.bad("config", str(error))
        data = data_path(os.environ)
        return Services(dict(os.environ), data, Config(), (), CATALOGUE, Store(data))
    if path.exists():
        report.good("config", f"{path} ({count(len(services.rules), 'rule')})")
    else:
        report.absent("config", f"{path} does not exist, so the defaults apply")
    return services


async def _check_sandbox(report: _Report, services: Services) -> None:
    """That it cannot work is a problem only where the config asks for it."""
    try:
        bubblewrap = await require_sandbox(services, None)
    except SignoffError as error:
        (report.bad if services.config.sandbox != SandboxConfig() else report.absent)("sandbox", str(error))
        return
    nesting = "" if bubblewrap.can_nest else "\nSandboxes cannot nest here, so an agent's own one fails inside ours."
    report.good("sandbox", f"bubblewrap {bubblewrap.version}, {bubblewrap.program}; a launch works{nesting}")


async def _check_data(report: _Report, services: Services) -> None:
    records: list[SessionRecord] = []
    try:
        await services.store.check()
        records = [hit.record for hit in await services.store.sessions(limit=sys.maxsize)]
        if failure := unwritable(services.data):
            raise SignoffError.of(failure)
        report.good("data", f"{services.data} ({count(len(records), 'session')})")
    except SignoffError as error:
        report.bad("data", str(error))
    finally:
        await services.store.close()
    failures = await check_checkpoints(services.data, {Path(record.directory) for record in records})
    for failure in failures:
        report.bad("undo", str(failure))
    if not failures:
        report.good("undo", "no checkpoint is damaged or locked")
    report.good("copies", await asyncio.to_thread(about_copies, services.data, records))
    for text in missing_folders([record for record in records if not can_be_made_again(services.data, record)]):
        report.absent("folder", text)


async def _check_agents(report: _Report, sessions: OpenSessions, empty: Path) -> bool:
    """Several at once, and reported in their usual order. False if none is installed."""
    room = asyncio.Semaphore(_AGENTS_AT_ONCE)

    async def check(name: str) -> tuple[list[str], bool]:
        lines: list[str] = []
        own = _Report(lines.append)
        async with room:
            try:
                is_installed = await _check_agent(own, sessions, name, empty)
            except SignoffError as error:
                own.bad(name, str(error))
                is_installed = True
        report.problems += own.problems
        return lines, is_installed

    tasks, found = Tasks(), False
    try:
        for task in [tasks.spawn(check(name)) for name in sessions.services.agents]:
            lines, is_installed = await task
            _say_wrapped("\n".join(lines))
            found |= is_installed
    finally:
        await tasks.cancel()
    return found


async def _check_agent(report: _Report, sessions: OpenSessions, name: str, empty: Path) -> bool:
    """Starts it in an empty folder, where no project's config runs, and lists its models. False if not installed."""
    spec = sessions.services.agents[name]
    if not (program := sessions.services.locate(spec)):
        if spec.package:
            report.absent(name, f"not installed; to get it: signoff install {name}")
        elif name not in sessions.services.config.agents:
            report.absent(name, f"not installed: no {spec.command[0]} is on PATH")
        else:
            report.bad(name, f"{spec.command[0]} was not found\nCorrect its command in the config.")
        return False
    session = await sessions.new(SessionOptions(empty, name, unattended=True, sandbox=False))
    await start_and_list_models(session)
    info = session.view.agent.info
    models = session.view.models
    notices = [block for block in session.transcript.blocks if isinstance(block, Notice)]
    problems = [_explain(name, notice) for notice in notices if notice.level is Level.ERROR]
    problems += [str(each.failure) for each in models.lists.values() if each.failure]
    if info and info.takes_keys and not models.all and not problems:
        problems.append(f"It has no model that it can use.\nStart signoff --agent {name}, and use /login.")
    about = f"{info.name} {info.version}, {program}" if info else str(program)
    if problems:
        report.bad(name, "\n".join([about, *problems]))
    else:
        warnings = [_explain(name, notice) for notice in notices if notice.level is Level.WARNING]
        report.good(name, "\n".join([about, f"starts, and lists {count(len(models.all), 'model')}", *warnings]))
    sessions.close(session, grace=1)
    return True


def _report_server(report: _Report, status: McpStatus) -> None:
    if status.state is McpState.FAILED:
        report.bad("mcp", "\n".join(filter(None, (f"{status.name} failed", status.detail, status.remedy))))
    else:
        report.good("mcp", f"{status.name} answers" + (f", and lists {status.detail}" if status.detail else ""))


def _explain(name: str, notice: Notice) -> str:
    lines = in_words(without_a_screen(notice, "", name)).split("\n")
    # Only config above the temporary folder can be untrusted here.
    lines = ["Set TMPDIR to a folder with no such config above it." if "--trust" in line else line for line in lines]
    return "\n".join(line for line in lines if "signoff doctor" not in line)
