"""When signoff itself fails: a redacted log, and one line that says where it is."""

import os
import platform
import tempfile
import time
import traceback
from contextlib import suppress
from importlib.metadata import version

from signoff.cli import exit_codes
from signoff.cli.output import complain
from signoff.core.failure import SignoffError
from signoff.core.redaction import redact
from signoff.store.paths import data_path


def report_crash(error: BaseException) -> int:
    about = f"signoff {version('signoff')}, Python {platform.python_version()}, {platform.system()}\n\n"
    text = redact(about + "".join(traceback.format_exception(error)))
    where = f"No log could be written, so here it is:\n{text}"
    for folder in (lambda: data_path(os.environ) / "logs", tempfile.gettempdir):
        with suppress(OSError, SignoffError):
            os.makedirs(folder(), 0o700, exist_ok=True)
            handle, path = tempfile.mkstemp(".log", time.strftime("crash-%Y%m%d-%H%M%S-"), folder())
            with open(handle, "w", encoding="utf-8", errors="backslashreplace") as file:
                file.write(text)
            where = f"The log, with secrets removed: {path}"
            break
    complain(
        f"It crashed, which is a bug of ours ({type(error).__name__}). Your sessions and drafts are kept.\n{where}"
    )
    return exit_codes.CRASHED
