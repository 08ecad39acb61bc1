"""Children reach the SSH agent by a link of ours, which can follow the user to another terminal."""

from fnmatch import fnmatchcase

from signoff.detach.entry import Entry
from signoff.session.services import Services

SSH_AGENT = "SSH_AUTH_SOCK"


def link_ssh_agent(services: Services, entry: Entry) -> None:
    """Before the first child starts. Raises if the link cannot be made, and children then get the variable as it is."""
    # A sandbox that is given the variable would not see the link.
    goes_in = any(fnmatchcase(SSH_AGENT, pattern) for pattern in services.config.sandbox.variables)
    if (agent := services.environment.get(SSH_AGENT)) and not goes_in:
        assert isinstance(services.environment, dict)
        services.environment[SSH_AGENT] = entry.link_ssh_agent(agent)
