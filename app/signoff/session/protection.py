"""Where we and the agents keep what grants permissions. Blocking: call it in a thread."""

from pathlib import Path

from signoff.policy.places import Protected
from signoff.session.services import Services
from signoff.store.paths import config_path


def protected_paths(services: Services, directory: Path) -> Protected:
    listed = [path for spec in services.agents.values() for path in spec.config_paths]
    theirs = (services.home / path[2:] for path in listed if path.startswith("~/"))
    names = frozenset({".claude.json", *(path for path in listed if not path.startswith("~/"))})
    return Protected(names, (config_path(services.environment).parent, services.data, *theirs))
