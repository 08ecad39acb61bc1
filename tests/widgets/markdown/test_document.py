import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from signoff_widgets.drawing.lines import rows_of
from signoff_widgets.drawing.styles import styles_of
from signoff_widgets.drawing.wrapping import text_of
from signoff_widgets.markdown import document as paging
from signoff_widgets.markdown.document import WINDOW, Document, code_at
from signoff_widgets.markdown.prose import ProsePage
from signoff_widgets.palette import DARK

STYLES = styles_of(DARK)
FRAGMENTS = [
    *("\n", "\n", "\n\n", "\r\n", " ", "  ", "    ", "\t", "word", "two words ", "你好", "**", "*", "`", "~~", "\\"),
    *("# ", "- ", "1. ", "> ", "[ ] ", "---", "[a](b)", "<b>", "&amp;", '"""', "|", "\x1b"),
    *("[a]", "[c][a]", "\n[a]: http://x.y/z\n", "\n===\n", "_", "/"),
    *("\n```\n", "\n```py\n", "\n  ```\n", "```", "\n~~~\n", "\n| a | b |\n|---|--:|\n", "| word | **word** |\n"),
]
markdown = st.lists(st.sampled_from(FRAGMENTS), min_size=20, max_size=120).map("".join)


def pages_of(text):
    document = Document()
    document.update(text)
    return document.pages


def rows(pages, width=60):
    return [row for page in pages for row in rows_of(page.lines(STYLES, width), width)]


def shown(pages, width=60):
    return [(text_of(row.gutter) + text_of(row.pieces)).rstrip() for row in rows(pages, width)]


def drawn(text, width=60):
    return shown(pages_of(text), width)


def style_of(text, word):
    return next(piece.style for row in rows(pages_of(text)) for piece in row.pieces if word in piece.text)


@settings(max_examples=200)
@given(markdown, st.lists(st.integers(1, 40), min_size=1, max_size=6), st.sampled_from([1, 100]))
def test_a_streamed_reply_renders_exactly_as_the_same_text_in_one_piece(text, chunks, shrink):
    with pytest.MonkeyPatch.context() as patch:  # small pages, so that a short text meets every kind of cut
        for name in ("WINDOW", "_FULL", "_PARAGRAPHS"):
            patch.setattr(paging, name, getattr(paging, name) // shrink)
        streamed, end = Document(), 0
        while end < len(text):
            end += chunks[end % len(chunks)]
            streamed.update(text[:end])
            assert streamed.pages == pages_of(text[:end])
        assert rows(streamed.pages) == rows(pages_of(text))


@settings(max_examples=150)
@given(markdown, st.integers(12, 80))
def test_no_word_is_lost_and_no_row_overflows(text, width):
    text = re.sub(r"(```|~~~).*", r"\1", text)  # what follows a fence's marks is its language
    assert "".join(drawn(text, 4000)).count("word") == text.count("word")
    assert all(cell_len(row) <= width and "\x1b" not in row for row in drawn(text, width))


@pytest.mark.parametrize(
    "unit",
    [
        "- item {0}\n",
        "1. item {0}\n\n   more of it\n\n",
        "- outer {0}\n    - inner one\n      goes on\n        - deepest\n    - [x] inner two\n",
        "## Title {0}\n\nSome *words*.\nOn two lines.\n\n> a quote\n> - and a list\n\n",
        "> line {0} of one long quote\n",
    ],
)
def test_it_does_not_show_where_pages_end(unit):
    text = "".join(unit.format(number) for number in range(300))
    assert len(pages_of(text)) > 2
    assert drawn(text) == shown([ProsePage(text)])


@pytest.mark.parametrize(
    "text",
    [
        "```python\n" + "x = 1\n" * 20_000 + "```\n",
        "- item\n" * 5_000,
        "| a | b |\n|--|--|\n" + "| 1 | 2 |\n" * 2_000,
        "word " * 50_000,
        "x" * 100_000,
        "- a\n  ```\n" + "  y" * 50_000,
    ],
    ids=["fence", "list", "table", "paragraph", "word", "code line"],
)
def test_anything_huge_is_cut_into_small_pages_that_stay_as_they_are(text):
    document = Document()
    document.update(text[:-100])
    first = document.pages[0]
    document.update(text)
    assert document.pages[0] is first
    assert max(len(page.text) for page in document.pages) <= WINDOW
    assert sum(len(page.text) for page in document.pages) > len(text) - 100


def test_lists_tasks_quotes_and_rules():
    assert drawn("# Title\n\n1. one\n   - [x] done\n   - [ ] open\n2. two long words\n\n> said\n\n---", 14) == [
        *("Title", "", "1. one", "   ☑ done", "   ☐ open", "2. two long", "   words", "", "▎ said", "", "─" * 14),
    ]


def test_emphasis_and_code_are_styles_not_characters():
    text = "**bold** *slanted* ~~struck~~ `code`"
    assert drawn(text) == ["bold slanted struck code"]
    assert style_of(text, "bold").bold and style_of(text, "slanted").italic and style_of(text, "struck").strike
    assert style_of(text, "code").color.name == DARK.function


def test_a_link_shows_its_target_once_and_its_words_lead_nowhere():
    assert drawn("[docs](http://a.b/c) <http://d.e> ![cat](c.png)") == [
        "docs (http://a.b/c) http://d.e image: cat (c.png)"
    ]
    assert style_of("[docs](http://a.b/c)", "docs").link is None


def test_an_entity_cannot_spell_a_control_character():
    assert drawn("a&#x202e;b&#13;c [x](<y&#10;z>)") == ["a\\u{202E}b\\rc x (y\\nz)"]


def test_what_is_nested_too_deep_to_parse_is_still_shown():
    assert "deep" in "".join(drawn("> " * 60 + "deep"))


def test_a_fence_in_a_list_item_keeps_its_place_and_its_source():
    text = "1. Run:\n   ```sh\n   make \\\n     all\n   ```\n   Then wait.\n- ```\n  bare\n  ```\nEnd"
    assert drawn(text) == [
        "1. Run:",
        "    sh",
        "    make \\",
        "      all",
        "   Then wait.",
        "-  text",
        "   bare",
        "End",
    ]
    assert code_at(pages_of(text), 1) == (2, "make \\\n  all")


def test_a_longer_fence_holds_a_shorter_one():
    assert code_at(pages_of("````md\n```\nx\n```\n````\nafter"), 0)[1] == "```\nx\n```"


def test_a_long_string_keeps_its_colour_over_pages():
    text = '```python\ntext = """\n' + "if this\n" * 600 + 'if last"""\nreturn\n```'
    assert style_of(text, "last").color.name == DARK.string
    assert style_of(text, "return").color.name == DARK.keyword


def test_a_table_is_aligned_then_squeezed_then_stacked():
    text = "| Name | Count |\n|---|--:|\n| **a** long name | 7 |\n"
    assert drawn(text) == ["Name        │ Count", "────────────┼──────", "a long name │     7"]
    assert drawn(text, 16) == ["Name     │ Count", "─────────┼──────", "a long   │     7", "name     │"]
    assert drawn(text, 12) == ["Name: a long", "name", "Count: 7"]


def test_the_pages_of_a_table_line_up_with_its_last_row():
    table = drawn("| n | x |\n|-|-|\n" + "| 1 | y |\n" * 500 + "| 1234567 | `a | b` |\n")
    assert {row.index("│") for row in table if "│" in row} == {8}
    assert table[-1] == "1234567 │ a | b"
