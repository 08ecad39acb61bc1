"""The adapter on its own, with its events collected."""

from contextlib import asynccontextmanager

from tests.waiting import until


class Listener:
    def __init__(self, agent):
        self.agent, self.events, self.info = agent, [], None

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def next(self, kind):
        """Waits for an event of this kind, and takes it out."""
        event = (await until(lambda: self.of(kind), 90, lambda: "\n".join(map(repr, self.events))))[0]
        self.events.remove(event)
        return event


@asynccontextmanager
async def started(agent, launch):
    listener = Listener(agent)
    try:
        listener.info = await agent.start(launch, listener.events.append)
        yield listener
    finally:
        await agent.close(0)
