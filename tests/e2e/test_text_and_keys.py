"""What goes to the outer terminal, and what comes from it."""

import asyncio
import base64
import re
import shutil

import pytest

from signoff.core.guard import TYPING_PAUSE
from tests.e2e.user import ALLOW, ENTER, ESC, KITTY_ESC, TAB, ctrl

# Each sequence has a number that signoff never sends itself.
SEQUENCES = "\x1b]52;c;ZXZpbA==\x07\x1b[?7777h\x9b7777m\x1bP7777\x1b\\"
MARKUP = "[/] [a=1,b=2] [b + Vec<String>"


def hostile(place):
    return f"{place} {MARKUP} {SEQUENCES}"


async def test_no_sequence_from_the_agent_reaches_the_terminal_and_markup_stays_text(user):
    models = [{"value": "a", "name": hostile("model")}]
    option = {"id": "model", "name": "Model", "type": "select", "category": "model", "currentValue": "a"}
    user.use_fake_agent(greeting={"agentInfo": {"name": hostile("agent"), "version": SEQUENCES}})
    file_name = hostile("file").replace("/", "")
    async with user.screen(columns=200, rows=60) as screen:
        await screen.ready()
        screen.paste("title [/] \x1b]52;c;ZXZpbA==\x07")
        screen.type(ENTER)
        await screen.wait_for("You said: title [/]")
        screen.play(
            {"update": {"sessionUpdate": "config_option_update", "configOptions": [option | {"options": models}]}},
            {"update": {"sessionUpdate": "plan", "entries": [{"content": hostile("plan"), "status": "pending"}]}},
            {"update": {"sessionUpdate": "tool_call", "toolCallId": "t", "title": hostile("tool")}},
            {"think": hostile("thought")},
            {"say": f"{hostile('reply')}\n\n```\n{hostile('code')}\n```\n\n[link](http://a.invalid/{SEQUENCES})"},
            {"write": file_name, "content": hostile("line")},
            {"run": f"echo '{hostile('command')}'"},
            {"error": {"code": -32603, "message": hostile("error")}},
        )
        await screen.answer(f"line {MARKUP}")
        await screen.answer(f"command {MARKUP}")
        await screen.wait_for(f"error {MARKUP}")
        assert all(f"{place} {MARKUP} \\e]52;" in screen.text() for place in ("reply", "code", "tool"))
        assert re.search(r"plan \[/\] \[a=1,b=2\].*\n.*\\e\]52;", screen.text())  # wrapped in the side column
        for keys, title in (
            (ctrl("l"), f"model {MARKUP}"),
            (ctrl("s"), "title [/]"),
            (ctrl("x") + "d", "file []"),
            (ctrl("x") + "u", "file []"),
            (ctrl("x") + "i", "This session"),
        ):
            screen.type(keys)
            await screen.wait_for(re.compile(f"{re.escape(title)}.*Esc", re.DOTALL))
            screen.type(KITTY_ESC)
            await screen.wait_until_gone("Esc")
        screen.type("@file")
        await screen.wait_for(re.compile(r"file \[\].*\n.*@file"))
        await screen.quit()
    assert (user.project / file_name).read_text() == hostile("line")
    assert not re.search(rb"\x1b\]52|\xc2\x9b|\x1b[\[P]\??7777", screen.raw) and not screen.bells()


async def test_a_wrapped_command_is_copied_as_its_source_through_the_terminal(user):
    command = "curl " + " ".join(f"--header=X-Part-{number}:值" for number in range(10))

    def copies():
        return [base64.b64decode(data).decode() for data in re.findall(rb"\x1b\]52;c;([\w+/=]*)", screen.raw)]

    async with user.screen(columns=80, rows=24) as screen:
        await screen.ready()
        screen.play({"say": f"Run this:\n\n```sh\n{command}\n```\n\nThat is all."})
        await screen.wait_for("── done")
        screen.say("/copy code")
        await screen.until(copies)
        first = next(row for row, line in enumerate(screen.lines()) if line.strip(" │▏").startswith("curl "))
        last = max(row for row, line in enumerate(screen.lines()) if "值" in line)
        left = screen.lines()[first].index("curl")
        screen.type(f"\x1b[<0;{left + 1};{first + 1}M\x1b[<32;78;{last + 1}M\x1b[<0;78;{last + 1}m")
        # Ctrl+E in between, so that two presses before the selection exists cannot quit.
        await screen.press_while(lambda: len(copies()) < 2, ctrl("e") + ctrl("c"))
    assert last - first >= 2 and copies() == [command, command]


async def test_ime_text_arrives_once_and_an_old_mouse_report_breaks_nothing(user):
    async with user.screen() as screen:
        await screen.ready()
        screen.send("你好".encode() + b"\x1b[M\x20\xc8\x25\x1b[M\x23\xc8\x25" + "世".encode()[:2])
        await screen.wait_for("你好")
        screen.send("世".encode()[2:] + "界\r".encode())
        await screen.until(user.prompts_received)
    assert user.prompts_received() == ["你好世界"]


async def test_typing_and_pasting_over_a_card_answer_nothing_and_lose_nothing(user):
    pasted = f"one{ESC}{TAB}y{ALLOW}\ntwo"
    async with user.screen() as screen:
        await screen.ready()
        screen.play({"wait": "go"}, {"write": "a.txt", "content": "proposed"}, {"say": "As you wish."})
        screen.type("half a sentence, ")
        await screen.wait_for("half a sentence,")
        (user.project / "go").touch()
        await screen.read_card("proposed")
        screen.say(f"and{TAB}yes, also 1")
        screen.say("yes")
        screen.paste(pasted)
        screen.type(ENTER)
        await asyncio.sleep(TYPING_PAUSE * 1.5)
        screen.type(TAB)
        await screen.read_card("y Allow")
        screen.paste(f"y{pasted}")
        screen.type(ENTER)
        await screen.wait_for("and 1 more")
        assert (user.answers_received(), "proposed" in screen.card()) == ([], True)
        await screen.answer("proposed", ctrl("n"))
        await screen.until(lambda: len(user.prompts_received()) == 5)
    assert user.prompts_received()[1:] == ["half a sentence, andyes, also 1", "yes", pasted, f"y{pasted}"]
    assert (user.answers_received(), (user.project / "a.txt").exists()) == (["reject_once"], False)


@pytest.mark.skipif(not shutil.which("vim"), reason="needs vim")
async def test_ctrl_g_gives_vim_the_terminal_while_the_reply_goes_on(user):
    user.environment["EDITOR"] = f"{shutil.which('vim')} --clean"
    async with user.screen() as screen:
        await screen.ready()
        stream = {"say": "Streaming on. ", "repeat": 20, "chunk": 5, "delay": 0.002}
        screen.play({"say": "Begun. "}, {"wait": "go"}, stream, {"write": "mark", "ask": False}, {"run": "ls -la"})
        await screen.wait_for("Begun.")
        screen.type("my draft" + ctrl("g"))
        await screen.wait_for("prompt.md")
        before = len(screen.raw)
        (user.project / "go").touch()
        await screen.until(lambda: (user.project / "mark").exists())
        screen.type(f"A, edited{ESC}ia{ALLOW}{ESC}u")
        await screen.wait_for("1 change")
        assert b"Streaming" not in screen.raw[before:] and b"Allow" not in screen.raw[before:]
        screen.say(":s/$/ 好/ | wq")
        await screen.wait_for("Streaming on.")
        await screen.read_card("ls -la")
        assert user.answers_received() == []
        screen.say("!")
        await screen.answer("ls -la")
        await screen.until(lambda: len(user.prompts_received()) == 2)
    assert user.prompts_received()[1].startswith("my draft") and user.prompts_received()[1].endswith(" 好!")


@pytest.mark.parametrize("on", [("bell", "desktop", "title"), ("desktop",), ("bell",)], ids="+".join)
async def test_a_card_in_another_tab_calls_the_user_in_the_ways_that_the_config_leaves_on(user, on):
    user.use_fake_agent("\n".join(f"notify.{way} = false" for way in {"bell", "desktop", "title"} - set(on)))
    async with user.screen() as screen:
        await screen.ready()
        screen.say('Chore SCRIPT:[{"wait": "go"}, {"run": "ls -la"}]')
        await screen.until(user.prompts_received)
        screen.type(ctrl("x") + "n")
        await screen.wait_for(re.compile("▎[2-9] .*New session"))
        assert not screen.bells()
        (user.project / "go").touch()
        await screen.wait_for("^X c next card")
        screen.type(ALLOW + ctrl("x") + "c")
        await screen.read_card("ls -la")
        assert user.answers_received() == []
        await screen.quit()
    signs = {"desktop": rb"\x1b\]9;signoff: Chore.*?waiting", "title": rb"\x1b\]2;! New session"}
    counts = {way: len(re.findall(sign, screen.raw)) for way, sign in signs.items()} | {"bell": screen.bells()}
    assert counts == {way: way in on for way in counts}
