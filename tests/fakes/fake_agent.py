"""An agent behind the port that a test plays by hand. It keeps every call, in order, as its wire."""

import asyncio
from dataclasses import dataclass, field

from signoff.agents.port import Agent, AgentInfo
from signoff.core import events
from signoff.core.models import Model, ModelChoice, ModelList
from signoff.core.requests import Allow, PermissionRequest
from signoff.core.tools import Action, ChangeKind, FileChange, Footprint, ToolCall, ToolStatus
from tests.waiting import until

MODELS = (Model("lab/a", "Alpha", "Lab", 100_000, 1, 2), Model("lab/b", "Beta", "Lab", variants=("low", "high")))


async def lab_models():
    return ModelList("models", MODELS)


@dataclass
class FakeAgents:
    """Makes each process of a test, and says how the next ones behave."""

    takes_reasons: bool = True
    takes_images: bool = True
    takes_steers: bool = False
    confirms_stop: bool = True
    forks: bool = False
    asking_gap: object = None
    start_errors: list = field(default_factory=list)
    gate: asyncio.Event | None = None
    lists: dict = field(default_factory=lambda: {"models": lab_models})
    made: list = field(default_factory=list)

    def __call__(self):
        self.made.append(FakeAgent(self))
        return self.made[-1]

    async def prompted(self, count=1, process=0):
        await until(lambda: len(self.made) > process and len(self.made[process].prompts) >= count)
        return self.made[process]


class FakeAgent(Agent):
    def __init__(self, kind):
        self.kind = kind
        self.wire, self.prompts, self.answers = [], [], []
        self.unread, self.steered = [], []
        """The steers that it holds, and those that its model has got."""
        self.launch = self.emit = self.turn_id = None
        self.closed = False
        self.saved = {}

    async def saved_approvals(self):
        return dict(self.saved)

    async def remove_saved_approval(self, approval_id):
        del self.saved[approval_id]

    async def start(self, launch, emit):
        self.launch, self.emit = launch, emit
        if self.kind.gate:
            await self.kind.gate.wait()
        if self.kind.start_errors:
            raise self.kind.start_errors.pop(0)
        abilities = {name: value for name, value in vars(self.kind).items() if name.startswith("takes_")}
        abilities["asking_gap"] = self.kind.asking_gap
        session_id = (not launch.fork_at and launch.resume) or f"session-{len(self.kind.made)}"
        return AgentInfo("Fake", "1.0", session_id, "/logs/fake.log", None, ModelChoice("lab/a"), **abilities)

    def prompt(self, prompt, *, retry=False):
        self.turn_id = prompt.id
        self.prompts.append(prompt)
        self.wire.append(("retry" if retry else "prompt", prompt.text))
        asyncio.get_running_loop().call_soon(self.emit, events.PreambleSent(prompt.id))
        if self.kind.forks:
            asyncio.get_running_loop().call_soon(self.emit, events.PromptBookmarked(prompt.id, f"before {prompt.text}"))

    def steer(self, prompt):
        self.unread.append(prompt)
        self.wire.append(("steer", prompt.text))

    def answer(self, request_id, answer):
        self.answers.append((request_id, answer))
        self.wire.append((request_id, answer))

    def stop(self):
        self.wire.append("stop")
        if self.kind.confirms_stop:
            asyncio.get_running_loop().call_soon(self.end, events.Ending.STOPPED)

    def set_model(self, choice):
        self.wire.append(("model", str(choice)))

    def set_planning(self, planning):
        self.wire.append(("planning", planning))

    def model_lists(self):
        return self.kind.lists

    def compact(self, turn_id):
        self.turn_id = turn_id
        self.wire.append("compact")

    async def close(self, grace):
        self.closed = True

    async def end_job(self, job_id):
        self.wire.append(("end job", job_id))
        self.emit(events.BackgroundChanged(()))

    @property
    def allowed(self):
        return [request_id for request_id, answer in self.answers if answer == Allow()]

    def say(self, text, part="part"):
        self.emit(events.TextAdded(f"{id(self)} {self.turn_id} {part}", text))

    def read_steer(self):
        self.steered.append(self.unread.pop(0))
        self.emit(events.SteerDelivered(self.steered[-1].id))

    def refuse_steer(self, why=""):
        self.emit(events.SteerRefused(self.unread.pop(0).id, why))

    def end(self, ending=events.Ending.DONE, failure=None):
        self.unread.clear()
        self.emit(events.TurnEnded(self.turn_id, ending, failure))

    def die(self, status=1, stderr=""):
        self.emit(events.AgentExited(status, stderr))

    def ask_to_run(self, request_id, command="make", **fields):
        fields.setdefault("tool_id", f"tool-{request_id}")
        footprint = Footprint((command,), fields.pop("directory", None))
        self.emit(
            events.RequestOpened(PermissionRequest(request_id, Action.RUN, command, footprint=footprint, **fields))
        )

    def ask_to_write(self, request_id, name="a.txt", text="new\n", **fields):
        path = self.launch.directory / name
        old = path.read_text() if path.is_file() else None
        change = FileChange(str(path), ChangeKind.CREATE if old is None else ChangeKind.EDIT, None, old, text)
        fields.setdefault("tool_id", f"tool-{request_id}")
        self.emit(
            events.RequestOpened(
                PermissionRequest(request_id, Action.EDIT, name, footprint=Footprint(changes=(change,)), **fields)
            )
        )

    def tool(self, tool_id, status=ToolStatus.DONE, action=Action.RUN, title="make", **fields):
        self.emit(events.ToolUpdated(ToolCall(tool_id, action, title, status, **fields)))
