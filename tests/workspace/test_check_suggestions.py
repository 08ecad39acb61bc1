"""The command that is suggested for a project, and the ports of copies."""

import socket

import pytest

from signoff.workspace.checks.ports import port_of
from signoff.workspace.checks.suggesting import suggest_check

UNITTEST = "import unittest\nclass Cart(unittest.TestCase):\n    def test_a(self): ...\n"
NODE = '{"scripts": {"test": "vitest"}}'


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Makefile": "all:\ntest: all\n", "go.mod": ""}, "make test"),
        ({"Makefile": "test:\nlint check fmt:\n"}, "make check"),
        ({"Makefile": "test := 1\ntest-slow:\n.PHONY: test\n", "go.mod": ""}, "go test ./..."),
        ({"justfile": "test *args:\n  pytest\n"}, "just test"),
        ({"Taskfile.yml": "tasks:\n  test:\n"}, "task test"),
        ({"pyproject.toml": "", "uv.lock": ""}, "uv run pytest -q"),
        ({"pyproject.toml": "[tool.poetry]\n"}, "poetry run pytest -q"),
        ({"pyproject.toml": "", ".venv/pyvenv.cfg": ""}, ".venv/bin/python -m pytest -q"),
        ({"tests/test_a.py": ""}, "python3 -m pytest -q"),
        ({"test_a.py": UNITTEST}, "python3 -m unittest"),
        ({"tests/test_a.py": UNITTEST, "uv.lock": ""}, "uv run python -m unittest discover -s tests"),
        ({"tests/test_a.py": UNITTEST, "tests/test_b.py": "def test_b(): ..."}, "python3 -m pytest -q"),
        ({"tests/test_a.py": UNITTEST + "def test_b(): ..."}, "python3 -m pytest -q"),
        ({"tests/test_a.py": UNITTEST, "tests/unit/test_b.py": UNITTEST}, "python3 -m pytest -q"),
        ({"tests/test_a.py": UNITTEST, "tests/conftest.py": ""}, "python3 -m pytest -q"),
        ({"tests/test_a.py": UNITTEST, "requirements.txt": "pytest"}, "python3 -m pytest -q"),
        ({"requirements.txt": "", "manage.py": ""}, "python3 manage.py test"),
        ({"package.json": NODE}, "npm test"),
        ({"package.json": NODE, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": NODE, "bun.lock": ""}, "bun run test"),
        ({"package.json": '{"packageManager": "yarn@4", "scripts": {"check": "tsc"}}'}, "yarn run check"),
        ({"package.json": '{"packageManager": "rm -rf x@1", "scripts": {"test": "x"}}'}, "npm test"),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\""}}'}, None),
        ({"package.json": "{broken", "Cargo.toml": ""}, "cargo test"),
        ({"package.json": "[]"}, None),
        ({"Makefile/x": ""}, None),
        ({}, None),
    ],
)
def test_the_suggestion_follows_the_projects_files(tmp_path, files, command):
    for name, text in {**files, ".git/HEAD": "", "src/deep/x": ""}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for folder in (tmp_path, tmp_path / "src/deep"):
        guess = suggest_check(folder)
        assert (guess and (guess.command, guess.folder)) == (command and (command, tmp_path))


def test_ports_are_distinct_stable_and_free_when_given(tmp_path):
    folders = [tmp_path / f"copy{number}" for number in range(200)]
    for folder in folders:
        folder.mkdir()
    ports = [port_of(tmp_path, folder) for folder in folders]
    assert len(set(ports)) == len(folders) and ports == [port_of(tmp_path, folder) for folder in folders]
    with socket.create_server(("127.0.0.1", ports[0])):
        assert port_of(tmp_path, folders[0]) == ports[0]
        folders[0].rmdir()
        port_of(tmp_path, tmp_path)
        folders[0].mkdir()
        assert port_of(tmp_path, folders[0]) not in ports
