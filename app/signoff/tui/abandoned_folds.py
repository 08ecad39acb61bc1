"""Keeps the turns that a rewind abandoned folded and dimmed in a tab's transcript."""

from signoff.core.abandoned import abandoned_ranges, begins_turn
from signoff.core.text import count
from signoff.core.transcript import Notice, Transcript, UserMessage
from signoff_widgets.transcript.fold import Fold, Heading
from signoff_widgets.transcript.view import TranscriptView

_GLIMPSE = 200


class AbandonedFolds:
    def __init__(self, transcript: Transcript, view: TranscriptView) -> None:
        self._blocks = transcript.blocks
        self._view = view
        self._is_stale = True
        self.close = transcript.watch(self._block_changed)

    def draw(self) -> None:
        if self._is_stale:
            self._is_stale = False
            self._view.set_folds(map(self._fold, abandoned_ranges(self._blocks)))

    def _block_changed(self, index: int) -> None:
        block = self._blocks[index]
        self._is_stale |= isinstance(block, Notice) and block.rewind is not None

    def _fold(self, abandoned: range) -> Fold:
        blocks = self._blocks[abandoned.start : abandoned.stop]
        prompts = [block.text for block in blocks if isinstance(block, UserMessage) and begins_turn(block)]
        heading = Heading(count(len(prompts), "abandoned turn"), "".join(prompts[:1])[:_GLIMPSE])
        return Fold(abandoned.start, abandoned.stop, (heading,), dimmed=True)
