"""The libraries that drawing a reply needs. They are left out of start-up, and would stall its first frame."""

from signoff_widgets.lexers import lexer_for
from signoff_widgets.markdown.inline import parser


def load_parsers() -> None:
    """For a thread, once the screen is up."""
    parser()
    lexer_for("text")
