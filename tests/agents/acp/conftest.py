import pytest

from signoff.agents.acp.agent import AcpAgent
from signoff.agents.catalogue import custom_spec
from signoff.agents.launch import Launch
from signoff.core.events import NoticeRaised, RequestOpened, TextAdded, ToolUpdated, TurnEnded
from signoff.core.prompts import Prompt
from tests.fakes import fake_acp_agent
from tests.waiting import until


class Client:
    """The adapter on a real subprocess, with all that it emitted."""

    def __init__(self, spec, root, timeout=30):
        self.agent = AcpAgent(spec, timeout)
        self.root, self.project = root, root / "project"
        self.project.mkdir(exist_ok=True)
        self.events = []
        self._turns = 0

    async def start(self, resume=None):
        environment = {"PATH": "/usr/bin:/bin", "HOME": str(self.root / "home")}
        launch = Launch(self.project, environment, self.root, self.root / "agent.log", resume)
        self.info = await self.agent.start(launch, self.events.append)
        return self

    def all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def next(self, kind, count=1):
        return (await until(lambda: self.all(kind)[count - 1 :], explain=lambda: self.events))[0]

    async def request(self, count=1):
        return (await self.next(RequestOpened, count)).request

    def send(self, *steps, text=None, retry=False, **fields):
        self._turns += 1
        self.agent.prompt(Prompt(f"t{self._turns}", text or fake_acp_agent.script(*steps), **fields), retry=retry)

    async def ended(self):
        mine = lambda: [event for event in self.all(TurnEnded) if event.turn_id == f"t{self._turns}"]  # noqa: E731
        return (await until(mine, explain=lambda: self.events))[0]

    async def turn(self, *steps, **fields):
        self.send(*steps, **fields)
        return await self.ended()

    @property
    def said(self):
        return "".join(event.text for event in self.all(TextAdded))

    @property
    def notices(self):
        return "\n".join(f"{notice.text} {notice.detail}" for notice in self.all(NoticeRaised))

    @property
    def calls(self):
        return list({event.call.id: event.call for event in self.all(ToolUpdated)}.values())

    def received(self, method=None):
        """The parameters of what the fake got with this method; with none, our answers to it."""
        messages = [m for m in fake_acp_agent.received(self.root / "state") if m.get("method") == method]
        return [message.get("params") or message.get("result") or message["error"] for message in messages]


@pytest.fixture
async def connect(tmp_path):
    """Starts the fake with the given traits, or else `spec`."""
    clients = []

    async def start(*, spec=None, resume=None, asking_mode="default", timeout=30, **traits):
        spec = spec or custom_spec(
            "Fake", fake_acp_agent.command(tmp_path / "state", **traits), asking_mode=asking_mode
        )
        clients.append(Client(spec, tmp_path, timeout))
        return await clients[-1].start(resume)

    yield start
    for client in clients:
        await client.agent.close(0)


@pytest.fixture
async def client(connect):
    return await connect()
