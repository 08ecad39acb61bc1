"""Each figure in `docs/limits.md` is the value of a constant."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from signoff.store.config import ShellConfig

PAGE = Path(__file__).parents[1] / "docs" / "limits.md"
ROWS = re.findall(r"^\| (?!Input \|)(.+?) \| (.+?) \|", PAGE.read_text(), re.MULTILINE)
# By the start of a row: its constants, in the order of its figures. `:NAME` is in the module named last.
CONSTANTS = {
    "A paste into": "_widgets.drawing.field:QUERY_LIMIT",
    "A paste": "_widgets.keys:PASTE_LIMIT",
    "A prompt with": ".core.prompts:PROMPT_LIMIT",
    "A text from": ".core.prompts:PROMPT_LIMIT",
    "An attachment": ".workspace.attachments:ATTACHMENT_LIMIT",
    "The attachments": ".workspace.attachments:MOST_ATTACHMENTS :TOTAL_LIMIT .agents.port:MESSAGE_LIMIT",
    "The `@` of one": ".core.mentions:MOST_SIGNS",
    "The `@` of a text": ".core.mentions:MOST_EDITED_SIGNS",
    "The files in the": ".workspace.file_index:PATH_LIMIT",
    "The queue": ".session.internal.queue:LIMIT :SIZE_LIMIT",
    "The prompt history": ".core.prompts:HISTORY_ENTRIES :HISTORY_CHARACTERS",
    "A command in vim": "_widgets.prompt.vim.scan:_MOST_STEPS _widgets.prompt.vim.edits:_MOST_REPEATED :_MOST_UNFOLDED",
    "stdin": ".cli.stdin:_LIMIT",
    "A reason": "_widgets.drawing.field:FIELD_LIMIT",
    "A session's title": ".core.titles:TITLE_LIMIT",
    "Open tabs": ".session.open_sessions:MOST_TABS",
    "The attempts": ".session.entrants:MOST",
    "The config": ".store.config_file:SIZE_LIMIT .store.config:MOST_RULES",
    "One message": ".agents.port:MESSAGE_LIMIT .agents.large_json:MOST_VALUES .agents.outline:DEEPEST",
    "One text": ".agents.large_json:TEXT_LIMIT",
    "A tool call's": ".agents.oversize:TEXT_LIMIT :MOST_LINES :CALL_LIMIT :MOST_ARGUMENTS",
    "A path in": ".core.limits:LONGEST_PATH",
    "A file that an edit": ".workspace.disk:FILE_LIMIT .core.diffs:MOST_LINES",
    "A command that": ".policy.bash:_LONGEST .policy.folders:MOST_MATCHES :MOST_ENTRIES .policy.bash:_DEEPEST",
    "A tool's output": ".core.tools:OUTPUT_LIMIT",
    "A call's title": ".core.limits:ROW_LIMIT",
    "An error": ".core.redaction:DIAGNOSTIC_LIMIT",
    "The questions": ".core.limits:MOST_CHOICES :LONGEST_QUESTIONS",
    "A plan": ".core.limits:MOST_STEPS :LONGEST_LABEL",
    "The agent's slash": ".core.limits:MOST_COMMANDS",
    "The agent's own": ".core.conversations:MOST_LISTED :MOST_BLOCKS",
    "Another agent's": ".session.reviewing.outcome:LONGEST_REVIEW .core.finding_reader.reading:MOST_FINDINGS",
    "A conversation": ".core.handover:HANDOVER_BUDGET :_LONGEST_MESSAGE :_LONGEST_OUTPUT",
    "A file in a checkpoint": ".workspace.disk:FILE_LIMIT :GROWN_LIMIT",
    "What is new": ".workspace.checkpoints.scanner:FILE_COUNT_LIMIT :SIZE_LIMIT",
    "The checkpoints of a session": ".workspace.writing.archive:DAYS_KEPT .workspace.checkpoints.pruning:TURNS_KEPT",
    "The checkpoints of all": ".workspace.checkpoints.pruning:SIZE_CAP",
    "`/diff`": ".workspace.disk:FILE_LIMIT .workspace.git_diffs:MOST_FILES :MOST_BYTES",
    "The files of a private": ".workspace.copies.walking:_MOST_FILES",
    "The output of": ".workspace.checks.running:OUTPUT_LIMIT",
    "A manifest": ".workspace.disk:MEGABYTE",
    "A file of variables": ".session.internal.project_config:_VARIABLES_LIMIT",
    "Scrollback": ".store.config:MOST_SCROLLBACK .terminal.scrollback:BYTES_PER_ROW",
    "Input that": ".terminal.writer:QUEUE_LIMIT",
    "An escape": ".terminal.parser:LONGEST_SEQUENCE",
    "The combining": ".terminal.row:_MARKS_PER_CELL",
    "A sandbox's connections": ".sandbox.network.network:MOST_CONNECTIONS",
    "Connections that": ".session.internal.network_cards:MOST_HELD :MOST_CARDS",
    "Files that are kept": ".sandbox.stray_files:_MOST_FILES :_MOST_BYTES .sandbox.beneath:_LARGEST_FILE "
    ".sandbox.stray_files:_MOST_IN_ONE_FOLDER",
}
UNITS = {"": (1,), " MB": (10**6, 2**20), " GB": (10**9,)}


def values_of(row):
    module, values = "", [ShellConfig().scrollback] * (row == "Scrollback")
    for name in next(names for start, names in CONSTANTS.items() if row.startswith(start)).split():
        module = name.partition(":")[0] or module
        values.append(resolve_name(f"signoff{module}:{name.partition(':')[2]}"))
    return values


@pytest.mark.parametrize(("row", "limit"), ROWS, ids=[row[:30] for row, _ in ROWS])
def test_a_row_states_its_constants(row, limit):
    for (figure, unit), value in zip(re.findall(r"(\d+(?:,\d{3})*)( [MG]B)?", limit), values_of(row), strict=True):
        assert value in [int(figure.replace(",", "")) * size for size in UNITS[unit]]


def test_no_row_is_missing():
    assert len(ROWS) == len(CONSTANTS)
