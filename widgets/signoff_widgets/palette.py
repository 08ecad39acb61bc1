"""The colours of each theme, by meaning. Widgets that draw their own lines take them from here."""

from typing import Any

from textual.app import App

from signoff.core.value import Value


class Palette(Value):
    """Each value is a Rich colour. Colour is never the only sign of a meaning."""

    name: str
    dark: bool
    background: str
    surface: str
    """Behind code and the user's messages."""
    selection: str
    text: str
    muted: str
    border: str
    accent: str
    good: str
    warning: str
    bad: str
    added: str
    """Behind an added line, and behind its changed words."""
    added_word: str
    removed: str
    removed_word: str
    keyword: str
    string: str
    number: str
    function: str


# fmt: off
DARK = Palette(
    "dark", dark=True, background="#14161b", surface="#1d2027", selection="#33405c", text="#d7dae0",
    muted="#868d9b", border="#3b414e", accent="#7aa9f7", good="#86c98b", warning="#e5b567", bad="#f0797f",
    added="#182b1f", added_word="#265434", removed="#341c20", removed_word="#672b32",
    keyword="#c49bf0", string="#a3cf8a", number="#eda874", function="#6fc3df",
)
LIGHT = Palette(
    "light", dark=False, background="#fcfcfa", surface="#eff0ee", selection="#c9dbf7", text="#23272e",
    muted="#666d79", border="#c3c7cd", accent="#1f5fc4", good="#1c7a36", warning="#8f6000", bad="#c22a34",
    added="#e4f6e7", added_word="#aee5b8", removed="#fdeaea", removed_word="#f6b9bb",
    keyword="#7d35c1", string="#2f6f1f", number="#a94c09", function="#0a6a8a",
)
# The terminal's own sixteen colours, which have no tints: "default" means that bold or reverse must carry the meaning.
TERMINAL = Palette(
    "terminal", dark=True, background="default", surface="default", selection="default", text="default",
    muted="bright_black", border="bright_black", accent="blue", good="green", warning="yellow", bad="red",
    added="default", added_word="default", removed="default", removed_word="default",
    keyword="magenta", string="green", number="yellow", function="cyan",
)
# fmt: on
PALETTES = {palette.name: palette for palette in (DARK, LIGHT, TERMINAL)}


def palette_of(app: App[Any]) -> Palette:
    """Themes are registered under their palette's name."""
    return PALETTES.get(app.theme, DARK)
