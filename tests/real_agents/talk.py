"""A session on a real agent, as a test sees it. Several tests can share one, each seeing only its own part."""

import asyncio
import itertools
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from signoff.agents.catalogue import CATALOGUE
from signoff.core.modes import Mode
from tests.sandbox.place import make_repository, require_bubblewrap
from tests.session import harness
from tests.waiting import until

TIMEOUT = 90
_numbers = itertools.count(1)


class InSandbox:
    """A file of a sandbox's copy. As text it is the path that the agent knows, and for all else the real one."""

    def __init__(self, real, seen):
        self._real, self._seen = real, seen

    def __str__(self):
        return str(self._seen)

    def __getattr__(self, name):
        return getattr(self._real, name)


class Talk:
    def __init__(self, rig, bench, session):
        self.rig, self.model, self.bench, self.session = rig, rig.model, bench, session
        self._start = len(session.transcript.blocks)

    @property
    def transcript(self):
        """What came after this object was made, for the readers in `harness`."""
        return SimpleNamespace(blocks=self.session.transcript.blocks[self._start :])

    def new_path(self):
        name, workspace = f"file{next(_numbers)}.txt", self.session.view.workspace
        path = self.rig.project / name
        return InSandbox(workspace.working / name, path) if workspace.is_sandboxed else path

    def require_cards_for_edits(self):
        if not self.rig.asks_before_edits_in_git and (self.rig.project / ".git").exists():
            pytest.skip(f"{self.rig.name} edits a git project unasked; test_asking.py has what the user is told")

    async def send(self, *steps, text=None):
        """Returns the prompt's text, which is unlike any other."""
        text = text or f"Please do job {next(_numbers)}."
        self.model.script(*steps)
        await self.session.submit(text)
        return text

    async def turn(self, *steps, text=None):
        text = await self.send(*steps, text=text)
        await self.idle()
        return text

    async def until(self, condition):
        return await until(condition, TIMEOUT, harness.explain(self))

    async def idle(self):
        await self.until(lambda: not self.session.view.is_busy)

    async def card(self):
        view = self.session.view
        await self.until(lambda: view.first_card or not self.session.view.is_busy)
        assert view.first_card, f"the turn ended with no card:\n{harness.explain(self)()}"
        return view.first_card.card

    async def allow(self):
        request = (await self.card()).request
        self.session.allow(request.id)
        await self.until(lambda: request.id not in self.session.view.open_requests)
        return request

    async def deny(self, reason=""):
        request = (await self.card()).request
        self.session.deny(request.id, reason)
        return request

    async def reopen(self):
        """Quit, and come back to the same session."""
        mode = {"mode": self.session.view.mode} if self.session.view.workspace.is_sandboxed else {}
        await self.bench.close(self.session)
        self.session = await self.bench.resume(self.session.id, **mode)
        self._start = len(self.session.transcript.blocks)

    @asynccontextmanager
    async def shared(self):
        """For one test: a view from here on, and afterwards the session put back as it was."""
        self.model.reset()
        view = Talk(self.rig, self.bench, self.session)
        try:
            yield view
        finally:
            self.session = view.session
            self.session.stop()
            self.model.reset()
            self.session.set_mode(Mode.ASK)
            await self.idle()


@asynccontextmanager
async def talking(rig, make_agent=None, trust=True, **options):
    async with harness.bench_for(rig.environment, rig.project, make_agent or rig.make_agent, rig.data) as bench:
        yield Talk(rig, bench, await bench.new(trust=trust, **options))


def talking_in_sandbox(rig, **options):
    """In the mode `ask` by default, as outside."""
    require_bubblewrap()
    make_repository(rig.project, rig.environment)
    agent = rig.name if rig.name in CATALOGUE else "opencode"  # the sandbox takes the agent's needs from its entry
    return talking(rig, **{"agent": agent, "sandbox": True, "mode": Mode.ASK} | options)


async def until_the_agent_has_them(talk):
    """The steers that were sent."""
    adapter, count = talk.session._parts.process.agent, len(talk.session.view.queue)
    if talk.rig.name == "opencode2":
        while len(await adapter._calls._data(f"{adapter._calls._path}/inbox")) < count:
            await asyncio.sleep(0.01)
    else:
        steers = adapter._live.steers
        await talk.until(lambda: not (steers._unsent or steers._unanswered))
        await talk.until(lambda: talk.rig.name != "claude" or len(steers._by_uuid) == count)
