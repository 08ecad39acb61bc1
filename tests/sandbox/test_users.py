"""The installed command in the sandbox: as an ordinary user, and on a terminal."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.e2e.user import INSTALLED, User, ctrl
from tests.sandbox.place import UNASKING, Place, put

NOBODY = 65534
AGENT = ("--acp", UNASKING.removeprefix("acp:"))


def as_an_ordinary_user(command):
    """Root's own Python may lie in a folder that only root can enter, so the test's user gets a view without that."""
    if os.getuid():
        return command
    needed = {Path(sys.base_prefix), Path(sys.prefix), Path(__file__).resolve().parents[2]}
    closed = {above for path in needed for above in path.parents if not above.stat().st_mode & 0o001}
    view = ["bwrap", "--dev-bind", "/", "/", *(word for folder in closed for word in ("--tmpfs", folder))]
    for path in sorted(needed):
        view += [word for above in reversed(path.parents) for word in ("--dir", above)] + ["--ro-bind", path, path]
    return [*view, "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--inh-caps=-all", *command]


def test_an_ordinary_user_is_confined_and_can_work():
    with tempfile.TemporaryDirectory() as folder:
        place = Place(Path(folder))
        secret = put(place.home / ".ssh/key", "stand-in-secret")
        put(place.project / "node_modules/left", "dependency\n")
        if not os.getuid():
            subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", folder], check=True)
        line = "id -u; cat node_modules/left; echo x >> cart.py; git commit -qam Second; git log -1 --format=%an"
        command = as_an_ordinary_user([INSTALLED, "run", "--sandbox", *AGENT, f"{line}; cat {secret}"])
        ran = subprocess.run(
            command, cwd=place.project, env=place.environment, input="", capture_output=True, text=True, check=False
        )
        assert ran.stdout.startswith(f"{os.getuid() or NOBODY}\ndependency\nAda\n"), ran.stdout + ran.stderr
        assert "No such file" in ran.stdout
        assert (place.project / "cart.py").read_text() == "total = 1\n"


async def test_the_shell_opens_inside_and_says_its_side_and_the_agent_has_no_terminal(place):
    login = shlex.quote('sh -c \\"echo in:$SIGNOFF_SANDBOX > ~/logged-in\\"').strip("'")
    command = ", ".join(f'"{word}"' for word in shlex.split(AGENT[1]))
    place.configure(f'agent = "own"\n[agents.own]\ncommand = [{command}]\nlogin = "{login}"')
    user = User(place.environment, place.project)
    async with user.screen("--sandbox") as screen:
        await screen.ready()
        screen.say("echo typed > /dev/tty")
        await screen.wait_for("No such device")
        screen.say("!touch inside; echo side$SIGNOFF_SANDBOX.")
        await screen.wait_for("side1.")
        await screen.wait_for("shell in the sandbox · ~/shop")
        screen.say("/login")
        await screen.wait_for("a shell outside the sandbox")
        await screen.wait_for("Run it")  # the frame may arrive in parts
        await screen.confirm("Run it", "\r")
        await screen.wait_for("shell OUTSIDE the sandbox · ~/shop")
        await screen.until(lambda: (place.home / "logged-in").exists())
        screen.say("touch outside")
        await screen.until((place.project / "outside").exists)
        screen.type(ctrl("t") + ctrl("x") + "t")
        await screen.wait_for("side1.")
        screen.type(ctrl("t"))
        await screen.quit()
    await user.nothing_left()
    assert (place.home / "logged-in").read_text() == "in:\n"
    assert not (place.project / "inside").exists()
