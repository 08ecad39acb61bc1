"""Files whose bytes a careless rewrite would change."""

import codecs

from tests.workspace.project import numbered

AWKWARD_FILES = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "mixed": lambda text: text.replace("1\n", "1\r\n").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "cp1252": lambda text: f"{text}Le panier peut être vide, après réduction.\n".encode("cp1252"),
    "stray byte": lambda text: text.encode() + b"\xff\n",
    "utf-16": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "no final newline": lambda text: text.removesuffix("\n").encode(),
}


def awkward(kind, **changed):
    return AWKWARD_FILES[kind](numbered(**{"l2": "café €", "l9": "$Id: kept $", **changed}))
