"""A message is the same JSON whether it is made at once or in pieces, and no piece is large."""

import asyncio
import base64
import json
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.agents import outgoing
from signoff.agents.acp.prompts import attachment_block
from signoff.agents.port import MESSAGE_LIMIT
from signoff.core.prompts import Attachment

texts = st.text('a"\\\n\0я字😀\u2028\udc80', max_size=20)
messages = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
)


async def pieces_of(message):
    return [piece async for piece in outgoing.pieces(message)]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(messages, st.binary(max_size=20))
def test_any_cut_gives_the_same_json_on_one_line(message, data):
    long = [outgoing.base64_text(data, "data:"), outgoing.LongText(lambda: outgoing.decoded_parts(data))]
    with patch("signoff.core.slicing.SLICE", 3):
        line = b"".join(asyncio.run(pieces_of([message, *long]))).decode()
    assert json.loads(line) == [message, f"data:{base64.b64encode(data).decode()}", data.decode(errors="replace")]
    assert json.loads(outgoing.encoded(message)) == message
    assert not {"\n", "\u2028"} & set(line)


async def test_the_largest_attachments_in_russian_fit_into_a_message():
    file = Attachment("a", "/a", "text/plain", "Скидка округляется до налога.\n".encode() * 360_000)
    sizes = [len(piece) for piece in await pieces_of([attachment_block(file, {}, None)] * 2)]
    assert 39_000_000 < 2 * len(file.data) < sum(sizes) < 41_000_000 < MESSAGE_LIMIT
    assert max(sizes) < 2_000_000
