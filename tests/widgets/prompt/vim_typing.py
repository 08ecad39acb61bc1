"""Types at the vim mode's core, as the prompt would."""

from signoff_widgets.prompt.buffer import Buffer
from signoff_widgets.prompt.draft import Draft
from signoff_widgets.prompt.vim.machine import Mode, Vim
from signoff_widgets.prompt.vim.scan import Refused

ESC, BACKSPACE = "\x1b", "\x08"


class Typist:
    def __init__(self, draft):
        self.buffer = Buffer(Draft.of(draft) if isinstance(draft, str) else draft)
        self.vim = Vim(self.buffer)
        self.vim.escape()
        self.refusals = 0

    @property
    def text(self):
        return self.buffer.draft.text

    def registers(self):
        return self.vim._changes._registers

    def type(self, keys):
        for key in keys:
            try:
                self.press(key)
            except Refused:
                self.refusals += 1
        return self

    def press(self, key):
        if key == ESC:
            self.vim.escape()
        elif self.vim.mode is not Mode.INSERT:
            self.vim.press(key)
        elif key == BACKSPACE:
            self.buffer.press("backspace")
        else:
            self.buffer.type(key)
        self.vim.follow()
