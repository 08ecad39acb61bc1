import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.agents import large_json
from signoff.agents.large_json import SLICE, TEXT_LIMIT, TooManyValues, parse_large, parse_large_pruned, was_cut
from signoff.agents.outline import DEEPEST, is_deeper
from signoff.core.text import head_and_tail
from signoff.core.tools import OUTPUT_LIMIT

texts = st.text('au"\\[}, é\n😀', max_size=40)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
)


def parsed_in_slices(source, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(large_json, "SLICE", size)
        return asyncio.run(parse_large(source))


@settings(max_examples=150)
@given(values, st.integers(20, 30), st.booleans(), st.sampled_from([None, 2]))
def test_it_gives_what_one_step_would_wherever_the_slices_end(value, size, ascii_only, indent):
    assert parsed_in_slices(json.dumps(value, ensure_ascii=ascii_only, indent=indent).encode(), size) == value


@given(values, st.data())
def test_it_refuses_what_one_step_would(value, data):
    source = json.dumps([value, "a text that is longer than two slices, to be sure"])
    gap = data.draw(st.integers(0, len(source) - 1))
    damaged = source[:gap] + source[gap + 1 :]
    try:
        json.loads(damaged)
    except ValueError:
        with pytest.raises(ValueError):
            parsed_in_slices(damaged.encode(), 20)
    else:
        parsed_in_slices(damaged.encode(), 20)


@pytest.mark.parametrize("unit", ["a line\n", {"a": [1, "b"]}])
async def test_no_step_parses_more_than_a_few_slices_and_all_of_them_parse_in_proportion(unit, monkeypatch):
    decode, read = large_json._decode, []

    def counted(source, at=0):
        read.append(len(source) - at)
        value, end = decode(source, at)
        read[-1] = end - at
        return value, end

    monkeypatch.setattr(large_json, "_decode", counted)
    value = {"data": unit * 300_000 if isinstance(unit, str) else [unit] * 30_000}
    source = json.dumps(value).encode()
    assert await parse_large(source) == value
    assert max(read) <= 3 * SLICE and sum(read) < 2 * len(source)


async def test_a_text_beyond_the_limit_keeps_its_head_and_tail_and_can_be_told_from_a_whole_one():
    text = "start" + "x" * (TEXT_LIMIT + 3 * OUTPUT_LIMIT) + "end"
    cut, whole = await parse_large(json.dumps([text, text[:TEXT_LIMIT]]).encode())
    assert (cut == head_and_tail(text, OUTPUT_LIMIT), len(whole)) == (True, TEXT_LIMIT)
    assert (was_cut(cut), was_cut(whole)) == (True, False)


async def test_too_many_values_and_too_many_levels_are_refused_or_pruned():
    with pytest.raises(TooManyValues):
        await parse_large(json.dumps([[1] * 100] * 100).encode(), most_values=10_000)
    deep = b'{"a":' + b"[" * 50_000 + b"]" * 50_000 + b',"id":1}'
    with pytest.raises(RecursionError):
        await parse_large(deep)
    pruned = await parse_large_pruned(deep)
    assert (pruned["id"], is_deeper(pruned, DEEPEST)) == (1, False)
