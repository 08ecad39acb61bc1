"""Keys, login pages and an agent's own conversations in `signoff run`."""

from signoff.store.paths import config_path
from tests.fakes.fake_acp_agent import script
from tests.session.harness import bench_for, prompts
from tests.session.test_logins import PAGE, URL
from tests.session.test_own_conversations import OWN, listed, opened


def test_a_key_of_no_known_shape_reaches_no_output_and_no_file_of_ours(user):
    keys = "a1b2c3d4e5f6g7h8", "h8g7f6e5d4c3b2a1"
    user.environment |= {"MISTRAL_API_KEY": keys[0], "LOCAL_API_KEY": "placeholder", "KEY_FILE": "/etc/shop/key"}
    with open(config_path(user.environment), "a") as config:
        config.write(f'env = {{ SHOP_TOKEN = "{keys[1]}" }}\n')
    words = f"{' and '.join(keys)} are no placeholder in /etc/shop/key"
    steps = script({"stderr": words}, {"error": {"code": -32603, "message": words}})
    for key in keys:  # or the prompt itself would hold them
        steps = steps.replace(key, f"\\u{ord(key[0]):04x}{key[1:]}")
    done = user.run("run", steps)
    assert "[redacted] and [redacted] are no placeholder in /etc/shop/key" in done.stderr
    stored = b"".join(file.read_bytes() for file in user.data.rglob("*") if file.is_file())
    assert b"[redacted] are" in stored and not [key for key in keys if key.encode() in stored]


def test_a_page_is_declined_and_its_whole_address_is_printed(user):
    done = user.run("run", script(PAGE, {"say": "Without it."}))
    assert (done.returncode, done.stdout) == (3, "Without it.\n") and f" {URL}\n" in done.stderr
    assert [message["result"] for message in user.received() if "result" in message] == [{"action": "decline"}]


async def test_turns_from_the_agents_own_screen_are_stored_but_are_not_the_runs_reply(user):
    user.use_fake_agent(own=OWN)
    async with bench_for(user.environment, user.project) as bench:
        taken = await opened(bench, next((await listed(bench, await bench.new("fake"), "fake")).matching("prices")))
    (user.agent_state / "prices").write_text('"There"\n')
    assert user.run("run", "--resume", taken.id, "Here").stdout == "You said: Here\n"
    async with bench_for(user.environment, user.project) as bench:
        assert prompts(await bench.resume(taken.id)) == ["Hello", "There", "Here"]
