"""Steps that the tests of detaching share."""

import re
import termios

from signoff.detach.registry import running_sessions
from tests.waiting import until

ON_HANG_UP = "[detach]\non_hangup = true"


async def detach(screen):
    """Returns the id that it names for coming back."""
    screen.type("\x18D")
    assert await screen.wait() == 0, screen.text()
    assert is_restored(screen)
    return re.search(r"signoff --resume (\w+)", screen.text())[1]


def is_restored(screen):
    line_mode = termios.ICANON | termios.ECHO | termios.ISIG
    last_set = dict(re.findall(rb"\x1b\[\?(\d+)([hl])", screen.raw))
    modes_on = {mode for mode, state in last_set.items() if state == b"h"}
    return termios.tcgetattr(screen.fd)[3] & line_mode == line_mode and modes_on == {b"7", b"25"}


def running(user):
    return running_sessions(user.data)


async def listed_as(user, *summaries):
    def now():
        return tuple(each.summary for each in running(user))

    await until(lambda: now() == summaries, 90, lambda: str(now()))
