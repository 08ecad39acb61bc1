"""Installs the pinned real agents that the tests drive: `python -m tests.real_agents.install [--all]`."""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parents[2] / ".agents"


def with_npm(folder, packages):
    return [["npm", "install", "--prefix", str(folder), "--no-audit", "--no-fund", "--save-exact", *packages]]


@dataclass(frozen=True)
class Pin:
    packages: tuple[str, ...]
    program: str
    """Relative to the agent's folder."""
    by_default: bool = True
    commands: Callable = with_npm


PINS = {
    "opencode2": Pin(("@opencode/cli@2.2.5",), "node_modules/.bin/opencode"),
    "opencode1": Pin(("opencode-ai@1.19.5",), "node_modules/.bin/opencode"),
}


def program_of(name):
    return FOLDER / name / PINS[name].program


def install(name):
    pin, folder = PINS[name], FOLDER / name
    stamp, wanted = folder / "pinned", " ".join(pin.packages)
    if program_of(name).exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    commands = pin.commands(folder, pin.packages)
    if not shutil.which(commands[0][0]):
        print(f"{commands[0][0]} is missing, so {name} is not installed and its tests will be skipped.")
        return
    print(f"Installing {wanted} into {folder}", flush=True)
    folder.mkdir(parents=True, exist_ok=True)
    for command in commands:
        if status := subprocess.run(command).returncode:
            sys.exit(f"Could not install {name}: `{' '.join(command)}` exited with {status}.")
    stamp.write_text(wanted)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="also the agents that `make test` leaves out")
    everything = parser.parse_args().all
    for name, pin in PINS.items():
        if pin.by_default or everything:
            install(name)


if __name__ == "__main__":
    main()
