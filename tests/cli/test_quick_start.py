import subprocess
import sys

PROGRAM = """
import dataclasses
import pytest
from signoff.cli.quick_start import tune_interpreter

tune_interpreter()

@dataclasses.dataclass(frozen=True, slots=True, order=True)
class Point:
    x: int
    seen: tuple = dataclasses.field(default_factory=tuple, compare=False)

assert Point(1) == Point(x=1, seen=(2,)) < dataclasses.replace(Point(1), x=2)
assert len({Point(1), Point(1), Point(2)}) == 2
assert repr(Point(1)) == "Point(x=1, seen=())"
with pytest.raises(dataclasses.FrozenInstanceError):
    Point(1).x = 2
with pytest.raises(dataclasses.FrozenInstanceError):
    del Point(1).x
with pytest.raises(TypeError, match="missing 1 required"):
    Point()
"""


def test_dataclasses_behave_as_ever_when_their_methods_are_compiled_late():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
