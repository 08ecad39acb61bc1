"""Where an agent does not ask, so that a mode cannot do all that it stands for."""

from signoff.core.modes import Mode
from signoff.core.value import Value


class AskingGap(Value):
    label: str
    """Follows the mode's name wherever that is shown."""
    fact: str
    """What the agent does, as a sentence about it with no subject."""
    modes: tuple[Mode, ...] = (Mode.ASK, Mode.EDITS, Mode.PLAN)
    """Those that it weakens."""
    only_in_git: bool = False


NEVER_ASKS = AskingGap("not enforced", "edits files and runs commands without asking", tuple(Mode))
UNKNOWN_MODE = AskingGap("if the agent asks", "may act without asking")
UNTRIED = AskingGap(UNKNOWN_MODE.label, "has not asked about anything yet")
"""Of an agent that has no choice of modes, and that we do not know."""
EDITED_UNASKED = AskingGap("but not for all edits", "has edited a file without asking", (Mode.ASK, Mode.PLAN))
