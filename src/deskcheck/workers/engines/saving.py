"""Tells from its files whether a checkpoint has been saved whole. No tensor is read.

Trainers write into the folder under its final name. Transformers writes the configuration, the
shards, their index and then the tokenizer. PEFT writes the weights and then their configuration.
"""

import json
import re
import zipfile
from pathlib import Path

from deskcheck.workers.engines.weights import WEIGHTS, is_loaded

ADAPTER_CONFIG = "adapter_config.json"
CONFIGS = ("config.json", "params.json")
_SHARD = re.compile(r".*-[0-9]+-of-[0-9]+\.(safetensors|bin)")
_VOCABULARY = re.compile(
    r"tokenizer\.json|tekken\.json|merges\.txt|vocab\.txt|.*\.(model|tiktoken).*"
)
_MOST_HEADER_BYTES = 100_000_000  # the format's own limit


def lacking(folder: Path, adapter: bool, tokenizer: bool) -> str | None:
    """The first sign that it is not whole."""
    try:
        return _lacking(folder, adapter, tokenizer)
    except FileNotFoundError:
        return "its files are being moved or deleted"
    except (ValueError, AttributeError):
        return "its index cannot be read"
    except OSError as error:
        return f"{Path(error.filename or folder).name} cannot be read: {error.strerror}"


def _lacking(folder: Path, adapter: bool, tokenizer: bool) -> str | None:
    names = sorted(path.name for path in folder.iterdir() if not path.is_dir())
    loaded = [name for name in names if is_loaded(name)]
    configs = (ADAPTER_CONFIG,) if adapter else CONFIGS
    if not set(configs) & set(names):
        return f"it has no {configs[0]}"
    weights = [name for name in loaded if name.endswith(WEIGHTS)]
    if not any(name.startswith("adapter_") == adapter for name in weights):
        return "it has no weights"
    for name in loaded:
        if not _is_whole(folder / name):
            return f"{name} is cut short"
    indexes = [name for name in loaded if name.endswith(".index.json")]
    if not indexes and any(map(_SHARD.fullmatch, weights)):
        return "its shards have no index"
    for index in indexes:
        shards = set(json.loads((folder / index).read_bytes()).get("weight_map", {}).values())
        # A checkpoint that was converted may keep the index of its old format.
        if (missing := shards - set(names)) and (missing != shards or len(indexes) == 1):
            return f"it lacks {min(missing)}"
    if tokenizer and not any(map(_VOCABULARY.fullmatch, names)):
        return "it has no tokenizer"
    if tokenizer and "params.json" not in names and "tokenizer_config.json" not in names:
        return "it has no tokenizer_config.json"
    return None


def _is_whole(path: Path) -> bool:
    size = path.stat().st_size
    with path.open("rb") as file:
        try:
            if path.suffix == ".safetensors":
                length = int.from_bytes(file.read(8), "little")
                tensors = json.loads(file.read(min(length, _MOST_HEADER_BYTES)))
                tensors.pop("__metadata__", None)
                ends = [tensor["data_offsets"][1] for tensor in tensors.values()]
                return bool(size == 8 + length + max(ends, default=0))
            if path.suffix == ".json":
                file.seek(max(0, size - 4))
                if not file.read().rstrip().endswith(b"\n}"):  # which spares parsing a tokenizer
                    json.loads(path.read_bytes())
        except (ValueError, LookupError, TypeError, AttributeError):
            return False
        if path.suffix in WEIGHTS and file.read(2) == b"PK":  # as `torch.save` writes
            return zipfile.is_zipfile(file)
    return size > 0 or path.suffix in (".py", ".txt")
