"""An author with changes and a reviewer, both played by hand."""

from signoff.session.entrants import Entrant
from signoff.session.reviewing.starting import start_review
from tests.session.harness import explain, idle
from tests.waiting import until
from tests.workspace.project import put

CART = "".join(f"step_{number}()\n" for number in range(1, 11)) + "def total(net):\n    return net\n"
FIXED = CART.replace("return net", "return round(net)")


def install(environment, folder):
    """A reviewer's program must be found, though none is run."""
    put(folder, {"bin/opencode": "", "bin/codex-acp": ""})
    for program in folder.glob("bin/*"):
        program.chmod(0o755)
    return environment | {"PATH": f"{folder}/bin:{environment['PATH']}"}


async def change(session, agents, files=None):
    """One turn. A file that is None is deleted."""
    working = session.view.workspace.working
    if files is None:
        put(working, {"cart.py": CART})
    await session.submit("Fix @cart.py", b"")
    agent = await agents.prompted()
    for name, text in (files or {"cart.py": FIXED}).items():
        (working / name).unlink() if text is None else put(working, {name: text})
    agent.end()
    await idle(session)


async def author_of(bench, agents, files=None, **options):
    await change(session := await bench.new(**options), agents, files)
    return session


async def ask(bench, agents, author, focus="", who=None):
    """The reviewer, once it has its prompt."""
    await start_review(bench.services, author, who or Entrant("codex"), focus)
    await until(lambda: agents.made[1:] and agents.made[1].prompts, 60, explain(author))
    return agents.made[1]


async def finished(bench, author, own_copies=()):
    """The findings, once the reviewer and its copy are gone."""
    await until(lambda: not author.view.reviewing, 60, explain(author))
    await author._parts.reviews._tasks.finish()
    assert sorted(path.name for path in bench.services.data.glob("copies/*")) == list(own_copies)
    return await author.findings()
