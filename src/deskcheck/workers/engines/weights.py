"""Pins weights: a hub model to its commit, a local checkpoint to the hash of its files."""

import contextlib
import hashlib
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deskcheck.cache import user_cache
from deskcheck.errors import BadInput, BrokeOff
from deskcheck.identity import digest
from deskcheck.sweep.models import is_local

HUB_TIMEOUT_SECONDS = 5
WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".gguf")
_HASH = re.compile(r"[0-9a-f]{64}")
_COMMIT = re.compile(r"[0-9a-f]{40}")
_REMEMBER_FROM_BYTES = 1 << 24
_LOADED = re.compile(r"[^.].*\.(safetensors|bin|pth?|gguf|json|jinja|model|tiktoken|txt|py)")
_TRAINING = re.compile(r"optimizer|scheduler|scaler|rng_state|train(er|ing)_|\w+_results\.json")
_hashed: dict[str, str] = {}  # by this process, which may have no cache that it can write


def pin(source: str, revision: str | None = None, marker: str = "config.json") -> str:
    """What `source` holds right now. `marker` is a file that every such repository has."""
    return fingerprint(Path(source)) if is_local(source) else _commit(source, revision, marker)


def check_pinned(source: str | None, pinned: str | None) -> None:
    """A model may wait hours for its turn, while training writes over or deletes its checkpoint."""
    if not source or not is_local(source):
        return
    with contextlib.suppress(BadInput):
        if fingerprint(Path(source)) == pinned:
            return
    if not os.path.exists(source):
        raise BrokeOff(f"{source} was deleted during the run")
    raise BrokeOff(f"{source} changed during the run; run it again")


def is_loaded(name: str) -> bool:
    """Whether an engine may read this file of a checkpoint."""
    return bool(_LOADED.fullmatch(name)) and not _TRAINING.match(name)


def fingerprint(checkpoint: Path) -> str:
    """Hashes every byte that is loaded, as a fine-tune may differ in a single tensor."""
    try:
        if checkpoint.is_file():
            return digest(_file_hash(checkpoint))
        files = sorted(p for p in checkpoint.iterdir() if is_loaded(p.name) and p.is_file())
        with ThreadPoolExecutor(8) as pool:
            return digest([path.name for path in files], list(pool.map(_file_hash, files)))
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}") from None


def _file_hash(path: Path) -> str:
    status = path.stat()
    # Any write moves the change time, which no tool can set back.
    stamp = digest(str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if stamp in _hashed:
        return _hashed[stamp]
    note = user_cache("hashes") / stamp
    with contextlib.suppress(OSError):
        if _HASH.fullmatch(known := note.read_text()):
            return known
    at_rest = time.time() - status.st_ctime > 2  # else a write may share its clock tick
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if at_rest:
        _hashed[stamp] = found
    if at_rest and status.st_size >= _REMEMBER_FROM_BYTES:
        with contextlib.suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(found)
    return found


def _commit(repo: str, revision: str | None, marker: str) -> str:
    if revision and _COMMIT.fullmatch(revision):
        return revision
    import huggingface_hub as hub

    try:
        url = hub.hf_hub_url(repo, marker, revision=revision)
    except ValueError:
        raise BadInput(f'"{repo}" is neither a folder nor a hub id like org/name') from None
    name, branch = "models--" + repo.replace("/", "--"), revision or "main"
    cached = Path(hub.constants.HF_HUB_CACHE, name)
    # Engines download by commit, which leaves no record of the branch for offline runs. We keep
    # our own: the cache's is read by other programs, and must name only what has been downloaded.
    note = Path(hub.constants.HF_ASSETS_CACHE, "deskcheck", name, "refs", branch)
    try:
        commit = hub.get_hf_file_metadata(url, timeout=HUB_TIMEOUT_SECONDS).commit_hash
        if not commit:
            raise OSError("the reply names no commit")
    except Exception as error:  # the hub's HTTP library, and so its errors, vary by release
        if known := _last_known(cached, note, cached / "refs" / branch):
            return known
        status = getattr(getattr(error, "response", None), "status_code", None)
        what = f'"{repo}"' + (f' at revision "{revision}"' if revision else "")
        if status in (401, 403, 404):
            raise BadInput(
                f"{what} is not a folder, and the hub does not give it (HTTP {status}); "
                "check the name, and set HF_TOKEN if it is private or gated"
            ) from None
        raise BadInput(
            f"{what} is not in the local cache, and the hub cannot be reached "
            f"({type(error).__name__}); download it first, or give a folder"
        ) from None
    with contextlib.suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(commit)
    return commit


def _last_known(cached: Path, *records: Path) -> str | None:
    """The commit of the latest record, but one that has been downloaded before one that has not."""
    known = []
    for record in records:
        with contextlib.suppress(OSError):
            if _COMMIT.fullmatch(commit := record.read_text().strip()):
                here = (cached / "snapshots" / commit).is_dir()
                known.append((here, record.stat().st_mtime_ns, commit))
    return max(known)[2] if known else None
