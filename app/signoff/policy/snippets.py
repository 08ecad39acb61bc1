"""Little programs inside a command: scripts of sed and awk, git's settings, and code for an interpreter."""

import re

_LONGEST_SCRIPT = 10_000
_LONGEST_CODE = 200_000
_DELIMITED = r"(?:\\.|\[\^?\]?[^\]\n]*\]|(?!(?P={0}))[^\n])*+(?P={0})"
_ADDRESS = r"(?:[\d~+$]+|/(?:\\.|\[\^?\]?[^\]\n]*\]|[^/\n])*+/[IM]*|\\(?P<{0}>.)" + _DELIMITED + ")"
_SED_COMMAND = re.compile(
    rf"[\s;]*(?:{_ADDRESS.format('a')}(?:\s*,\s*{_ADDRESS.format('b')})?)?[ \t!]*(?:"
    rf"[sy](?P<s>[^\\\n]){_DELIMITED.format('s')}(?:\\.|(?!(?P=s))[^\n])*+(?P=s)[gpiImM\d]*(?=[ \t]*(?:[;}}#\n]|\Z))"
    r"|[aic](?:\\.|[^\n])*+|#[^\n]*|[:btT][ \t]*\w*(?=[ \t]*(?:[;}\n]|\Z))|[qQl][ \t]*\d*|[{}=dDgGhHnNpPxzF])[\s;]*",
    re.DOTALL,
)
# Versions of sed disagree about a delimiter in brackets, so there is none here.
_SED_TEXT = r"(?:\\[^\n]|\[\^?(?:\[:\w+:\]|[^\]\[\\{0}\n])++\]|[^\\\[{0}\n])*+{0}"
_SED_LINE = rf"(?:[0-9~+$]++|/{_SED_TEXT.format('/')})"
_SED_REPLACING = "|".join(f"s{mark}{_SED_TEXT.format(mark) * 2}[gpI0-9]*+" for mark in ("/", r"\|", "#"))
_SED_STEP = rf"(?:[{{}}]|(?:[dnpq=]|{_SED_REPLACING})(?= *(?:[;}}\n]|\Z)))"
_SED_PRINTING = re.compile(rf"(?:[ ;\n]*+(?:{_SED_LINE}(?:,{_SED_LINE})?)? *+!?{_SED_STEP})++[ ;\n]*")
_AWK_TEXT = re.compile(r'"(?:\\.|[^"\\\n])*+"|(?<![\w)\]$"] )(?<![\w)\]$"])/(?:\\.|[^/\\\n])++/')
_AWK_REACHES_OUT = re.compile(r"\b(?:system|ARGV|SYMTAB)\b|@|(?<!\|)\|(?!\|)")
_STRING = re.compile(r"""(?=["'`]([^\s"'`]{1,1000})["'`])""")
# With these, git runs a program or takes its settings, hooks or files from elsewhere.
_RUNNING_SETTING = re.compile(
    r"(?:alias|include|includeif|filter|credential|pager|hook)\..*"
    r"|.*\.(?:\w*command|cmd|\w*editor|pager|program|\w*path|fsmonitor|textconv|external|driver|askpass|worktree|\w*pack)",
    re.IGNORECASE,
)


def is_plain_sed(script: str) -> bool:
    """It has no command that reads or writes another file, or runs a program."""
    position = 0
    while position < len(script) <= _LONGEST_SCRIPT and (found := _SED_COMMAND.match(script, position)):
        position = found.end()
    return not script[position:].strip("; \t\n")


def only_prints_sed(script: str) -> bool:
    """Narrower than `is_plain_sed`: it picks lines and replaces text, in forms that every sed reads alike."""
    return len(script) <= _LONGEST_SCRIPT and bool(_SED_PRINTING.fullmatch(script))


def is_plain_awk(script: str) -> bool:
    if len(script) > _LONGEST_SCRIPT:
        return False
    code = _AWK_TEXT.sub("_", script)
    if _AWK_REACHES_OUT.search(code):
        return False
    for statement in re.split(r"[;{}]|(?<![,\\])\n", code):
        if "<" in statement.partition("getline")[2]:
            return False
        depth = 0
        for sign in re.findall("[()>]", statement.partition("print")[2]):
            depth += {"(": 1, ")": -1}.get(sign, 0)
            if sign == ">" and depth <= 0:  # inside parentheses it compares
                return False
    return True


def is_plain_setting(setting: str) -> bool:
    name, equals, value = setting.partition("=")
    if re.fullmatch(r"(?i)\w*glob\w*|cdable_vars|expand_aliases", name) and name not in (
        "globstar",
        "nullglob",
        "failglob",
    ):
        return False  # the shell's own, which change what a pattern matches
    return not _RUNNING_SETTING.fullmatch(name[:1000]) or (bool(equals) and value in ("", "cat", "true", "false", ":"))


def strings_in(code: str) -> list[str]:
    """The quoted texts that could be the names of files."""
    return [text for text in dict.fromkeys(_STRING.findall(code[:_LONGEST_CODE])) if "." in text or "/" in text]
