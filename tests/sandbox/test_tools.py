"""The user's tools work inside as they do outside, and dial out for nothing."""

import os
import sys
from pathlib import Path

import pytest

from tests.sandbox.place import put
from tests.session.harness import notices

NODE = Path(__file__).parents[2] / ".agents/node/bin"


@pytest.mark.skipif(not NODE.is_dir(), reason="needs the Node that comes with the real agents")
async def test_node_gives_every_warning_but_that_of_the_proxy_and_npm_looks_for_no_update(place):
    place.put_on_path(NODE.resolve())
    place.environment["NODE_OPTIONS"] = "--title=mine"
    async with place.session() as session:
        assert await place.run(session, "node -p process.title; npm config get update-notifier") == "mine\nfalse\n"
        assert "Warning: other" in await place.run(session, "node -e 'process.emitWarning(\"other\")'")


async def test_a_switch_that_the_user_has_set_stays(place):
    place.environment |= {"DO_NOT_TRACK": "0", "NPM_CONFIG_UPDATE_NOTIFIER": "true"}
    async with place.session() as session:
        line = "echo $DO_NOT_TRACK $NPM_CONFIG_UPDATE_NOTIFIER $npm_config_update_notifier"
        assert await place.run(session, line) == "0 true\n"


async def test_packages_of_pip_install_user_are_read_only(place):
    module = put(place.home / ".local/lib/python{}.{}/site-packages/mine.py".format(*sys.version_info), "print('hi')")
    python = Path(os.path.realpath(sys.executable))
    place.put_on_path(python.parent)
    async with place.session() as session:
        said = await place.run(session, f"{python} -m mine; touch {module} || true")
        assert said.startswith("hi\n") and "Read-only" in said


async def test_git_aliases_come_along_unless_they_run_a_shell_or_hold_a_secret(place):
    aliases = {"last": 'log -1 --format="%s!"', "sh": "!echo hi", "up": "push https://ada:made-up@example.org/shop"}
    for name, text in aliases.items():
        place.outside(f"git config --global alias.{name} '{text}'")
    async with place.session() as session:
        assert await place.run(session, "git last; git config --name-only --get-regexp alias") == "First!\nalias.last\n"


async def test_the_shells_bookkeeping_is_not_listed_as_withheld(place):
    place.environment |= dict.fromkeys(("_", "OLDPWD", "SHLVL", "TMUX_PANE", "XDG_SESSION_ID", "DATABASE_URL"), "1")
    async with place.session() as session:
        assert await place.run(session, "echo $TMUX_PANE") == "\n"
        assert session.view.sandbox.withheld == ("DATABASE_URL",)


async def test_a_missing_folder_in_read_gets_a_warning(place):
    place.configure('[sandbox]\nread = ["~/datasets"]\n')
    async with place.session() as session:
        assert "cannot read ~/datasets" in notices(session)
