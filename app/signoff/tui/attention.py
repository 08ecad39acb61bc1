"""Calls the user back, by bell, notification and window title, to what they are not looking at."""

from collections.abc import Mapping

from signoff.core.component import Component, field
from signoff.core.status import Activity
from signoff.core.text import one_line
from signoff.store.config import Notify
from signoff.tui.tab import Tab
from signoff.tui.user_terminal import UserTerminal
from signoff_widgets.tab_bar import MARKS

SAVE_TITLE = "\x1b[22;2t"
RESTORE_TITLE = "\x1b[23;2t"
_CALLS = (Activity.WAITING, Activity.FAILED, Activity.DONE)


class Attention(Component):
    _terminal: UserTerminal
    _notify: Notify
    _before: Mapping[Tab, Activity] = field(default_factory=dict)
    _title: tuple[str, int] = ("", 0)
    """With the number of the terminal that was given it."""

    def follow(self, activities: Mapping[Tab, Activity], current: Tab, *, window_has_focus: bool) -> None:
        for tab, activity in activities.items():
            before = self._before.get(tab)
            unseen = tab is not current or not window_has_focus
            was_busy = before in (Activity.WORKING, Activity.WAITING)
            is_over = activity is Activity.WAITING or not tab.session.view.has_prompt_to_send
            if unseen and activity in _CALLS and activity is not before and was_busy and is_over:
                self._call(one_line(f"signoff: {tab.name_shown}: {activity}"))
        self._before = activities
        waiting = Activity.WAITING in activities.values()
        mark = MARKS.get(Activity.WAITING if waiting else activities[current], "")
        title = one_line(f"{mark} {current.name_shown} · signoff")
        if self._notify.title and (title, self._terminal.attachments) != self._title and not self._terminal.is_lent:
            self._title = title, self._terminal.attachments
            self._terminal.write(f"\x1b]2;{title}\x1b\\")

    def _call(self, text: str) -> None:
        bell = "\a" if self._notify.bell else ""
        self._terminal.write(bell + _notification(text, self._terminal.environment) if self._notify.desktop else bell)


def _notification(text: str, environment: Mapping[str, str]) -> str:
    takes_777 = "VTE_VERSION" in environment or environment.get("TERM", "").startswith(("foot", "rxvt"))
    sequence = f"\x1b]777;notify;signoff;{text.replace(';', ',')}\x1b\\" if takes_777 else f"\x1b]9;{text}\x1b\\"
    if "TMUX" in environment:  # tmux passes it on where allow-passthrough is set
        return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return sequence
