"""The palettes as Textual themes, so that styles can say `$muted` or `$line`."""

from typing import Any

from textual.app import App
from textual.theme import BUILTIN_THEMES, Theme

from signoff_widgets.palette import PALETTES, TERMINAL, Palette


def _theme(palette: Palette) -> Theme:
    ansi = palette is TERMINAL

    def css(colour: str) -> str:
        return f"ansi_{colour}" if ansi else colour

    selected = {"background": "ansi_blue", "foreground": "ansi_bright_white"} if ansi else {}
    variables = {
        **(BUILTIN_THEMES["ansi-dark"].variables if ansi else {}),
        "muted": css(palette.muted),
        "line": css(palette.border),
        "selection": selected.get("background", palette.selection),
        "screen-selection-background": selected.get("background", palette.selection),
        "screen-selection-foreground": selected.get("foreground", palette.text),
        "input-selection-background": selected.get("background", palette.selection),
        "scrollbar": css(palette.border),
        "scrollbar-hover": css(palette.muted),
        "scrollbar-active": css(palette.accent),
        "scrollbar-background": css(palette.background),
    }
    return Theme(
        name=palette.name,
        primary=css(palette.accent),
        accent=css(palette.accent),
        success=css(palette.good),
        warning=css(palette.warning),
        error=css(palette.bad),
        foreground=css(palette.text),
        background=css(palette.background),
        surface=css(palette.surface),
        panel=css(palette.surface),
        dark=palette.dark,
        ansi=ansi,
        variables=variables,
    )


def install_themes(app: App[Any], chosen: str = "dark") -> None:
    """Call from the app's `__init__`, before any style is read."""
    for palette in PALETTES.values():
        app.register_theme(_theme(palette))
    app.theme = chosen
