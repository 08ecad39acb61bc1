"""What a prompt may attach, and what the record says of it."""

import pytest

from signoff.core.failure import SignoffError
from signoff.core.mentions import Source, before_any_diff
from tests.session.harness import notices


@pytest.fixture
def config():
    return '[permissions]\ndeny = ["read(*.pem)"]\nask = ["read(private/**)"]'


@pytest.fixture(autouse=True)
def files(bench):
    (bench.project / "private").mkdir()
    for name in ("a.py", ".env", "key.pem", "private/notes.md", "../outside.txt"):
        (bench.project / name).write_text(name)
    for link, target in {"to-key": "key.pem", "to-env": ".env", "link.pem": "a.py", "up": ".."}.items():
        (bench.project / link).symlink_to(target)


async def attached(session, agents, text, sources=None):
    await session.submit(text, sources)
    return [file.name for file in (await agents.prompted()).prompts[0].attachments]


async def recorded(bench):
    return [(entry.action, entry.outcome, entry.by) for entry in await bench.services.store.decisions()]


SENSITIVE = [".env", "to-env", "../outside.txt", "up/outside.txt", "private/notes.md"]


@pytest.mark.parametrize("name", ["key.pem", "to-key", "link.pem", "private/../key.pem", "up/project/key.pem"])
async def test_a_deny_rule_binds_a_typed_mention_and_nothing_is_sent(bench, session, name):
    with pytest.raises(SignoffError, match=r"rule read\(\*\.pem\) denies"):
        await session.submit(f"see @a.py @.env @{name}")
    assert not session.view.is_busy and await recorded(bench) == [("read", "denied", "rule read(*.pem)")]


async def test_a_typed_mention_attaches_what_would_need_a_card_and_is_recorded(bench, session, agents):
    names = ["a.py", ".env", "../outside.txt", "private/notes.md"]
    assert await attached(session, agents, " ".join(f"@{name}" for name in names)) == names
    assert await recorded(bench) == [("read", "allowed", "you")] * 3


@pytest.mark.parametrize("name", [*SENSITIVE, "key.pem", "to-key"])
async def test_a_mention_that_may_not_be_the_users_attaches_only_an_ordinary_file(bench, session, agents, name):
    assert await attached(session, agents, f"@{name} @a.py", Source.UNSURE.times(2)) == ["a.py"]
    assert f"{name} was not attached" in str(notices(session))
    assert [outcome for _, outcome, _ in await recorded(bench)] == ["denied"]


async def test_appended_text_attaches_nothing_and_blocks_nothing(bench, session, agents):
    assert await attached(session, agents, "@a.py\n@.env @key.pem @missing.py", Source.TYPED.times(1)) == ["a.py"]
    assert await recorded(bench) == []


@pytest.mark.parametrize(
    "start", ["diff --git a/x b/x\n", "\n--- x\n+++ y\n", "\n@@ -1,2 +1,2 @@\n", f"\ncommit {'a' * 40}\n"]
)
async def test_a_diff_or_a_log_in_a_scripts_prompt_attaches_nothing(session, agents, start):
    text = f"Compare with @a.py: {start} see @.env and @missing.py"
    assert await attached(session, agents, text, before_any_diff(text, Source.TYPED)) == ["a.py"]


async def test_a_file_in_another_encoding_arrives_as_utf8_and_only_that_encoding_is_named(bench, session, agents):
    words = "Если корзина пуста, возвращается ноль."
    (bench.project / "old.txt").write_text(words, "cp1251")
    (bench.project / "new.txt").write_text(words, "utf-8")
    await session.submit("@old.txt @new.txt")
    assert [file.data.decode() for file in (await agents.prompted()).prompts[0].attachments] == [words, words]
    assert "old.txt is not UTF-8, and was read as cp1251" in notices(session) and "new.txt" not in notices(session)


@pytest.mark.parametrize("spelled", ["key.pem:1", "to-key#L1", "file://{}/key%2Epem", "'key'.pem:1", "cle\u0301.pem"])
async def test_a_deny_rule_binds_lines_and_every_spelling(bench, session, spelled):
    (bench.project / "clé.pem").write_text("secret")
    with pytest.raises(SignoffError, match=r"rule read\(\*\.pem\) denies"):
        await session.submit("@" + spelled.format(bench.project))
