"""Decides what of a login goes back from the sandbox: refreshed tokens, and nothing that could steer the agent."""

import re
from typing import Any

_TOKENS = frozenset({"access", "refresh", "access_token", "refresh_token", "id_token", "accessToken", "refreshToken"})
_TIMES = frozenset(
    {"expires", "expiresAt", "expires_at", "expiry_date", "token_expiry", "last_refresh", "refreshTokenExpiresAt"}
)
# No quotes, braces, spaces or `$`: some agents expand `{file:…}` or `$(…)` in what they load.
_PLAIN = re.compile(r"[\w.~+/=:;,@|-]{1,16384}", re.ASCII)
_LATEST = 2**62


def with_refreshed(outside: Any, given: Any, inside: Any) -> Any:
    """`outside`, with the tokens that changed from `given` to `inside`. Each is a JSON document.

    The tokens of one object go together, and only if those outside are still the ones that were given.
    """
    if not (isinstance(outside, dict) and isinstance(given, dict) and isinstance(inside, dict)):
        return outside
    merged = {key: with_refreshed(value, given.get(key), inside.get(key)) for key, value in outside.items()}
    names = (_TOKENS | _TIMES) & given.keys()
    refreshed = {name: inside.get(name) for name in names if inside.get(name) != given[name]}
    is_untouched = all(outside.get(name) == given[name] for name in names)
    if is_untouched and all(_is_fit(name, value, given[name]) for name, value in refreshed.items()):
        merged |= refreshed
    return merged


def _is_fit(name: str, value: object, before: object) -> bool:
    if isinstance(value, str):
        return bool(_PLAIN.fullmatch(value)) and (before is None or isinstance(before, str))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return name in _TIMES and not isinstance(before, str) and 0 <= value < _LATEST
    return False
