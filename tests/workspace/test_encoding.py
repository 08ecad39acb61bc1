import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.core.diffs import compare
from signoff.core.tools import FileChange
from signoff.workspace.checkpoints.merging import merge_bytes
from signoff.workspace.checkpoints.reviewing import _without
from signoff.workspace.disk import Content
from signoff.workspace.encoding import decode, read_text
from signoff.workspace.inspection import inspect
from signoff.workspace.partial import stage
from tests.workspace.project import edit_request, writer

CODE = "def total(cart):\n    return sum(item.price for item in cart)\n\n"
SAMPLES = [
    ("cp1251", "Привет, мир!"),
    ("cp1251", "Если корзина пуста, возвращается ноль."),
    ("koi8-r", "Если корзина пуста, возвращается ноль."),
    ("shift_jis", "こんにちは世界"),
    ("shift_jis", "カートが空の場合はゼロを返します。"),
    ("shift_jis", "これはテストです。"),
    ("gbk", "你好，世界"),
    ("gbk", "如果购物车是空的，就返回零。"),
    ("big5", "如果購物車是空的，就返回零。"),
    ("euc_kr", "안녕하세요"),
    ("cp1252", "Price: £5 for each item"),
    ("shift_jis", "これはテストです。\\n~"),
    ("cp1252", "El niño comió mañana"),
    ("cp1250", "Jeśli koszyk jest pusty, funkcja zwraca błąd."),
    ("utf-16", "a 你好"),
    ("utf-16-be", "plain words"),
    ("utf-8-sig", "é"),
]


@pytest.mark.parametrize(("encoding", "words"), SAMPLES)
@pytest.mark.parametrize("functions", [0, 5000])
def test_a_file_is_read_rightly_whether_short_or_mostly_code(encoding, words, functions):
    text = f"{CODE * functions}# {words}\n{CODE * functions}"
    assert read_text(text.encode(encoding)).text == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")), st.sampled_from(["", "# coding: gbk\n"]))
def test_utf8_is_never_taken_for_anything_else(text, declaration):
    assert read_text((declaration + text).encode()).text == declaration + text


@pytest.mark.parametrize(("data", "text"), [("Привет".encode() + b"\xff!", "Привет\\xff!"), (b"\xa35", "\\xa35")])
def test_bytes_that_show_no_encoding_are_spelled_out_and_that_is_said(data, text):
    file = read_text(data)
    assert file.readable == text and "each byte that does not fit" in file.read_as


@given(st.binary(max_size=40))
def test_any_bytes_are_binary_or_are_written_back_the_same(data):
    file = decode(data)
    assert file is None or file.encode(file.text) == data


def lines_in(encoding):
    lines = [words.encode(encoding) for used, words in SAMPLES if used == encoding]
    return st.sampled_from([*lines, b"\x87\x90\xed\x40" if encoding == "shift_jis" else b"x"])  # not cp932's own codes


JUNK = st.binary(max_size=12).map(lambda data: data.translate(None, b"\0\n"))
LEGACY = st.sampled_from(["cp1251", "shift_jis", "gbk", "cp1252"])
LINES = LEGACY.flatmap(lambda encoding: st.lists(lines_in(encoding) | JUNK, min_size=8, max_size=8))
WIDE = st.lists(st.text(st.characters(codec="utf-8", min_codepoint=32), max_size=8), min_size=8, max_size=8)
ENDINGS = st.sampled_from(["\n", "\r\n"])


@st.composite
def files(draw):
    """The function that makes a file with two given words in it, far apart among lines of any bytes."""
    ending = draw(ENDINGS)
    encoding = draw(st.sampled_from(["ascii", "ascii", "utf-8", "utf-16-le", "utf-16-be"]))
    lines = draw(LINES) if encoding == "ascii" else [line.encode(encoding) for line in draw(WIDE)]
    mark = b"" if encoding == "ascii" else "\ufeff".encode(encoding)

    def make(first, second):
        return mark + ending.encode(encoding).join([first.encode(encoding), *lines, second.encode(encoding), *lines])

    return make


@settings(max_examples=150)
@given(files())
def test_a_partial_allow_a_hunk_revert_and_a_merge_keep_every_other_byte(tmp_path_factory, make):
    before, half, after = make("FIRST", "SECOND"), make("one", "SECOND"), make("one", "two")
    path = tmp_path_factory.mktemp("encoded") / "file"
    path.write_bytes(before)
    changes = (FileChange(str(path), old_text=old, new_text=new) for old, new in [("FIRST", "one"), ("SECOND", "two")])
    stage(inspect(edit_request(*changes), path.parent), frozenset({(0, 0)})).commit(writer(path.parent))
    assert path.read_bytes() == half

    (hunk,) = compare(decode(half).text, decode(after).text)
    assert _without(hunk, Content(after, 0o100644), Content(half, 0o100644), "").data == half

    if b"\0" not in before:  # UTF-16 is merged only as a whole
        assert merge_bytes(half, after, before) == make("FIRST", "two")
