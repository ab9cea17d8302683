"""Data as JSON that is safe inside a `<script>` element."""

import json
import math
import re
from datetime import date
from decimal import Decimal
from typing import Any

from deskcheck.terminal import printable

_ESCAPE = re.compile(r"\\(?:x[0-9a-f]{2}|u20[0-9a-f]{2}|r)")


def embedded(data: Any) -> str:
    """ASCII, so its length is its size. Control characters are spelt out, to be seen."""
    return json.dumps(_visible(data), separators=(",", ":")).replace("<", "\\u003c")


def readings(shown: str) -> list[str]:
    """The texts that `embedded` may have shown as this one."""
    spelt_out = _ESCAPE.sub(lambda match: match[0].encode().decode("unicode_escape"), shown)
    return [shown, spelt_out] if spelt_out != shown == printable(spelt_out) else [shown]


def _visible(data: Any) -> Any:
    if isinstance(data, str):
        return printable(data)
    if isinstance(data, dict):
        return {key: _visible(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_visible(value) for value in data]
    if isinstance(data, date):
        return data.isoformat()
    if isinstance(data, Decimal):
        return float(data)
    return None if isinstance(data, float) and not math.isfinite(data) else data
