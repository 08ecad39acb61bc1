"""What can be learnt from a call's name and title, where its kind and its arguments fall short.

A label is written for people, and may be cut or summed up. So it only ever adds to what the rules are held against.
"""

import re

_KINDS = {
    name: kind
    for kind, names in {
        "execute": "bash sh shell terminal exec execcommand executecommand runcommand runshellcommand runterminalcmd",
        "edit": "write writefile writetofile createfile edit editfile multiedit applypatch",
        "delete": "deletefile removefile",
        "move": "movefile renamefile",
    }.items()
    for name in names.split()
}
_LEAD = re.compile(r": | · ")
_LONGEST = 10_000
_KIMI_ASKS = "Requesting approval to "


def kind_by_name(name: str) -> str:
    return _KINDS.get(re.sub(r"[-_ ]", "", name[:100].lower()), "")


def split_summary(content: str, known: str) -> tuple[str, str]:
    """Kimi ends a request with a summary of the call, which cuts a command at 50 characters."""
    rest, found, summary = f"\n{content}".partition(f"\n{_KIMI_ASKS}")
    return (rest[1:], summary) if found else (content, known)


def possible_commands(label: str) -> tuple[str, ...]:
    """The label, and what follows a lead such as "Running: "."""
    texts = (label, _LEAD.split(label[:_LONGEST], maxsplit=1)[-1])
    return tuple(dict.fromkeys(filter(None, (each[:_LONGEST].strip("` ") for each in texts))))


def is_cut(label: str) -> bool:
    return label.rstrip("` ").endswith(("…", "..."))
