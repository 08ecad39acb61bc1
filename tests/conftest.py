import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from signoff.cli.bugs import bugs_go_to
from signoff.core import redaction

pytest_plugins = ["tests.agents.acp.schema_check"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# What `make test-fast` leaves out, beside every module that uses a real agent.
SLOW = (
    "agents/acp/test_failures.py",
    "cli/test_apply.py",
    "cli/test_commands.py",
    "cli/test_limits.py",
    "cli/test_piped_input.py",
    "cli/test_run.py",
    "cli/test_run_checks.py",
    "cli/test_trust.py",
    "contract",
    "core/test_turns.py",
    "e2e",
    "policy/test_against_bash.py",
    "policy/test_any_input.py",
    "policy/test_by_effect.py",
    "processes/test_child.py",
    "processes/test_watchdog.py",
    "real_sessions",
    "sandbox/network/test_cards.py",
    "sandbox/network/test_proxy.py",
    "sandbox/network/test_way_in.py",
    "sandbox/test_inside.py",
    "sandbox/test_logins.py",
    "sandbox/test_refusals.py",
    "sandbox/test_users.py",
    "sandbox/test_ways_out.py",
    "sandbox/test_work_elsewhere.py",
    "session/test_any_order.py",
    "session/test_apply.py",
    "session/test_apply_property.py",
    "session/test_apply_undo.py",
    "session/test_checks.py",
    "session/test_in_a_sandbox.py",
    "session/test_large_files.py",
    "session/test_logins.py",
    "session/test_other_agents.py",
    "session/test_own_conversations.py",
    "session/test_races.py",
    "session/test_review.py",
    "session/test_rewind.py",
    "session/test_steering.py",
    "store/test_healing.py",
    "terminal/test_properties.py",
    "terminal/test_shell.py",
    "tui/test_apply.py",
    "tui/test_drawn.py",
    "workspace/copies/test_making.py",
    "workspace/copies/test_removing.py",
    "tui/test_fewer_cards.py",
    "tui/test_login.py",
    "tui/test_mentions.py",
    "tui/test_race.py",
    "tui/test_rewind.py",
    "tui/test_sessions.py",
    "widgets/card/test_view.py",
    "widgets/markdown/test_code_in_prose.py",
    "widgets/review/test_screen.py",
    "widgets/shell",
    "workspace/test_checkpoints.py",
    "workspace/test_encoding.py",
    "workspace/test_planted.py",
    "workspace/test_healing.py",
    "workspace/test_history.py",
    "workspace/test_transactions.py",
    "workspace/test_undo.py",
    "workspace/test_undo_losses.py",
    "workspace/test_undo_property.py",
    "workspace/test_watcher.py",
)


def pytest_sessionstart():
    """Under nohup or a script's `&` these are ignored, and each program that a test starts would inherit that."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="leave out the tests that need a real agent or much time")


def pytest_ignore_collect(collection_path, config):
    if not config.getoption("--fast"):
        return None
    is_slow = any(collection_path == Path(__file__).parent / name for name in SLOW)
    uses_agents = collection_path.match("test_*.py") and "tests.real_agents" in collection_path.read_text()
    return True if is_slow or uses_agents else None


@pytest.fixture(scope="module", autouse=True)
def _no_secrets_from_other_modules():
    """Registered secrets last for the process, and would be redacted from later tests' messages."""
    redaction._registered = ()


@pytest.fixture
def user_environment(tmp_path):
    """A user who has never run signoff, with the system's programs and nothing else of this machine."""
    home = tmp_path / "home"
    home.mkdir(exist_ok=True)
    return {"HOME": str(home), "PATH": os.defpath, "SHELL": "/bin/sh", "LANG": "C.UTF-8", "TERM": "xterm-256color"}


@pytest.fixture
async def bugs():
    """What would end signoff with a log."""
    heard = []
    with bugs_go_to(heard.append):
        yield heard
