import asyncio
import hashlib
import shutil
import signal

import psutil
import pytest

from signoff.core.failure import SignoffError
from signoff.terminal.reader import LARGEST_BATCH
from signoff.terminal.shell import Shell
from signoff.terminal.writer import QUEUE_LIMIT, REPLY_LIMIT
from tests.terminal.shells import bash_environment, output_of, prompt, showing, type_keys
from tests.waiting import until


async def test_it_starts_in_the_directory_at_the_size_with_default_signals(shell, tmp_path):
    shell.resize(100, 30)
    output = await output_of(shell, "pwd; stty size; echo $TERM; yes | head -1")
    assert output.split("\n") == [str(tmp_path), "30 100", "xterm-256color", "y"]


@pytest.mark.parametrize(
    "flood",
    ["yes", "yes | tr -d '\\n'", "yes $'\\e[44m\\e[2J\\e[Hredrawn'", "cat /dev/urandom"],
    ids=["lines", "no newline", "redraws", "noise"],
)
async def test_a_flood_fills_no_buffer_and_ctrl_c_brings_the_prompt_back(shell, flood, monkeypatch):
    emulator, batches = shell.emulator, []
    feed, scrollback = emulator.feed, emulator.screen.scrollback

    def watched(data, deadline):
        rest = feed(data, deadline)
        batches.append((len(data), len(data) - len(rest), scrollback.size))
        return rest

    monkeypatch.setattr(emulator, "feed", watched)
    await shell.run_command(f"PS1=$'\\030\\ec'$PS1; {flood}")
    await until(lambda: sum(parsed for _, parsed, _ in batches) > 400_000)
    shell.key(b"\x03")
    await until(lambda: shell.running is None and "ready$" in emulator.text(), explain=emulator.text)
    assert max(held for held, _, _ in batches) <= LARGEST_BATCH
    assert max(kept for _, _, kept in batches) <= scrollback.byte_limit


async def test_without_repaints_the_program_is_slowed_down_and_no_byte_is_lost(tmp_path):
    shell = Shell(tmp_path, bash_environment(tmp_path), 60_000, lambda: None)
    assert (await output_of(shell, "seq 50000")).split() == [str(n) for n in range(1, 50_001)]
    await shell.close()


async def test_a_large_paste_arrives_whole(shell):
    text = "0123456789abcde\n" * 100_000
    await shell.run_command(f"stty -echo; echo go$?; head -c {len(text)} | cksum -a md5 --untagged; stty echo")
    await showing(shell, "go0")
    shell.paste(text)
    await showing(shell, hashlib.md5(text.encode()).hexdigest())


@pytest.mark.parametrize("lines", [500, 100_000], ids=["all in the kernel", "queued"])
async def test_ctrl_c_gets_past_a_paste_that_nobody_reads_and_discards_it(shell, tmp_path, lines):
    await shell.run_command("sleep 600")
    await until(lambda: shell.running == "sleep")
    shell.paste("touch pasted\n" * lines)
    await showing(shell, "touch pasted")
    shell.key(b"\x03")
    assert not shell.link.writer.queue
    await prompt(shell)
    assert await output_of(shell, "echo done") == "done"
    assert not (tmp_path / "pasted").exists()


async def test_input_that_nobody_reads_is_bounded(shell):
    await shell.run_command("stty raw -echo; yes $'\\e[>q' | head -30000; echo asked$?; sleep 600")
    await showing(shell, "asked0")
    assert REPLY_LIMIT <= len(shell.link.writer.queue) < REPLY_LIMIT + 100
    with pytest.raises(SignoffError, match="Ctrl\\+C discards"):
        shell.write(b"x" * QUEUE_LIMIT)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [("touch half", "$ touch half"), ('echo "unclosed\r', "\n>"), ("set -o vi\rtouch half\x1brt", "$ touch halt")],
    ids=["a word", "an open quote", "in vi's command mode"],
)
async def test_a_command_is_not_glued_to_what_was_half_typed(shell, tmp_path, typed, shown):
    type_keys(shell, typed)
    await showing(shell, shown)
    assert await output_of(shell, "echo 'a\tb' | wc -c") == "4"
    assert [path.name for path in tmp_path.iterdir()] == [".bashrc"]


@pytest.mark.parametrize(("busy", "reason"), [("sleep 600", "sleep is running"), ("read line", "The shell is busy")])
async def test_a_command_is_refused_while_something_else_would_get_it(shell, busy, reason):
    await shell.run_command(busy)
    with pytest.raises(SignoffError, match=reason):
        await shell.run_command("echo intruder")
    assert "intruder" not in shell.emulator.text()


@pytest.mark.parametrize("program", ["bash", "sh"])
async def test_commands_wait_for_a_slow_start_and_for_each_other(tmp_path, program):
    environment = bash_environment(tmp_path) | {"SHELL": program, "ENV": str(tmp_path / ".bashrc")}
    with (tmp_path / ".bashrc").open("a") as startup:
        startup.write("echo starting; sleep 0.7\n")
    shell = Shell(tmp_path, environment, 100, lambda: None)
    await asyncio.gather(shell.run_command("echo one"), shell.run_command("echo two"))
    await showing(shell, "ready$ echo one\none\nready$ echo two\ntwo\n")
    await shell.close()


@pytest.mark.parametrize(
    ("program", "file", "question", "keys"),
    [
        ("bash", ".bashrc", "read -n 1 -p 'Update: ' answer", "y"),
        ("bash", ".bashrc", "read -s -n 1 -p 'Update: ' answer", "y"),
        ("bash", ".bashrc", "read -p 'Update: ' answer", "y\r"),
        ("bash", ".bashrc", "read -e -p 'Update? [Y/n] ' answer", "y\r"),
        ("sh", ".bashrc", "printf 'Update? '; read answer", "y\r"),
        ("zsh", ".zshrc", "printf 'Update: '; read -r -k 1 answer", "y"),
        ("zsh", ".zshrc", "read -s -q 'answer?Update: '", "y"),
        ("fish", ".config/fish/config.fish", "read -n 1 -P 'Update? ' answer", "y"),
        ("fish", ".config/fish/config.fish", "read -P 'Update the plugins: ' answer", "y\r"),
        ("tcsh", ".tcshrc", "printf 'Update: '; set answer = $<", "y\r"),
    ],
)
async def test_a_command_does_not_answer_a_question_of_a_start_up_file(tmp_path, program, file, question, keys):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    environment = bash_environment(tmp_path) | {"SHELL": program, "ENV": str(tmp_path / ".bashrc")}
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)  # or fish reads every manual page
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(f"{question}\necho $answer > answered\n")
    shell = Shell(tmp_path, environment, 100, lambda: None)
    command = asyncio.create_task(shell.run_command("touch ran"))
    try:
        await showing(shell, "Update")
        assert not (await asyncio.wait([command], timeout=0.3))[0] and shell.is_starting
        type_keys(shell, keys)
        await until((tmp_path / "ran").exists, explain=shell.emulator.text)
        assert (tmp_path / "answered").read_text() == "y\n"
    finally:
        command.cancel()
        await shell.close()


@pytest.mark.parametrize("lines", [["echo " + "long " * 30 + "| wc -w"], ["for n in 30", "do echo $n", "done"]])
async def test_the_last_command_is_known_with_its_output(shell, lines):
    await output_of(shell, "echo older")
    for line in lines:
        await until(lambda: shell.emulator.text().rstrip().endswith(("$", ">")))
        type_keys(shell, line + "\r")
        await showing(shell, line[-7:] + "\n")
    await prompt(shell)
    assert (shell.last_command(), shell.last_output()) == ("ready$ " + "\n> ".join(lines), "30")


async def test_a_half_typed_line_is_there_once_after_each_resize(shell):
    await shell.run_command("echo above")
    line = "echo " + "0123456789" * 9
    expected = f"ready$ echo aboveaboveready$ {line}"
    type_keys(shell, line)
    for columns in (80, 30, 120, 50):
        shell.resize(columns, 24)
        await until(lambda: "".join(shell.emulator.lines()) == expected, explain=shell.emulator.text)


async def test_after_an_exit_the_output_stays_and_another_shell_can_start(shell):
    await shell.run_command("sleep 600 & seq 3000; exit 3")
    await until(lambda: not shell.alive)
    assert shell.exit_status == 3
    assert "3000" in shell.emulator.lines()
    assert await output_of(shell, "echo again") == "again"
    assert "3000" in shell.emulator.lines()
    psutil.Process(shell.link.child.pid).kill()
    await until(lambda: shell.exit_status == -signal.SIGKILL)


async def test_closing_ends_the_shell_and_its_jobs(shell):
    await shell.run_command("nohup sleep 600 & yes")
    await until(lambda: shell.running == "yes")
    leader = psutil.Process(shell.link.child.pid)
    processes = [leader, *leader.children()]
    assert len(processes) == 3
    await shell.close()
    await until(lambda: not any(map(alive, processes)))


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
