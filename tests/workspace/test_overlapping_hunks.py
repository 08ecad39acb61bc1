"""The hunks that a conflict is blamed on, against git's own merge."""

import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.core.diffs import compare
from signoff.workspace.applying.hunks import overlapping, with_hunks

_edits = st.dictionaries(
    st.integers(0, 23), st.sampled_from(["", "x{}\n", "y{}\n", "line {0}\nafter {0}\n"]), max_size=5
)


def text(edits):
    return "".join(edits.get(number, "line {}\n").format(number) for number in range(24))


@settings(max_examples=40)
@given(_edits, _edits)
def test_the_other_hunks_merge_and_each_that_is_named_does_not(tmp_path_factory, own, users):
    folder, old, new, other = tmp_path_factory.mktemp("merge"), text({}), text(own), text(users)
    hunks = compare(old, new)

    def merges(taken):
        sides = {"users": other.encode(), "base": old.encode(), "own": with_hunks(old.encode(), new.encode(), taken)}
        for name, data in sides.items():
            (folder / name).write_bytes(data)
        return subprocess.run(["git", "merge-file", "-q", *sides], cwd=folder).returncode == 0

    named = overlapping(old.encode(), other.encode(), hunks)
    assert merges([hunk for index, hunk in enumerate(hunks) if index not in named])
    assert not any(merges([hunks[index]]) for index in named)
