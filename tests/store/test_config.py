import os
import tomllib
from pathlib import Path

import pytest

from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.core.value import replace
from signoff.store.config import AgentConfig, Config, Notify, Permissions, ShellConfig, load_config

TEXT = """\
agent = "mine"  # café
model = "a/b"
mode = "edits"
theme = "light"
shell.scrollback = 500

[permissions]
allow = [
  "run(make *)",
  'run(ls \\*)',
  "run(echo \\"a\\")",
]
deny = ["run(make *)"]

[agents.mine]
command = "my-agent --name 'a b'"
env = { KEY = "" }
asking_mode = "default"
login = ["my-agent", "log in"]

[agents."v1.2"]
command = ["a b", "c"]

[keys]
quit = "f10"
help = ["f1", "f2"]

[notify]
bell = false
"""
CONFIG = Config(
    *("mine", "a/b", Mode.EDITS, "light"),
    Permissions(allow=("run(make *)", "run(ls \\*)", 'run(echo "a")'), deny=("run(make *)",)),
    {
        "mine": AgentConfig(("my-agent", "--name", "a b"), {"KEY": ""}, "default", None, "my-agent 'log in'"),
        "v1.2": AgentConfig(("a b", "c")),
    },
    {"quit": ("f10",), "help": ("f1", "f2")},
    Notify(bell=False),
    ShellConfig(500),
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config.toml"


def settings_in(path):
    return replace(load_config(path), file=Config().file)


def test_a_missing_or_empty_file_gives_the_defaults(path):
    assert settings_in(path) == Config()
    path.write_text("")
    assert settings_in(path) == Config()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_key_is_read_whatever_the_bom_and_line_ends(path, encoding, newline):
    path.write_text(TEXT, encoding=encoding, newline=newline)
    assert settings_in(path) == CONFIG


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("\nmodels = 'a'", 2, "models: unknown key.\nDid you mean model?"),
        ("[permission]\nallow = []", 1, "Did you mean permissions?"),
        ("[agents.a]\n\ncomand = 'a'", 3, "agents.a.comand: unknown key.\nDid you mean command?"),
        ("[notify]\ntheme = 'a'", 2, "before the first [table]"),
        ("deny = []", 1, "under [permissions]"),
        ("file = 'a'", 1, "unknown key"),
        ("[shell]\nzzz = 1", 2, "Use one of: scrollback."),
        ("mode = 'auto'", 1, "--mode auto"),
        ("mode = 'Edit'", 1, "Did you mean edits?"),
        ("agent = 3", 1, "the value is a number.\nGive text in quotes"),
        ("agent = ''", 1, "empty"),
        ("[agent.mine]\ncommand = 'a'", 1, "Did you mean [agents.NAME]?"),
        ("[permissions]\nallow = 'run(a)'", 2, 'allow = ["…", "…"]'),
        ("[permissions]\nallow = [\n'run(a)',\n3]", 2, "item 2 is not text"),
        ("[[permissions]]\nallow = []", 1, "Give a table"),
        ("[notify]\nbell = 'no'", 2, "true or false"),
        ("[shell]\nscrollback = true", 2, "a whole number"),
        ("[shell]\nscrollback = -1", 2, "out of range"),
        ("[keys]\nquit = 1", 2, "keys.quit"),
        ("[agents]\nmine = 'a'", 2, "[agents.mine]"),
        ('[agents.a]\ncommand = "a \'b"', 2, "Close the quote"),
        ("[agents.a]\ncommand = 'a\u00a0b'", 2, "invisible character: a\\xa0b"),
        ("[agents.a]\ncommand = []", 2, "names no program"),
        ("[agents.a.env]\nA = 'a'\nB = 1", 3, "agents.a.env.B"),
        ("\nagent = codex", 2, "straight quotes"),
        ("agent = “codex”", 1, "U+201C"),
        ("agent = 'a'\nagent = 'b'\n", 2, "only once"),
        ('agent = "a\nmode = "ask"', 1, "Close the quote"),
        ('[permissions]\nallow = ["run(ls \\*)"]', 2, "single quotes"),
        ("[permissions]\nallow = ['a'\n", 2, "] at its end"),
        ("mode = 'ask'".encode("utf-16"), 1, "UTF-16"),
        ("mode = 'ask'".encode("utf-16-be"), 1, "UTF-16"),
        ("mode = 'ask'".encode("utf-16-le"), 1, "UTF-16"),
        ("\n# café".encode("cp1252"), 2, "0xE9 is not UTF-8"),
    ],
)
def test_a_mistake_gives_the_file_the_line_and_the_fix(path, content, line, words):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(SignoffError) as refusal:
        load_config(path)
    assert refusal.value.failure.what.endswith(f"{path}, line {line}") and words in str(refusal.value)


@pytest.mark.parametrize("make", [lambda path: path.mkdir(), lambda path: path.symlink_to("gone")])
def test_a_file_that_cannot_be_read_is_not_taken_for_an_empty_one(path, make):
    make(path)
    with pytest.raises(SignoffError, match="Could not read"):
        load_config(path)


@pytest.mark.parametrize(
    ("key", "value", "line"),
    [
        ("permissions.allow", "run(ls \\*)", 10),
        ("permissions.allow", 'run(echo "a")', 11),
        ("permissions.deny", "run(make *)", 13),
        ("shell.scrollback", None, 5),
        ("agents.v1.2.command", None, 22),
        ("keys.help", "f2", 26),
    ],
)
def test_another_layer_can_point_at_a_line(path, key, value, line):
    path.write_text(TEXT, encoding="utf-8")
    error = load_config(path).error(key, "wrong.", "Mend it.", value)
    assert str(error) == f"Error in the config file {path}, line {line}\n{key}: wrong.\nMend it."


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("#" * 1_000_001, "the limit is 1 MB"),
        ("[permissions]\nallow = [" + '"read(a)",' * 5001 + "]", "5,001 rules; the limit is 5,000"),
        ("a = " + "[" * 5000, "nests too deeply"),
        ("a = " + "1" * 5000, "too many digits"),
    ],
    ids=["size", "rules", "depth", "digits"],
)
def test_a_config_beyond_a_limit_is_refused(path, text, why):
    path.write_text(text)
    with pytest.raises(SignoffError, match=why):
        load_config(path)


def test_a_pipe_or_device_is_refused_unread_but_the_null_device_is_an_empty_config(path):
    os.mkfifo(pipe := path.with_name("pipe"))
    for target in (pipe, Path("/dev/zero")):
        with pytest.raises(SignoffError, match="pipe, socket or device"):
            load_config(target)
    path.symlink_to(os.devnull)
    assert settings_in(path) == Config()


def test_the_line_of_an_error_in_a_long_list_is_found_without_parsing_it_for_each_item(path, monkeypatch):
    path.write_text("[permissions]\nallow = [\n" + '  "read([a])",\n' * 1000 + '  "odd",\n]  # done\n')
    config, parsed, loads = load_config(path), [], tomllib.loads
    monkeypatch.setattr(tomllib, "loads", lambda text: parsed.append(text) or loads(text))
    assert "line 1003" in str(config.error("permissions.allow", "", "", "odd"))
    assert sum(map(len, parsed)) < 2 * len(config.file.text)
