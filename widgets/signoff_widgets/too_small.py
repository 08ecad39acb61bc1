"""Says why nothing can be allowed. It lies over the top of its screen, so that it has room in any window."""

from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from signoff.core.guard import Ignored
from signoff_widgets.drawing.prose import prose
from signoff_widgets.drawing.strips import fit, span
from signoff_widgets.drawing.styles import styles_in


class TooSmall(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "TooSmall { layer: notice; dock: top; height: auto; display: none; background: $background; }"

    def __init__(self, way_out: str) -> None:
        """`way_out` names the keys that still work."""
        super().__init__()
        self._text = f"{Ignored.TOO_SMALL}. {way_out}"

    def _rows(self, width: int) -> list[Strip]:
        styles = styles_in(self.app)
        return prose(self._text, max(1, width), styles.warning + styles.bold)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._rows(width))

    def render_line(self, y: int) -> Strip:
        rows = self._rows(self.size.width)
        return fit(rows[y] if y < len(rows) else span(""), self.size.width).apply_style(self.rich_style)
