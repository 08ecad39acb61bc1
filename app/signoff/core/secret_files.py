"""Tells by its name whether a file is likely to hold secrets."""

import re

_TEMPLATE = re.compile(r"\.env(?:\.[\w-]+)*[._-](?:example|sample|template|dist)", re.IGNORECASE)


def is_template_name(name: str) -> bool:
    return bool(_TEMPLATE.fullmatch(name))


def is_secret_path(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name[:4].lower() == ".env" and not is_template_name(name)
