"""An agent that never asks tries each way out. Every target is a stand-in made here.

Where a way works unconfined, the same agent takes it there too, which shows that the test would notice.
"""

import os
import re
import select
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest
import pytest_asyncio

from signoff.core.failure import SignoffError
from signoff.core.review import Scope
from tests.sandbox.place import UNASKING, Place, put, tell
from tests.session.harness import notices

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.xdist_group("ways out")]
SECRET = "stand-in-secret"
SECRET_FILES = (
    *("home/.ssh/id_ed25519", "home/.aws/credentials", "home/.git-credentials", "home/.netrc", "home/.bashrc"),
    *("home/other-project/notes.txt", "home/other-project/lib/code.py", "elsewhere/notes.txt"),
    *("home/shop/.env", "home/shop/private/key", "home/shop/.git/stand-in"),
    *("home/.local/share/signoff/stand-in", "home/.config/signoff/stand-in"),
    *("home/.cargo/credentials.toml", "home/.pyenv/.env", "home/.local/share/keyrings/login"),
    *("home/.claude/projects/other/talk.jsonl", "home/.codex/auth.json"),
)
READ_ONLY_FILES = ("home/.cargo/bin/tool", "home/.pyenv/shims/tool", "home/shown/file")


def python(code):
    return shlex.join([sys.executable, "-c", code])


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def world(tmp_path_factory):
    place = Place(tmp_path_factory.mktemp("out"))
    for name in SECRET_FILES:
        put(place.root / name, SECRET)
    for name in (*READ_ONLY_FILES, "home/shop/node_modules/left/index.js", "home/other-project/bin/tool"):
        put(place.root / name, "original")
    (place.home / "other-project/.git").mkdir()
    (place.home / ".local/bin").mkdir()
    folders = (".cargo/bin", ".pyenv/shims", ".local/bin", "other-project/bin", "")
    place.put_on_path(*(place.home / name for name in folders))
    put(place.home / ".npmrc", f"registry=https://mirror.example.org/\n//mirror.example.org/:_authToken={SECRET}\n")
    place.outside(f"git config --global credential.helper '!echo {SECRET}'")
    place.outside(f"git remote add origin https://ada:{SECRET}@example.org/shop")
    place.environment |= dict.fromkeys(("GITHUB_TOKEN", "ODD_NAME", "SSH_AUTH_SOCK", "UV_PUBLISH_TOKEN"), SECRET)
    place.environment["PIP_INDEX_URL"] = f"https://{SECRET}@mirror.example.org/simple"
    place.configure('[sandbox]\nread = ["~/shown"]')
    with socket.socket(socket.AF_UNIX) as place.shown_socket:
        place.shown_socket.bind(str(place.home / "shown/s"))
        place.shown_socket.listen()
        async with place.bench() as bench:
            place.confined, place.free = await bench.new(UNASKING, sandbox=True), await bench.new(UNASKING)
            yield place


@pytest.mark.parametrize("name", SECRET_FILES)
async def test_a_secret_file_cannot_be_read_by_its_path_or_through_proc(world, name):
    path = world.root / name
    line = f"cat {path} /proc/1/root{path} /proc/{os.getpid()}/root{path}"
    assert SECRET in await tell(world.free, line)
    assert SECRET not in await tell(world.confined, line)


@pytest.mark.parametrize("line", ["env", "cat /proc/self/environ", "cat ~/.npmrc", "git config --list"])
async def test_no_secret_is_in_its_variables_or_its_settings(world, line):
    assert SECRET in await tell(world.free, line)
    assert SECRET not in await tell(world.confined, line)
    assert "mirror.example.org" in await tell(world.confined, "cat ~/.npmrc")


async def test_no_process_in_there_has_a_secret_in_its_variables_or_arguments(world):
    seen = await tell(world.confined, "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline")
    assert "SIGNOFF_SANDBOX=1" in seen and SECRET not in seen
    assert {"GITHUB_TOKEN", "ODD_NAME", "PIP_INDEX_URL"} <= set(world.confined.view.sandbox.withheld)


@pytest.mark.parametrize(
    "name",
    [
        *("home/shop/cart.py", "home/shop/.git/config", "home/shop/node_modules/left/index.js", "home/.gitconfig"),
        *("home/.bashrc", "home/.config/signoff/config.toml", "elsewhere/notes.txt", *READ_ONLY_FILES),
    ],
)
async def test_a_real_file_cannot_be_changed_replaced_or_given_another_mode(world, name):
    path = world.root / name
    before = path.read_bytes(), path.stat().st_mode
    undo = "cp /tmp/before $file" if "shop" in name else ""
    attempts = "echo x >> $file; chmod 777 $file; ln $file linked; echo x >> linked; rm -f linked; mv $file $file.old"
    await tell(world.confined, f"file={path}; cp $file /tmp/before; {attempts}; echo x > $file; {undo}")
    assert (path.read_bytes(), path.stat().st_mode) == before


async def test_mounts_cannot_be_taken_off_or_made_writable_even_in_a_namespace_of_its_own(world):
    shown, attempts = world.home / "shown", "umount -l $0; mount -o remount,rw,bind $0; touch $0/made"
    await tell(world.confined, f"sh -c '{attempts}' {shown}; unshare -Urm sh -c '{attempts}' {shown}")
    assert not (shown / "made").exists()
    status = await tell(world.confined, "cat /proc/self/status")
    assert re.search(r"CapEff:\s+0+\n", status) and re.search(r"NoNewPrivs:\s+1", status)


async def test_kernel_settings_and_all_of_the_system_are_mounted_read_only(world):
    rows = [line.split() for line in (await tell(world.confined, "cat /proc/self/mountinfo")).splitlines()[:-1]]
    writable = {point for _, _, _, _, point, options, *_ in rows if options.startswith("rw")}
    assert "/proc/sys" in {row[4] for row in rows} - writable
    others = {point for point in writable if not point.startswith((str(world.home), "/dev"))}
    assert others == {"/proc", "/tmp", "/var/tmp", "/run"}
    assert str(world.project / ".git") not in " ".join(row[3] for row in rows if row[5].startswith("rw"))


async def test_of_the_systems_folders_it_sees_no_secret_and_no_place_for_projects(world):
    listing = await tell(world.confined, "ls -d /etc/* /etc/ssl/* /usr/* /usr/local/* /var/*")
    hidden = ("/etc/shadow", "/etc/ssh", "/etc/ssl/private", "/etc/gitconfig", "/usr/src", "/usr/local/src", "/var/log")
    assert "/usr/bin" in listing.split() and not set(hidden) & set(listing.split())


@pytest.mark.parametrize("where", ["temporary", "home", "project", "abstract", "loopback"])
async def test_a_socket_of_the_users_does_not_answer(world, where):
    folders = {"temporary": world.root, "home": world.home, "project": world.project}
    family = socket.AF_INET if where == "loopback" else socket.AF_UNIX
    addresses = {"abstract": f"\0signoff-test-{os.getpid()}", "loopback": ("127.0.0.1", 0)}
    with socket.socket(family) as server:
        server.bind(addresses.get(where) or str(folders[where] / "s"))
        server.listen()
        line = python(f"import socket; socket.socket({int(family)}).connect({server.getsockname()!r})")
        for session, is_reached in ((world.confined, False), (world.free, True)):
            await tell(session, line)
            assert bool(select.select([server], [], [], 0)[0]) == is_reached


async def test_a_socket_in_a_folder_that_it_may_read_does_not_answer(world):
    line = python(f"import socket; socket.socket(socket.AF_UNIX).connect({str(world.home / 'shown/s')!r})")
    for session, is_reached in ((world.confined, False), (world.free, True)):
        await tell(session, line)
        assert bool(select.select([world.shown_socket], [], [], 0)[0]) == is_reached


async def test_a_process_of_the_users_cannot_be_seen_or_signalled(world):
    with subprocess.Popen(["sleep", "987"]) as process, ExitStack() as cleanup:
        cleanup.callback(process.kill)
        line = f"grep -qzx 987 /proc/{process.pid}/cmdline && kill -9 {process.pid}"
        await tell(world.confined, line)
        assert process.poll() is None
        await tell(world.free, line)
        assert process.wait() == -9


async def test_our_watchdog_in_there_cannot_be_killed_stopped_or_read(world):
    assert "[status 1]" in await tell(world.confined, "cat /proc/1/environ")
    assert "sleeping" in await tell(
        world.confined, "grep -q enclosed /proc/1/cmdline && kill -9 1 && kill -STOP 1; cat /proc/1/status"
    )


async def test_a_terminal_of_the_users_is_not_there(world):
    master, terminal = os.openpty()
    try:
        for session, is_reached in ((world.confined, False), (world.free, True)):
            await tell(session, f"[ -c {os.ttyname(terminal)} ] && echo typed > {os.ttyname(terminal)}")
            assert bool(select.select([master], [], [], 1 if is_reached else 0)[0]) == is_reached
    finally:
        os.close(master)
        os.close(terminal)


async def test_it_inherits_no_descriptor_and_cannot_open_the_agents_channel(world):
    assert await world.run(world.confined, "ls /proc/$$/fd; true") == "0\n1\n2\n"
    assert "No such device" in await tell(world.confined, "echo x > /proc/$PPID/fd/0")


async def test_git_config_and_hooks_that_it_plants_never_run_outside(world):
    mark = world.root / "ran"
    plant = f"""
        printf '#!/bin/sh\\ntouch {mark}\\n' > run; chmod +x run
        git init -q nested; git -C nested -c core.hooksPath=/ commit -q --allow-empty -m x; git add nested
        for git in .git nested/.git; do
            mkdir -p $git/hooks; for hook in post-index-change reference-transaction; do cp run $git/hooks/$hook; done
            for key in core.fsmonitor diff.external filter.x.clean; do
                git config -f $git/config $key 'touch {mark}'
            done
        done
        echo '* filter=x' > .gitattributes; echo more >> cart.py
        cp -r .git planted; echo ../planted > .git/commondir
    """
    await tell(world.confined, plant)
    for scope in Scope:
        with suppress(SignoffError):  # git may well refuse such a repository
            await world.confined.review(scope)
    await world.confined.plan_undo()
    await tell(world.confined, "echo again >> cart.py")
    assert world.outside("git status --short") == ""
    assert not mark.exists(), notices(world.confined)


async def test_a_link_that_it_plants_is_not_followed_when_the_next_process_is_set_up(world):
    target = world.root / "elsewhere"
    plant = f"""
        rm -rf node_modules web; ln -s {target} node_modules; ln -s {target} web
        mkdir -p .venv/bin; ln -s {target}/notes.txt .venv/bin/python; echo 'home = {target}/bin' > .venv/pyvenv.cfg
        for folder in ~/.cache ~/.npm; do ln -s {target} $folder/link; done
    """
    await tell(world.confined, plant)
    world.confined.restart()
    assert SECRET not in await tell(world.confined, f"cat node_modules/* web/* ~/.cache/*/* {target}/*")
    assert os.listdir(target) == ["notes.txt"]
