"""Starts that must fail clearly. The programs here are shell scripts."""

import json

import pytest

from signoff.agents.launch import Launch
from signoff.agents.opencode.agent import OpenCodeAgent
from signoff.agents.opencode.server import with_config
from signoff.core.failure import FailureKind, SignoffError
from tests.agents.opencode.listener import started
from tests.fakes.scripted_model import ScriptedModel

CONFIG = "OPENCODE_CONFIG_CONTENT"


@pytest.fixture
def failure_of(tmp_path, user_environment):
    async def start(agent):
        with pytest.raises(SignoffError) as raised:
            async with started(agent, Launch(tmp_path, user_environment, tmp_path / "data", tmp_path / "agent.log")):
                pass
        return raised.value.failure

    return start


def script(text):
    return OpenCodeAgent(["sh", "-c", text, "opencode"])


@pytest.mark.parametrize("version", ["0.15.8", "1.2.27", "1.17.20", "1.18.2", "opencode v3.0.0"])
async def test_an_unsupported_version_is_named_before_any_server_starts(failure_of, tmp_path, version):
    failure = await failure_of(script(f'[ "$1" = --version ] && echo {version} || touch served'))
    assert failure.what == f"OpenCode {version.removeprefix('opencode v')} is not supported"
    assert "signoff install opencode" in failure.remedy
    assert not (tmp_path / "served").exists()


async def test_a_missing_program_is_not_installed(failure_of):
    assert (await failure_of(OpenCodeAgent(["no-such-opencode"]))).kind is FailureKind.NOT_INSTALLED


async def test_a_server_that_exits_shows_its_status_and_last_words_without_its_password(failure_of, tmp_path):
    dying = 'echo "out $OPENCODE_PASSWORD"; echo "no disk, $OPENCODE_PASSWORD" >&2; exit 7'
    failure = await failure_of(script(f'[ "$1" = --version ] && echo 2.2.5 && exit; {dying}'))
    assert failure.why == "It exited with status 7.\nout [redacted]\nno disk, [redacted]"
    assert "out [redacted]" in (tmp_path / "agent.log").read_text()


async def test_a_url_with_credentials_is_refused_and_not_repeated(failure_of):
    with ScriptedModel() as server:
        failure = await failure_of(OpenCodeAgent.attached(server.url.replace("//", "//me:hunter2@")))
    assert "OPENCODE_SERVER_PASSWORD" in failure.remedy
    assert "hunter2" not in str(failure)


@pytest.mark.parametrize("url", ["", "127.0.0.1", "ftp://127.0.0.1", "http://", "http://127.0.0.1:port", "http://["])
async def test_what_is_no_http_url_is_refused(failure_of, url):
    assert (await failure_of(OpenCodeAgent.attached(url))).why == "It is not an HTTP URL."


async def test_another_kind_of_server_is_told_from_one_that_is_gone(failure_of):
    with ScriptedModel() as server:
        assert "no OpenCode server" in (await failure_of(OpenCodeAgent.attached(server.url))).what
    assert "Could not reach" in (await failure_of(OpenCodeAgent.attached(server.url))).what


def test_our_config_is_merged_after_the_users_which_may_have_comments():
    theirs = """{"url": "http://a/*b*/,}", // why
        "agent": {"build": {"permission": "deny", /* and */ "steps": 3,},},}"""
    merged = with_config({CONFIG: theirs}, {"agent": {"build": {"permission": {"edit *": {"*": "deny"}}}}})
    build = {"permission": {"*": "deny", "edit *": {"*": "deny"}}, "steps": 3}
    assert merged == {CONFIG: json.dumps({"url": "http://a/*b*/,}", "agent": {"build": build}})}


@pytest.mark.parametrize("theirs", ["{", "[]"])
def test_a_broken_config_of_the_users_is_never_replaced(theirs):
    with pytest.raises(SignoffError, match=CONFIG):
        with_config({CONFIG: theirs}, {"agent": {}})
