"""`make test-data`: fetches the files in public_data.toml. It needs only the standard library."""

import gzip
import hashlib
import sys
import tomllib
import urllib.request
from pathlib import Path

FETCHED = Path(__file__).resolve().parents[1] / ".shared"
SOURCES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


def fetch(sources, folder, host="https://raw.githubusercontent.com"):
    """Returns what went wrong. A file that is already right is not fetched again."""
    faults = []
    for name, source in sources.items():
        for file, pin in source["files"].items():
            target, url = folder / name / file, f"{host}/{source['origin']}/{pin.get('path', file)}"
            try:
                _fetch(url, pin["sha256"], target)
            except (OSError, ValueError) as error:
                faults.append(f"{name}/{file}: {url}: {error}")
    return faults


def _fetch(url, sha256, target):
    packed = target.suffix == ".gz" and not url.endswith(".gz")
    if target.exists():
        kept = gzip.decompress(target.read_bytes()) if packed else target.read_bytes()
        if hashlib.sha256(kept).hexdigest() == sha256:
            return
    with urllib.request.urlopen(url, timeout=60) as reply:
        content = reply.read()
    if hashlib.sha256(content).hexdigest() != sha256:
        raise ValueError("its SHA-256 is not the pinned one")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(".partial")
    partial.write_bytes(gzip.compress(content) if packed else content)
    partial.replace(target)


if __name__ == "__main__":
    sys.exit("\n".join(fetch(SOURCES, FETCHED / "data")) or None)
