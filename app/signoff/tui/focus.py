"""Who has the keyboard on the main screen. Textual's own focus is not used there."""

from enum import Enum, auto


class Focus(Enum):
    PROMPT = auto()
    CARD = auto()
    SHELL = auto()
    BROWSE = auto()
    SEARCH = auto()
