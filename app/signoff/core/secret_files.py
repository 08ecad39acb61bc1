"""Tells by its name whether a file is likely to hold secrets."""

import re

from signoff.core.patterns import lazy_pattern

_TEMPLATE = lazy_pattern(r"\.env(?:\.[\w-]+)*[._-](?:example|sample|template|dist)", re.IGNORECASE)
_HARMLESS = lazy_pattern(r"(?:^|[._-])(?:example|sample|template|dist|pub|public)(?:$|[._-])")
_CREDENTIALS = lazy_pattern(
    r".+\.env(?:\.(?:local|dev|development|staging|prod|production|bak|backup|old))?"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]+)?|(?:.+[._-])?(?:priv|private[_-]?)?key\.pem|private\.(?:key|pem)"
    r"|[._]netrc|\.(?:pgpass|pypirc|git-credentials|vault-token|s3cfg|secrets)"
    r"|\.?credentials\.json|client_secret.*\.json|service[_-]?account(?:[_-]?key)?\.json"
)
_FOLDERS = frozenset((".envs", ".env.d", ".secrets", ".ssh", ".aws", ".gnupg"))
_OF_TESTS = frozenset(("test", "tests", "__tests__", "spec", "testdata", "fixtures", "__fixtures__", "examples"))


def is_template_name(name: str) -> bool:
    return bool(_TEMPLATE.fullmatch(name))


def is_secret_path(path: str) -> bool:
    """False for a folder, whose path ends in a slash."""
    *folders, name = path.lower().split("/")
    if name.startswith(".env"):
        return not is_template_name(name)
    is_named_so = _CREDENTIALS.fullmatch(name) or (name and not _FOLDERS.isdisjoint(folders))
    return bool(is_named_so) and _OF_TESTS.isdisjoint(folders) and not _HARMLESS.search(name)
