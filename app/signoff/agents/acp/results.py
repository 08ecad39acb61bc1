"""What came of a tool call: its output and its exit code, for which the protocol has no fixed place."""

import re
from dataclasses import dataclass, field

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
    """A command's output as it comes, of which the head and the tail are kept. A piece costs no copy of the rest."""

    size: int = 0
    _kept: str = ""
    _added: list[str] = field(default_factory=list)

    def add(self, more: str) -> None:
        if more:
            self._added.append(more)
            self.size += len(more)
            if self.size // OUTPUT_LIMIT > (self.size - len(more)) // OUTPUT_LIMIT:
                self._take_added()

    def _take_added(self) -> None:
        kept, self._added = "".join([self._kept, *self._added]), []
        self._kept = kept[:_HALF] + kept[-_HALF:] if self.size > OUTPUT_LIMIT else kept

    def __str__(self) -> str:
        if self._added:
            self._take_added()
        kept = self._kept
        return with_gap(kept[:_HALF], self.size - len(kept), kept[_HALF:]) if self.size > len(kept) else kept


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
