"""What the screen needs from the store before its first frame."""

from signoff.core.value import Value
from signoff.session.services import Services
from signoff.store.config import Config

THEMES = ("dark", "light", "terminal")
THEME_KEY = "theme"


class Start(Value):
    theme: str = "dark"
    first_run: bool = False
    """No agent was found, so there is none to start."""


def check_theme(config: Config) -> None:
    if config.theme and config.theme not in THEMES:
        raise config.error("theme", f"there is no theme {config.theme}", f"Use one of: {', '.join(THEMES)}.")


async def starting_theme(services: Services) -> str:
    if services.environment.get("NO_COLOR"):
        return "terminal"
    theme = services.config.theme or await services.store.recall(THEME_KEY)
    return theme if theme and theme in THEMES else "dark"
