"""Turns what a reviewer said into findings. Models keep to no format, so nothing that fits none is dropped."""

from collections.abc import Sequence

from signoff.core.finding_reader.json_findings import split_json
from signoff.core.finding_reader.locations import FileNames
from signoff.core.finding_reader.markdown import FENCE, read_markdown
from signoff.core.findings import Finding
from signoff.core.text import well_formed
from signoff.core.value import replace

MOST_FINDINGS = 200
"""Any more become one."""


def read_findings(messages: Sequence[str], names: FileNames) -> list[Finding]:
    """The last message is the review. What earlier ones say that names no line is gathered in one last finding."""
    findings: list[Finding] = []
    rest: list[str] = []
    for number, message in enumerate(messages, 1):
        for part in split_json(message.replace("\r\n", "\n").strip(), names):
            found, headings = read_markdown(_unwrapped(part, names), names) if isinstance(part, str) else ([part], [])
            rest += headings
            for finding in found:
                if finding.line or number == len(messages):
                    findings.append(finding)
                else:
                    rest.append(as_text(finding))
    rest += map(as_text, findings[MOST_FINDINGS - 1 :])
    findings[MOST_FINDINGS - 1 :] = [Finding("\n".join(rest))] * bool(rest)
    return [replace(each, text=well_formed(each.text), path=well_formed(each.path)) for each in findings]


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
