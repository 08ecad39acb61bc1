"""The libraries that drawing a reply needs. They are left out of start-up, and would stall its first frame."""

from signoff_widgets.highlight import highlight
from signoff_widgets.markdown.inline import parser
from signoff_widgets.palette import DARK


def load_parsers() -> None:
    """For a thread, while the model thinks. After the first time it costs nothing."""
    parser()
    highlight("", "text", DARK)
