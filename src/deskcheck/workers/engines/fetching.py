"""Brings pinned weights to this machine, and into its page cache."""

import fnmatch
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from deskcheck.sweep.models import is_local
from deskcheck.workers.engines.weights import WEIGHTS, is_loaded

_CHUNK_BYTES = 1 << 24


def checkpoint_files(
    source: str, revision: str | None, formats: Sequence[str], cache_dir: str | None = None
) -> list[Path]:
    """Downloads what is missing. Of the weights, only those of the first pattern in `formats`
    that has any, as many repositories hold them twice."""
    if is_local(source):
        folder = Path(source)
        if folder.is_file():
            return [folder]
    else:
        import huggingface_hub as hub

        try:
            wanted = _needed(hub.list_repo_files(source, revision=revision), formats)
        except Exception:  # out of reach, in the words of whichever HTTP library; it may be cached
            wanted = []
        folder = Path(
            hub.snapshot_download(
                source,
                revision=revision,
                cache_dir=cache_dir,
                allow_patterns=wanted,
                local_files_only=not wanted,
            )
        )
    return [folder / name for name in _needed((path.name for path in folder.iterdir()), formats)]


def adapter_folder(source: str, revision: str | None) -> str:
    """A LoRA adapter's files on this machine."""
    if is_local(source):
        return source
    import huggingface_hub as hub

    return str(hub.snapshot_download(source, revision=revision, allow_patterns="adapter_*"))


def read_ahead(files: Sequence[Path]) -> None:
    """Really reads them, as network file systems ignore a hint."""
    if sum(path.stat().st_size for path in files) > psutil.virtual_memory().available:
        return  # the last would only push out the first
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(_read, files))


def _read(path: Path) -> None:
    chunk = bytearray(_CHUNK_BYTES)
    with path.open("rb", buffering=0) as file:
        while file.readinto(chunk):
            pass


def _needed(names: Iterable[str], formats: Sequence[str]) -> list[str]:
    loaded = sorted(name for name in names if "/" not in name and is_loaded(name))
    weights: list[str] = next(filter(None, (fnmatch.filter(loaded, f) for f in formats)), [])
    return [name for name in loaded if not name.endswith(WEIGHTS)] + weights
