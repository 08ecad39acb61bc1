import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.core.tools import ToolStatus
from signoff.core.transcript import AgentText, UserMessage
from signoff.store import blocks, sessions
from signoff.store.database import Database
from tests.store.samples import SESSION, begin, command


async def found(store, *arguments, **options):
    return [hit.record.id for hit in await store.sessions(*arguments, **options)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "cba"),
        ("DISCOUNT", "ba"),
        ("disc", "ba"),
        ("count", ""),
        ("rounding discount", "a"),
        ("discount pytest", "a"),
        ('"the discount is"', "a"),
        ('"discount the', ""),
        ("cart.py", "a"),
        ("cafe", "b"),
        ("überblick", "b"),
        ("数据库", "c"),
        ("据", "c"),
        ("库数", ""),
        ("sqlite", "c"),
        ("テスト", "c"),
        ("discount OR sqlite", ""),
        ("text:discount", ""),
        ("c++", "c"),
        ("*", ""),
    ],
)
async def test_search_finds_sessions_with_every_term_newest_first(store, query, expected):
    first = UserMessage("The discount is wrong in cart.py"), command("pytest failed", ToolStatus.DONE)
    begin(store, "a", *first, title="Fix rounding", updated=1.0)
    begin(store, "c", AgentText("请检查SQLite数据库的テストを"), title="C++", updated=3.0)
    begin(store, "b", AgentText("A discount at the café"), title="Überblick", updated=2.0)
    assert await found(store, query) == list(expected)


async def test_a_hit_names_the_block_and_shows_the_text_around_the_match(store):
    begin(store, "s", UserMessage("hello"), AgentText("filler words\n" * 900 + "the Néedle is\nhere " + "after " * 50))
    (hit,) = await store.sessions("needle")
    assert hit.block == 1 and hit.snippet.startswith("…") and hit.snippet.endswith("…")
    assert "words the Néedle is here after" in hit.snippet[:80]


async def test_a_directory_has_its_own_sessions_and_those_of_its_worktrees(store):
    begin(store, "own", updated=1.0)
    begin(store, "tree", directory="/trees/1", origin="/shop", updated=2.0)
    begin(store, "other", directory="/other", updated=3.0)
    assert await found(store, directory="/shop") == ["tree", "own"]
    assert await found(store, limit=1) == ["other"]


async def test_search_follows_changes(store):
    transcript = begin(store, "s", AgentText("x " * (blocks.PIECE_SIZE // 2 - 2) + "unfin"), command("compiling"))
    assert await found(store, "unfinished") == []
    transcript.append_text(0, "ished")
    transcript.replace(1, command("compiling", ToolStatus.DONE))
    assert await found(store, "unfinished compiling") == ["s"]
    transcript.replace(0, AgentText("corrected"))
    await store.rename("s", "Renamed")
    assert (await found(store, "unfinished"), await found(store, "corrected renamed")) == ([], ["s"])


def test_any_text_is_a_valid_query_and_finds_a_title_equal_to_it(data):
    database = Database(data)

    @given(st.text(st.sampled_from("\"'*^:()-+{}a \0\ud800你") | st.characters(), max_size=12))
    def check(text):
        database.write(lambda db: (sessions.save(db, SESSION.record), sessions.rename(db, "s1", text)))
        assert len(database.read(lambda db: sessions.search(db, text, None, 10))) == 1

    check()
    database.close()


async def test_titles_rank_first_and_within_the_limit(store):
    begin(store, "whole", UserMessage("hello"), title="Fix the rounding", updated=1.0)
    begin(store, "part", AgentText("a fix"), title="Rounding", updated=2.0)
    begin(store, "stray", AgentText("fix rounding"), title="Other", updated=3.0)
    hits = await store.sessions("rounding fix", limit=2)
    assert [(hit.record.id, hit.in_title) for hit in hits] == [("whole", True), ("part", False)]
