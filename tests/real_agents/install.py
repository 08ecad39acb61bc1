"""Installs the pinned real agents that the tests drive: `python -m tests.real_agents.install [--all]`."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from signoff.agents.catalogue import CATALOGUE
from signoff.agents.install import allow_install_scripts

FOLDER = Path(__file__).parents[2] / ".agents"
NEWER_NODE = FOLDER / "node"
"""Several agents need Node 22. Where the system's is older, micromamba puts one here."""


def with_npm(folder, packages):
    options = ["--no-audit", "--no-fund", "--save-exact"]
    return [["npm", "install", "--prefix", str(folder), *options, *packages]]


def with_node_22(folder, packages):
    old = not NEWER_NODE.exists() and subprocess.getoutput("node --version") < "v22"
    node = ["micromamba", "create", "--yes", "--prefix", str(NEWER_NODE), "--channel", "conda-forge", "nodejs=22"]
    return [*([node] if old else []), *with_npm(folder, packages)]


def with_python_3_12(folder, packages):
    from_pyenv = map(str, Path.home().glob(".pyenv/versions/3.1[2-9]*/bin/python"))
    python = sys.executable if sys.version_info >= (3, 12) else min(from_pyenv, default="python3.12")
    return [[python, "-m", "venv", str(folder)], [str(folder / "bin/pip"), "install", "--quiet", *packages]]


@dataclass(frozen=True)
class Pin:
    packages: tuple[str, ...]
    program: str
    """Relative to the agent's folder."""
    by_default: bool = True
    commands: Callable = with_npm


def as_catalogued(name, **options):
    spec = CATALOGUE[name]
    return Pin(
        (str(spec.package), *spec.package.companions), str(spec.package.program(Path(), spec.command[0])), **options
    )


PINS = {
    "opencode2": Pin(("@opencode/cli@2.2.5",), "node_modules/.bin/opencode"),
    "opencode1": Pin(("opencode-ai@1.19.5",), "node_modules/.bin/opencode"),
    "codex": as_catalogued("codex"),
    "claude": as_catalogued("claude", by_default=False, commands=with_node_22),
    "gemini": as_catalogued("gemini", by_default=False),
    "vibe": as_catalogued("vibe", by_default=False, commands=with_python_3_12),
    "copilot": as_catalogued("copilot", by_default=False),
    "qwen": as_catalogued("qwen", by_default=False, commands=with_node_22),
    "goose": as_catalogued("goose", by_default=False),
    "kimi": as_catalogued("kimi", by_default=False, commands=with_node_22),
    "pi": as_catalogued("pi", by_default=False, commands=with_node_22),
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
    if commands[-1][0] == "npm":
        native_modules = CATALOGUE[name].package.native_modules if name in CATALOGUE else ()
        allow_install_scripts(folder, [*(package.rpartition("@")[0] for package in pin.packages), *native_modules])
    for command in commands:
        if status := subprocess.run(command).returncode:
            sys.exit(f"Could not install {name}: `{' '.join(command)}` exited with {status}.")
    if name.startswith("opencode") and _is_a_stub(program_of(name)):
        sys.exit(
            f"{name} does not start. If npm's config has ignore-scripts=true, set npm_config_ignore_scripts=false."
        )
    stamp.write_text(wanted)


def _is_a_stub(program):
    with tempfile.TemporaryDirectory() as home:
        command = ["/bin/sh", "-c", '"$0" --version', program]
        return subprocess.run(command, env={"HOME": home, "PATH": os.defpath}, capture_output=True).returncode != 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="also the agents that `make test` leaves out")
    everything = parser.parse_args().all
    for name, pin in PINS.items():
        if pin.by_default or everything:
            install(name)


if __name__ == "__main__":
    main()
