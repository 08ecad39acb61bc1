"""The modes that the emulator knows, numbered as pyte does: a private (DEC) mode is shifted left by five bits."""


def private(number: int) -> int:
    return number << 5


INSERT = 4
NEW_LINE = 20
APPLICATION_CURSOR = private(1)
REVERSE_VIDEO = private(5)
ORIGIN = private(6)
AUTOWRAP = private(7)
CURSOR_VISIBLE = private(25)
REVERSE_WRAP = private(45)
MOUSE_PRESSES = private(9)
MOUSE_CLICKS = private(1000)
MOUSE_DRAGS = private(1002)
MOUSE_MOVES = private(1003)
FOCUS_REPORTS = private(1004)
SGR_MOUSE = private(1006)
BRACKETED_PASTE = private(2004)
SYNCHRONIZED = private(2026)

COLUMNS_132 = private(3)
ALTERNATE = private(47)
ALTERNATE_CLEARED = private(1047)
SAVED_CURSOR = private(1048)
ALTERNATE_WITH_CURSOR = private(1049)

MOUSE_TRACKING = frozenset({MOUSE_PRESSES, MOUSE_CLICKS, MOUSE_DRAGS, MOUSE_MOVES})
ALTERNATE_SCREENS = frozenset({ALTERNATE, ALTERNATE_CLEARED, ALTERNATE_WITH_CURSOR})
SWITCHES = MOUSE_TRACKING | {
    *(INSERT, NEW_LINE, APPLICATION_CURSOR, REVERSE_VIDEO, ORIGIN, AUTOWRAP, CURSOR_VISIBLE, REVERSE_WRAP),
    *(FOCUS_REPORTS, SGR_MOUSE, BRACKETED_PASTE, SYNCHRONIZED),
}
"""Those that are kept in `Screen.mode`."""
