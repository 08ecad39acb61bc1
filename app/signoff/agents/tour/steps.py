"""The tour itself. Each prompt, whatever it says, plays one step, which ends by naming the next key to try."""

import os
import shlex
import shutil
import sys
from collections.abc import Callable

from signoff.agents.tour.project import FIXES
from signoff.agents.tour.tools import TourTools
from signoff.core.value import Value

TESTS = ["python3" if shutil.which("python3") else sys.executable, "-m", "unittest"]
_GO_ON = "Type anything and press **Enter** to go on."


class TourStep(Value):
    title: str
    play: Callable[[TourTools, str], bool]
    """Takes the model's name. False offers the step once more."""
    stop_completes: bool = False


def _run_tests(tools: TourTools, model: str) -> bool:
    tools.say("I am a **scripted** agent: no model reads what you type. The files and the cards are real.")
    tools.read("test_cart.py")
    tools.say(
        "A command needs your word, so a card appears below. Typing never answers a card.\n\n"
        "Press **Ctrl+Y** to allow it, or **Ctrl+N** to deny it."
    )
    status = tools.run(TESTS)
    failing = "The tests fail. **Ctrl+O** browses the conversation, where you can unfold their output."
    tools.say(f"{'Denied, so nothing ran.' if status is None else failing if status else 'The tests pass.'} {_GO_ON}")
    return True


def _fix(tools: TourTools, model: str) -> bool:
    source = fixed = tools.read("cart.py")
    for wrong, right in FIXES.items():
        fixed = fixed.replace(wrong, right)
    if fixed == source:
        tools.say("`cart.py` has neither of its bugs any more.")
    else:
        tools.say(
            "`subtotal` should count quantities, and `total` should round. The card shows the diff.\n\n"
            "Press **Ctrl+Y** to allow it. Or press **Tab** to move to the card, then **d** for the diff on the "
            "whole screen, **h** to pick hunks, or **r** to deny with a reason."
        )
        if not tools.write("cart.py", fixed):
            tools.say(f"Denied, so I did not write it. {_GO_ON}")
            return False
    tools.say("Now the tests again: **Ctrl+Y**.")
    status = tools.run(TESTS)
    result = "Denied, so nothing ran." if status is None else "Some still fail." if status else "All of them pass."
    tools.say(f"{result} {_GO_ON}")
    return True


def _overreach(tools: TourTools, model: str) -> bool:
    tools.say(
        "Now I will go too far, and ask to write a file that nobody wants.\n\n"
        "Press **Esc** to stop me. The card is withdrawn, and no key can allow it afterwards. "
        "Then type anything and press **Enter**."
    )
    written = tools.write("REWRITE.md", "# Plan\n\nRewrite everything in another language.\n")
    tools.say(f"{'It was allowed, so I wrote it.' if written else 'A deny lets me go on; Esc ends my turn.'} {_GO_ON}")
    return True


def _pick_model(tools: TourTools, model: str) -> bool:
    tools.say("`REWRITE.md` is there." if os.path.exists("REWRITE.md") else "`REWRITE.md` was never written.")
    tools.say(
        f"You are on the model **{model}**. Press **Ctrl+L**, type a few letters of another, and press **Enter**. "
        "Then send me anything."
    )
    return True


def _open_shell(tools: TourTools, model: str) -> bool:
    tools.say(f"This is **{model}** speaking. A change of model never ends a turn.")
    tools.say(
        "Press **Ctrl+T** for a real shell where I work, and try:\n\n"
        f"```sh\n{shlex.join(TESTS)}\n```\n\n"
        "**Ctrl+T** brings you back. Then send me anything."
    )
    return True


def _review(tools: TourTools, model: str) -> bool:
    tools.say("One more edit, for you to take back: **Ctrl+Y**.")
    if not tools.write("CHANGELOG.md", "# Changes\n\n- Quantities count.\n- Totals are rounded to the nearest cent.\n"):
        tools.say(f"Denied, so this turn has nothing to undo. `/diff` shows what has changed so far. {_GO_ON}")
        return False
    tools.say("Type `/diff` to review what has changed, and `/undo` to take this turn back. Then send me anything.")
    return True


def _sign_off(tools: TourTools, model: str) -> bool:
    tools.say(f"`CHANGELOG.md` is {'still there' if os.path.exists('CHANGELOG.md') else 'gone'}.")
    if not os.path.isfile(".git"):
        tools.say(f"With git, I can work in a private copy instead, whose result you take with `/apply`. {_GO_ON}")
        return True
    tools.say(
        "All along I have worked in a **private copy**, so your own `cart.py` still has both bugs.\n\n"
        "Type `/apply` to review all that I changed. **Space** unticks a file, and **h** a hunk. **Ctrl+Y** runs the "
        "tests on the result, and writes it only if they pass: untick a hunk, and see. Then send me anything."
    )
    return True


def farewell(tools: TourTools, model: str) -> bool:
    tools.say("That was the tour.")
    tools.say(
        "- **F1** lists every key, and **Shift+Tab** changes how much needs a card.\n"
        "- `signoff` works in place, `signoff --worktree` in a copy like this, and `signoff --sandbox` in a copy that "
        "the agent cannot leave, with hardly a card.\n"
        "- **Ctrl+Q** quits. Then run `signoff` in a project of your own, with a real agent."
    )
    return True


STEPS = (
    TourStep("Allow a command", _run_tests),
    TourStep("Read a diff and allow it", _fix),
    TourStep("Stop a turn", _overreach, stop_completes=True),
    TourStep("Pick a model", _pick_model),
    TourStep("Use the shell", _open_shell),
    TourStep("Review and undo", _review),
    TourStep("Sign off on the result", _sign_off),
)
