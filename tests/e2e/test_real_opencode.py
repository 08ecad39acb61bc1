import re
from dataclasses import replace

import pytest

from tests.e2e.detaching import detach, listed_as
from tests.e2e.main_job import ask_allow_and_find_the_file
from tests.e2e.user import ALLOW, ESC, KITTY_ESC, User, ctrl
from tests.fakes.scripted_model import Gate, ScriptedModel, Step
from tests.real_agents.registry import RIGS, each


@pytest.mark.parametrize("name", each(["opencode2"], with_all=["opencode1"]))
async def test_the_main_job_c1_from_the_keyboard_and_a_clean_exit(name, tmp_path):
    with ScriptedModel() as model:
        rig = RIGS[name](tmp_path, model)
        user = User(rig.environment, rig.project)
        async with user.screen() as screen:
            await ask_allow_and_find_the_file(screen, rig)

            for number, escape in enumerate((ESC, KITTY_ESC), 1):
                model.script(rig.write(rig.project / f"late{number}.txt", f"too late {number}\n"))
                screen.say("Write another")
                await screen.read_card(f"too late {number}")
                screen.type(escape + ALLOW)
                await screen.until(lambda number=number: screen.text().count("withdrawn") == number)
                await screen.wait_for("Message OpenCode")
            model.script(Step("Still listening."))
            screen.say("Are you there?")
            await screen.wait_for("Still listening.")

            (password,) = {each.environ().get("OPENCODE_SERVER_PASSWORD") for each in user.processes()} - {None}
            screen.type(ctrl("t"))
            screen.say("env > shell.env; echo dumped $((6 * 7))")
            await screen.wait_for("dumped 42")
            dumped = (rig.project / "shell.env").read_text()
            assert f"HOME={rig.home}" in dumped and password not in dumped and "PASSWORD" not in dumped
            screen.type(ctrl("t"))
            await screen.quit()
            resume = re.search(r"signoff --resume (\w+) +# Write a greeting", screen.text())
            await user.nothing_left()

    assert sorted(path.name for path in rig.project.glob("*.txt")) == ["greeting.txt"]
    assert [entry["outcome"] for entry in user.json_of("log", "--session", resume[1])] == [
        "allowed",
        "withdrawn",
        "withdrawn",
    ]
    assert not [path for path in user.data.rglob("*") if path.is_file() and password.encode() in path.read_bytes()]


@pytest.mark.parametrize("name", each(["opencode2"], with_all=["opencode1"]))
async def test_a_card_that_came_while_detached_is_allowed_on_another_terminal(name, tmp_path):
    with ScriptedModel() as model:
        rig, gate = RIGS[name](tmp_path, model), Gate()
        user, path = User(rig.environment, rig.project), rig.project / "greeting.txt"
        model.script(replace(rig.write(path, "good morning\n"), text="On it.", gate=gate), Step("It is written."))
        try:
            async with user.screen() as first:
                await first.ready()
                first.say("Write a greeting")
                await first.until(lambda: gate.reached)
                before = {each.pid for each in user.processes() if "OPENCODE_SERVER_PASSWORD" in each.environ()}
                session = await detach(first)
            gate.release()
            await listed_as(user, "detached, waiting")
            assert not path.exists()
            async with user.screen("--resume", session, columns=80, rows=24) as second:
                await second.answer("good morning")
                await second.wait_for("It is written.")
                assert path.read_text() == "good morning\n"
                assert before & {each.pid for each in user.processes()}
                await second.quit()
            await user.nothing_left()
        finally:
            gate.release()
            user.kill_all()
