"""Small scripts that an agent is made to run in place of one of its programs."""

import hashlib
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from signoff.core.failure import SignoffError


def write_script(stem: Path, name: str, lines: Sequence[str]) -> Path:
    """Blocking. The script lies in a folder whose path begins with `stem` and depends on its content."""
    script = os.fsencode("\n".join([*lines, ""]))
    path = Path(f"{stem}-{hashlib.sha256(script).hexdigest()[:16]}", name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Replaced whole, since another session may be running it.
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(script)
        os.chmod(file.name, 0o700)
        os.replace(file.name, path)
    except OSError as error:
        raise SignoffError(f"Could not write {path}", f"{error}.", "Put that right, then try again.") from error
    return path
