"""What the screen needs from the store before its first frame."""

from signoff.core.value import Value
from signoff.session.services import Services
from signoff.store.config import Config

AUTO = "auto"
THEMES = (AUTO, "dark", "light", "terminal")
THEME_KEY, BACKGROUND_KEY = "theme", "background"


class Start(Value):
    theme: str = "dark"
    background: str = "dark"
    """What the terminal's is taken for, until it has answered."""
    first_run: bool = False
    """No agent was found, so there is none to start."""


def check_theme(config: Config) -> None:
    if config.theme and config.theme not in THEMES:
        raise config.error("theme", f"there is no theme {config.theme}", f"Use one of: {', '.join(THEMES)}.")


async def starting_theme(services: Services) -> str:
    if services.environment.get("NO_COLOR"):
        return "terminal"
    theme = services.config.theme or await services.store.recall(THEME_KEY)
    return theme if theme and theme in THEMES else AUTO


async def likely_background(services: Services) -> str:
    """The last one that a terminal reported. Some terminals also give its number among the sixteen colours."""
    is_light = services.environment.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
    last = await services.store.recall(BACKGROUND_KEY)
    return last if last in ("dark", "light") else "light" if is_light else "dark"
