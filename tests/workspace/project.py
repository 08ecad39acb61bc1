"""A folder of files, and a session that plays an agent's part in it."""

import itertools
import os
import stat
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

from signoff.core.requests import PermissionRequest
from signoff.core.review import TurnRef
from signoff.core.tools import Action, FileChange, Footprint
from signoff.workspace.checkpoints.service import Checkpoints
from signoff.workspace.writing.transaction import Writer

_numbers = itertools.count()


def put(directory, files):
    for name, data in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())


def everything(directory):
    """Each file's bytes and mode, and each link's target."""
    found = {}
    for folder, folders, files in os.walk(directory):
        for path in (Path(folder, name) for name in folders + files):
            mode = path.lstat().st_mode
            if not stat.S_ISDIR(mode):
                content = os.readlink(path) if stat.S_ISLNK(mode) else path.read_bytes()
                found[str(path.relative_to(directory))] = content, mode
    return found


def numbered(lines=30, **changed):
    """`numbered(l3="x")` has "x" for its third line."""
    return "".join(changed.get(f"l{number}", f"line {number}") + "\n" for number in range(1, lines + 1))


def git(directory, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main")
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    in_front = ("-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false")  # or git works on after it ends
    done = subprocess.run(
        ["git", *identity, *in_front, *arguments], cwd=directory, env=environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def commit_all(directory):
    git(directory, "init", "-q")
    git(directory, "add", "-A")
    git(directory, "commit", "-qm", "All")


def saved_texts(data):
    stores = data.glob("checkpoints/stores/*")
    return "".join(git(data, f"--git-dir={store}", "cat-file", "--batch", "--batch-all-objects") for store in stores)


def plant_traps(directory, marker):
    """Hooks, a filter and a file monitor, each of which leaves `marker` behind if it is run."""
    trap = directory / ".git" / "trap"
    put(directory, {".git/trap": f"#!/bin/sh\ntouch '{marker}'\ncat\n", ".git/info/attributes": "* filter=trap\n"})
    trap.chmod(0o755)
    (directory / ".git" / "hooks").mkdir(exist_ok=True)
    for hook in ("post-checkout", "post-index-change", "reference-transaction"):
        (directory / ".git" / "hooks" / hook).symlink_to(trap)
    for key in ("filter.trap.clean", "filter.trap.smudge", "core.fsmonitor"):
        git(directory, "config", key, str(trap))
    git(directory, "config", "filter.trap.required", "true")


def writer(project):
    return Writer(project.with_name("data"), project, "one")


def edit_request(*changes):
    number = next(_numbers)
    return PermissionRequest(
        f"request {number}", Action.EDIT, "edit", f"tool {number}", footprint=Footprint(changes=changes)
    )


def command_request(command):
    number = next(_numbers)
    return PermissionRequest(
        f"request {number}", Action.RUN, command, f"tool {number}", footprint=Footprint((command,))
    )


class Player:
    def __init__(self, directory, data, session):
        self.directory = directory
        self.notices = []
        self.progress = []
        self.changes = None
        self.turns = []
        self.history = Checkpoints(
            directory, data, session, lambda _, text: self.notices.append(text), self.progress.append
        )

    @asynccontextmanager
    async def turn(self, prompt="do it"):
        self.turns.append(TurnRef(f"turn {next(_numbers)}", prompt))
        self.history.begin_turn(self.turns[-1].id, prompt)
        await self.history.ready()
        yield
        self.changes = await self.history.end_turn()

    @asynccontextmanager
    async def tool(self, request):
        await self.history.before_allow(request)
        yield
        self.history.tool_ended(request.tool_id)
        await self.settled()

    async def settled(self):
        """Calls take effect in order, so all earlier ones are done once this one is."""
        request = edit_request(FileChange("/"))
        await self.history.before_allow(request)
        self.history.allow_dropped(request)

    def command(self, command="make"):
        return self.tool(command_request(command))

    async def write(self, name, text):
        async with self.tool(edit_request(FileChange(str(self.directory / name), new_text=text))):
            put(self.directory, {name: text})

    async def undo(self):
        plan = await self.history.plan_undo()
        return await self.history.apply(plan, plan.ticked)

    async def rewind(self, first):
        plan = await self.history.plan_rewind(self.turns, first)
        return await self.history.apply_rewind(plan, plan.plan.ticked, "a rewind")

    async def redo(self):
        plan = await self.history.plan_redo()
        return await self.history.apply(plan, plan.ticked)

    async def rows(self):
        return [
            (file.diff.path, file.ours, file.label, file.problem) for file in (await self.history.plan_undo()).files
        ]
