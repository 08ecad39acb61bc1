"""The lines that offer the sandbox where cards no longer protect. They are empty on a system that has none."""

import sys

_IS_POSSIBLE = sys.platform == "linux"
IN_THE_APP = "With /sandbox, nothing of yours changes until you apply it." * _IS_POSSIBLE
IN_A_SCRIPT = "With --sandbox, nothing of yours changes until you apply it." * _IS_POSSIBLE
