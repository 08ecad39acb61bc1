"""What came of a tool call: its output and its exit code, for which the protocol has no fixed place."""

import re
from dataclasses import dataclass

from signoff.agents.acp.wire import Json, at, first_text, integer, items, nested, text
from signoff.core.text import kept_of, with_gap
from signoff.core.tools import OUTPUT_LIMIT

_HALF = kept_of(OUTPUT_LIMIT) // 2
_EXIT_CODES = ("exit_code", "exitCode", "exit_status", "exitStatus", "returncode", "return_code", "exit")
# The line with which pi, goose, Kimi and Copilot end a command's output.
_EXIT_LINE = re.compile(
    r"(?:Command (?:exited with|failed with exit) code:? |<shellId: \S+ completed with exit code )(-?\d{1,9})[.>]?\s*\Z"
)
_LONGEST_EXIT_LINE = 200


@dataclass(slots=True)
class StreamedOutput:
    """A command's output as it comes, of which the head and the tail are kept."""

    kept: str = ""
    dropped: int = 0

    def add(self, more: str) -> None:
        self.kept += more
        if self.dropped or len(self.kept) > OUTPUT_LIMIT:
            self.dropped += len(self.kept) - 2 * _HALF
            self.kept = self.kept[:_HALF] + self.kept[-_HALF:]

    def __str__(self) -> str:
        return with_gap(self.kept[:_HALF], self.dropped, self.kept[_HALF:]) if self.dropped else self.kept


def streamed_in(meta: Json) -> str:
    """The next piece of a command's output."""
    return text(meta, "terminal_output", "data") or text(meta, "terminal_output_delta", "data")


def previewed_in(meta: Json) -> str:
    """The same from goose, which leaves pieces out and sends the whole at the end."""
    return "".join(text(chunk, "output") for chunk in items(meta, "toolNotification", "params", "chunks"))


def output_in(result: object) -> str:
    streams = [stream for name in ("stdout", "stderr") if (stream := text(result, name))]
    if len(streams) == 2 and not streams[0].endswith("\n"):
        streams[0] += "\n"
    return "".join(streams) or first_text(result, "error", "formatted_output", "output") or text(result)


def exit_code_in(result: object) -> int | None:
    return next((code for value in nested(result, _EXIT_CODES) if (code := integer(value)) is not None), None)


def is_whole_output(result: object) -> bool:
    """Qwen's result has what the command printed, while its content wraps that in a report for the model."""
    return isinstance(at(result, "output"), str) and integer(result, "exitCode") is not None


def split_exit_line(output: str) -> tuple[str, int | None]:
    """The output without a last line that tells the exit code, and that code. A command could print such a line too."""
    found = _EXIT_LINE.search(output, max(0, len(output) - _LONGEST_EXIT_LINE))
    return (output[: found.start()].rstrip("\n"), int(found[1])) if found else (output, None)
