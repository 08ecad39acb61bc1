import subprocess
import tempfile

from signoff.terminal import modes
from signoff.terminal.encoding import MouseAction, encode_mouse
from tests.terminal.shells import prompt, showing, type_keys
from tests.waiting import until

UP = b"\x1b[A"


async def test_vim_edits_with_keys_a_paste_and_the_mouse_and_leaves_no_trace(shell, tmp_path):
    (tmp_path / "note.txt").write_text("first\nsecond 漢字\n")
    await shell.run_command("vim --clean -n -c 'set mouse=a autoindent' note.txt")
    await showing(shell, "second 漢字\n~")
    screen = shell.emulator.screen
    await until(lambda: {modes.BRACKETED_PASTE, modes.APPLICATION_CURSOR} <= screen.mode)
    type_keys(shell, "Go")
    shell.paste("  indented\nnot indented")
    shell.key(UP)
    type_keys(shell, "!\x1b")
    await showing(shell, "  indented!\nnot indented")
    for action in (MouseAction.PRESS, MouseAction.RELEASE):
        shell.write(encode_mouse(action, 0, 0, 2, 0, screen.mode))
    type_keys(shell, "x")
    await showing(shell, "fist")
    shell.resize(50, 12)
    await until(lambda: "All" in shell.emulator.lines()[11], explain=shell.emulator.text)
    type_keys(shell, "\x1b:wq\r")
    await prompt(shell)
    assert (tmp_path / "note.txt").read_text() == "fist\nsecond 漢字\n  indented!\nnot indented\n"
    assert "indented" not in shell.emulator.text()


async def test_less_pages_searches_and_scrolls_back(shell):
    async def top_is(number):
        page = [f"line {n}" for n in range(number, number + 23)]
        await until(lambda: shell.emulator.lines()[:23] == page, explain=shell.emulator.text)

    await shell.run_command("seq -f 'line %g' 500 | less")
    await top_is(1)
    assert shell.running in ("less", "seq")
    type_keys(shell, " ")
    await top_is(24)
    type_keys(shell, "/line 300\r")
    await top_is(300)
    shell.key(UP)
    await top_is(299)
    type_keys(shell, "q")
    await prompt(shell)
    assert "line 300" not in shell.emulator.text()


async def test_a_nested_tmux_splits_scrolls_and_agrees_with_our_screen(shell):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        tmux = ["tmux", "-S", f"{folder}/socket", "-f", "/dev/null"]

        def left_pane():
            captured = subprocess.run([*tmux, "capture-pane", "-p", "-t", "0.0"], capture_output=True, text=True)
            return captured.stdout.splitlines()

        try:
            await shell.run_command(f"{' '.join(tmux)} new bash \\; split-window -h 'seq 7 9; cat' \\; select-pane -L")
            await showing(shell, "│9")
            type_keys(shell, "seq -f '漢 %g' 200\r")
            await showing(shell, "漢 200")
            await until(
                lambda: [line.partition("│")[0].rstrip() for line in shell.emulator.lines()[:23]] == left_pane(),
                explain=shell.emulator.text,
            )
            assert [line.partition("│")[2] for line in shell.emulator.lines()[:4]] == ["7", "8", "9", ""]
            type_keys(shell, "\x02d")
            await showing(shell, "[detached")
            assert "│" not in shell.emulator.text()
        finally:
            subprocess.run([*tmux, "kill-server"], check=False)
