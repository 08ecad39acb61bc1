"""Transcripts of which little stays in memory, for the tests of whatever reads them."""

from signoff.core.transcript import Stored
from signoff.store import blocks, tracker


def keep_few(patch, count=2):
    for module in (blocks, tracker):
        patch.setattr(module, "KEPT_BLOCKS", count)


def stand_ins(transcript):
    return sum(isinstance(block, Stored) for block in transcript.blocks)


async def read_whole(transcript):
    return [block async for batch in transcript.read(range(len(transcript.blocks))) for block in batch.values()]
