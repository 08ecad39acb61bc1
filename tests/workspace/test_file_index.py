import asyncio
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.core import fuzzy
from signoff.core.failure import SignoffError
from signoff.workspace import file_index
from signoff.workspace.file_index import FileIndex, FileMatch
from tests.workspace.project import git, put


@pytest.fixture
async def index(project):
    index = FileIndex(project)
    yield index
    await index.close()


async def paths(index, query, limit=50):
    return [match.path for match in await index.search(query, limit)]


async def test_gitignore_holds_outside_a_repository_and_nested_ones_are_listed(index, project):
    odd = os.fsdecode(b"odd\n\xff")
    put(project, {".gitignore": "build/\n", "build/a": "", "lib/.gitignore": "*.o", "lib/a.o": "", odd: ""})
    git(project / "lib", "init", "-q")
    assert await paths(index, "") == ["lib/", odd, ".gitignore", "lib/.gitignore"]


async def test_the_best_match_is_found_among_many_poor_ones(index, project, monkeypatch):
    monkeypatch.setattr(file_index, "_PAGE", 100)
    put(project, {**{f"carts/descartes{number}.md": "" for number in range(60)}, "very/deep/in/here/Cart.py": ""})
    assert (await index.search("cart", 3))[0] == FileMatch("very/deep/in/here/Cart.py", (18, 19, 20, 21))


async def test_narrowing_a_query_and_widening_it_again_loses_nothing(index, project):
    put(project, {"ab": "", "ac": ""})
    assert [await paths(index, query) for query in ("a", "ab", "abx", "ac", "a")] == [
        ["ab", "ac"],
        ["ab"],
        [],
        ["ac"],
        ["ab", "ac"],
    ]


async def test_a_longer_query_reads_on_where_a_shorter_one_stopped(index, project, monkeypatch):
    monkeypatch.setattr(file_index, "_PAGE", 20)
    put(project, {**{f"a-b{number}": "" for number in range(30)}, "a-b-and-much-later-z": ""})
    assert len(await paths(index, "ab", 1)) == 1
    assert await paths(index, "abz", 1) == ["a-b-and-much-later-z"]


async def test_a_stale_index_is_refreshed(index, project):
    assert await paths(index, "new") == []
    put(project, {"new.txt": ""})
    async with asyncio.timeout(60):
        while not await paths(index, "new"):
            index._stale_at = 0
    assert await paths(index, "new") == ["new.txt"]


async def test_a_cancelled_search_does_not_cancel_the_listing(index, project):
    put(project, {"a": ""})
    search = asyncio.create_task(index.search("a"))
    await asyncio.sleep(0)
    search.cancel()
    assert await paths(index, "a") == ["a"]


async def test_without_git_the_menu_says_why_it_offers_nothing(index, project, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    put(project, {"a": ""})
    with pytest.raises(SignoffError, match="git was not found"):
        await paths(index, "")


@given(st.sets(st.text("abB4İé^]\\-. ", min_size=1, max_size=6), max_size=20), st.text("abA4i^]\\-.É ", max_size=4))
def test_the_shortcuts_find_what_plain_matching_finds(names, query):
    matches, _ = file_index._search(file_index._paged(map(os.fsencode, names)), query, 50)
    assert {match.path for match in matches} == set(fuzzy.rank(query, names))
