"""Gives a new copy the files of another, and makes those its base. Blocking."""

from signoff.core.failure import SignoffError
from signoff.core.value import replace
from signoff.workspace.copies.blobs import take_over
from signoff.workspace.copies.record import write_record
from signoff.workspace.copies.store import CopyStore


def align(store: CopyStore, first: CopyStore, tree: str = "") -> None:
    """`tree` is another snapshot of `first` than its base. Nothing may have run in the copy of `store` yet."""
    with store.held():
        record, base = store.record, tree or first.base()
        if record.base == base:
            return
        objects = first.git.line("rev-list", "--objects", "--no-object-names", base).split("\n")
        answers = store.git.line("cat-file", "--batch-check=%(objectname)", feed="\n".join(objects).encode())
        lacking = [answer.removesuffix(" missing") for answer in answers.split("\n") if answer.endswith(" missing")]
        take_over(store.git, lacking, [first.git.directory / "objects"])
        files = store.of_copy()
        files.take(record.base)
        files.reset_to(base)
        if files.take(base) != base:
            raise SignoffError("The copies differ", "The project changed while they were made.", "Try again.")
        write_record(store.home, replace(record, base=base, latest=base))
