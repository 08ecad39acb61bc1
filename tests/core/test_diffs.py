import difflib

from hypothesis import given
from hypothesis import strategies as st

from signoff.core.diffs import FileDiff, Hunk, apply_hunks, as_described, compare, parse_patch, split_lines
from signoff.core.tools import ChangeKind, FileChange

LINES = st.sampled_from(["a\n", "b\n", "c\r\n", "\n", "-- d\n", "++ e\n", "\\ f\n", "g\x0c\rh\n", "@@ -1 +1 @@\n"])
TEXTS = st.builds(lambda lines, end: "".join(lines) + end, st.lists(LINES, max_size=30), st.sampled_from(["", "z"]))


def numbered(count, changed=()):
    return "".join(f"{'new' if index in changed else 'old'} {index}\n" for index in range(count))


def unified(old, new, context):
    lines = difflib.unified_diff(split_lines(old), split_lines(new), "a/f", "b/f", n=context)
    return "".join(line if line[-1] == "\n" else line + "\n\\ No newline at end of file\n" for line in lines)


@given(TEXTS, TEXTS)
def test_the_hunks_turn_the_old_text_into_the_new(old, new):
    hunks = compare(old, new)
    assert apply_hunks(old, hunks) == new
    assert bool(hunks) == (old != new)
    for hunk in hunks:
        assert split_lines(new)[hunk.new_start :][: len(hunk.new_lines)] == hunk.new_lines


@given(TEXTS, TEXTS, st.integers(0, 3))
def test_a_patch_from_another_tool_applies_exactly(old, new, context):
    assert apply_hunks(old, parse_patch(unified(old, new, context))) == new


@given(st.sets(st.integers(0, 9)), st.data())
def test_any_subset_of_the_hunks_makes_only_its_own_changes(places, data):
    changed = [place * 10 for place in sorted(places)]
    hunks = compare(numbered(100), numbered(100, changed))
    picked = [index for index in range(len(changed)) if data.draw(st.booleans())]
    result = apply_hunks(numbered(100), [hunks[index] for index in picked])
    assert result == numbered(100, [changed[index] for index in picked])


@given(st.randoms(use_true_random=True), st.sampled_from([3, 100_000]))
def test_long_texts_round_trip_with_or_without_unique_lines(random, variety):
    old = [f"{random.randrange(variety)}\n" for _ in range(600)]
    new = ["first\n", *(line for line in old[300:] + old[:300] if random.random() > 0.02), "last\n"]
    assert apply_hunks("".join(old), compare("".join(old), "".join(new))) == "".join(new)


def test_scattered_changes_in_a_long_file_stay_small():
    diff = FileDiff("f", ChangeKind.EDIT, compare(numbered(20_000), numbered(20_000, set(range(0, 20_000, 100)))))
    assert (len(diff.hunks), diff.added, diff.removed) == (200, 200, 200)


def test_hunks_that_do_not_fit_exactly_are_refused():
    hunks = compare("a\nb\n", "a\nc\n")
    assert apply_hunks("a\r\nb\r\n", hunks) is None
    assert apply_hunks("x\na\nb\n", hunks) is None
    assert apply_hunks("a\nb\n", hunks * 2) is None
    assert apply_hunks("a\n", [Hunk(5, 5, ("+b\n",))]) is None


def test_a_hunk_never_joins_two_lines_into_one():
    assert apply_hunks("a", [Hunk(1, 1, ("+b\n",))]) is None
    assert apply_hunks("a\nb\n", [Hunk(0, 0, ("-a\n", "+c"))]) is None


def test_blank_lines_after_a_patch_are_not_context():
    assert apply_hunks("a\n\n", parse_patch("@@ -1,2 +1,2 @@\n-a\n+b\n\n\n\n")) == "b\n\n"


def test_changes_beyond_a_hunks_count_are_still_shown():
    assert parse_patch("@@ -1 +1 @@\n-a\n+b\n+c\n")[0].new_lines == ["b\n", "c\n"]


def test_a_change_without_a_diff_says_so():
    assert as_described(FileChange("/p/f"), "f").note == "no diff supplied"
    assert as_described(FileChange("/p/f", patch="Binary files differ\n"), "f").note == "no diff supplied"
    assert as_described(FileChange("/p/f", ChangeKind.CREATE, new_text="x\n"), "f").added == 1


def test_repetitive_text_is_kept_from_the_slow_matcher(monkeypatch):
    monkeypatch.setattr("signoff.core.diffs.SequenceMatcher", None)
    old, new = "x\n" + "a\n" * 490 + "x\n", "a\nb\n" * 245
    assert apply_hunks(old, compare(old, new)) == new


@given(TEXTS, TEXTS, st.integers(0, 200))
def test_the_hunks_are_right_however_little_effort_they_may_take(old, new, effort):
    assert apply_hunks(old, compare(old, new, effort)) == new


def test_a_few_edits_among_thousands_of_like_lines_are_shown_as_those_few():
    old = [f"{number % 7}\n" for number in range(20_000)]
    new = ["changed\n" if number % 4000 == 5 else line for number, line in enumerate(old)]
    diff = FileDiff("a", ChangeKind.EDIT, compare("".join(old), "".join(new)))
    assert (len(diff.hunks), diff.added, diff.removed) == (5, 5, 5)
