"""Guesses a project's check from its files. It only reads them, and the user confirms the guess before it runs."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from signoff.core.value import Value
from signoff.workspace.repository import root_of, small_text

_TASKS = ("check", "test", "tests")
_MAKE_TARGET = r"^(?:[\w./-]+ +)*{task}(?: +[\w./-]+)* *::?(?![:=])"
_TASK_FILES = (
    *(("make", name, _MAKE_TARGET) for name in ("GNUmakefile", "Makefile", "makefile")),
    *(("just", name, r"^@?{task}(?: [^:\n]*)?:(?!=)") for name in ("justfile", "Justfile", ".justfile")),
    *(("task", name, r"^  {task}:") for name in ("Taskfile.yml", "Taskfile.yaml")),
)
_PYTHON_FILES = ("pyproject.toml", "pytest.ini", "setup.cfg", "setup.py", "tox.ini", "requirements.txt", "Pipfile")
_PYTHON_LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}
_PYTEST_STYLE = re.compile(r"pytest|^(?:async )?def test|^class Test\w*:", re.MULTILINE)
_MOST_TESTS = 100
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_BY_FILE = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "gradlew": "./gradlew test",
    "build.gradle": "gradle test",
    "build.gradle.kts": "gradle test",
    "mvnw": "./mvnw test",
    "pom.xml": "mvn test",
    "mix.exs": "mix test",
    "deno.json": "deno test",
    "deno.jsonc": "deno test",
    "Package.swift": "swift test",
    "build.zig": "zig build test",
    ".rspec": "bundle exec rspec",
    "Rakefile": "bundle exec rake test",
    "phpunit.xml": "vendor/bin/phpunit",
    "phpunit.xml.dist": "vendor/bin/phpunit",
    "*.sln": "dotnet test",
    "*.csproj": "dotnet test",
}


class Suggestion(Value):
    command: str
    """One of our own wording. No text of the project's is in it."""
    source: str
    """The file that it was guessed from."""
    folder: Path


def suggest_check(folder: Path) -> Suggestion | None:
    """From `folder`, or else the nearest one above it in its repository. A task runner comes before a language."""
    top = root_of(folder) or folder
    way_up = [each for each in (folder, *folder.parents) if each.is_relative_to(top)]
    for depth, each in enumerate(way_up):
        for command, source in (*_tasks(each), *_node(way_up[depth:]), *_others(each), *_python(way_up[depth:])):
            return Suggestion(command, source, each)
    return None


def _tasks(folder: Path) -> Iterator[tuple[str, str]]:
    for program, name, pattern in _TASK_FILES:
        text = small_text(folder / name)
        for task in _TASKS:
            if re.search(pattern.format(task=task), text, re.MULTILINE):
                yield f"{program} {task}", name


def _node(way_up: list[Path]) -> Iterator[tuple[str, str]]:
    try:
        package = json.loads(small_text(way_up[0] / "package.json"))
    except (ValueError, RecursionError):  # missing or broken, so it suggests nothing
        return
    if not (isinstance(package, dict) and isinstance(scripts := package.get("scripts"), dict)):
        return
    named = str(package.get("packageManager")).partition("@")[0]
    manager = named if named in ("npm", *_NODE_LOCKS.values()) else _locked_by(_NODE_LOCKS, way_up) or "npm"
    if "test" in scripts and "no test specified" not in str(scripts["test"]):
        yield "bun run test" if manager == "bun" else f"{manager} test", "package.json"  # `bun test` is another tool
    elif "check" in scripts:
        yield f"{manager} run check", "package.json"


def _python(way_up: list[Path]) -> Iterator[tuple[str, str]]:
    folder = way_up[0]
    found = [name for name in _PYTHON_FILES if (folder / name).is_file()]
    found += [path.name for path in folder.glob("test_*.py")][:1] + ["tests/"] * any(folder.glob("tests/test_*.py"))
    if not found:
        return
    project = small_text(folder / "pyproject.toml")
    named = next((tool for tool in _PYTHON_LOCKS.values() if f"[tool.{tool}" in project), None)
    environment = next((name for name in (".venv", "venv") if (folder / name / "pyvenv.cfg").is_file()), None)
    python = f"{environment}/bin/python" if environment else "python3"
    unittest = _unittest_command(folder)
    if manager := _locked_by(_PYTHON_LOCKS, way_up) or named:
        yield f"{manager} run python -m {unittest}" if unittest else f"{manager} run pytest -q", found[0]
    elif (folder / "manage.py").is_file():
        yield f"{python} manage.py test", "manage.py"
    else:
        yield f"{python} -m {unittest or 'pytest -q'}", found[0]


def _unittest_command(folder: Path) -> str | None:
    """Only where nothing points to pytest and unittest would find every test: it passes over the others in silence."""
    tests = [*islice(chain(folder.glob("test_*.py"), folder.glob("tests/**/test_*.py")), _MOST_TESTS + 1)]
    homes = {path.parent for path in tests}
    if len(tests) > _MOST_TESTS or homes not in ({folder}, {folder / "tests"}):
        return None
    has_config = any((home / name).exists() for home in (folder, *homes) for name in ("conftest.py", "pytest.ini"))
    if has_config or any("pytest" in small_text(folder / name) for name in _PYTHON_FILES):
        return None
    if not all("TestCase" in text and not _PYTEST_STYLE.search(text) for text in map(small_text, tests)):
        return None
    return "unittest" if homes == {folder} else "unittest discover -s tests"


def _others(folder: Path) -> Iterator[tuple[str, str]]:
    for pattern, command in _BY_FILE.items():
        for path in folder.glob(pattern):
            yield command, path.name


def _locked_by(locks: dict[str, str], way_up: list[Path]) -> str | None:
    """A workspace keeps its one lock file at its top."""
    return next((tool for folder in way_up for name, tool in locks.items() if (folder / name).is_file()), None)
