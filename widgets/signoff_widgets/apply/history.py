"""Asks for the message of a commit, and for the name of a branch. They say first what the commit will hold."""

from textual.events import Key
from textual.strip import Strip

from signoff.core.history import BranchPreview, BranchRequest, CommitPreview, Publishing
from signoff.core.text import count, one_line, reveal
from signoff_widgets.dialogs.allowing import AllowingDialog
from signoff_widgets.dialogs.dialog import Result
from signoff_widgets.drawing.field import FIELD_LIMIT, TOO_LONG, Field
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.prose import hanging, prose
from signoff_widgets.drawing.strips import span
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.window import Window
from signoff_widgets.keys import key_label
from signoff_widgets.prompt.draft import Draft, with_line_feeds
from signoff_widgets.prompt.text_box import TextBox

_LABEL = 11
_MESSAGE_ROWS = 5
_MOST_NAMED = 200
_THEN = {Publishing.KEEP: "Keep", Publishing.PUSH: "Push", Publishing.PULL_REQUEST: "Pull request"}


class _MessageDialog(AllowingDialog[Result]):
    """What was typed can be read from it even after Esc."""

    WIDTH = 88

    def __init__(self, title: str, message: str, allow_key: str) -> None:
        super().__init__(title, allow_key)
        self._box = TextBox(Draft.of(message))
        self._box.buffer.move(len(message))
        self._window = Window()

    @property
    def message(self) -> str:
        return self._box.buffer.draft.expanded

    def paste(self, text: str) -> None:
        if len(self.message) + len(text) > FIELD_LIMIT:
            self._complaint = TOO_LONG
        else:
            self._box.buffer.insert(Draft.of(with_line_feeds(text)))
        self.redraw()

    def scroll_lines(self, count: int) -> None:
        self._window.scroll(count)

    def corner(self) -> str:
        return f"PgDn {self._window.position}" if self._window.overflows else ""

    def _confirm(self, result: Result) -> None:
        if self.message.strip():
            self.dismiss(result)
        else:
            self._complaint = "Write a message first"

    def _edit(self, event: Key) -> None:
        if event.key == "enter":
            self._box.buffer.type("\n")
        else:
            self._box.press(event)

    def press(self, event: Key) -> None:
        if event.key in ("pageup", "pagedown"):
            self._window.page(-1 if event.key == "pageup" else 1)
            self.redraw()
        else:
            super().press(event)

    def _labelled(self, label: str, rows: list[Strip], *, active: bool) -> list[Strip]:
        styles = self.theme_styles
        return hanging(
            span(f"{'› ' if active else '  '}{label}".ljust(_LABEL), styles.key if active else styles.muted), rows
        )

    def _message_rows(self, width: int, *, active: bool) -> list[Strip]:
        self._box.fit(width - _LABEL, _MESSAGE_ROWS)
        rows = [self._box.draw(row, self.theme_styles, cursor=active) for row in self._box.rows]
        return self._labelled("Message", rows + [span("")] * (_MESSAGE_ROWS - len(rows)), active=active)

    def _below(self, fields: list[Strip], notes: list[Strip], height: int) -> list[Strip]:
        self._window.resize(len(notes), height - len(fields) - 2)
        return [span(""), *fields, *(notes[row] for row in self._window.rows), span("")]


class CommitDialog(_MessageDialog[str]):
    def __init__(self, preview: CommitPreview, message: str, allow_key: str) -> None:
        super().__init__(f"Apply and commit to {preview.onto or 'the detached HEAD'}", message, allow_key)
        self._preview = preview

    def take_key(self, event: Key) -> None:
        if event.key == self.allow_key:
            self._confirm(self.message)
        else:
            self._edit(event)

    def hints(self) -> list[Hint]:
        return [(key_label(self.allow_key), "Apply and commit"), ("Enter", "New line"), ("Esc", "Back")]

    def draw(self, width: int, height: int) -> list[Strip]:
        styles = self.theme_styles
        about = (
            f"{_holds(self._preview, self._preview.files)} git commit runs in the shell, with your hooks and signing."
        )
        notes = [*_exceptions(self._preview, width, styles), *prose(about, width, styles.muted)]
        return self._below(self._message_rows(width, active=True), notes, height)


class BranchDialog(_MessageDialog[BranchRequest]):
    def __init__(self, preview: BranchPreview, request: BranchRequest, allow_key: str, complaint: str = "") -> None:
        super().__init__("Keep the result as a branch", request.message, allow_key)
        self._preview = preview
        self._branch = Field(request.name)
        self._publishing = request.publishing
        self._complaint = complaint
        self._row = 0
        """Which of the name, the message and what follows has the keyboard."""

    @property
    def request(self) -> BranchRequest:
        return BranchRequest(self._branch.text.strip(), self.message, self._publishing)

    @property
    def subject(self) -> object:
        return self._publishing

    def take_key(self, event: Key) -> None:
        if event.key == self.allow_key and self._preview.obstacle(self._publishing):
            self._complaint = "That cannot be done: choose another"
        elif event.key == self.allow_key:
            self._confirm(self.request)
        elif event.key in ("tab", "shift+tab"):
            self._row = (self._row + (1 if event.key == "tab" else -1)) % 3
        elif self._row == 0:
            self._branch.press(event)
        elif self._row == 1:
            self._edit(event)
        elif event.key in ("left", "right", "space"):
            ways = list(Publishing)
            self._publishing = ways[(ways.index(self._publishing) + (-1 if event.key == "left" else 1)) % len(ways)]

    def paste(self, text: str) -> None:
        if self._row == 1:
            super().paste(text)
        elif self._row == 0:
            self._branch.paste(text, one_line)
            self.redraw()

    def hints(self) -> list[Hint]:
        go = {Publishing.KEEP: "Make the branch", Publishing.PUSH: "Push"}.get(self._publishing, "Open a pull request")
        return [
            (key_label(self.allow_key), go),
            ("Tab", "Next"),
            *[("←→", "Choose")] * (self._row == 2),
            ("Esc", "Back"),
        ]

    def draw(self, width: int, height: int) -> list[Strip]:
        styles, row = self.theme_styles, self._row
        ways = [
            span(f"(•) {label}   ", styles.strong) if way is self._publishing else span(f"( ) {label}   ", styles.muted)
            for way, label in _THEN.items()
        ]
        fields = [
            *self._labelled("Branch", [self._branch.draw(width - _LABEL, styles, active=row == 0)], active=row == 0),
            *self._message_rows(width, active=row == 1),
            *self._labelled("Then", [Strip.join(ways)], active=row == 2),
            span(""),
        ]
        return self._below(fields, self._notes(width), height)

    def _notes(self, width: int) -> list[Strip]:
        styles, preview = self.theme_styles, self._preview
        parent, files = preview.step(self.request.name)
        start, own = (one_line(name) or "your HEAD" for name in (parent, preview.commit.onto))
        if files:
            about = f"{_holds(preview.commit, files)} It starts from {start}."
            about += " Your files stay as they are, and no commit hook runs."
        else:
            about = f"{start} already holds this result, so no commit is made."
        notes = []
        if obstacle := preview.obstacle(self._publishing):
            notes += prose(obstacle, width, styles.bad)
        elif self._publishing is not Publishing.KEEP:
            about += f" Your own git pushes it to {one_line(preview.remote)}, in the shell."
            if preview.unpushed:
                along = f"The push takes along {count(preview.unpushed, 'unpushed commit')} of yours on {own}."
                notes += prose(along, width, styles.warning)
        return [*notes, *_exceptions(preview.commit, width, styles), *prose(about, width, styles.muted)]


def _holds(preview: CommitPreview, files: int) -> str:
    others = "none of your other work" if preview.shared else "none of your uncommitted work"
    return f"The commit changes {count(files, 'file')}, and holds {others}."


def _exceptions(preview: CommitPreview, width: int, styles: Styles) -> list[Strip]:
    """The counts come first, so that they are in view however long the lists are."""
    lines = []
    if preview.shared:
        lines.append(f"It also holds your own uncommitted work in {count(len(preview.shared), 'file')}.")
    if preview.left_out:
        lines.append(f"It leaves out {count(len(preview.left_out), 'file')}.")
    named = [f"  {reveal(path)}: with your work, which cannot be told apart" for path in preview.shared[:_MOST_NAMED]]
    named += [f"  {reveal(each.path)}: left out, since {each.why}" for each in preview.left_out[:_MOST_NAMED]]
    if unnamed := len(preview.shared) + len(preview.left_out) - len(named):
        named.append(f"  and {unnamed:,} more")
    rows = [row for line in lines for row in prose(line, width, styles.warning + styles.bold)]
    return rows + [row for line in named for row in prose(line, width, styles.warning)]
