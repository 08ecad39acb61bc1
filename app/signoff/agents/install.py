"""Installs the tested release of an agent into our data folder.

A copy is built in a hidden folder, and a link to it appears only once its program has run. So `locate` finds a whole
copy or none, however the install ends.
"""

import asyncio
import json
import os
import re
import shutil
import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from signoff.agents.spec import AgentSpec, Package, copy_folder
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.output import plain_output
from signoff.core.redaction import redact
from signoff.core.value import Value
from signoff.processes.child import Child
from signoff.processes.locks import locked

Progress = Callable[[str], None]

_PYTHONS = ("python3", *(f"python3.{minor}" for minor in range(12, 20)))
_VERSION_SECONDS = 60
_OTHER_INSTALL_SECONDS = 1800
_NPM_FETCH = re.compile(r"npm http (?:fetch GET \d+|cache) \S*/([^/\s]+)\.tgz")
# A 404 is usual for another system's optional package. Of one that matters, npm tells in an error of its own.
_NPM_CHATTER = ("npm http fetch GET 200", "npm http fetch GET 404", "npm http cache")
_SCRIPTS_REMEDY = (
    "If npm's config has ignore-scripts=true, run: npm_config_ignore_scripts=false signoff install {name}\n"
    "Otherwise it may not support this system."
)


def allow_install_scripts(folder: Path, package_names: Iterable[str]) -> None:
    """npm 12 skips every script that is not listed, and OpenCode's program is a stub until its script has run."""
    manifest = {"private": True, "allowScripts": dict.fromkeys(package_names, True)}
    (folder / "package.json").write_text(json.dumps(manifest))


async def install(spec: AgentSpec, environment: Mapping[str, str], data: Path, progress: Progress) -> Path:
    """Returns the agent's program. Does nothing if that release is there already."""
    if spec.package is None:
        raise SignoffError(f"signoff cannot install {spec.title}", remedy="Install it as its own manual says.")
    link = copy_folder(spec, data).absolute()
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        link.parent.mkdir(mode=0o700, exist_ok=True)
        progress(f"Preparing to install {spec.title}")
        async with locked(link.with_name(f".{spec.name}.lock"), _OTHER_INSTALL_SECONDS):
            await _Installation(spec, spec.package, environment, link, progress).run()
    except OSError as error:
        remedy = f"Check that {link.parent} can be written and has room."
        raise SignoffError(f"Could not install {spec.title}", f"{error}", remedy) from error
    return spec.package.program(link, spec.command[0])


class _Installation(Value):
    spec: AgentSpec
    package: Package
    environment: Mapping[str, str]
    link: Path
    progress: Progress

    async def run(self) -> None:
        # Built where it stays, because a virtual environment cannot be moved.
        folder = self.link.with_name(f".{self.spec.name}-{self.package.version}")
        program = self.package.program(folder, self.spec.command[0])
        if self.link.resolve() == folder.resolve() and shutil.which(program):
            self.progress(f"{self.package} is already installed")
            return
        commands = await (self._with_npm if self.package.runtime == "node" else self._with_pip)(folder)
        if not self.link.exists() or self.link.resolve() == folder.resolve():
            self.link.unlink(missing_ok=True)
        await self._remove_unused()
        try:
            folder.mkdir()
            remedy = "It may not support this system."
            if self.package.runtime == "node":
                allow_install_scripts(folder, [self.package.name, *self.package.native_modules])
                remedy = _SCRIPTS_REMEDY.format(name=self.spec.name)
            self.progress(f"Installing {self.package}")
            for command in commands:
                await self._must_run(command, "Put that right, then try again.")
            self.progress(f"Checking that {self.spec.title} starts")
            await self._must_run([str(program), "--version"], remedy, _VERSION_SECONDS)
            new_link = folder.with_name(f"{folder.name}.link")
            new_link.symlink_to(folder.name)
            new_link.replace(self.link)
        finally:
            await self._remove_unused()
        self.progress(f"Installed {self.package}")

    async def _remove_unused(self) -> None:
        for path in self.link.parent.glob(f".{self.spec.name}-*"):
            if path.is_symlink():
                path.unlink()
            elif path.resolve() != self.link.resolve():
                await asyncio.to_thread(shutil.rmtree, path)

    async def _with_npm(self, folder: Path) -> list[list[str]]:
        remedy = f"Install Node.js {self._needs} or newer, which includes npm (https://nodejs.org), then try again."
        node, npm = self._which("node"), self._which("npm")
        if not (node and npm):
            raise self._failure(f"{'npm' if node else 'Node.js, with npm,'} is not on PATH.", remedy)
        if (found := await self._version_of(node)) < self.package.needs:
            raise self._failure(f"It needs Node.js {self._needs}, and {node} is {_dotted(found)}.", remedy)
        options = ["--prefix", str(folder), "--no-global", "--no-audit", "--no-fund", "--loglevel=http"]
        return [[npm, "install", *options, str(self.package), *self.package.companions]]

    async def _with_pip(self, folder: Path) -> list[list[str]]:
        for python in (*filter(None, map(self._which, _PYTHONS)), sys.executable):
            if await self._version_of(python) >= self.package.needs:
                pip = [str(folder / "bin/python"), "-m", "pip", "install", "--disable-pip-version-check", "--no-input"]
                return [[python, "-m", "venv", str(folder)], [*pip, str(self.package)]]
        raise self._failure(
            f"It needs Python {self._needs} or newer, and none is on PATH.",
            f"Install Python {self._needs}, or run: uv tool install {self.package}",
        )

    async def _version_of(self, program: str) -> tuple[int, ...]:
        status, said = await self._output([program, "--version"], lambda _: None, _VERSION_SECONDS)
        match = re.search(r"(\d+)\.(\d+)\.(\d+)", said) if status == 0 else None
        return tuple(map(int, match.groups())) if match else ()

    async def _must_run(self, command: list[str], remedy: str, timeout: float | None = None) -> None:
        status, said = await self._output(command, self.progress, timeout)
        if status != 0:
            how = "timed out" if status is None else f"exited with status {status}"
            raise self._failure(f"{Path(command[0]).name} {how}.\n{said}".strip(), remedy, FailureKind.OTHER)

    async def _output(self, command: list[str], show: Progress, timeout: float | None) -> tuple[int | None, str]:
        """The exit status, None after a time-out, and the last lines of both streams."""
        merged = ["/bin/sh", "-c", 'exec "$@" 2>&1 </dev/null', "sh", *command]
        log = self.link.with_name(f".{self.spec.name}.log")
        child = await Child.start(merged, cwd=self.link.parent, env=self.environment, log=log)  # noqa: TID251
        last: deque[str] = deque(maxlen=20)
        try:
            async with asyncio.timeout(timeout):
                async for raw in child.stdout:
                    line = redact(plain_output(raw.decode(errors="replace"))).strip()
                    if fetched := _NPM_FETCH.match(line):
                        show(f"Fetched {fetched[1]}")
                    elif line and not line.startswith(_NPM_CHATTER):
                        last.append(line)
                        show(line)
                return await child.wait(), "\n".join(last)
        except TimeoutError:
            return None, "\n".join(last)
        finally:
            await child.close(0)

    @property
    def _needs(self) -> str:
        return _dotted(self.package.needs)

    def _which(self, name: str) -> str | None:
        return shutil.which(name, path=self.environment.get("PATH", os.defpath))

    def _failure(self, why: str, remedy: str, kind: FailureKind = FailureKind.NOT_INSTALLED) -> SignoffError:
        return SignoffError(f"Could not install {self.spec.title}", why, remedy, kind)


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version)) or "of no known version"
