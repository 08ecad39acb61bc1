"""`/apply` on the screen, with a real copy, real git and a real shell."""

import subprocess

import pytest

from signoff.tui.focus import Focus
from tests.sandbox.place import require_bubblewrap
from tests.session.harness import idle
from tests.tui.driving import DOWN, ENTER, ESC, RIGHT, SHIFT_TAB, ctrl, running
from tests.waiting import until

OLD = "".join(f"line {number}\n" for number in range(30))
NEW = OLD.replace("line 1\n", "first\n").replace("line 28\n", "second\n")
ALLOW, SEND = ctrl("y"), ctrl("r")


@pytest.fixture
def sh(bench):
    def run(line):
        # Polled, `git status` would lock the index under the commit.
        environment = {**bench.services.environment, "GIT_OPTIONAL_LOCKS": "0"}
        done = subprocess.run(line, shell=True, cwd=bench.project, env=environment, capture_output=True)
        return done.stdout.decode()

    return run


@pytest.fixture
def cart(bench, sh):
    (bench.project / "cart.py").write_text(OLD)
    sh("git config --global user.name Ada; git config --global user.email ada@example.invalid")
    sh("git init -q -b main; git add -A; git commit -qm start; echo mine > notes.txt")
    return bench.project / "cart.py"


@pytest.fixture
async def user(bench, cart, monkeypatch):
    async with running(bench.services, bench.project, monkeypatch, worktree=True) as user:
        yield user


@pytest.fixture
async def sandboxed(bench, cart, monkeypatch):
    require_bubblewrap()
    async with running(bench.services, bench.project, monkeypatch, sandbox=True) as user:
        yield user


@pytest.fixture
async def agent(user, agents):
    """It has changed two hunks in the copy."""
    await user.sees("private copy")
    assert ".local" not in user.text()
    await user.type("fix the totals. They are off." + ENTER)
    agent = await agents.prompted()
    agent.tool("edit")
    (user.session.view.workspace.working / "cart.py").write_text(NEW)
    agent.end()
    await until(lambda: user.session.view.last_ending)
    await idle(user.session)
    return agent


async def at_the_prompt(user):
    await until(lambda: user.app.screen is user.app.main)


def keyboard(user):
    return user.app.main.tabs.current.focus_state.on


async def add_main(user, agent, agents):
    """A second turn."""
    await user.type("add main" + ENTER)
    await agents.prompted(2)
    (user.session.view.workspace.working / "main.py").write_text("import cart\n")
    agent.end()
    await idle(user.session)


async def review(user):
    await at_the_prompt(user)
    await user.type("/apply" + ENTER, after=2)
    await user.sees("ticked")


async def test_in_place_it_explains_itself(bench, monkeypatch):
    async with running(bench.services, bench.project, monkeypatch) as user:
        await user.type("/apply" + ENTER)
        await user.sees("works in your project itself", "/new worktree")


async def test_one_hunk_is_applied_and_later_the_rest_and_the_screen_says_what_is_next(user, agent, cart):
    await user.sees("/apply Review")
    await user.type(ctrl("x") + "p")
    await user.sees("No check is set", "[x] M cart.py")
    await user.type("nh")
    await user.press(ALLOW)
    await user.sees("Applied 1 file", "was not tested")
    assert cart.read_text() == OLD.replace("line 1\n", "first\n")
    await review(user)
    await user.press(ALLOW)
    await until(lambda: cart.read_text() == NEW)
    await at_the_prompt(user)
    await user.sees_no("/apply Review")
    await user.type("/apply" + ENTER, after=2)
    await user.sees("nothing to apply")


async def test_typing_a_paste_and_a_held_key_neither_apply_nor_apply_anyway(user, agent, cart, tmp_path):
    await user.session.remember_check(f"until [ -e {tmp_path}/go ]; do sleep 0.02; done; echo it broke; false")
    await user.type(f"/apply{ENTER}{ALLOW}{ENTER}yes{ENTER}", after=2)
    await user.sees("ticked")
    assert user.draft == "yes"
    await user.paste(ALLOW + ENTER)
    for _ in range(20):
        await user.type(ALLOW)
    await user.type(f"yes{ALLOW}yes", after=2)
    await user.sees("ticked")

    await user.press(ALLOW)
    await user.sees("Checking the merged result")
    (tmp_path / "go").touch()
    await user.sees("it broke", "Apply anyway")
    for _ in range(20):
        await user.type(ALLOW)
    await user.sees("Let go of the key")
    await user.paste(ALLOW)
    await user.type(f"y{ENTER}{ALLOW}y", after=2)
    await user.sees("Apply anyway")
    assert cart.read_text() == OLD
    await user.press(ALLOW)
    await until(lambda: cart.read_text() == NEW)


async def test_the_checks_output_is_in_view_and_esc_stops_it_and_keeps_the_ticks(user, agent, cart):
    await user.session.remember_check("echo so far $((6 * 7)); sleep 600")
    await review(user)
    await user.type("h")
    await user.press(ALLOW)
    await user.sees("Checking the merged result", "so far 42")
    await user.type(ESC)
    await user.sees("[~] M cart.py")
    await idle(user.session)
    assert cart.read_text() == OLD


async def test_a_failure_of_the_merged_result_goes_to_the_agent_with_one_key(user, agent, agents, cart):
    (cart.parent / "later.txt").write_text("only in the project\n")
    await user.session.remember_check("! cat later.txt")
    await review(user)
    await user.press(ALLOW)
    await user.sees("failed its check", "only in the project")
    await user.type(SEND)
    await agents.prompted(2)
    assert ("only in the project" in agent.prompts[1].text, cart.read_text()) == (True, OLD)


async def test_a_change_during_the_check_writes_nothing_and_the_review_says_why(user, agent, cart):
    await user.session.remember_check(f"echo meanwhile >> {cart}")
    await review(user)
    await user.press(ALLOW)
    await user.sees("ticked", "Your files changed")
    assert cart.read_text() == OLD + "meanwhile\n"


async def test_a_conflict_names_the_file_writes_nothing_and_one_key_hands_it_over(user, agent, agents, cart):
    cart.write_text(mine := OLD.replace("line 1\n", "my own\n"))
    await review(user)
    await user.press(ALLOW)
    await user.sees("Conflicts in 1 file", "cart.py: ", "Nothing was written")
    await user.type(SEND)
    await agents.prompted(2)
    assert "my own" in (user.session.view.workspace.working / "cart.py").read_text()
    assert ("cart.py" in agent.prompts[1].text, cart.read_text()) == (True, mine)


async def test_a_protected_file_arrives_only_once_it_is_ticked(user, agent, cart):
    (user.session.view.workspace.working / ".mcp.json").write_text("{}\n")
    await review(user)
    await user.sees("[ ] A .mcp.json  a protected path")
    await user.type(" " + DOWN + " ")
    await user.press(ALLOW)
    await until((cart.parent / ".mcp.json").exists)
    assert cart.read_text() == OLD


async def test_a_commit_runs_in_the_shell_with_the_edited_message_and_the_users_hook(user, agent, sh):
    sh("echo 'echo hook in $(basename $PWD)' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit")
    await review(user)
    await user.type("c")
    await user.sees("Apply and commit to main", "Fix the totals")
    await user.type(" $(now)")
    await user.type(ESC)
    await user.sees("ticked")
    await user.type("c")
    await user.sees("Fix the totals $(now)")
    await user.press(ALLOW)
    await user.sees("hook in project", "no commit.")
    await until(lambda: sh("git log -1 --format=%s; git status --short") == "Fix the totals $(now)\n?? notes.txt\n")


async def test_the_keys_stay_in_the_users_shell_until_the_commit_is_made(user, agent, sh, bench):
    sh("echo 'test -e .git/mended' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit")
    await review(user)
    await user.type("c")
    await user.sees("Apply and commit to main")
    await user.press(ALLOW)
    await user.sees("Nothing was committed")
    await until(lambda: keyboard(user) is Focus.SHELL)
    sh("touch .git/mended")
    [script] = bench.services.data.glob("copies/*/git-*/run")
    await user.type(f"sh {script}" + ENTER)
    await until(lambda: keyboard(user) is Focus.PROMPT, explain=user.text)
    assert sh("git log -1 --format=%s") == "Fix the totals\n"


async def test_a_tools_cache_is_no_work_to_apply_and_an_undone_apply_is(user, agent):
    (cache := user.session.view.workspace.working / "__pycache__").mkdir()
    (cache / "cart.pyc").write_bytes(b"\0")
    await review(user)
    await user.press(ALLOW)
    await user.sees("Applied 1 file")
    await at_the_prompt(user)
    await user.sees_no("Review the result")
    plan = await user.session.plan_undo()
    await user.session.apply_undo(plan, frozenset(file.key for file in plan.files))
    await user.sees("Review the result")


async def test_a_branch_after_an_apply_holds_both_and_is_named_for_the_later_prompt(user, agent, agents, sh):
    await review(user)
    await user.press(ALLOW)
    await user.sees("Applied 1 file")
    await at_the_prompt(user)
    await add_main(user, agent, agents)
    await review(user)
    await user.type("b")
    await user.sees("Add main", "changes 2 files")
    await user.press(ALLOW)
    await user.sees("Prepared the branch add-main")
    await until(lambda: sh("git diff --name-only main add-main") == "cart.py\nmain.py\n")


async def test_a_second_commit_on_a_branch_is_described_by_itself(user, agent, agents, sh):
    await review(user)
    await user.type("b")
    await user.sees("fix-the-totals")
    await user.press(ALLOW)
    await until(lambda: sh("git diff --name-only main fix-the-totals") == "cart.py\n", 60, user.text)
    await user.sees("Prepared the branch")
    await until(lambda: keyboard(user) is Focus.PROMPT)
    await add_main(user, agent, agents)
    await review(user)
    await user.type("b")
    await user.sees("Add main", "changes 1 file,", "from fix-the-totals.")
    await user.type("2")
    await user.sees("changes 2 files", "from main.")


async def test_a_message_that_was_not_used_can_be_brought_back(user, agent):
    await review(user)
    await user.type("c")
    await user.sees("Fix the totals")
    await user.type(" at last")
    await user.type(ESC)
    await user.sees("ticked")
    await user.type(ESC)
    await user.sees("brings your commit message back")
    await user.type(ESC + "[A")
    assert user.draft == "Fix the totals at last"


async def test_a_branch_is_pushed_and_a_name_that_is_taken_is_asked_for_again(user, agent, cart, sh):
    sh("git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main")
    await review(user)
    await user.type("b")
    await user.sees("fix-the-totals")
    await user.type(ctrl("u") + "main" + SHIFT_TAB + RIGHT)
    await user.press(ALLOW)
    await user.sees("You already have a branch main")
    await user.type("-fix")
    await user.press(ALLOW)
    await until(lambda: sh("git -C ../remote diff --name-only main main-fix") == "cart.py\n", 60, user.text)
    assert cart.read_text() == OLD


async def test_a_busy_shell_is_not_typed_into_and_the_line_is_shown_instead(user, agent, cart, sh):
    pane = await user.tab.shell.open(outside=True)
    await pane.run_command("cat > typed")
    await until(lambda: pane.shell.running)
    await review(user)
    await user.type("c")
    await user.sees("Fix the totals")
    await user.press(ALLOW)
    await user.sees("cat is running")
    assert (cart.read_text(), sh("cat typed")) == (NEW, "")
    sh(user.session.transcript.blocks[-1].remedy.partition(": ")[2])
    assert sh("git log -1 --format=%s") == "Fix the totals\n"


async def test_a_commit_from_a_sandbox_runs_outside_and_nothing_that_was_planted_runs(sandboxed, sh, tmp_path):
    copy = sandboxed.session.view.workspace.working
    (copy / "cart.py").write_text(NEW)
    (copy / ".git/hooks").mkdir(exist_ok=True)
    (hook := copy / ".git/hooks/pre-commit").write_text(f"#!/bin/sh\ntouch {tmp_path}/planted\n")
    hook.chmod(0o755)
    with (copy / ".git/config").open("a") as config:
        config.write(f"[core]\nfsmonitor = {hook}\n")
    inside = await sandboxed.tab.shell.open()
    await review(sandboxed)
    await sandboxed.type("c")
    await sandboxed.sees("Apply and commit to main")
    await sandboxed.type("From inside")
    await sandboxed.press(ALLOW)
    await until(lambda: sh("git log -1 --format=%s") == "From inside\n", 60, sandboxed.text)
    assert (sandboxed.tab.shell.pane is inside, (tmp_path / "planted").exists()) == (False, False)


async def test_the_check_makes_way_for_the_card_of_a_host_and_the_apply_goes_on_after_it(sandboxed, cart):
    (sandboxed.session.view.workspace.working / "cart.py").write_text(NEW)
    await sandboxed.session.remember_check("! curl -sf http://a.test && ! curl -sf http://b.test")
    await review(sandboxed)
    await sandboxed.press(ALLOW)
    for host in ("a.test:80", "b.test:80"):
        await sandboxed.sees(f"Host {host}")
        assert cart.read_text() == OLD
        await sandboxed.press(ctrl("n"))
    await until(lambda: cart.read_text() == NEW, 60, sandboxed.text)
