"""Lets the user edit a file of a sandbox's copy in a folder of its own. Blocking.

An editor that is pointed into the copy may run git there, load a planted project config, or follow a planted link.
"""

import shutil
import tempfile
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.value import Value
from signoff.workspace import disk
from signoff.workspace.disk import Content
from signoff.workspace.writing.swaps import fingerprint
from signoff.workspace.writing.transaction import Change, Writer


class FileAside(Value):
    path: Path
    """The one to give to the editor."""
    _original: Path
    _before: Content

    def write_back(self, writer: Writer) -> None:
        """If that fails, the edited file stays, and the error says where."""
        try:
            after = Content(self.path.read_bytes(), self._before.mode)
            if after != self._before:
                writer.write("edit", [Change(self._original, fingerprint(self._before), lambda: after)])
        except OSError as error:
            raise SignoffError("The edited file could not be read", str(error)) from error
        except SignoffError as error:
            raise SignoffError(error.failure.what, error.failure.why, f"Your version is in {self.path}.") from error
        shutil.rmtree(self.path.parent, ignore_errors=True)


def set_aside(directory: Path, name: str) -> FileAside:
    what, original = f"{name} cannot be edited", disk.followed(disk.reached(directory, name))
    try:
        content = disk.read(original)
        if content is None or content.is_link:
            raise SignoffError(what, "There is no such file.")
        # A name such as .dir-locals.el or package.json could make it the config of its new folder.
        path = Path(tempfile.mkdtemp(prefix="signoff-"), f"sandbox-{original.name[-200:]}")
        path.write_bytes(content.data)
    except disk.Unreadable as obstacle:
        raise SignoffError(what, f"It is {obstacle}.") from obstacle
    except OSError as error:
        raise SignoffError(what, str(error), "Check $TMPDIR.") from error
    return FileAside(path, original, content)
