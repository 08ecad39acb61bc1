import pytest

from signoff.terminal.shell import Shell
from tests.terminal.shells import bash_environment, prompt


@pytest.fixture
async def shell(tmp_path):
    """Bash at its prompt. As in a hidden pane, nothing is painted."""
    shell = Shell(tmp_path, bash_environment(tmp_path), 1_000, lambda: shell.next_frame(0.001))
    shell.start()
    await prompt(shell)
    yield shell
    await shell.close()
