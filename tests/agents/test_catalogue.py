import pytest

from signoff.agents.adapters import make_agent
from signoff.agents.catalogue import CATALOGUE, custom_spec
from signoff.agents.spec import locate, login_command
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.value import replace

CODEX = CATALOGUE["codex"]


def program(path):
    path.parent.mkdir(parents=True)
    path.touch(0o755)
    return path


def test_the_program_on_path_wins_over_our_copy_and_the_login_uses_the_one_found(tmp_path):
    environment = {"PATH": str(tmp_path / "bin")}
    assert login_command(CODEX, environment, tmp_path) is None
    for folder in ("agents/codex/node_modules/.bin", "bin"):
        found = program(tmp_path / folder / "codex-acp")
        assert locate(CODEX, environment, tmp_path) == found
        assert login_command(CODEX, environment, tmp_path) == (str(found), "login")


@pytest.mark.parametrize("name", ["goose", "copilot"])
@pytest.mark.parametrize("start", [b"\x7fELF\4\0\0\0S\0\0\0\4\0\0\0Go\0\0id", b'\xcf\xfa\xff Go build ID: "id"'])
def test_another_tool_of_the_same_name_is_not_taken_for_the_agent(tmp_path, name, start):
    spec, environment = CATALOGUE[name], {"PATH": f"{tmp_path}/go:{tmp_path}/bin"}
    (other := program(tmp_path / "go" / name)).write_bytes(start)
    assert locate(spec, environment, tmp_path) is None
    for folder in ("bin", f"agents/{name}/node_modules/.bin"):  # what is in bin may be a shim for that tool
        found = program(tmp_path / folder / name)
        assert locate(spec, environment, tmp_path) == found
    assert locate(replace(spec, command=(str(other),)), environment, tmp_path) == other


@pytest.mark.parametrize(
    ("spec", "remedy"), [(CODEX, "signoff install codex"), (custom_spec("mine", ["nowhere"]), "correct the agent's")]
)
def test_an_agent_that_is_not_installed_comes_with_its_remedy(tmp_path, spec, remedy):
    with pytest.raises(SignoffError, match=remedy) as caught:
        make_agent(spec, {"PATH": str(tmp_path)}, tmp_path)
    assert caught.value.failure.kind is FailureKind.NOT_INSTALLED


def test_a_custom_agent_needs_a_command():
    with pytest.raises(SignoffError, match="has no command"):
        custom_spec("mine", [])
