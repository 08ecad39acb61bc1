"""What the screen needs from the store before its first frame."""

from signoff.core.value import Value
from signoff.session.services import Services
from signoff.store.config import Config

AUTO = "auto"
THEMES = (AUTO, "dark", "light", "terminal")
THEME_KEY, BACKGROUND_KEY, VIM_KEY = "theme", "background", "vim"


class Start(Value):
    theme: str = "dark"
    background: str = "dark"
    """What the terminal's is taken for, until it has answered."""
    first_run: bool = False
    """No agent was found, so there is none to start."""
    uses_vim: bool = False


def check_theme(config: Config) -> None:
    if config.theme and config.theme not in THEMES:
        raise config.error("theme", f"there is no theme {config.theme}", f"Use one of: {', '.join(THEMES)}.")


async def load_start(services: Services, *, first_run: bool) -> Start:
    uses_vim = services.config.vim
    if uses_vim is None:
        uses_vim = await services.store.recall(VIM_KEY) == "on"
    return Start(await _starting_theme(services), await _likely_background(services), first_run, uses_vim)


async def _starting_theme(services: Services) -> str:
    if services.environment.get("NO_COLOR"):
        return "terminal"
    theme = services.config.theme or await services.store.recall(THEME_KEY)
    return theme if theme and theme in THEMES else AUTO


async def _likely_background(services: Services) -> str:
    """The last one that a terminal reported. Some terminals also give its number among the sixteen colours."""
    is_light = services.environment.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
    last = await services.store.recall(BACKGROUND_KEY)
    return last if last in ("dark", "light") else "light" if is_light else "dark"
