"""Fetching a public data set into the cache, once."""

import os
import re
from pathlib import Path
from urllib.request import urlretrieve

from deskcheck.cache import user_cache
from deskcheck.datasets.format import Download
from deskcheck.errors import BadInput
from deskcheck.identity import digest


def cache_folder(name: str, origin: Download) -> Path:
    return user_cache("datasets") / f"{name}-{digest(origin.url)[:8]}"


def fetch(name: str, origin: Download) -> Path:
    """The cached file, or the folder if there are several."""
    import pooch

    folder = cache_folder(name, origin)
    mirror = os.environ.get("DESKCHECK_DATA_MIRROR", "").rstrip("/")
    base = f"{mirror}/{name}" if mirror else origin.url
    copy = (lambda url, to, _: urlretrieve(url, to)) if base.startswith("file:") else None
    pooch.get_logger().setLevel("WARNING")  # a mirror's address may hold a password
    for file, sha256 in origin.files.items():
        target = folder / file
        try:
            pooch.retrieve(f"{base}/{file}", sha256, target.name, target.parent, downloader=copy)
        except (OSError, ValueError) as error:
            cause = re.sub(
                r"//\S*@",
                "//",
                f"cannot fetch {base}/{file} ({error})".replace("SHA256", "SHA-256"),
            )
            raise BadInput(
                f"{name}: {cause}; download it elsewhere and write {{format: {name}, path: FILE}},"
                " or set DESKCHECK_DATA_MIRROR"
            ) from None
    return folder / next(iter(origin.files)) if len(origin.files) == 1 else folder
