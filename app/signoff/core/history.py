"""The ways in which the result of a private copy can enter the user's git history."""

import re
import textwrap
from collections.abc import Iterable
from enum import StrEnum

from signoff.core.transcript import Block, Notice, UserMessage
from signoff.core.value import Value

_SUBJECT = 72
_TAKEN = re.compile(r"Applied \d|Prepared the branch |The branch \S+ is prepared")


class Publishing(StrEnum):
    """What follows once a branch is made."""

    KEEP = "keep it here"
    PUSH = "push it"
    PULL_REQUEST = "push it and open a pull request"


class LeftOut(Value):
    path: str
    why: str


class CommitPreview(Value):
    """What a commit of the result would hold."""

    onto: str
    """The user's branch. Empty where HEAD is detached."""
    files: int
    shared: tuple[str, ...] = ()
    """Files in which the result cannot be told from the user's uncommitted work, so that the commit holds both."""
    left_out: tuple[LeftOut, ...] = ()


class BranchPreview(Value):
    commit: CommitPreview
    name: str
    """A suggestion."""
    remote: str = ""
    unpushed: int = 0
    """How many of the user's commits, which the remote is not known to have, a push would take along."""
    cannot_push: str = ""
    cannot_request: str = ""
    further: int | None = None
    """Where `name` already has earlier work of the copy: how many files the commit on top of that changes."""

    def step(self, name: str) -> tuple[str, int]:
        """The branch that a commit for `name` starts from, and how many files it changes."""
        if name == self.name and self.further is not None:
            return name, self.further
        return self.commit.onto, self.commit.files

    def obstacle(self, publishing: Publishing) -> str:
        if publishing is Publishing.KEEP:
            return ""
        return self.cannot_push or (self.cannot_request if publishing is Publishing.PULL_REQUEST else "")


class GitScript(Value):
    """A commit or a branch that is prepared, for the user's shell to make."""

    line: str
    folder: str
    """The script removes it once all has worked."""


class BranchRequest(Value):
    name: str
    message: str
    publishing: Publishing = Publishing.KEEP


def present_task(blocks: Iterable[Block]) -> str:
    """The first prompt since the last apply or branch that a prompt followed, or else the session's first."""
    task, is_done = "", True
    for block in blocks:
        if isinstance(block, UserMessage) and is_done:
            task, is_done = block.text, False
        elif isinstance(block, Notice) and _TAKEN.match(block.text):
            is_done = True
    return task


def suggested_message(task: str) -> str:
    """The task's first sentence, as the subject of a commit."""
    first = re.split(r"(?<=[.!?])\s|\n", task.strip()[:1000], maxsplit=1)[0].rstrip(".")
    subject = next(iter(textwrap.wrap(first, _SUBJECT)), "")
    return subject[:1].upper() + subject[1:]
