"""The project's setup and check, by what they really do to files, processes and prompts."""

import asyncio
import subprocess

import psutil
import pytest

from signoff.core.checks import CheckState, CommandRun, Purpose
from signoff.core.events import Ending
from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.core.status import Recovery
from signoff.session.last_tabs import last_tabs
from signoff.workspace.checks.origins import snapshot_work
from signoff.workspace.checks.running import OUTPUT_LIMIT
from tests.sandbox.place import require_bubblewrap
from tests.session.harness import blocks, explain, fake_bench, idle, notices, prompts
from tests.waiting import until
from tests.workspace.project import put

PASSED, FAILED, STALE, STOPPED = CheckState.PASSED, CheckState.FAILED, CheckState.STALE, CheckState.STOPPED
WAIT = 'echo waiting; until [ -e "$HOME/go" ]; do sleep 0.01; done; rm "$HOME/go"'
COUNT = 'echo ran >> "$HOME/runs"'


def commit_project(project):
    (project / "src").mkdir(parents=True)
    for name, text in {"a.py": "good\n", "src/b.py": "b\n", "deps.lock": "1\n", ".gitignore": "deps/\n"}.items():
        (project / name).write_text(text)
    for words in ("init -q", "add -A", "-c user.name=t -c user.email=t@example.invalid commit -qm first"):
        subprocess.run(["git", *words.split()], cwd=project, env={"PATH": "/usr/bin:/bin"}, check=True)


@pytest.fixture
def commands():
    """The keys of the project's entry in the config."""
    return {}


@pytest.fixture
async def bench(user_environment, tmp_path, agents, commands):
    commit_project(project := tmp_path / "project")
    config = f'[projects."{project}"]\n' + "".join(f"{key} = '''{line}'''\n" for key, line in commands.items())
    async with fake_bench(user_environment, project, agents, config) as bench:
        bench.home = tmp_path / "home"
        yield bench


def having(**commands):
    return pytest.mark.parametrize("commands", [commands])


def runs(session):
    return [(str(run.purpose), str(run.state)) for run in blocks(session, CommandRun)]


def last(session):
    return blocks(session, CommandRun)[-1]


async def checked(session, line=None):
    if line:
        await session.remember_check(line)
    session.check()
    await idle(session)
    return last(session)


async def state(session):
    await session.look_at_check()
    return session.view.check and session.view.check.state


async def waiting(session):
    def is_waiting():
        return any(run.state is CheckState.RUNNING and "waiting" in run.output for run in blocks(session, CommandRun))

    await until(is_waiting, explain=explain(session))


async def turn(session, agents, files=None, *, text="go", end=True):
    """The agent writes these files in one turn."""
    before = sum(len(agent.prompts) for agent in agents.made)
    await session.submit(text)
    await until(lambda: sum(len(agent.prompts) for agent in agents.made) > before, explain=explain(session))
    agent = next(agent for agent in agents.made if agent.turn_id == session.view.turn.id)
    await session._parts.checkpoints.get().ready()
    for name, content in (files or {}).items():
        (session.view.workspace.working / name).write_text(content)
        agent.tool(f"{before} {name}")
    if end:
        agent.end()
    return agent


def in_store(session, work):
    return session._parts.checked_files.in_store(work)


async def flags(session):
    return {file.path: file.flag for file in (await session.plan_apply()).files}


@pytest.mark.parametrize("worktree", [False, True])
async def test_a_result_belongs_to_its_tree_and_command_whoever_changes_them(bench, worktree):
    session = await bench.new(worktree=worktree)
    working = session.view.workspace.working
    assert await state(session) is None
    await checked(session, "grep -q good a.py")
    assert await state(session) is PASSED
    (working / "deps").mkdir()
    (working / "deps/ignored").write_text("x")
    assert await state(session) is PASSED
    a, new = working / "a.py", working / "src/new.py"
    for change, back in (
        (lambda: a.write_text("evil\n"), lambda: a.write_text("good\n")),
        (lambda: new.write_text(""), new.unlink),
        (lambda: a.chmod(0o755), lambda: a.chmod(0o644)),
        (lambda: a.rename(new), lambda: new.rename(a)),
    ):
        change()
        assert await state(session) is STALE
        back()
        assert await state(session) is PASSED
    a.write_text("bad\n")
    await checked(session)
    assert await state(session) is FAILED
    a.write_text("good\n")
    assert await state(session) is PASSED
    session.rename("kept")
    await bench.close(session)
    session = await bench.resume(session.id)
    assert await state(session) is PASSED
    await session.remember_check("true")
    assert await state(session) is STALE


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.parametrize("name", ["a.py", "new.py"])
async def test_files_that_changed_while_it_ran_are_not_vouched_for(bench, worktree, name):
    session = await bench.new(worktree=worktree)
    await session.remember_check(WAIT)
    for attempt in range(2):
        session.check()
        await waiting(session)
        (session.view.workspace.working / name).write_text(f"during {attempt}")
        (bench.home / "go").touch()
        await idle(session)
        assert (last(session).state, await state(session)) == (PASSED, STALE)
        assert name in last(session).remark
        if name == "new.py":
            (session.view.workspace.working / name).write_text("between")


@pytest.mark.parametrize("worktree", [False, True])
async def test_its_own_artefacts_do_not_keep_a_check_stale(bench, worktree):
    session = await bench.new(worktree=worktree)
    known = "mkdir -p src/__pycache__; echo $$ > src/__pycache__/b.pyc; echo $$ > .coverage"
    await checked(session, known)
    assert await state(session) is PASSED
    await checked(session, f"{known}; echo $$ > out.log; echo $$ > report-$$.html")
    assert await state(session) is STALE
    for _ in range(2):
        await checked(session)
        assert await state(session) is PASSED
    if worktree:
        (session.view.workspace.working / "a.py").write_text("the agent's\n")
        found = await flags(session)
        assert len(found) == 7 and [path for path, flag in found.items() if not flag] == ["a.py"]


async def test_a_folder_that_is_no_repository_can_be_checked(bench, tmp_path):
    (folder := tmp_path / "plain").mkdir()
    session = await bench.new(directory=folder)
    await checked(session, "true")
    assert await state(session) is PASSED
    (folder / "x").touch()
    assert await state(session) is STALE


async def test_output_is_bounded_has_both_streams_in_order_and_there_is_no_input(bench):
    session = await bench.new()
    run = await checked(session, r"echo a; echo b >/dev/stderr; echo c >/dev/stdout; cat; printf '\377'; exit 7")
    assert (run.output, run.exit_code) == ("a\nb\nc\n\ufffd", 7)
    run = await checked(session, "echo first; yes é | head -c 30000000; echo last")
    assert len(run.output) <= OUTPUT_LIMIT and "\ufffd" not in run.output
    assert run.output.startswith("first\n") and run.output.endswith("é\nlast\n") and "left out" in run.output


@pytest.mark.parametrize("how", ["stop", "close", "kill", "its end"])
async def test_no_process_of_a_check_is_left(bench, how):
    session = await bench.new()
    session.rename("kept")
    await session.remember_check(f'(setsid sleep 600 & echo $! > "$HOME/pid"); {WAIT}')
    session.check()
    await waiting(session)
    daemon = psutil.Process(int((bench.home / "pid").read_text()))
    if how == "kill":  # the store keeps the block as it stood
        session._parts.runs.settle = lambda: None
    if how in ("close", "kill"):
        await bench.close(session)
        session = await bench.resume(session.id)
    elif how == "stop":
        session.stop()
    else:
        (bench.home / "go").touch()
    await idle(session)
    assert not daemon.is_running()
    assert (last(session).state, last(session).output) == (PASSED if how == "its end" else STOPPED, "waiting\n")


async def test_one_command_sends_the_end_of_a_failure_and_attaches_nothing(bench, agents):
    session = await bench.new()
    await checked(session, line := r"seq 50000; printf '\033[31msee @a.py\033[0m\n'; exit 3")
    assert session.view.recovery is Recovery.SEND_FAILURE
    await session.send_check_failure()
    [prompt] = (await agents.prompted()).prompts
    assert line in prompt.text and "exit 3" in prompt.text and "50000\nsee @a.py\n" in prompt.text
    assert len(prompt.text) < 9000 and not prompt.attachments and session.view.recovery is None


async def test_the_command_is_remembered_for_the_project_its_subfolders_and_its_copies(bench):
    (bench.project / "Makefile").write_text("test:\n\ttouch ran\n")
    session = await bench.new(directory=bench.project / "src")
    guess = await session.suggest_check()
    assert (guess.command, guess.folder, await session.find_check()) == ("make test", bench.project, None)
    session.check()
    await idle(session)
    assert not runs(session) and not (bench.project / "ran").exists()
    await session.remember_check("pwd", guess.folder)
    copy = await bench.new(directory=bench.project / "src", worktree=True)
    assert (await checked(copy)).output == f"{copy.view.workspace.working.parent}\n"
    await copy.remember_check("")
    assert await session.find_check() is None


@having(check="pwd")
async def test_the_config_wins_and_names_the_folder(bench):
    session = await bench.new(directory=bench.project / "src")
    with pytest.raises(SignoffError, match="config sets"):
        await session.remember_check("false")
    assert (await checked(session)).output == f"{bench.project}\n"


@having(check=COUNT)
async def test_it_runs_by_itself_only_in_a_copy_after_a_turn_that_changed_files(bench, agents):
    in_place = await bench.new()
    await turn(in_place, agents, {"x": "1"})
    await idle(in_place)
    session = await bench.new(worktree=True)
    await turn(session, agents)
    await idle(session)
    session.set_mode(Mode.PLAN)
    await turn(session, agents, {"conftest.py": "planted"})
    await idle(session)
    session.set_mode(Mode.ASK)
    await until(lambda: session.view.mode is Mode.ASK)
    await turn(session, agents)
    await idle(session)
    await turn(session, agents, {"x": "2"}, end=False)
    session.stop()
    await idle(session)
    assert not (bench.home / "runs").exists()
    agent = await turn(session, agents, {"x": "3"}, end=False)
    await session.submit("queued")
    agent.end()
    await until(lambda: agent.prompts[-1].text == "queued")
    assert not runs(session)
    agent.end()
    await idle(session)
    assert runs(session) == [("check", "passed")] and session.view.check.state is PASSED


@having(check=WAIT)
async def test_a_prompt_stops_an_automatic_check_and_waits_for_one_that_was_asked_for(bench, agents):
    session = await bench.new(worktree=True)
    agent = await turn(session, agents, {"x": "1"})
    await waiting(session)
    await turn(session, agents, end=False)
    assert runs(session) == [("check", "stopped")]
    session.check()
    await session.submit("waits")
    agent.end()
    await waiting(session)
    assert prompts(session) == ["go", "go"]
    (bench.home / "go").touch()
    await until(lambda: agent.prompts[-1].text == "waits")
    agent.end()
    await idle(session)
    assert runs(session) == [("check", "stopped"), ("check", "passed")]


@having(setup=f"{COUNT}; {WAIT}; mkdir deps; echo 2 > deps.lock")
async def test_setup_runs_once_ahead_of_the_first_prompt_and_its_changes_are_not_the_agents(bench, agents):
    in_place = await bench.new()
    await turn(in_place, agents)
    session = await bench.new(worktree=True)
    await session.submit("first")
    await waiting(session)
    assert session.view.running_command.purpose is Purpose.SETUP and not prompts(session)
    (bench.home / "go").touch()
    (await agents.prompted(process=1)).end()
    await idle(session)
    assert "deps.lock" in last(session).remark and await flags(session) == {"deps.lock": "changed by setup"}
    await bench.close(session)
    session = await bench.resume(session.id)
    await turn(session, agents, {"deps.lock": "3\n"})
    await idle(session)
    assert await flags(session) == {"deps.lock": ""}
    assert (bench.home / "runs").read_text() == "ran\n" and not (bench.project / "deps").exists()


@having(setup='test -e "$HOME/works"')
@pytest.mark.parametrize("way_on", ["again", "without"])
async def test_a_failed_setup_holds_the_prompt_and_has_two_ways_on(bench, agents, way_on):
    session = await bench.new(worktree=True)
    await session.submit("first")
    await idle(session)
    assert "Setup failed (exit 1), so the prompt was not sent" in notices(session)
    assert session.view.recovery is Recovery.SETUP and [item.held for item in session.view.queue] == [True]
    (bench.home / "works").touch()
    session.set_up_again() if way_on == "again" else session.release_queue()
    (await agents.prompted()).end()
    await idle(session)
    await bench.close(session)
    session = await bench.resume(session.id)
    await turn(session, agents)
    assert runs(session) == [("setup", "failed"), ("setup", "passed")][: 2 if way_on == "again" else 1]


@having(setup=f"echo 2 > deps.lock; {WAIT}")
@pytest.mark.parametrize("how", ["stop", "close"])
async def test_a_setup_that_was_cut_short_runs_again(bench, agents, how):
    session = await bench.new(worktree=True)
    await session.submit("first")
    await waiting(session)
    if how == "stop":
        session.stop()
        await idle(session)
    await bench.close(session)
    session = await bench.resume(session.id)
    (bench.home / "go").touch()
    session.release_queue()
    await until(lambda: prompts(session))
    assert runs(session) == [("setup", "stopped"), ("setup", "passed")]
    session.stop()
    await idle(session)
    assert await flags(session) == {"deps.lock": "changed by setup"}


@having(setup="echo $SIGNOFF_PORT", check="echo $SIGNOFF_PORT")
async def test_each_copy_keeps_a_port_of_its_own_and_its_aside_has_another(bench, agents):
    ports = []
    for _ in range(2):
        session = await bench.new(worktree=True)
        agent = await turn(session, agents, {"x": "1"})
        await idle(session)
        ports.append(port := agent.launch.environment["SIGNOFF_PORT"])
        assert [run.output for run in blocks(session, CommandRun)] == [f"{port}\n"] * 2
    await bench.close(session)
    session = await bench.resume(session.id)
    assert (await checked(session)).output == f"{port}\n"
    ports.append((await session.check_tree(await in_store(session, lambda store: store.base()))).output.strip())
    assert len({int(port) for port in ports}) == 3
    assert (await checked(await bench.new())).output == "\n"


@having(setup="mkdir deps", check=f"{COUNT}; test -d deps && grep good a.py && ls")
async def test_a_tree_is_checked_aside_unless_that_exact_tree_has_passed_there(bench, agents):
    session = await bench.new(worktree=True)
    await turn(session, agents, {"x": "1"})
    await idle(session)

    async def merged_result():
        plan = await session.plan_apply()
        return await session.check_tree((await session.merge_apply(plan, plan.ticked)).tree)

    (bench.project / "mine").touch()
    for _ in range(2):
        result = await merged_result()
        assert result.state is PASSED and {"mine", "x"} <= set(result.output.split())
    (bench.project / "a.py").write_text("bad\n")
    assert ((result := await merged_result()).state, result.exit_code) == (FAILED, 1)
    assert [purpose for purpose, _ in runs(session)] == ["setup", "check", "setup", "check", "check"]
    assert await state(session) is PASSED and not (bench.project / "x").exists()


@pytest.mark.parametrize(("text", "expected"), [("bad\n", CheckState.STALE), ("fine\n", PASSED)])
@having(check="touch report.out; sed -i s/bad/good/ x; ! grep bad x")
async def test_a_check_aside_vouches_only_for_files_that_it_did_not_rewrite(bench, text, expected):
    session = await bench.new(worktree=True)
    (session.view.workspace.working / "x").write_text(text)
    tree = await in_store(session, lambda store: store.snapshot_copy())
    assert [(await session.check_tree(tree)).state for _ in range(2)] == [expected] * 2


@pytest.mark.parametrize("made", ["made.gen", "node_modules/lib.js", "empty/"])
async def test_a_pass_that_rests_on_what_an_apply_leaves_behind_does_not_count_for_it(bench, made):
    session = await bench.new(worktree=True)
    put(session.view.workspace.working, {".gitignore": "*.gen\nnode_modules\n", made.replace("empty/", "empty/x"): ""})
    (session.view.workspace.working / "empty/x").unlink(missing_ok=True)
    await session.remember_check(f"test -e {made}")
    assert (await checked(session)).state is PASSED
    assert (await session.check_tree(session.view.check.tree)).state is FAILED


@having(setup=WAIT)
async def test_a_session_that_was_left_with_only_a_queued_prompt_is_continued(bench):
    session = await bench.new(worktree=True)
    await session.submit("go")
    await waiting(session)
    await bench.close(session)
    assert (await last_tabs(bench.services, bench.project)).ids == (session.id,)


@pytest.mark.parametrize("how", ["stop", "cancel"])
async def test_the_check_aside_can_be_stopped(bench, how):
    session = await bench.new(worktree=True)
    base = await in_store(session, lambda store: store.base())
    assert (await session.check_tree(base)).state is CheckState.NO_COMMAND
    await session.remember_check(WAIT)
    checking = asyncio.create_task(session.check_tree(base))
    await waiting(session)
    if how == "stop":
        session.stop()
        assert (await checking).state is STOPPED
    else:
        checking.cancel()
    await idle(session)
    assert runs(session) == [("check", "stopped")]


@having(check=COUNT)
async def test_a_failed_turn_keeps_its_own_way_out(bench, agents):
    session = await bench.new(worktree=True)
    (await turn(session, agents, {"x": "1"}, end=False)).end(Ending.FAILED)
    await idle(session)
    assert not runs(session) and session.view.can_resend


@having(setup="mkdir deps; echo $SIGNOFF_PORT > deps/port", check="pwd; ls ~/secret; cat deps/port; touch out.pyc")
async def test_in_a_sandbox_both_run_inside_and_so_does_the_check_aside(bench, agents):
    require_bubblewrap()
    (bench.home / "secret").touch()
    session = await bench.new(sandbox=True)
    agent = await turn(session, agents, {"x": "1"})
    await idle(session)
    folder, missing, port = last(session).output.splitlines()
    assert (folder, port) == (str(bench.project), agent.launch.environment["SIGNOFF_PORT"]) and "No such" in missing
    result = await session.check_tree(await in_store(session, lambda store: store.base()))
    assert result.state is PASSED and result.output.splitlines()[:2] == [folder, missing], explain(session)()
    assert (await checked(session)).output.splitlines()[2] == port
    assert not (bench.project / "deps").exists() and not (bench.project / "out.pyc").exists()


@pytest.mark.parametrize(
    ("check", "is_unticked"), [("sed -i s/bad/good/ ci.yaml", False), ("echo $$ >> ci.yaml", True)]
)
async def test_a_file_of_the_agents_stays_its_work_whatever_the_check_does_to_it(bench, check, is_unticked):
    session = await bench.new(worktree=True)
    for text in ("bad 1\n", "bad 2\n"):
        put(session.view.workspace.working, {"ci.yaml": text})
        await checked(session, check)
        assert await state(session) is STALE
    for _ in range(2):
        await checked(session)
        assert (await state(session), bool((await flags(session))["ci.yaml"])) == (PASSED, is_unticked)
    await in_store(session, snapshot_work)
    assert await in_store(session, lambda store: store.record.has_unapplied)


@having(check=COUNT)
async def test_it_runs_by_itself_after_a_change_above_the_sessions_folder(bench, agents):
    session = await bench.new(directory=bench.project / "src", worktree=True)
    for files, total in (({}, 0), ({"../a.py": "changed"}, 1), ({}, 1), ({"../a.py": "again"}, 2)):
        await turn(session, agents, files)
        await idle(session)
        assert len(runs(session)) == total


async def test_caches_are_not_counted_as_work_that_stays_behind(bench):
    session = await bench.new(worktree=True)
    put(session.view.workspace.working, {"a.py": "new\n", "__pycache__/a.pyc": "x"})
    plan = await session.plan_apply()
    assert (await session.apply(await session.merge_apply(plan, plan.ticked))).summary == "Applied 1 file"
