import os

import pytest

from signoff.core.failure import SignoffError
from signoff.core.mentions import Source
from signoff.workspace import attachments
from tests.workspace.project import put

PNG = b"\x89PNG\r\n\x1a\n\0\0"


def attachments_of(text, project, takes_images):
    mentions = attachments.mentions_in(text, (Source.TYPED,) * text.count("@"), project)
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
    "text", ["@a.py", "(@a.py)", "is it @a.py?", "@a.py:12", "@a.py's end", "```\n@x.py\n```\n@a.py"]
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


def test_all_attachments_together_have_a_limit(project, monkeypatch):
    monkeypatch.setattr(attachments, "TOTAL_LIMIT", 10)
    with pytest.raises(SignoffError, match="Cannot attach shot"):
        attachments_of("@a.py @shot", project, True)
