"""Where the sandbox cannot work, or the config would undo it, nothing starts."""

import shutil
import socket
import sys

import pytest

from signoff.core.failure import SignoffError
from signoff.sandbox import bubblewrap
from tests.e2e.user import User
from tests.sandbox.place import UNASKING, make_repository, put, tell
from tests.session.harness import idle, notices

REFUSING = 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1'


def imitate(place, version="0.9.0", launch=REFUSING, folder=None):
    folder = folder or place.root / "bin"
    put(folder / "bwrap", f'#!/bin/sh\n[ "$1" = --version ] && echo bubblewrap {version} && exit\n{launch}\n', 0o755)
    place.put_on_path(folder)


async def refusal(place, agent=UNASKING):
    async with place.bench() as bench:
        with pytest.raises(SignoffError) as raised:
            await bench.new(agent, sandbox=True)
        assert not await bench.services.store.sessions()
    assert not (place.data / "worktrees").exists()
    return str(raised.value)


async def test_without_bubblewrap(place):
    place.environment["PATH"] = str(place.root / "empty")
    assert "apt install bubblewrap" in await refusal(place)


async def test_with_an_old_bubblewrap(place):
    imitate(place, "0.6.1")
    assert "0.8 or newer" in await refusal(place)


async def test_with_a_bubblewrap_that_succeeds_without_launching_anything(place):
    imitate(place, launch="exit 0")
    assert "cannot work here" in await refusal(place)


@pytest.mark.parametrize(
    ("file", "value", "remedy"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", "1", "apparmor_parser -r"),
        ("kernel/unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"),
        ("user/max_user_namespaces", "0", "max_user_namespaces=10000"),
        ("dockerenv", "", "on the host"),
        ("nothing", "", "where user namespaces are allowed"),
    ],
)
async def test_where_the_system_forbids_namespaces(place, monkeypatch, file, value, remedy):
    imitate(place)
    put(place.root / "system" / file, value + "\n")
    monkeypatch.setattr(bubblewrap, "KERNEL_SETTINGS", place.root / "system")
    monkeypatch.setattr(bubblewrap, "SIGNS_OF_A_CONTAINER", [place.root / "system/dockerenv"])
    said = await refusal(place)
    assert remedy in said and "uid map: Permission denied" in said


def test_on_macos(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(SignoffError, match=r"(?s)this is macOS.*--worktree"):
        bubblewrap.probe({})


async def test_with_an_attached_server(place):
    assert "cannot confine" in await refusal(place, "attach:http://server.invalid")


async def test_in_a_repository_that_is_the_home(place):
    shutil.rmtree(place.project / ".git")
    make_repository(place.home, place.environment)
    assert "holds your home" in await refusal(place)


async def test_a_bwrap_that_the_project_brings_is_not_run(place):
    imitate(place, launch=f"touch {place.root}/ran", folder=place.project / "bin")
    place.put_on_path("bin", ".")
    async with place.session() as session:
        assert await place.run(session, "echo $SIGNOFF_SANDBOX") == "1\n"
    assert not (place.root / "ran").exists()


async def test_a_session_is_not_resumed_or_restarted_once_the_sandbox_no_longer_works(place):
    real = shutil.which("bwrap")
    imitate(place, launch=f'exec {real} "$@"')
    async with place.bench() as bench:
        session = await bench.new(UNASKING, sandbox=True)
        await tell(session, "touch work")
        imitate(place)
        session.restart()
        await session.submit(f"touch {place.root}/ran")
        await idle(session)
        assert "sandbox could not be set up" in notices(session)
        await bench.close(session)
        with pytest.raises(SignoffError, match="cannot work here"):
            await bench.resume(session.id)
    assert not (place.root / "ran").exists()


@pytest.mark.parametrize(
    ("key", "entry"),
    [
        *(("read", entry) for entry in ("/", "~", "/tmp", "/run/user", "/var", "/proc/1", "/etc", "~/.config")),
        *(("read", entry) for entry in ("~/.local/share/signoff/logs", "~/shop/private", "~/to-home", "~/s")),
        *(("write", entry) for entry in ("~", "~/shop", "~/shop/.git", "~/.ssh", "~/.codex", "~/bin", "/usr/lib")),
        *(("write", entry) for entry in ("~/other", "~/missing", "~/.gitconfig", "~/out/planted")),
    ],
)
async def test_an_entry_that_would_undo_the_boundary(place, key, entry):
    for name in (".ssh", ".codex", "bin", "other/.git", "out", "photos"):
        (place.home / name).mkdir(parents=True)
    (place.home / "to-home").symlink_to(place.home)
    (place.home / "out/planted").symlink_to(place.home / "photos")
    with socket.socket(socket.AF_UNIX) as server, pytest.MonkeyPatch.context() as patch:
        patch.chdir(place.home)
        server.bind("s")
    place.put_on_path(place.home / "bin")
    also = ', "~/out"' if key == "write" else ""
    place.configure(f'[sandbox]\n{key} = ["{entry}"{also}]')
    assert f"cannot {key} " in await refusal(place)


def test_the_doctor_says_the_same_and_minds_only_if_the_config_wants_a_sandbox(place):
    user = User(place.environment, place.project)
    assert "✓ sandbox   bubblewrap" in user.run("doctor").stdout
    imitate(place, "0.6.1")
    user = User(place.environment, place.project)
    assert "- sandbox " in user.run("doctor").stdout
    place.configure("[sandbox]\ndefault = true")
    said = user.run("doctor").stdout
    assert "✗ sandbox " in said and "0.8 or newer" in said


async def test_a_home_that_is_no_repository_is_not_called_one_and_the_default_names_the_way_out(place):
    place.configure("[sandbox]\ndefault = true\n")
    async with place.bench() as bench:
        with pytest.raises(SignoffError, match=r"(?s)your home folder.*--no-sandbox") as raised:
            await bench.new(UNASKING, directory=place.home)
    assert "repository" not in str(raised.value)


async def test_a_missing_folder_in_write_is_to_be_created(place):
    place.configure('[sandbox]\nwrite = ["~/scratch"]\n')
    said = await refusal(place)
    assert "Create it" in said and "--no-sandbox" not in said
