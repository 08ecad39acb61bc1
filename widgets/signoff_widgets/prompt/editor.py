"""The prompt. It has no bindings: the app gives it keys through `press`.

It is not a TextArea, which takes twice the time for each key and loads tree-sitter before the first frame.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from textual import events
from textual.geometry import Offset, Region, Size
from textual.selection import SELECT_ALL, Selection
from textual.strip import Strip
from textual.widget import Widget

from signoff.core.mentions import Sources, filled
from signoff.core.text import one_line
from signoff_widgets.drawing.strips import fit, span
from signoff_widgets.drawing.styles import styles_in
from signoff_widgets.prompt.completing import Completing
from signoff_widgets.prompt.draft import Chip, Draft, pasted, restored, with_line_feeds
from signoff_widgets.prompt.history import PromptHistory
from signoff_widgets.prompt.menu import CompletionMenu
from signoff_widgets.prompt.paste_editor import PasteEditor
from signoff_widgets.prompt.text_box import TextBox

if TYPE_CHECKING:
    from signoff_widgets.prompt.vim.keys import VimKeys

_GUTTER = 2
_MOST_ROWS = 12
_CHIP_HINT = "Alt+O opens it"


class PromptEditor(Widget):
    DEFAULT_CSS = """
    PromptEditor { width: 1fr; height: auto; }
    """
    ALLOW_SELECT = False  # it selects by itself, in the draft and not on the screen

    def __init__(self, menu: CompletionMenu, *, placeholder: str = "", id: str | None = None) -> None:
        super().__init__(id=id)
        self.on_change: Callable[[], None] = lambda: None
        self.on_mode_change: Callable[[], None] = lambda: None
        self.vim: VimKeys | None = None
        self._mode_shown = ("", False)
        self._placeholder = placeholder
        self._active = True
        self._box = TextBox(Draft())
        self._buffer = self._box.buffer
        self._history = PromptHistory()
        self._recalled: Draft | None = None
        self._expanded: str | None = None
        self._menu = menu
        menu.picked = self.accept_completion
        self.completion = Completing(self, self._buffer, menu)

    @property
    def draft(self) -> str:
        """The whole text, with chips expanded."""
        if self._expanded is None:
            self._expanded = self._buffer.draft.expanded
        return self._expanded

    @draft.setter
    def draft(self, text: str) -> None:
        self.set_draft(text, b"")

    @property
    def content(self) -> Draft:
        """Unlike `draft`, it costs nothing however much was pasted."""
        return self._buffer.draft

    @property
    def sources(self) -> Sources:
        """Where each `@` of `draft` came from."""
        return self._buffer.draft.expanded_sources

    def set_draft(self, text: str, sources: Sources) -> None:
        if text != self.draft or filled(text, sources) != self.sources:
            with self._editing():
                self._history.add(self._history.end_walk())
                self._buffer.replace(0, len(self._buffer.draft.text), restored(text, sources))

    @property
    def draft_to_keep(self) -> Draft:
        """What to store against a crash. During a walk in the history, that is the draft left behind, if any."""
        waiting = self._history.waiting_draft
        return waiting if waiting.text else self._buffer.draft

    @property
    def is_empty(self) -> bool:
        return not self._buffer.draft.text

    @property
    def row_count(self) -> int:
        return max(1, len(self._box.rows))

    @property
    def placeholder(self) -> str:
        return self._placeholder

    @placeholder.setter
    def placeholder(self, text: str) -> None:
        if text != self._placeholder:
            self._placeholder = text
            self.refresh()

    @property
    def active(self) -> bool:
        """Whether keys come here, which the cursor and the gutter show."""
        return self._active

    @active.setter
    def active(self, active: bool) -> None:
        if active != self._active:
            self._active = active
            self.completion.close()
            self.refresh()

    def use_vim(self, uses: bool, complain: Callable[[str], None]) -> None:
        with self._editing():
            if self.vim:
                self.vim.close()
                self.vim = None
            if uses:
                from signoff_widgets.prompt.vim.keys import VimKeys

                self.vim = VimKeys(self._buffer, complain)

    @property
    def takes_escape(self) -> bool:
        """Esc ends a mode of vim's, and does nothing else. With no draft to edit, it is always the app's."""
        return bool(self.vim and self._active and not self.vim.is_at_rest and not self.is_empty)

    def leave_vim_mode(self) -> None:
        if self.vim:
            with self._editing():
                self.vim.escape()

    async def press(self, event: events.Key) -> bool:
        """False if the key has no meaning here."""
        ordinary: events.Key | None = event
        if self.vim and not self.vim.is_inserting:
            with self._editing():
                ordinary = self.vim.press(event)
        return ordinary is None or await self._press_ordinary(ordinary)

    async def _press_ordinary(self, event: events.Key) -> bool:
        step = {"up": -1, "down": 1}.get(event.key, 0)
        if step and self._menu.items:
            self._menu.move(step)
        elif event.key == "alt+o":
            return self.open_chip()
        else:
            # Rows of an entry that was only just recalled do not hold up the walk.
            passing = self._buffer.draft is self._recalled and self._buffer.cursor == len(self._buffer.draft.text)
            if step and passing and self._walk(-step):
                return True
            with self._editing(completing=True):
                if event.character == ":":
                    self.completion.make_way_for_lines()
                taken = self._box.press(event)
            if not taken:
                return bool(step) and self._walk(-step)
            if self.completion.word:
                await asyncio.sleep(0)  # a completer that need not wait has answered before the next key
        return True

    def insert_text(self, text: str) -> None:
        """Keys that went elsewhere first."""
        with self._editing(completing=True):
            if self.vim:
                self.vim.begin_inserting()
            self._buffer.insert(restored(text))

    def paste(self, text: str) -> bool:
        """False if the draft has no room for it."""
        if not self._box.has_room_for(text):
            return False
        with self._editing():
            self._buffer.insert(pasted(with_line_feeds(text)))
        return True

    def attach(self, label: str, text: str) -> None:
        with self._editing():
            self._buffer.insert(Draft.of(Chip(text, f"[{one_line(label)}]")))

    def take(self) -> str:
        """Move the text into the history, and return it. A draft left behind by a walk in the history comes back."""
        draft, text = self._buffer.draft, self.draft
        with self._editing():
            self._buffer.load(self._history.end_walk())
            self._history.add(draft)
            if self.vim:
                self.vim.begin_inserting()
        return text

    def set_history(self, entries: list[str], sources_of: Callable[[str], Sources] = lambda _: b"") -> None:
        """Oldest first."""
        self._history.load(entries, sources_of)

    def chip_at_cursor(self) -> Chip | None:
        offset = self._chip_offset()
        return None if offset is None else self._buffer.draft.chip_at(offset)

    def open_chip(self) -> bool:
        """Open the chip at the cursor; False if there is none."""
        chip, offset, draft = self.chip_at_cursor(), self._chip_offset(), self._buffer.draft
        if chip is None or offset is None:
            return False

        def keep(text: str) -> None:
            if text != chip.text:
                edited = Draft.of(chip.holding(text) if text else "")
                with self._editing():
                    if self._buffer.draft is draft:
                        self._buffer.replace(offset, offset + 1, edited)
                    else:  # the app changed the draft meanwhile
                        self._buffer.insert(edited)

        self.app.push_screen(PasteEditor(chip, keep))
        return True

    def _chip_offset(self) -> int | None:
        draft, cursor = self._buffer.draft, self._buffer.cursor
        return next((offset for offset in (cursor, max(0, cursor - 1)) if draft.chip_at(offset)), None)

    def _walk(self, count: int) -> bool:
        entry = self._history.step(count, self._buffer.draft)
        if entry is None:
            return False
        with self._editing():
            self._buffer.load(entry)
        self._recalled = entry if self._history.walking else None
        return True

    @contextmanager
    def _editing(self, *, completing: bool = False) -> Iterator[None]:
        """Brings the menu, the screen and the app up to date with whatever is done inside."""
        before = self._buffer.draft
        yield
        changed = self._buffer.draft is not before
        self._expanded = None if changed else self._expanded
        if self.vim:
            self.vim.follow()
            completing &= self.vim.is_inserting
        if (mode := (self.vim.label if self.vim else "", self.takes_escape)) != self._mode_shown:
            self._mode_shown = mode
            self.on_mode_change()
        self.completion.follow(may_open=completing and changed, may_stay=completing)
        if self.is_attached:
            self._show()
        if changed:
            self.on_change()

    @property
    def menu_open(self) -> bool:
        return bool(self._menu.items)

    def accept_completion(self) -> bool:
        """False if nothing was inserted."""
        with self._editing(completing=True):
            return self.completion.accept()

    def _fit(self, width: int) -> int:
        self._box.fit(width - _GUTTER, max(1, min(_MOST_ROWS, self.app.size.height // 3)))
        return len(self._box.rows)

    def _show(self) -> None:
        rows = len(self._box.rows)
        # Laying out the screen costs more than all the rest of a key, so only a new height asks for it.
        self.refresh(layout=self._fit(self._box.width + _GUTTER) != rows)
        # Registered with the screen, so that the app copies and clears this selection like any other.
        selections = self.screen.selections
        if self._buffer.selection and self not in selections:
            self.screen.selections = {self: SELECT_ALL}
        elif not self._buffer.selection and self in selections:
            self.screen.selections = {}

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        return self._buffer.draft.part(self._buffer.selection.start, self._buffer.selection.stop).expanded, ""

    def selection_updated(self, selection: Selection | None) -> None:
        if self.text_selection is None and self._buffer.selection:
            self._buffer.move(self._buffer.cursor)
            self.refresh()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return self._fit(width)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._fit(self.size.width)
        if self._active:  # where an input method shows its candidates
            x, y = self._box.cursor_point
            self.app.cursor_position = self.content_region.offset + Offset(x + _GUTTER, y)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        styles, rows, width = styles_in(self.app), self._box.rows, self.size.width
        if y >= len(rows):
            return Strip.blank(width, self.rich_style)
        row = rows[y]
        if y == 0 and self.vim and not self.vim.is_inserting:
            sign = self.vim.label[0]
        elif y == 0:
            sign = "↑" if row.start else "›"
        else:
            sign = "↓" if y == len(rows) - 1 and row.end < len(self._buffer.draft.text) else " "
        line = Strip.join(
            [
                span(f"{sign} ", styles.key if self._active else styles.muted),
                self._box.draw(row, styles, cursor=self._active),
            ]
        )
        if self.is_empty:
            line += span(one_line(self._placeholder), styles.muted)
        elif self._active and row.start <= self._buffer.cursor <= row.last_stop and self.chip_at_cursor():
            room = width - line.cell_length
            line += span(_CHIP_HINT.rjust(room) if room > len(_CHIP_HINT) else "", styles.muted)
        return fit(line, width).apply_style(self.rich_style)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.refresh())

    def _point_at(self, event: events.MouseEvent, *, select: bool) -> None:
        x, y = event.screen_offset - self.content_region.offset
        with self._editing():
            self._buffer.move(self._box.offset_at(x - _GUTTER, y), select=select)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button == 1:
            self._point_at(event, select=event.shift)
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._point_at(event, select=True)

    def on_mouse_up(self) -> None:
        if self.app.mouse_captured is self:
            self.release_mouse()
            if not self._buffer.selection and self._buffer.draft.chip_at(self._buffer.cursor):
                self.open_chip()

    def on_mouse_scroll_up(self) -> None:
        with self._editing():
            self._box.move_rows(-1)

    def on_mouse_scroll_down(self) -> None:
        with self._editing():
            self._box.move_rows(1)
