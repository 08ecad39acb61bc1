"""What an agent itself says in the model's chat. Each remark comes as one chunk, where a model's words trickle in."""

import re
from enum import Enum, auto


class Remark(Enum):
    FAILURE = auto()
    """Why the turn failed, if nothing follows it. The agent then ends the turn as if all was well."""
    RETRY = auto()
    WARNING = auto()
    INFO = auto()
    NOISE = auto()
    """It repeats what a row or the turn's ending says."""


Remarks = tuple[tuple[Remark, str], ...]
"""Each with an expression for the whole chunk, whose group, if it has one, is what to show. The first match counts."""

OF_ANY_AGENT: Remarks = ((Remark.FAILURE, r"\s*(?:[\w ]{1,20} )?[Ee]rror: ((?:HTTP )?[45]\d\d\b.+)"),)
OF_COPILOT: Remarks = (
    (Remark.FAILURE, r"Error: (\S.*)"),
    (Remark.RETRY, r"Info: (.*) Retrying\.\.\."),
    (Remark.NOISE, r"Info: (?:/[^\n]*|Operation cancelled by user)"),
    (Remark.INFO, r"Info: (\S.*)"),
    (Remark.WARNING, r"Warning: (\S.*)"),
)
OF_GOOSE: Remarks = (
    (Remark.FAILURE, r"Ran into this error: (.*)\n\nPlease retry if you think .*"),
    (Remark.FAILURE, r"(Network error: .*)\n\nPlease resend your message .*"),
    (Remark.FAILURE, r"(The model returned an empty response\.) Please resend .*"),
    (Remark.FAILURE, r"Ran into this error trying to compact: .+|The provider refused this request\..+"),
)
OF_KIMI: Remarks = ((Remark.INFO, r"Compaction completed\.\n- Messages compacted: .+"),)  # maybe during a later turn
OF_PI: Remarks = (
    (Remark.FAILURE, r"signoff: failure: (.*)"),  # from our extension
    (Remark.RETRY, r"Retrying \(attempt \d+/\d+, waiting \d+s\)\.\.\."),
    (Remark.NOISE, r"Retry finished, resuming\."),
    (Remark.INFO, r"Context nearing limit, running automatic compaction\.\.\.|Automatic compaction finished; .+"),
)


def remark_in(chunk: str, remarks: Remarks) -> tuple[Remark | None, str]:
    for remark, pattern in remarks:
        if found := re.fullmatch(pattern, chunk, re.DOTALL):
            return remark, found[1 if found.lastindex else 0]
    return None, chunk
