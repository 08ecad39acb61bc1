import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.core.fuzzy import match, rank


@pytest.mark.parametrize(
    ("query", "better", "worse"),
    [
        ("cart", "src/cart.py", "src/create_art.py"),
        ("cart", "src/cart.py", "cart/src/main.py"),
        ("son", "Claude Sonnet", "Jason's model"),
        ("mp", "model_picker.py", "make_zip.py"),
        ("gpt5", "gpt-5", "gpt-4o-2025"),
        ("new", "/new", "/newsletter"),
    ],
)
def test_the_likelier_text_ranks_first(query, better, worse):
    assert rank(query, [worse, better]) == [better, worse]


def test_words_match_in_any_order_and_case():
    assert match("SON clau", "Claude Sonnet").positions == (0, 1, 2, 3, 7, 8, 9)
    assert match("son opus", "Claude Sonnet") is None


def test_an_empty_query_keeps_every_item_in_order():
    assert rank(" ", [3, 1, 22], key=str) == [3, 1, 22]


def test_positions_survive_letters_that_grow_when_lowered():
    assert match("b", "İİb").positions == (2,)


@given(st.text("abAB_/.[", min_size=1, max_size=5), st.text("abAB_/.[ ", max_size=14))
def test_a_word_matches_exactly_when_it_is_a_subsequence(word, text):
    remaining = iter(text.lower())
    found = match(word, text)
    assert (found is not None) == all(character in remaining for character in word.lower())
    if found:
        assert "".join(text[position] for position in found.positions).lower() == word.lower()
