"""Paths and code outside backticks keep every character, and what is meant as Markdown is still drawn as such."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.widgets.markdown.test_document import drawn, pages_of, rows, style_of

CODE = r"""
pkg/__init__.py __init__ __name__=="__main__" obj.__dict__ __tests__/a.js __FILE__ __dirname _private a_b_c _layout_.tsx
C:\app\.cache C:\Users\me\_build\ \\server\share\$x .\_out ..\.git %APPDATA%\_x src\__init__.py src\*.ts C:\*\[a]
src/*.ts lib/*.ts *.py *.test.* **/*.ts **/node_modules/** src/** src/**/test_*.py *_test.go *.{js,ts} */5 a/*/b/*
2*3*4 2**3**4 x**2 a*b (a+b)*(c+d)*e n*(n-1) f(*args,**kwargs) COUNT(*) "*" '*' /*x*/ a*=2 ~/a~ a~~b
\d+\.\d+ ^\[a\]\s*$ .*foo.* a\|b \"x\" \(x\) handlers[name](event) grid[0][1] app/[id]/page.tsx vec![a](b)
*~ .#* **kwargs int** foo_* .* Vec<std::string::String> <me@example.org> http://a.b/_x_/*y*/__z__?a=1&copy=2
""".split()  # noqa: SIM905 (a raw string spares the backslashes)
code = st.lists(st.sampled_from([*CODE, "and", "or"]), min_size=1, max_size=6)


@pytest.mark.parametrize("word", CODE)
def test_code_keeps_every_character(word):
    assert drawn(f"See {word} and {word}, or ({word}).", 200) == [f"See {word} and {word}, or ({word})."]


@settings(max_examples=300, derandomize=True)
@given(code, st.sampled_from(["see {}", "- see {}", "## see {}", "> see {}", "**bold** {} *slanted*"]))
def test_any_code_keeps_every_character_in_any_block(words, block):
    assert " ".join(words) in drawn(block.format(" ".join(words)), 400)[0]


@settings(max_examples=100, derandomize=True)
@given(code)
def test_code_keeps_every_character_in_a_table(words):
    cell = " ".join(words).replace("\\|", "")
    assert drawn(f"| a | b |\n|-|-|\n| {cell} | x |", 400)[2:] == [f"{cell} │ x"]


@pytest.mark.parametrize(
    "text",
    [
        "rename _id to id_ here",
        "_id becomes plain id_",
        "Files _app.tsx and _document.tsx and class_ or type_",
        "the _private and from_ fields, _a/b_ or _x, y_",
        "char *p, int* q",
        "f(Node *left, Node* right) and char **argv, char** envp",
        "int *count and size_t* n",
        "*~ and .#*",
        "*$py.class and foo*",
    ],
)
def test_the_marks_of_two_names_do_not_pair(text):
    assert drawn(text, 200) == [text]


@pytest.mark.parametrize("path", [r"C:\a\_b.py", r"src\__init__.py", r"..\.git\#x", r"\\server\share"])
@pytest.mark.parametrize("link", ["[w]({})", "[w](<{}>)", '[w]({} "Title")'])
def test_a_links_path_keeps_its_backslashes(link, path):
    assert drawn(link.format(path)) == [f"w ({path})"]


def test_a_pipe_or_a_tag_in_a_cells_code_is_code():
    assert [re.split(" +│ ", row) for row in drawn("| `a|b` | c |\n|-|-|\n| `x || y` | `<br>` |")[::2]] == [
        ["a|b", "c"],
        ["x || y", "<br>"],
    ]


@pytest.mark.parametrize(
    ("text", "shown", "word", "look"),
    [
        ("**pkg/__init__.py**", "pkg/__init__.py", "init", "bold"),
        ("**see src/*.ts** now", "see src/*.ts now", "ts", "bold"),
        ("**src/**, **.env** and **/api/users**", "src/, .env and /api/users", "api", "bold"),
        ("(**Note:** it's *so*.)", "(Note: it's so.)", "so", "italic"),
        ("**A**pply, non-**stop**, **in**/**out**", "Apply, non-stop, in/out", "out", "bold"),
        ("__two words__ and __Note__", "two words and Note", "Note", "bold"),
        ("_one_, _two words_—*three*'s", "one, two words—three's", "two", "italic"),
        ("***both*** and **_both_**", "both and both", "both", "italic"),
        ('*"A sentence."* **`code`**: x', '"A sentence." code: x', "code", "bold"),
        ("这是**重点**内容，*斜体*。", "这是重点内容，斜体。", "重点", "bold"),
        ("[**docs**](a.md) **[b](c.md)** _[d](e.md)_", "docs (a.md) b (c.md) d (e.md)", "docs", "bold"),
        ("_A line of its own_", "A line of its own", "line", "italic"),
        ("So _it is done._ See _a.py_", "So it is done. See a.py", "done", "italic"),
        ("*well, not so* *C#* *~5 s* **an int**", "well, not so C# ~5 s an int", "not", "italic"),
        ("~~old~~, 2*3*4", "old, 2*3*4", "old", "strike"),
    ],
)
def test_emphasis_is_still_drawn(text, shown, word, look):
    assert drawn(text) == [shown] and getattr(style_of(text, word), look)


def test_an_escape_of_markup_is_still_one():
    assert drawn("1\\. \\*a\\* my\\_name \\[b\\] \\$5\n\\# c") == ["1. *a* my_name [b] $5", "# c"]


def test_an_underlined_heading_is_a_heading():
    assert rows(pages_of("One\n===\n\nTwo\n---\ntext")) == rows(pages_of("# One\n\n## Two\ntext"))


def test_the_start_of_a_list_or_a_rule_under_a_paragraph_makes_no_heading():
    assert not style_of("Steps\n-", "Steps").bold
    assert drawn("one\ntwo\n---", 10) == ["one", "two", "─" * 10]


@pytest.mark.parametrize("use", ["[docs][The ref]", "[docs][the  REF]", "[docs][]", "[docs]"])
@pytest.mark.parametrize("between", [0, 3000])
def test_a_reference_link_finds_its_target_on_any_page(use, between):
    label = "the ref" if "ref" in use.lower() else "docs"
    body, definition = f"See {use}.\n\n" + "More.\n\n" * between + "End", f'[{label}]: <http://a.b/c> "Title"'
    for text in (f"{body}\n\n{definition}\n", f"{definition}\n\n{body}"):
        assert [row for row in drawn(text) if row not in ("", "More.")] == ["See docs (http://a.b/c).", "End"]


@pytest.mark.parametrize("others", [0, 1500])
def test_a_reference_link_in_a_table_gets_the_width_that_it_is_drawn_in(others):
    plain = "| x | y |\n" * others
    table = f"| a | b |\n|-|-|\n{plain}| [docs][1] | y |\n{plain}\n[1]: https://a.example/docs"
    shown = [row for row in drawn(table) if "│" in row]
    assert "docs (https://a.example/docs) │ y" in shown and len({row.index("│") for row in shown}) == 1


@pytest.mark.parametrize("text", ["[1]: http://a.b", "[error] it\n[error]: failed", "grid[0][1]\n[1]: http://a.b"])
def test_a_definition_that_no_link_uses_stays_text(text):
    assert drawn(text) == text.split("\n")


URL = "https://example.org/" + "long_(path)/" * 12 + "?a=1&b=*2"


def links_of(text, width=40):
    found = {}
    for piece in (piece for row in rows(pages_of(text), width) for piece in row.pieces):
        if piece.style and piece.style.link:
            found[piece.style.link] = found.get(piece.style.link, "") + piece.text
    return found


@pytest.mark.parametrize(
    "place",
    [
        "Open {}.",
        "({})",
        "<{}>",
        "[docs]({})",
        "`{}`",
        "**{}**",
        "```sh\ncurl '{}'\n```",
        "| a | b |\n|-|-|\n| {} | x |",
    ],
)
def test_a_url_longer_than_the_row_is_one_link_to_what_is_shown(place):
    assert links_of(place.format(URL)) == {URL: URL}


def test_words_that_look_like_a_url_lead_only_there():
    assert links_of("[https://a.org](https://b.org)") == {url: url for url in ("https://a.org", "https://b.org")}


@pytest.mark.parametrize(
    "text", ["[a](javascript:b)", "<file:///etc/passwd>", "https://exаmple.org", "http://a.b/\x1b]8"]
)
def test_only_a_plain_web_address_is_a_link(text):
    assert links_of(text) == {}


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.sampled_from([*"a/;()[]<>* \x1b\x07\x9c\\\n", "http://a", "&#27;", "&#x9c;", "]("]), max_size=20))
def test_no_target_differs_from_its_text_or_holds_a_control(parts):
    for target, shown in links_of("http://b/" + "".join(parts)).items():
        assert re.fullmatch("[!-~]+", target) and not shown.replace(target, "")
