"""Reads the rate limits of a Claude subscription. The protocol has no message for them, and Codex passes none on."""

from signoff.agents.acp.wire import Json, fields, number, text
from signoff.core.rate_limits import Pressure, RateLimit

_PRESSURES = {"allowed_warning": Pressure.NEAR, "rejected": Pressure.REACHED}
_NAMES = {
    "five_hour": "5-hour limit",
    "seven_day": "weekly limit",
    "seven_day_opus": "weekly Opus limit",
    "seven_day_sonnet": "weekly Sonnet limit",
    "overage": "extra usage limit",
}
_NEAR = 0.9
_YEAR_3000 = 32_503_680_000


def rate_limits_in(info: Json) -> tuple[RateLimit, ...]:
    """`info` gives the status of the one limit that binds, and may give the use of each."""
    binding, pressure = text(info, "rateLimitType"), _PRESSURES.get(text(info, "status"), Pressure.LOW)
    windows = dict(fields(info, "unifiedWindows"))
    if binding or pressure:
        windows[binding] = fields(windows, binding) | info
    return tuple(
        _limit(kind, window, pressure if kind == binding else Pressure.LOW) for kind, window in windows.items()
    )


def _limit(kind: str, window: object, pressure: Pressure) -> RateLimit:
    used, resets_at = number(window, "utilization"), number(window, "resetsAt")
    is_near = used is not None and used >= _NEAR
    return RateLimit(
        _NAMES.get(kind, "usage limit"),
        max(pressure, Pressure.NEAR) if is_near else pressure,
        min(used, 1) if used is not None and used >= 0 else None,
        resets_at if resets_at and 0 < resets_at < _YEAR_3000 else None,
    )
