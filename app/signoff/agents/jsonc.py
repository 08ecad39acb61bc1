"""JSON with comments and trailing commas, as agents allow it in their settings."""

import json
import re
from typing import Any

_STRING = r'("(?:[^"\\]|\\.)*")'


def parse_jsonc(text: str) -> Any:
    for extra in (r"//[^\n]*|/\*[\s\S]*?\*/", r",(?=\s*[}\]])"):
        text = re.sub(f"{_STRING}|{extra}", r"\1", text)
    return json.loads(text)
