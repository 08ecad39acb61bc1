"""Sets the scene for the tour: a small repository with a check, in a temporary folder."""

import shlex
from pathlib import Path

from signoff.agents.tour.project import prepare
from signoff.agents.tour.steps import TESTS
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.value import replace
from signoff.processes.process_group import ProcessGroup
from signoff.session.services import Services
from signoff.store.config_copies import ProjectEntry
from signoff.workspace.git import Git

PROJECT = "shop"


def services_for_tour(services: Services, folder: Path) -> Services:
    """The tour's copy and checkpoints go into its own folder, so that even a kill leaves none in the user's data."""
    python, *arguments = TESTS
    projects = {str(folder / PROJECT): ProjectEntry(check=shlex.join([python, "-B", *arguments]))}
    return replace(services, data=folder / "data", config=replace(services.config, projects=projects))


def make_project(processes: ProcessGroup, folder: Path) -> bool:
    """False without git. The tour then works in place."""
    (folder / "data").mkdir(mode=0o700)
    prepare(folder / PROJECT)
    git = Git(processes, folder / PROJECT, settings={"user.name": "signoff", "user.email": "tour@example.invalid"})
    try:
        git.run("init", "--quiet", "--initial-branch=main")
    except SignoffError as error:
        if error.failure.kind is FailureKind.NOT_INSTALLED:
            return False
        raise
    git.run("add", "--all")
    git.run("commit", "--quiet", "--message=Open the shop")
    return True
