"""A session in a private copy, whose agent is the test itself."""

import asyncio
from contextlib import contextmanager

from signoff.core.modes import Mode
from signoff.processes.process_group import ProcessGroup
from signoff.workspace.applying.held_copy import CopyPlace
from tests.session.harness import explain, idle
from tests.waiting import until
from tests.workspace.project import commit_all, everything, put


def files_of(folder):
    return {name: file for name, file in everything(folder).items() if name.split("/")[0] != ".git"}


class Work:
    def __init__(self, bench, session):
        self.bench, self.session = bench, session
        self.project, self.copy = session.view.workspace.project, session.view.workspace.working

    @classmethod
    async def begin(cls, bench, files=None, project=None, sandbox=False):
        """Without `files`, the project is ready."""
        project = project or bench.project
        if files is not None:
            put(project, files)
            commit_all(project)
        session = await bench.new(directory=project, worktree=not sandbox, sandbox=sandbox)
        session.rename("work")
        return cls(bench, session)

    async def restart(self):
        await self.bench.close(self.session)
        self.session = await self.bench.resume(self.session.id)

    async def turn(self, files):
        await self.session.submit("go on")
        await self.answer(files)

    async def answer(self, files):
        """Returns the prompt."""
        turn = await until(lambda: self.session.view.turn, 60, explain(self.session))
        process = self.session._parts.process
        await until(lambda: process.adapter and process.adapter.turn_id == turn.id)
        agent = process.adapter
        await asyncio.sleep(0)
        self.session.set_mode(Mode.EDITS)
        for name, text in files.items():
            request = f"{turn.id} {name}"
            agent.ask_to_write(request, name, text)
            await until(lambda request=request: request in agent.allowed, 60, explain(self.session))
            put(self.copy, {name: text})
            agent.tool(f"tool-{request}")
        agent.end()
        await idle(self.session)
        return agent.prompts[-1]

    async def flags(self):
        return {file.path: file.flag for file in (await self.session.plan_apply()).files}

    async def merge(self, ticked=None):
        plan = await self.session.plan_apply()
        return await self.session.merge_apply(plan, plan.ticked if ticked is None else ticked)

    async def apply(self, ticked=None):
        return await self.session.apply(await self.merge(ticked))

    async def undo(self, redo=False, without=()):
        plan = await self.session.plan_undo(redo=redo)
        await self.session.apply_undo(plan, plan.ticked - set(without))
        return plan

    @contextmanager
    def held(self):
        """For work in the test's own thread, where faults can be planted."""
        services, processes = self.bench.services, ProcessGroup()
        place = CopyPlace(services.data, self.session.id, self.project, self.copy, services.environment)
        try:
            with place.held(processes, lambda outcome: None) as copy:
                yield copy
        finally:
            processes.release()
