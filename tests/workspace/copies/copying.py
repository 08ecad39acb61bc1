"""Makes private copies as a session does, and looks into their stores."""

import os
import subprocess

from signoff.processes.process_group import ProcessGroup
from signoff.workspace.copies.making import Wanted, make_copy
from signoff.workspace.copies.store import CopyStore
from signoff.workspace.git import nul_split
from tests.workspace.project import everything


class Copier:
    def __init__(self, data, home):
        self.data = data
        self.processes = ProcessGroup()
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
        self.made = None

    def make(self, project, is_sandbox=False, **wanted):
        name = os.urandom(6).hex()
        self.made = make_copy(self.processes, self.data, self.environment, Wanted(name, project, is_sandbox, **wanted))
        return self.open(project, self.made.directory)

    def open(self, project, working):
        return CopyStore.open(self.processes, self.data, "one", project, working, self.environment)

    @property
    def lacks(self):
        return "\n".join(map(str, self.made.lacks))

    def git(self, directory, *arguments, status=0):
        """With the user's config."""
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always")
        done = subprocess.run(["git", *identity, *arguments], cwd=directory, env=self.environment, capture_output=True)
        assert done.returncode == status, done.stderr
        return os.fsdecode(done.stdout)

    def status(self, directory):
        return self.git(directory, "--no-optional-locks", "status", "--porcelain", "-uall")


def files_of(directory):
    """As a snapshot would have them, if none were ignored."""
    found = {name: each for name, each in everything(directory).items() if ".git" not in name.split("/")}
    return {name: os.fsencode(content) for name, (content, _) in found.items()}


def files_in(store, tree):
    rows = [row.split("\t", 1) for row in nul_split(store.git.run("ls-tree", "-r", "-z", tree))]
    return {name: store.git.run("cat-file", "blob", head.split()[2]) for head, name in rows}


def changes(store):
    listing = nul_split(store.git.run("diff-tree", "-r", "-z", "--name-status", store.base(), store.snapshot_copy()))
    return dict(zip(listing[1::2], listing[::2], strict=True))


def left_out(store):
    store.snapshot_copy()
    return {each.path: each.why for each in store.left_out()}
