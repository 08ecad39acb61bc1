"""Calls the user back, by bell, notification and window title, to what they are not looking at."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, cast

from signoff.core.status import Activity
from signoff.core.text import one_line
from signoff_widgets.tab_bar import MARKS

if TYPE_CHECKING:
    from signoff.tui.app import SignoffApp
    from signoff.tui.desk import Desk
    from signoff.tui.tab import Tab

SAVE_TITLE, RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_CALLS = (Activity.WAITING, Activity.FAILED, Activity.DONE)


class Attention:
    def __init__(self, desk: "Desk") -> None:
        self._desk = desk
        self._before: Mapping[Tab, Activity] = {}
        self._title = ""

    def follow(self, activities: Mapping["Tab", Activity]) -> None:
        desk, app = self._desk, cast("SignoffApp", self._desk.app)
        notify, before, self._before = desk.services.config.notify, self._before, activities
        for tab, activity in activities.items():
            unseen = tab is not desk.tab or not app.app_focus
            was_busy = before.get(tab) in (Activity.WORKING, Activity.WAITING)
            over = activity is Activity.WAITING or not tab.session.state.queue.next
            if unseen and activity in _CALLS and activity is not before.get(tab) and was_busy and over:
                text = one_line(f"signoff: {tab.name_shown}: {activity}")
                app.write_to_terminal("\a" * notify.bell + self._notification(text) * notify.desktop)
        waiting = Activity.WAITING in activities.values()
        mark = MARKS.get(Activity.WAITING if waiting else activities[desk.tab], "")
        title = one_line(f"{mark} {desk.tab.name_shown} · signoff")
        if notify.title and title != self._title and not desk.suspended:
            self._title = title
            app.write_to_terminal(f"\x1b]2;{title}\x1b\\")

    def _notification(self, text: str) -> str:
        environment = self._desk.services.environment
        takes_777 = "VTE_VERSION" in environment or environment.get("TERM", "").startswith(("foot", "rxvt"))
        sequence = f"\x1b]777;notify;signoff;{text.replace(';', ',')}\x1b\\" if takes_777 else f"\x1b]9;{text}\x1b\\"
        if "TMUX" in environment:  # tmux passes it on where allow-passthrough is set
            return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"
        return sequence
