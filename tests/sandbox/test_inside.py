"""Ordinary work in the sandbox, with no set-up."""

import asyncio
import os
import signal
import subprocess
import sys

import psutil
import pytest

from signoff.core.failure import SignoffError
from signoff.sandbox import dependencies
from signoff.session.copy_cleanup import close_copy
from signoff.session.forking import fork_session
from signoff.session.opening import Removing, delete_session
from signoff.terminal.shell import Shell
from tests.sandbox.place import UNASKING, Place, put, tell
from tests.session.harness import idle, notices
from tests.waiting import until

PYTHON = os.path.realpath(sys.executable)


def program(path, line):
    return put(path, f"#!/bin/sh\n{line}\n", 0o755)


@pytest.mark.parametrize("project", ["home/shop", "srv/shop"])
async def test_the_copy_is_at_the_projects_path_and_commits_there_under_the_users_name(tmp_path, project):
    place = Place(tmp_path, project)
    async with place.session(directory=place.project / "web") as session:
        line = "pwd; git mv ../cart.py ../basket.py; git commit -qm Second; git log --format='%an %ae %s'"
        assert await place.run(session, line) == f"{place.project}/web\nAda ada@example.org Second\nU u@x First\n"
        assert (session.view.workspace.working.parent / "basket.py").exists()
    assert place.outside("git log --format=%s; git status --short") == "First\n"


async def test_a_home_and_a_data_folder_that_are_reached_by_links_work(tmp_path):
    place = Place(tmp_path)
    (tmp_path / "linked").symlink_to(place.home)
    place.environment["HOME"] = str(tmp_path / "linked")
    async with place.session() as session:
        assert await place.run(session, "touch ~/made; cd ~/shop; git log --format=%s") == "First\n"
    assert not (place.home / "made").exists()


async def test_a_project_that_has_moved_and_left_a_link_goes_on(place):
    async with place.bench() as bench:
        session = await bench.new(UNASKING, sandbox=True)
        await tell(session, "echo work > made")
        await bench.close(session)
        place.project.symlink_to(place.project.rename(place.root / "moved"))
        assert await tell(await bench.resume(session.id), "cat ~/shop/made") == "work\n[status 0]"


async def test_toolchains_under_the_home_work_without_their_credentials(place):
    home = place.home
    program(home / ".pyenv/shims/shim", "exec ~/.pyenv/versions/1/bin/real")
    program(home / ".pyenv/versions/1/bin/real", "echo pyenv")
    program(home / ".nvm/versions/node/v1/lib/node_modules/npm/cli", 'cat "$(dirname "$(readlink -f "$0")")/../dep"')
    put(home / ".nvm/versions/node/v1/lib/node_modules/dep", "nvm\n")
    put(home / ".nvm/versions/node/v1/etc/npmrc", "secret")
    (home / ".nvm/versions/node/v1/bin").mkdir()
    (home / ".nvm/versions/node/v1/bin/manager").symlink_to("../lib/node_modules/npm/cli")
    program(home / ".cargo/bin/proxy", "cat ~/.rustup/toolchains/name")
    put(home / ".rustup/toolchains/name", "rustup\n")
    put(home / ".cargo/credentials.toml", "secret")
    tool = home / ".local/share/uv/tools/tool"
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", tool], check=True)
    put(next(tool.glob("lib/*/site-packages")) / "own.py", "print('uv')")
    put(tool / "bin/tool", f"#!{tool}/bin/python\nimport own\n", 0o755)
    (home / ".local/bin").mkdir()
    (home / ".local/bin/tool").symlink_to(tool / "bin/tool")
    folders = (".pyenv/shims", ".nvm/versions/node/v1/bin", ".cargo/bin", ".local/bin")
    place.put_on_path(*(home / name for name in folders))
    async with place.session() as session:
        assert await place.run(session, "bash -lc 'shim; manager; proxy; tool'") == "pyenv\nnvm\nrustup\nuv\n"
        assert await place.run(session, "grep -rlx secret ~/.nvm ~/.cargo || true") == ""


async def test_our_data_is_hidden_though_it_lies_in_a_toolchain(place):
    program(place.root / "opt/tool/bin/tool", "echo works")
    place.environment["XDG_DATA_HOME"] = str(place.root / "opt/tool/share")
    put(place.data / "stand-in")
    place.put_on_path(place.root / "opt/tool/bin")
    async with place.session() as session:
        line = f"tool; find {place.data} -name stand-in -o -name '*.db'; git log --format=%s"
        assert await place.run(session, line) == "works\nFirst\n"


async def test_dependencies_work_and_can_be_replaced_and_the_originals_stay(place):
    project = place.project
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    put(next(project.glob(".venv/lib/*/site-packages")) / "editable.pth", f"{project}\n")
    originals = [put(project / folder / "node_modules/left/index.js", "original\n") for folder in (".", "web")]
    async with place.session() as session:
        await tell(session, "echo 'total = 2' > cart.py")
        await place.run(session, "rm -r node_modules; mkdir node_modules; echo installed > node_modules/new")
        await place.run(session, "echo changed >> web/node_modules/left/index.js; echo cached > ~/.cache/wheel")
        line = f"cat node_modules/new web/node_modules/left/* ~/.cache/wheel; cd /; {project}/.venv/bin/python -c "
        reply = await tell(session, line + "'import cart; print(cart.total)'")
        assert reply == "installed\noriginal\nchanged\ncached\n2\n[status 0]"
        assert session.view.sandbox.dependencies == (".venv", "node_modules", "web/node_modules")
    assert [path.read_text() for path in originals] == ["original\n"] * 2
    assert not (project / "node_modules/new").exists()


async def test_the_agent_reads_dependencies_while_they_are_copied_and_can_write_them_once_they_are(place, monkeypatch):
    original, gate = put(place.project / "node_modules/left/index.js", "original\n"), place.root / "gate"
    monkeypatch.setattr(dependencies, "_COPY", f"until [ -e {gate} ]; do sleep 0.01; done; {dependencies._COPY}")
    line = "cat node_modules/left/index.js; echo changed > node_modules/left/index.js"
    async with place.session() as session:
        reply = await tell(session, line)
        assert reply.startswith("original\n") and "Read-only file system" in reply
        pid = session.view.agent.info.pid
        gate.touch()
        await place.run(session, "true")
        assert await tell(session, line) == "original\n[status 0]"
        assert session.view.agent.info.pid == pid
    assert original.read_text() == "original\n"


async def test_the_caches_go_with_the_copy_and_all_else_with_the_session(place):
    async with place.bench() as bench:
        session = await bench.new(UNASKING, sandbox=True)
        await tell(session, "mkdir ~/.cache/tool ~/.shut; touch ~/.cache/tool/wheel ~/.shut/x; chmod 0 ~/.shut")
        await bench.close(session)
        assert list(place.data.rglob("wheel")) and not list(place.data.rglob(".shut"))
        await close_copy(bench.services, session.view.record, Removing.ALWAYS)
        assert not list(place.data.rglob("wheel"))
        await delete_session(bench.services, session.view.record, with_work=True)
        assert not list(place.data.rglob("dependencies.json"))


async def test_a_tracked_folder_of_that_name_is_not_brought_back(place):
    put(place.project / "vendor/code.go")
    place.outside("git add -A; git commit -qm Vendor")
    async with place.session(from_ref="HEAD~") as session:
        assert await place.run(session, "ls") == "cart.py\nweb\n"


async def test_a_second_copy_is_checked_with_the_sessions_dependencies(place):
    put(place.project / "web/node_modules/left", "original\n")
    aside = put(place.root / "aside/web/page.js", "merged\n").parents[1]
    async with place.session() as session:
        await place.run(session, "echo installed > web/node_modules/left")
        found = await place.run(session, "pwd; cat web/page.js web/node_modules/left; ls /proc/$$/fd", aside)
        is_lent = session._parts.confinement._sandbox.bubblewrap.binds_descriptors
        assert found == f"{place.project}\nmerged\n{'installed' if is_lent else 'original'}\n0\n1\n2\n"


async def test_the_config_adds_folders_and_variables_and_the_view_lists_them(place):
    put(place.home / "sets/one", "read\n")
    (place.home / "out").mkdir()
    place.environment |= {"DATABASE_PASSWORD": "given", "OTHER_PASSWORD": "withheld"}
    place.configure('[sandbox]\nread = ["~/sets"]\nwrite = ["~/out"]\nvariables = ["DATABASE_*"]')
    async with place.session() as session:
        await tell(session, "cat ~/sets/one > ~/out/made; echo $DATABASE_PASSWORD$OTHER_PASSWORD >> ~/out/made")
        await tell(session, "mkdir ~/.config; echo x > ~/.config/lost; echo x >> ~/.gitconfig")
        await session.look_at_sandbox()
        status = session.view.sandbox
        assert (place.home / "out/made").read_text() == "read\ngiven\n"
        assert (status.writable, status.withheld) == ((str(place.home / "out"),), ("OTHER_PASSWORD",))
        assert str(place.home / "sets") in status.read_only
        assert status.vanishing == ("~/.config/lost", "~/.gitconfig")
        session.restart()
        assert "No such file" in await tell(session, "cat ~/.config/lost")


async def test_it_stays_confined_after_a_restart_a_fork_and_a_resume_and_has_its_grace(place):
    line = "echo $SIGNOFF_SANDBOX; pwd; echo x >> cart.py"
    wanted = f"1\n{place.project}\n[status 0]"
    async with place.bench() as bench:
        session = await bench.new(UNASKING, sandbox=True)
        assert await tell(session, line) == wanted
        session.restart()
        assert await tell(session, line) == wanted
        fork = bench._keep(await fork_session(bench.services, session, max(session.rewind_points())))
        assert await tell(fork, line) == wanted
        await bench.close(fork)
        (saved := session.view.workspace.working / "saved").unlink()
        await bench.close(session)
        assert saved.exists()
        assert await tell(await bench.resume(session.id), line) == wanted
    assert place.outside("git status --short") == ""
    assert not list((place.data / "sandbox/running").iterdir())


@pytest.mark.parametrize(("line", "status"), [("kill -SEGV $$", -signal.SIGSEGV), ("exit 139", 139)])
async def test_the_cause_of_an_exit_is_the_true_one(place, line, status):
    async with place.session() as session:
        start = session.starter("the test").start
        options = {"cwd": session.view.workspace.working, "env": place.environment, "log": place.root / "log"}
        child = await start(["sh", "-c", f"read -r _; {line}"], **options)
        assert psutil.Process(child.pid).cmdline()[-1].endswith(line)
        child.stdin.write(b"\n")
        assert await child.wait() == status
        await child.close()


async def test_a_missing_program_and_a_failed_set_up_are_told_apart(place):
    script = put(place.home / "tools/script", f"#!{place.home}/missing\n", 0o755)
    async with place.session() as session:
        start = session.starter("the test").start
        working = session.view.workspace.working
        options = {"cwd": working, "env": place.environment, "log": place.root / "log"}
        with pytest.raises(SignoffError, match="not on PATH"):
            await start(["no-such-program"], **options)
        with pytest.raises(SignoffError, match="sandbox does not see it, or the interpreter"):
            await start([str(script)], **options)
        (working / "link").symlink_to(place.home / ".ssh")
        (place.home / ".ssh").mkdir()
        with pytest.raises(SignoffError, match=r"(?s)sandbox could not be set up.*bwrap: "):
            await start(["true"], **options | {"cwd": working / "link"})


async def test_an_agent_that_is_killed_is_said_to_be(place):
    async with place.session() as session:
        await tell(session, "true")
        await session.submit("[ -e once ] || { touch once; kill -KILL $PPID; }")
        await idle(session)
        assert "SIGKILL" in notices(session)


async def test_the_shell_inside_has_job_control_and_ends_with_all_that_it_started(place):
    async with place.session() as session:
        shell = Shell(session.view.workspace.working, place.environment, 100, starter=session.starter("the shell"))
        await shell.run_command("setsid sleep 1001 & sleep 1000")
        await until(lambda: shell.running == "sleep")
        everyone = psutil.Process(shell.link.child.pid).parent().children(recursive=True)
        shell.key(b"\x03")
        await until(lambda: shell.running is None)
        shell.resize(61, 17)
        await shell.run_command("stty size > size; exit 3")
        await until(lambda: shell.exit_status == 3)
        assert (session.view.workspace.working / "size").read_text() == "17 61\n"
        await shell.close()
        assert not (await asyncio.to_thread(psutil.wait_procs, everyone, 10))[1]
    assert not (place.project / "size").exists()
