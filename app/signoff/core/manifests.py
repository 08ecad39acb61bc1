"""Tells by their names which files say what a project depends on."""

import re
from collections.abc import Iterable

from signoff.core.text import listed, one_line

_NAMES = """
    package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml pnpm-workspace.yaml bun.lock bun.lockb
    deno.json deno.jsonc deno.lock pyproject.toml setup.py setup.cfg uv.lock poetry.lock pdm.lock Pipfile Pipfile.lock
    pixi.toml pixi.lock environment.yml environment.yaml conda-lock.yml Cargo.toml Cargo.lock go.mod go.sum Gemfile
    Gemfile.lock composer.json composer.lock pom.xml build.gradle build.gradle.kts gradle.lockfile libs.versions.toml
    build.sbt mix.exs mix.lock pubspec.yaml pubspec.lock Package.swift Package.resolved Podfile Podfile.lock
    packages.config packages.lock.json Directory.Packages.props vcpkg.json conanfile.txt conanfile.py conan.lock
    renv.lock flake.lock
"""
_PATTERNS = (
    r"([^/]*[-_.])?(requirements|constraints)[^/]*\.(txt|in)",
    r"requirements/[^/]*\.(txt|in)",
    r"pylock\.([^/]*\.)?toml",
    r"[^/]*\.(gemspec|csproj|fsproj|cabal)",
)
_NAMED = 3


def dependency_note(paths: Iterable[str], setup: str | None) -> str:
    """One line for an apply that wrote these paths. Empty if none of them is a manifest or a lock file."""
    names, pattern = set(_NAMES.split()), re.compile(rf"(^|/)({'|'.join(_PATTERNS)})\Z")
    manifests = [path for path in paths if path.rpartition("/")[2] in names or pattern.search(path)]
    if not manifests:
        return ""
    remedy = f"To update them, run the project's setup: {one_line(setup)}" if setup else "Install them again."
    return f"This changed {listed(manifests, _NAMED)}, but not your own installed dependencies. {remedy}"
