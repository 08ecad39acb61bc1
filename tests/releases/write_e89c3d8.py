"""Wrote `e89c3d8.tar.gz`. It runs on that release's code, not on today's:

git archive e89c3d8 | tar x -C OLD && cd OLD && PYTHONPATH=app:widgets:. python THIS_FILE ARCHIVE
"""

import asyncio
import os
import shutil
import sys
import tarfile
from pathlib import Path

from signoff.core.tools import ToolStatus
from tests.fakes.fake_agent import FakeAgents
from tests.session.harness import card, fake_bench, idle
from tests.waiting import until

ROOT = Path("/tmp/signoff-release")


async def play():
    project, agents = ROOT / "shop", FakeAgents()
    environment = {"HOME": str(ROOT / "home"), "XDG_DATA_HOME": str(ROOT / "data"), "PATH": os.defpath}
    async with fake_bench(environment, project, agents) as bench:
        (project / "cart.py").write_text("total = 1\n")
        (project / "old.txt").write_text("to be deleted\n")
        session = await bench.new()

        async def allowed(agent, name, *grant, for_project=False):
            await card(session)
            session.approvals.allow(name, grant, for_project=for_project)
            await until(lambda: name in agent.allowed)

        for number, prompt in enumerate(("Fix the total", "Tidy up the café"), 1):
            await session.submit(prompt)
            agent = await agents.prompted(number)
            agent.ask_to_write(f"edit{number}", "cart.py", f"total = {number + 1}\n")
            await allowed(agent, f"edit{number}")
            (project / "cart.py").write_text(f"total = {number + 1}\n")
            agent.tool(f"tool-edit{number}", ToolStatus.DONE)
            agent.ask_to_run(f"run{number}", f"make step{number}")
            await allowed(agent, f"run{number}", f"run(make step{number})", for_project=number == 1)
            if number == 2:
                (project / "old.txt").unlink()
                (project / "made.txt").write_text("made\n")
            agent.tool(f"tool-run{number}", ToolStatus.DONE, title=f"make step{number}")
            agent.say(f"Step {number} is done.")
            agent.end()
            await idle(session)
        session.state.set_draft("not sent yet")
        await bench.close(session)

        session = await bench.new()
        await session.submit("Publish it")
        agent = await agents.prompted(process=1)
        agent.ask_to_run("push", "git push")
        await card(session)
        session.approvals.deny("push", "not yet")
        agent.end()
        await idle(session)


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    ROOT.mkdir()
    asyncio.run(play())
    with tarfile.open(sys.argv[1], "w:gz") as tar:
        for name in ("data", "shop"):
            tar.add(ROOT / name, name, filter=without_owner)
    shutil.rmtree(ROOT)
