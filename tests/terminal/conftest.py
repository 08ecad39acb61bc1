import pytest

from signoff.terminal.shell import Shell
from tests.terminal.shells import bash_environment, prompt


@pytest.fixture
async def shell(tmp_path):
    """Bash at its prompt."""
    shell = Shell(tmp_path, bash_environment(tmp_path), 1_000)
    shell.start()
    await prompt(shell)
    yield shell
    await shell.close()
