from signoff.core.diffs import FileDiff, compare
from signoff.core.review import ChangedFile
from signoff.core.tools import ChangeKind
from tests.workspace.project import numbered


def changed(path, new=None, kind=ChangeKind.EDIT, **fields):
    hunks = compare(numbered(), new or numbered(l3=f"first in {path}", l20=f"second in {path}"))
    return ChangedFile(fields.pop("key", path), FileDiff(path, kind, hunks), **fields)


async def confirm(app, key):
    """Once the dialog is shown, as a person would."""
    await app.look()
    app.send(key)
    return await app.look()
