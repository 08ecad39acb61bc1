"""The docs' links lead somewhere, and their command lines, config examples and slash commands are the product's."""

import re
import shlex
from itertools import takewhile
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from signoff.cli.arguments import parse
from signoff.cli.subcommands import SUBCOMMANDS
from signoff.store.config import load_config
from signoff.tui.command_list import all_commands, load_keymap

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = sorted((ROOT / "docs/guide").glob("*.md"))
MARKDOWN = MarkdownIt().enable("table")
TOKENS = {page: MARKDOWN.parse(page.read_text()) for page in PAGES}


def spans(page, *kinds):
    return [span for block in TOKENS[page] for span in block.children or () if span.type in kinds]


def fenced(page, language):
    return [block.content for block in TOKENS[page] if block.type == "fence" and block.info == language]


def anchors(page):
    blocks = TOKENS[page]
    headings = [blocks[at + 1].content for at, block in enumerate(blocks) if block.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for span in spans(page, "link_open", "image"):
        path, _, anchor = (span.attrs.get("href") or span.attrs["src"]).partition("#")
        if "://" not in path:
            yield (page.parent / path).resolve() if path else page, anchor


def signoff_arguments(line):
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = iter(lexer)
    return [list(takewhile(lambda word: word[0] not in "|&;<>)", words)) for word in words if word == "signoff"]


def test_every_link_leads_to_a_file_and_its_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(ROOT / "README.md")}


def test_every_config_example_loads(tmp_path):
    examples = [example for page in PAGES for example in fenced(page, "toml")]
    assert examples
    for example in examples:
        (tmp_path / "config.toml").write_text(example)
        load_keymap(load_config(tmp_path / "config.toml"))


def test_every_command_line_is_accepted():
    lines = [line for page in PAGES for script in fenced(page, "sh") for line in script.splitlines()]
    lines += [span.content for page in PAGES for span in spans(page, "code_inline") if "signoff " in span.content]
    examples = [arguments for line in lines for arguments in signoff_arguments(line)]
    assert examples
    for arguments in examples:
        if " ".join(arguments) in SUBCOMMANDS:  # a command's bare name is a mention
            continue
        try:
            parse(arguments)
        except SystemExit as ending:
            assert ending.code == 0, arguments


@pytest.mark.parametrize("command", [[], *([name] for name in SUBCOMMANDS)], ids=str)
def test_every_option_is_on_the_page_about_the_command_line(command, capsys):
    with pytest.raises(SystemExit):
        parse([*command, "--help"])
    option = re.compile(r"--[a-z][a-z-]*")
    documented = option.findall((ROOT / "docs/command-line.md").read_text())
    assert set(option.findall(capsys.readouterr().out)) <= set(documented)


def test_the_guides_name_only_slash_commands_that_exist():
    code = "\n".join(span.content for page in GUIDES for span in spans(page, "code_inline"))
    named = set(re.findall(r"^/[a-z]+", code, re.MULTILINE))
    assert named
    assert named <= {command.slash_name for command in all_commands()}
