import json

from hypothesis import given
from hypothesis import strategies as st

from signoff.agents.outline import DEEPEST, Outline, is_deeper, parse_pruned

texts = st.text('a"\\[]{},:é\n', max_size=5)
values = st.recursive(
    st.none() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
)


def pruned(value, depth):
    if isinstance(value, list):
        return [pruned(item, depth - 1) for item in value] if depth else None
    if isinstance(value, dict):
        return {key: pruned(item, depth - 1) for key, item in value.items()} if depth else None
    return value


@given(values, st.integers(1, 3), st.integers(1, 9), st.booleans())
def test_an_outline_is_the_value_without_its_deeper_levels_however_it_is_split(value, depth, size, ascii_only):
    source, outline = json.dumps(value, ensure_ascii=ascii_only).encode(), Outline(depth, 1000)
    for start in range(0, len(source), size):
        outline.feed(source[start : start + size])
    assert outline.value() == pruned(value, depth)
    assert is_deeper(value, depth) == (value != pruned(value, depth))


def test_what_follows_a_part_that_is_too_deep_is_kept():
    value = parse_pruned(b'{"input":' + b"[" * 5000 + b"]" * 5000 + b',"id":"last"}')
    assert (value["id"], is_deeper(value, DEEPEST - 1), is_deeper(value, DEEPEST)) == ("last", True, False)
