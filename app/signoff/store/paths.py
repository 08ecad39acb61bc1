"""Where the config file and the data folder are."""

from collections.abc import Mapping
from pathlib import Path


def config_path(environment: Mapping[str, str]) -> Path:
    return _base(environment, "XDG_CONFIG_HOME", ".config") / "signoff" / "config.toml"


def data_path(environment: Mapping[str, str]) -> Path:
    return _base(environment, "XDG_DATA_HOME", ".local/share") / "signoff"


def _base(environment: Mapping[str, str], variable: str, default: str) -> Path:
    # XDG says to ignore a relative path. Here it would also let a project's folder supply the config.
    if (chosen := Path(environment.get(variable, ""))).is_absolute():
        return chosen
    home = Path(environment.get("HOME", ""))
    return (home if home.is_absolute() else Path.home()) / default
