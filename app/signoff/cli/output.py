"""Writes to the plain terminal. Text from agents and files stays text here too."""

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from signoff.core.redaction import redact
from signoff.core.text import printable


def say(text: str) -> None:
    print(printable(text), flush=True)


def complain(text: str) -> None:
    with suppress(OSError):  # after a hang-up there is nobody to tell
        print(printable(redact(f"signoff: {text}")), file=sys.stderr, flush=True)


def say_json(value: Mapping[str, object]) -> None:
    print(json.dumps(value), flush=True)


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def short_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"
