"""The part of the review's screen that shows a reviewer's findings, and takes the keys for them."""

from collections.abc import Callable, Sequence, Set
from typing import ClassVar

from rich.segment import Segment
from textual.events import Key
from textual.strip import Strip

from signoff.core.findings import OpenFinding
from signoff.core.review import ChangedFile, Group
from signoff.core.text import count, one_line, printable
from signoff_widgets.dialogs.confirm import Confirm
from signoff_widgets.diff.lines import DiffAnchor
from signoff_widgets.drawing.exact import sentences
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.strips import fit, span
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.prompt.draft import Chip
from signoff_widgets.prompt.paste_editor import PasteEditor
from signoff_widgets.review.changes import ChangesScreen
from signoff_widgets.review.file_list import FileList
from signoff_widgets.review.findings import Findings, FindingSource, Place, as_note, box, readable


class _FindingEditor(PasteEditor):
    """It keeps the text after each key, so that a crash loses none."""

    def __init__(self, text: str, keep: Callable[[str], None]) -> None:
        super().__init__(Chip(text, "the finding"), keep)
        self._box.buffer.move(len(self._box.buffer.draft.text))

    def take_key(self, event: Key) -> None:
        super().take_key(event)
        self._keep(self._box.buffer.draft.expanded)


class _List(FileList):
    HEADINGS: ClassVar = {**FileList.HEADINGS, Group.FINDING: "Other findings"}

    def __init__(self, findings: Findings) -> None:
        super().__init__()
        self._findings = findings

    def counts(self, file: ChangedFile, styles: Styles) -> list[Segment]:
        number = len(self._findings.in_row(file.key))
        return [Segment(f"  »{number}", styles.accent)] * bool(number) + super().counts(file, styles)

    def _row(self, file: ChangedFile, is_current: bool, width: int, styles: Styles, ticked: Set[str] | None) -> Strip:
        if file.group is not Group.FINDING:
            return super()._row(file, is_current, width, styles, ticked)
        (each,) = self._findings.in_row(file.key)
        text = one_line(f"{each.finding.where} {readable(each.finding.text[:400])}")
        line = fit(
            Strip.join([span("› " if is_current else "  ", styles.key), span(f"{box(each)} {text}", styles.text)]),
            width,
        )
        return line.apply_style(styles.selected) if is_current else line


class FindingsScreen(ChangesScreen[str]):
    def __init__(self, source: FindingSource | None) -> None:
        self.findings = Findings(source)
        super().__init__(line_cursor=True, files=_List(self.findings))
        self.changed_files: Sequence[ChangedFile] = ()
        """The rows of the list that are files."""

    def own_comments(self, file: ChangedFile) -> dict[DiffAnchor, str]:
        raise NotImplementedError

    def show_files(self, files: Sequence[ChangedFile]) -> None:
        self.changed_files = files
        super().show_files(self.findings.arrange(files))

    def show_diff(self, *, from_top: bool) -> None:
        comments = self.findings.comments(self.file.key) if self.file else {}
        for spot, text in self.own_comments(self.file).items() if self.file else ():
            comments[spot] = f"{comments[spot]}\nYou: {text}" if spot in comments else text
        self.view.set_comments(comments)
        super().show_diff(from_top=from_top)

    def go_to_findings(self) -> None:
        if self.findings:
            self._go_to(self.findings.first())

    def take_finding_key(self, key: str) -> bool:
        """False for any other key."""
        findings, here = self.findings, self._here()
        if not findings:
            return False
        if key in ("f", "F"):
            rows = [row.key for row in self.list.files]
            self._go_to(findings.step(1 if key == "f" else -1, self._cursor(), rows))
        elif key == "a":
            findings.pick(findings.unpicked or findings.picked, is_picked=bool(findings.unpicked))
        elif key == "X" and findings.unpicked:
            self._ask_to_dismiss()
        elif key == "space" and here:
            findings.pick([here.key], is_picked=not here.finding.is_picked)
        elif key == "x" and here:
            findings.dismiss([here.key])
        elif key == "enter" and here:
            editor = _FindingEditor(printable(here.finding.text), self._keeper(here))
            self.app.push_screen(editor, lambda _: self.show_files(self.changed_files))
        elif key in ("space", "x"):
            self.message = "No finding is on this line: f goes to the next."
        else:
            return False
        self.show_files(self.changed_files)
        return True

    def finding_hints(self) -> list[Hint]:
        if not self.findings:
            return []
        here = self._here()
        hints = [("Space", "Unpick" if here.finding.is_picked else "Pick"), ("Enter", "Reword")] if here else []
        all_of_them = ("a", "Pick all" if self.findings.unpicked else "Pick none")
        return [*hints, ("f/F", "Finding"), all_of_them, ("x/X", "Dismiss one/rest")]

    def _preface(self, width: int, styles: Styles) -> list[Strip]:
        if self.file or not self.list.current:
            return super()._preface(width, styles)
        heading, text = as_note(self.findings.in_row(self.list.current.key)[0])
        return [*sentences(heading, styles.strong, width, styles), *sentences(text, styles.accent, width, styles)]

    def _cursor(self) -> Place:
        assert self.list.current
        return Place(self.list.current.key, self.view.place.spot if self.view.place else DiffAnchor(0))

    def _here(self) -> OpenFinding | None:
        return self.findings.at(self._cursor()) if self.findings and self.list.current else None

    def _go_to(self, place: Place) -> None:
        self.choose(next(index for index, row in enumerate(self.list.files) if row.key == place.row))
        self.show_diff(from_top=False)
        self.view.go_to(place.spot)

    def _keeper(self, edited: OpenFinding) -> Callable[[str], None]:
        """Rewording a finding picks it. With no text left, it stays as it was."""

        def keep(text: str) -> None:
            is_reworded = text.strip() not in ("", printable(edited.finding.text).strip())
            self.findings.reword(edited.key, text.strip() if is_reworded else edited.finding.text)
            self.findings.pick([edited.key], is_picked=is_reworded or edited.finding.is_picked)

        return keep

    def _ask_to_dismiss(self) -> None:
        def answered(choice: str | None) -> None:
            if choice:
                self.findings.dismiss(self.findings.unpicked)
                self.show_files(self.changed_files)

        text = f"Dismiss {count(len(self.findings.unpicked), 'finding')} that you did not pick?"
        text += " The review's text stays in the transcript."
        self.app.push_screen(Confirm("Dismiss", text, {"y": "Dismiss"}), answered)
