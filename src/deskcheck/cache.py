"""Where deskcheck keeps what it can download or work out again."""

import os
from pathlib import Path


def user_cache(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "deskcheck", name).expanduser()
