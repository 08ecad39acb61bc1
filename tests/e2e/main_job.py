"""What signoff is for, from the keyboard: a prompt, a card, an allow, and the file on disk."""

from tests.fakes.scripted_model import Step


async def ask_allow_and_find_the_file(screen, rig):
    path = rig.project / "greeting.txt"
    rig.model.script(rig.write(path, "good morning\n"), Step("The greeting is written."))
    await screen.ready()
    screen.say("Write a greeting")
    await screen.read_card("good morning")
    assert "greeting.txt" in screen.card() and not path.exists()
    await screen.answer("good morning")
    await screen.wait_for("The greeting is written.")
    assert path.read_text() == "good morning\n"
    assert "Write a greeting" in rig.model.requests[0].user_texts[-1]
