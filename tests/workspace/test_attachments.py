import os
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.core.failure import SignoffError
from signoff.core.mentions import Source
from signoff.workspace import attachments
from tests.workspace.project import put

PNG = b"\x89PNG\r\n\x1a\n\0\0"


def attachments_of(text, project, takes_images):
    mentions = attachments.mentions_in(text, Source.TYPED.times(text.count("@")), project)
    return attachments.attachments_of(mentions, takes_images)


@pytest.fixture(autouse=True)
def files(project, home):
    put(project, {"a.py": "code", "src/b c.txt": b"S\xe3o Paulo", "Makefile": "", "shot": PNG, "a.out": b"\0\1"})
    put(home, {"notes": "mine"})
    os.mkfifo(project / "pipe")
    (project / "big.txt").touch()
    os.truncate(project / "big.txt", attachments.ATTACHMENT_LIMIT + 1)


def test_text_and_images_are_attached_once_each(project):
    found = attachments_of('see @"src/b c.txt", @shot and @./shot and @~/notes', project, True)
    assert [(one.name, one.mime, one.data) for one in found] == [
        ("src/b c.txt", "text/plain", "São Paulo".encode()),
        ("shot", "image/png", PNG),
        ("~/notes", "text/plain", b"mine"),
    ]


@pytest.mark.parametrize(
    "text", ["@a.py", "(@a.py)", "is it @a.py?", "@a.py:1", "@a.py's end", "```\n@x.py\n```\n@a.py"]
)
def test_a_mention_is_found_among_punctuation(project, text):
    assert [one.path for one in attachments_of(text, project, False)] == [str(project / "a.py")]


@pytest.mark.parametrize(
    "text",
    [
        "write to me@a.py or ask @alice.",
        "`@missing.py` and `` x @a.py ``",
        "~~~\n@missing.py\n~~~",
        "```python\n@a.py",
        '@dataclass\n@pytest.mark.parametrize("a", [])\n@app.route("/a.py")\n@functools.cache',
        "npm i @types/node @scope/package/index.js",
        "import x from '@/components/x.ts' or @/components/x.ts",
        "@@ -1,2 +1,2 @@\nx = a @ b",
        'var path = @"C:\\temp";',
        "look in @src/",
    ],
)
def test_pasted_code_and_addresses_never_block_a_prompt(project, text):
    assert attachments_of(text, project, False) == ()


@pytest.mark.parametrize(
    ("mention", "why"),
    [
        ("missing.py", "no such file"),
        ("src/missing", "no such file"),
        ('"not here"', "no such file"),
        ("a.out", "binary"),
        ("big.txt", "the limit is 20 MB"),
        ("pipe", "a pipe"),
        ("shot", "does not take images"),
    ],
)
def test_what_cannot_be_attached_is_named(project, mention, why):
    with pytest.raises(SignoffError, match=why) as refusal:
        attachments_of(f"read @{mention} now", project, False)
    assert refusal.value.failure.what == "Cannot attach " + mention.strip('"')


@pytest.mark.parametrize("dropped", ["'{}/src/b c.txt' ", "{}/src/b\\ c.txt "])
def test_a_dropped_file_is_named_as_for_a_shell(project, dropped):
    assert [one.data for one in attachments_of("@" + dropped.format(project), project, False)] == ["São Paulo".encode()]


def test_data_full_of_signs_costs_few_looks_at_the_disk(project, monkeypatch):
    looks, lexists = [], os.path.lexists
    monkeypatch.setattr(os.path, "lexists", lambda path: looks.append(path) or lexists(path))
    text = "".join(f'{{"@id":"{number}"}} @word {number}\n' for number in range(20_000))
    assert [one.name for one in attachments_of(text + "@a.py", project, False)] == ["a.py"]
    assert len(looks) < 2000


@given(st.lists(st.sampled_from(["```", "~~~~", "```py", "@a.py", "@x @a.py `@a.py`", "", "text"])), st.randoms())
def test_passing_over_lines_finds_what_reading_each_one_does(project, lines, random):
    sources, fence, expected = [], "", None
    for line in lines:
        own = [random.choice([Source.TYPED, *[Source.PASTED] * 3]) for _ in range(line.count("@"))]
        sources += own
        if line.startswith(("```", "~~~")):
            fence = line[:3] if not fence else "" if line.startswith(fence) else fence
        elif own and not fence and own[len(own) > 1] is Source.TYPED:
            expected = "a.py"
    with patch.multiple(attachments, _STRIDE=7, _LOOKED_AT=1):
        found = attachments.mentions_in("\n".join(lines), bytes(sources), project)
    assert [mention.name for mention in found] == [expected] * bool(expected)


def test_the_looks_at_the_disk_end_at_the_limit_of_signs(project, monkeypatch):
    looks = []
    monkeypatch.setattr(os.path, "lexists", looks.append)
    monkeypatch.setattr(attachments, "MOST_SIGNS", 100)
    assert not attachments_of("".join(f"@word{number}\n" for number in range(1000)), project, False)
    assert len(looks) == 100


def test_the_number_of_attachments_has_a_limit(project):
    put(project, {"lines": "a\n" * 1001})
    mentions = [f"@lines:{number}" for number in range(1, 1002)]
    assert len(attachments_of(" ".join(mentions[:-1]), project, False)) == 1000
    with pytest.raises(SignoffError, match="at most 1,000 attachments"):
        attachments_of(" ".join(mentions), project, False)


def test_all_attachments_together_have_a_limit(project, monkeypatch):
    monkeypatch.setattr(attachments, "TOTAL_LIMIT", 10)
    with pytest.raises(SignoffError, match="Cannot attach shot"):
        attachments_of("@a.py @shot", project, True)


SPELLED = {
    "Shot 1.txt": [
        "'{}/Shot 1.txt'",
        '"{}/Shot 1.txt"',
        "{}/Shot\\ 1.txt",
        "{}/Shot 1.txt",
        "“Shot 1.txt”",
        "Shot 1.txt",
    ],
    "50% (b).txt": ["file://{}/50%25%20(b).txt", "file://localhost{}/50%25%20%28b%29.txt", "50%\\ \\(b\\).txt"],
    "it's.txt": ["it's.txt", "'it'\\''s.txt'", "'it'\"'\"'s.txt'", "it\\'s.txt", "it’s.txt"],
    'a"b.txt': ["'a\"b.txt'", 'a\\"b.txt', '"a\\"b.txt"'],
    "cafe\u0301/re\u0301sume\u0301.txt": ["café/résumé.txt", "file://{}/caf%C3%A9/r%C3%A9sum%C3%A9.txt"],
    "né.txt": ["ne\u0301.txt"],
    "at 9.41\u202fPM.txt": ['"at 9.41 PM.txt"', "{}/at\\ 9.41\u202fPM.txt"],
    "src/[id]/page.tsx": ["src/[id]/page.tsx", "src\\[id]\\page.tsx"],
    "wow!": ["wow!"],
    "log:10": ["log:10", '"log:10"'],
    "12:30.txt": ["12:30.txt"],
}


@pytest.mark.parametrize(("name", "spelled"), [(name, each) for name, forms in SPELLED.items() for each in forms])
def test_a_name_works_as_people_and_terminals_spell_it(project, name, spelled):
    put(project, {name: "one\ntwo\nthree\n", "log": "another file"})
    mention = "@" + spelled.format(project)
    for text in ("{} ", "see {}.", "({}), ok?", "**{}**", "看{}，好", "{}—this", "{}, @Makefile", "is {} a.py?"):
        assert attachments_of(text.format(mention), project, False)[0].data == b"one\ntwo\nthree\n", text
    for text in ("{}:2", "({}:2-2).", "{}#L2 and"):
        assert attachments_of(text.format(mention), project, False)[0].data.endswith(b"3 lines]\ntwo\n"), text


@pytest.mark.parametrize("spelled", ["'{}/no such.png'", "{}/no\\ such.png", "file://{}/no%20such.png"])
def test_a_dropped_file_that_is_gone_is_named(project, spelled):
    with pytest.raises(SignoffError, match="no such file") as refusal:
        attachments_of(f"@{spelled.format(project)} what is this?", project, True)
    assert refusal.value.failure.what == f"Cannot attach {project}/no such.png"


@pytest.fixture
def numbered(project):
    put(project, {"n m.txt": (lines := "".join(f"line {number}\n" for number in range(1, 31))), "n.txt": lines})


@pytest.mark.parametrize(
    ("mention", "first", "last"),
    [
        *((f"n.txt{lines}", 10, 20) for lines in (":10-20", "#L10-L20", "#L10-20", "#10-20", ":10–20", ":10..20")),
        *((f"n.txt{lines}", 10, 10) for lines in (":10", "#L10", ":10:5", ":10:5: error", ":10.", ":10's", ":10的")),
        *((mention, 1, 30) for mention in ('"n m.txt":1-30', '"n m.txt:1-30"', "n.txt#L1C2-L30C4")),
        ("n.txt:28-", 28, 30),
    ],
)
def test_a_range_attaches_just_those_lines_and_says_which(project, numbered, mention, first, last):
    (found,) = attachments_of(f"see @{mention} now", project, False)
    heading, *lines = found.data.decode().splitlines()
    numbers = f"{first}-{last}" if first < last else str(first)
    assert lines == [f"line {number}" for number in range(first, last + 1)]
    assert f" {numbers} of n" in heading and "30 lines" in heading and found.name.endswith(f".txt:{numbers}")


def test_each_range_of_a_file_is_attached_once(project, numbered):
    found = attachments_of("@n.txt:1-2,@n.txt:5 @./n.txt#L5", project, False)
    assert [one.name for one in found] == ["n.txt:1-2", "n.txt:5"]


@pytest.mark.parametrize(
    ("mention", "why"),
    [
        *((f"n.txt:{lines}", "only 30 lines") for lines in ("31", "25-31", "40-50", "31-")),
        *((f"n.txt:{lines}", "count from 1") for lines in ("0", "0-5", "20-10")),
        *((f"n.txt:{lines}", "no range") for lines in ("1-x", "1-2,5-6", "10,20", "-5", "1-2-3", "5+3", "9" * 5000)),
        ("Makefile:1", "only 0 lines"),
        ("shot:1", "an image"),
        ("missing.py:1-2", "no such file"),
    ],
    ids=lambda value: value[:20],
)
def test_lines_that_the_file_lacks_are_an_error(project, numbered, mention, why):
    with pytest.raises(SignoffError, match=why):
        attachments_of(f"@{mention}", project, True)


@pytest.mark.parametrize("data", [b"a\r\nb\r\nc", b"a\rb\rc", b"a\x0c\r\xe2\x80\xa8\nb\nc", "a\nb\nc".encode("utf-16")])
def test_lines_are_counted_as_an_editor_counts_them(project, data):
    put(project, {"n.txt": data})
    assert attachments_of("@n.txt:2-3", project, False)[0].data.split(b"]\n")[1].split() == [b"b", b"c"]
