from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.core.failure import SignoffError
from signoff.core.sse import EventSplitter

STREAM = 'data: {"a":"你好"}\n\n: heartbeat\n\nid: 1\r\ndata:one\r\ndata: two\r\n\r\ndata: unfinished\n'.encode()


@given(st.lists(st.integers(0, len(STREAM))))
def test_any_chunking_gives_the_same_events(cuts):
    splitter = EventSplitter("OpenCode", limit=2**20)
    chunks = [STREAM[start:end] for start, end in pairwise([0, *sorted(cuts), len(STREAM)])]
    assert [data for chunk in chunks for data in splitter.feed(chunk)] == ['{"a":"你好"}'.encode(), b"one\ntwo"]


def test_the_limit_binds_one_event_and_not_the_stream():
    splitter = EventSplitter("OpenCode", limit=100)
    assert len(splitter.feed(b"data: small\n\n" * 50)) == 50
    splitter.feed(b"data: " + b"x" * 90)
    with pytest.raises(SignoffError, match="left out"):
        splitter.feed(b"x" * 10)
