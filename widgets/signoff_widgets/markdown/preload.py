"""The libraries that drawing a reply needs. They are left out of start-up, and would stall its first frame."""

from signoff_widgets.highlight import highlight
from signoff_widgets.markdown.inline import parser
from signoff_widgets.palette import DARK


def load_parsers() -> None:
    """For a thread, once the screen is up."""
    parser()
    highlight("", "text", DARK)
