"""Trust, as a script meets it."""

from tests.session.test_trust import put


def test_run_refuses_an_untrusted_folder_each_time_until_it_is_trusted_and_doctor_never_starts_there(user):
    user.use_fake_agent()
    put(user.project, ".mcp.json")
    for options in ([], ["--model", "a", "--json"]):
        refused = user.run("run", *options, "Hello")
        assert (refused.returncode, ".mcp.json" in refused.stderr, "--trust" in refused.stderr) == (1, True, True)
    assert (user.received(), user.json_of("sessions")) == ([], [])
    assert user.run("doctor").returncode == 0
    (opened,) = [message["params"] for message in user.received() if message.get("method") == "session/new"]
    assert opened["cwd"] != str(user.project)
    assert user.run("run", "Hello").returncode == 1
    assert user.run("run", "--trust", "Hello").stdout == "You said: Hello\n"
    assert user.run("run", "Again").stdout == "You said: Again\n"


def test_a_folder_in_which_a_run_was_stored_is_trusted(user):
    user.use_fake_agent()
    assert user.run("run", "Hello").returncode == 0
    put(user.project, ".mcp.json")
    assert user.run("run", "Again").returncode == 0
