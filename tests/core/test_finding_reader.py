import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.core.finding_reader.locations import FileNames
from signoff.core.finding_reader.reading import MOST_FINDINGS, read_findings
from signoff.core.line_tracking import follow_lines, line_sums

CHANGED = ("src/cart.py", "tax.py", "my notes.md", "app/[id]/page.tsx", "pkg/__init__.py", "Makefile")
NAMES = FileNames(CHANGED, ("lib/cart.py", "lib/money.py", "test"), ("/data/my copy", "/home/me/shop"))


def read(*messages):
    return read_findings(messages, NAMES)


def places(*messages):
    return [finding.where for finding in read(*messages)]


SPELLINGS = [
    *("src/cart.py:12", "`src/cart.py:12`", "**src/cart.py:12**", "**`src/cart.py`:12**", "./src/cart.py:12:5"),
    *("cart.py:12", "b/src/cart.py:12", "/data/my copy/src/cart.py:12", "/home/me/shop/src/cart.py:12"),
    *("[cart.py](/home/me/shop/src/cart.py:12)", "[src/cart.py:12](src/cart.py#L12)", "src/cart.py#L12"),
    *("[the total](file:///data/my%20copy/src/cart.py#L12)", "src/cart.py, line 12", "`src/cart.py` (line 12)"),
    *("Line 12 of `src/cart.py`", "src/cart.py(12,5)", "src/cart.py L12", "src\\cart.py:12", "@src/cart.py:12"),
    "In `cart.py`, the sum on line 12",
    *("`cart.py`, línea 12", "À la ligne 12 de `cart.py`", "cart.py, строка 12", "在src/cart.py:12中", "cart.py：12"),
    *("`cart.py` 第 12 行", "cart.pyの12行目"),
]


@pytest.mark.parametrize(
    ("written", "where"),
    [
        *((each, "src/cart.py:12") for each in SPELLINGS),
        *((f"tax.py{each}", "tax.py:3-9") for each in (":3-9", ":3–9", "#L3-L9", " lines 3 to 9", " (lines 3-9)")),
        ("`my notes.md:4`", "my notes.md:4"),
        ("/home/me/shop/app/[id]/page.tsx:7", "app/[id]/page.tsx:7"),
        ("pkg/\\_\\_init\\_\\_.py:1", "pkg/__init__.py:1"),
        ("Makefile:2", "Makefile:2"),
        ("lib/cart.py:5", "lib/cart.py:5"),
        ("money.py:5", "lib/money.py:5"),
        ("gone.py:5", "gone.py:5"),
        ("shop/tax.py:5", "tax.py:5"),
        ("/usr/lib/tax.py:5", "/usr/lib/tax.py:5"),
        ("`tax.py`", "tax.py"),
        ("A test of localhost:8080, http://example.org:80/a.py:3 or example.org:443 at 12:30", ""),
    ],
)
def test_a_location_is_read_however_it_is_written(written, where):
    assert places(f"- {written} is wrong.") == places(f"{written}: wrong.") == [where]


@pytest.mark.parametrize(
    ("review", "expected"),
    [
        (
            "## Findings\n\n- `tax.py:3` — Rounds twice.\n  Use Decimal.\n- No test covers it.\n\nFine otherwise.",
            [("tax.py:3", "Rounds twice.\n  Use Decimal."), ("", "No test covers it."), ("", "Fine otherwise.")],
        ),
        ("tax.py:3: One.\ntax.py:9: Two.", [("tax.py:3", "One."), ("tax.py:9", "Two.")]),
        ("```\ntax.py:3: One.\ntax.py:9: Two.\n```", [("tax.py:3", "One."), ("tax.py:9", "Two.")]),
        ("```markdown\n- tax.py:3: One.\n- Two.\n```", [("tax.py:3", "One."), ("", "Two.")]),
        (
            "### 1. Rounding\n- **File:** `tax.py`\n- **Line:** 3\n- **Fix:** Once.\n\n### 2. Names\n**Location:** "
            "cart.py:8\n\nUnclear.\n\n```python\n# tax.py:1\n\n- x\n```",
            [("tax.py:3", "Once."), ("src/cart.py:8", "Unclear.\n```python\n# tax.py:1\n\n- x\n```")],
        ),
        (
            "### tax.py\n- Line 3: One.\n- L9: Two.\n\n**src/cart.py**\n1. Lines 4-5: Three.",
            [("tax.py:3", "One."), ("tax.py:9", "Two."), ("src/cart.py:4-5", "Three.")],
        ),
        ("- `tax.py`:\n  - line 3: One.\n  - line 9: Two.", [("tax.py:3", "One."), ("tax.py:9", "Two.")]),
        (
            "1. **Rounds twice** (`tax.py:3`)\n\nIt loses a cent.\n\n2. **Slow** (`tax.py:9`)\n   - Unlike cart.py:2.",
            [("tax.py:3", "It loses a cent."), ("tax.py:9", "Unlike cart.py:2.")],
        ),
        (
            "Full review comments:\n\n- [P1] Round once — /home/me/shop/tax.py:3-4\n  It loses a cent.\n\n"
            "- [P2] Name it — /home/me/shop/src/cart.py:8-8\n  Unclear.",
            [("tax.py:3-4", "It loses a cent."), ("src/cart.py:8", "Unclear.")],
        ),
        (
            "| Where | What |\n|---|---|\n| tax.py:3 | One |\n| `cart.py` | line 8 | Two |",
            [("tax.py:3", "Where: tax.py:3 · What: One"), ("src/cart.py:8", "Two")],
        ),
        (
            "| # | File | Line(s) | Issue |\n|--|--|--|--|\n| 1 | `tax.py` | 3-4 | a \\| b |\n| 2 | | | No test |",
            [("tax.py:3-4", "Issue: a \\| b"), ("", "Issue: No test")],
        ),
        (
            "I read it.\n\n## Critical\n\n### 1. Rounds\n\n**File:** `tax.py:3`\n\nBecause:\n- it is early\n"
            "- the sum in cart.py:8 gets it\n\n**To reproduce**\n\nRun it.\n\n## ✅ What looks good\n\n"
            "- Names in `tax.py`\n\n| Severity | Count |\n|---|---|\n| High | 1 |\n\n**Verdict:** Not yet.",
            [
                (
                    "tax.py:3",
                    "Rounds\nBecause:\n- it is early\n- the sum in cart.py:8 gets it\n**To reproduce**\nRun it.",
                ),
                ("", "`tax.py`\n| Severity | Count |\n|---|---|\n| High | 1 |\n**Verdict:** Not yet."),
            ],
        ),
        (
            "## Fazit\n\nZwei Fehler.\n\n1. In `tax.py`, Zeile 3: Eins\n2. `cart.py` (Zeilen 8–9): Zwei",
            [("", "Zwei Fehler."), ("tax.py:3", "Eins"), ("src/cart.py:8-9", "Zwei")],
        ),
        (
            "## Critical\n\nThe sum in tax.py:3 is off.\n\nAlso cart.py:8 leaks.",
            [("tax.py:3", "is off."), ("src/cart.py:8", "leaks.")],
        ),
        (
            "File: tax.py\nLine: 3\nIssue: One\n\nFile: cart.py\nLine: 8\nIssue: Two",
            [("tax.py:3", "Issue: One"), ("src/cart.py:8", "Issue: Two")],
        ),
        (
            'Here:\n```json\n[{"file": "tax.py", "line": "3-4", "severity": "high", "message": "One"}]\n```\nDone.',
            [("tax.py:3-4", "severity: high\nOne"), ("", "Done."), ("", "Here:")],
        ),
        (
            '{"findings": [{"title": "One", "code_location": {"absolute_file_path": "/home/me/shop/tax.py", '
            '"line_range": {"start": 3, "end": 4}}}], "overall_correctness": "incorrect"}',
            [("tax.py:3-4", "One"), ("", "overall_correctness: incorrect")],
        ),
        ('{"tax.py": [{"line": 3, "comment": "One"}]}', [("tax.py:3", "One")]),
        (
            '{"location": "tax.py:3", "body": "One"}\n{"path": "tax.py", "line": 9}',
            [("tax.py:3", "One"), ("tax.py:9", "")],
        ),
        ('- tax.py:3: Set it:\n```json\n{"path": "tax.py"}\n```', [("tax.py:3", '{"path": "tax.py"}\n```')]),
        ("[LOW] tax.py:3 One\nError (tax.py:9): Two", [("tax.py:3", "One"), ("tax.py:9", "Two")]),
        ("tax.py:3\n\nOne.\n\nMore.\n\ntax.py:9\nTwo", [("tax.py:3", "One.\n\nMore."), ("tax.py:9", "Two")]),
        ("## Minor\n- tax.py:3: One\n- Issue: Two", [("tax.py:3", "Minor: One"), ("", "Minor: Issue: Two")]),
        ('{"file": "tax.py", "issue": "One", "issue": "Two"}', [("tax.py", "One"), ("tax.py", "Two")]),
        ("- tax.py:3: One\n\nNo tests.", [("tax.py:3", "One"), ("", "No tests.")]),
        ("No findings.", []),
        ("I reviewed the changes and found no issues.\n\n**What I checked:**\n- The tests\n\nLGTM!", []),
        ("No bugs found. It lacks a test.", [("", "It lacks a test.")]),
    ],
)
def test_a_review_is_cut_into_its_findings(review, expected):
    found = read(review)
    assert [each.where for each in found] == [where for where, _ in expected]
    assert [each.text[len(each.text) - len(end) :] for each, (_, end) in zip(found, expected, strict=True)] == [
        end for _, end in expected
    ]


def test_the_location_that_a_finding_starts_with_leaves_its_text():
    assert [each.text for each in read("- **`tax.py:3`**: One\n- **tax.py:4 is slow** here")] == [
        "One",
        "**tax.py:4 is slow** here",
    ]


def test_no_path_of_the_reviewers_copy_reaches_the_author():
    (found,) = read("- [P1] Round — /data/my copy/tax.py:3-4\n  See [it](/home/me/shop/src/cart.py:8).")
    assert found.text == "[P1] Round\n  See [it](src/cart.py:8)."


def test_what_was_said_along_the_way_is_kept_apart():
    found = read("I will read the files.", "tax.py:3 is wrong. Now the tests.", "That is all.")
    assert [(each.where, each.text[-9:]) for each in found] == [
        ("tax.py:3", "he tests."),
        ("", "t is all."),
        ("", "he files."),
    ]


def test_findings_past_the_limit_become_one():
    found = read("\n".join(f"- tax.py:{line}: word{line}" for line in range(1, 501)))
    assert len(found) == MOST_FINDINGS
    assert found[-1].text.splitlines() == [f"tax.py:{line}: word{line}" for line in range(MOST_FINDINGS, 501)]


@pytest.mark.parametrize(
    "unit", ["[", '{"a":', "[{\n", "`", "*", " ", "a/", "1", "line 1 ", "- a\n", "\n", "# ", "in ", "|"]
)
def test_a_long_run_of_one_thing_is_read(unit):
    assert any("end" in each.text for each in read(f"x{unit * 5000}\n{unit * 5000} end"))


WORD = "¤"
PIECES = [
    *("\n", "\n", "\n\n", "\n- ", "\n  - ", "\n1. ", "\n## ", "\n---\n", "\n```\n", "\n```json\n", "\n```md\n", "\n| "),
    *(" | ", "\n|---|\n", "\n## Strengths\n"),
    *("**", "`", ":", ": ", " ", " — ", "[", "](", ")", "{", "}", '"', "\n**Fix:** ", "\nFile: ", "Findings", "line 4"),
    *("tax.py", "gone.py:7", *SPELLINGS[:12], *[f" {WORD} "] * 12, WORD),
]
KEYS = st.sampled_from(["file", "line", "message", "end", "location", "findings", "tax.py", "other"])
VALUES = st.recursive(
    st.sampled_from([WORD, WORD, f"{WORD} tax.py:3", "tax.py", "tax.py:3", 3, None, True]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)
JSON = VALUES.map(lambda value: f"\n{json.dumps(value, ensure_ascii=False)}\n")


@settings(max_examples=200)
@given(st.lists(st.lists(st.sampled_from(PIECES) | JSON, max_size=25).map("".join), min_size=1, max_size=2))
def test_no_word_of_a_review_is_lost(messages):
    numbers = iter(range(10_000))
    messages = [re.sub(WORD, lambda _: f"word{next(numbers)}x", message) for message in messages]
    kept = " ".join(f"{each.path} {each.text}" for each in read(*messages))
    assert set(re.findall(r"word\d+x", kept)) == set(re.findall(r"word\d+x", " ".join(messages)))


@given(st.lists(st.sampled_from(["keep", "keep", "indent", "drop", "change", "insert"]), max_size=30), st.booleans())
def test_a_line_is_followed_through_any_edit(steps, moves_first):
    old = [f"line {number}\n" for number in range(len(steps))]
    new = []
    for line, step in zip(old, steps, strict=True):
        new += {"keep": [line], "indent": [f"  {line}"], "drop": [], "change": ["}\n"], "insert": ["}\n", line]}[step]
    new = [*new[1:], *new[:1]] if moves_first else new
    followed = follow_lines(line_sums("".join(old)), "".join(new), range(len(old) + 2))
    assert sorted(followed) == list(range(1, len(old) + 1))
    for number, (now, is_same) in followed.items():
        assert is_same == (steps[number - 1] not in ("drop", "change"))
        assert new[now - 1].strip() == old[number - 1].strip() if is_same else now <= len(new)


def test_a_line_among_equal_ones_is_followed_by_its_neighbours():
    old = "def a():\n  return 0\ndef b():\n  return 0\n"
    assert follow_lines(line_sums(old), f"def c():\n  return 0\n{old}", [2, 4]) == {2: (4, True), 4: (6, True)}
