"""Turns what a reviewer said into findings. Models keep to no format, so nothing that fits none is dropped."""

import re
from collections.abc import Sequence

from signoff.core.finding_reader.json_findings import split_json
from signoff.core.finding_reader.locations import FileNames
from signoff.core.finding_reader.markdown import FENCE, Reading, read_markdown
from signoff.core.findings import Finding
from signoff.core.text import well_formed
from signoff.core.value import replace

MOST_FINDINGS = 200
"""Any more become one."""
_SENTENCE_END = re.compile(r"[.!\n]")
_ALL_CLEAR = re.compile(
    r"[\W_]*+(?:(?:I(?: have|'ve)? reviewed the (?:changes?|diff) and |I )?(?:found no|did(?: not|n't) find any|no)"
    r" (?:findings|issues|bugs|problems)(?: (?:were )?found)?(?: in th(?:e|is) (?:changes?|diff))?"
    r"|I found nothing|LGTM|(?:the changes? )?looks? good(?: to me)?)[\W_]*+",
    re.IGNORECASE,
)


def read_findings(messages: Sequence[str], names: FileNames) -> list[Finding]:
    """The last message is the review. Its remarks, and what earlier ones say of no line, become one last finding."""
    findings: list[Finding] = []
    rest: list[str] = []
    for number, message in enumerate(messages, 1):
        for part in split_json(message.replace("\r\n", "\n").strip(), names):
            reading = read_markdown(_unwrapped(part, names), names) if isinstance(part, str) else Reading([part], [])
            rest += reading.remarks
            for finding in reading.findings:
                if finding.line or number == len(messages):
                    findings.append(finding)
                else:
                    rest.append(as_text(finding))
    if _finds_nothing(findings):
        return []
    rest += map(as_text, findings[MOST_FINDINGS - 1 :])
    findings[MOST_FINDINGS - 1 :] = [Finding("\n".join(rest))] * bool(rest)
    return [
        replace(each, text=well_formed(names.without_roots(each.text)), path=well_formed(each.path))
        for each in findings
    ]


def _finds_nothing(findings: Sequence[Finding]) -> bool:
    """Only if every sentence says so, because "No bugs. It lacks a test." has something to send back."""
    sentences = [part for each in findings for part in _SENTENCE_END.split(each.text) if part.strip()]
    return bool(sentences) and not any(each.path for each in findings) and all(map(_ALL_CLEAR.fullmatch, sentences))


def as_text(finding: Finding) -> str:
    return f"{finding.where}: {finding.text}" if finding.where not in finding.text else finding.text


def _unwrapped(text: str, names: FileNames) -> str:
    """Without the fences that hold the findings themselves, and not code."""
    lines = text.split("\n")
    fences = [index for index, line in enumerate(lines) if FENCE.fullmatch(line)]
    if fences and lines[fences[0]].strip().lstrip("`~") in ("markdown", "md") and fences[0] == 0:
        fences = [fences[0], fences[-1]]
    wrapping = set()
    for opening, closing in zip(fences[::2], fences[1::2], strict=False):
        language, first = lines[opening].strip().lstrip("`~"), lines[opening + 1 : closing][:1]
        starts_with_line = any(each.line and each.start < 5 for line in first for each in names.locations(line))
        if language in ("markdown", "md") or (language in ("", "text") and starts_with_line):
            wrapping |= {opening, closing}
    return "\n".join("" if index in wrapping else line for index, line in enumerate(lines))
