import os
import shutil

import pytest

from deskcheck.errors import BadInput, BrokeOff
from deskcheck.settings import parse
from deskcheck.sweep.models import Model
from deskcheck.workers.engines import check, check_unchanged, engine_of, resolve

URL = "http://127.0.0.1:8000/v1"
SERVED = {"model": "m", "base_url": URL}


def resolved(keys, gpus=0, **options):
    return resolve(parse(Model, keys, "sweep.yaml", **options), gpus)


@pytest.fixture
def checkpoint(tmp_path):
    (folder := tmp_path / "ckpt").mkdir()
    (folder / "config.json").write_text("{}")
    (folder / "model.safetensors").write_bytes(b"first")
    return folder


def test_only_what_determines_a_response_is_identity():
    placement = {"name": "x", "base_url": URL + "x", "replicas": 2, "concurrency": 9, "samples": 5}
    assert resolved(SERVED | placement | {"prompt_price": 1}).id == resolved(SERVED).id
    changes = {"model": "n", "revision": "2", "temperature": 0, "max_tokens": 9, "top_p": 0.5}
    changes |= {"system_prompt": "", "thinking": False, "raw": True, "engine_args": {"a": 1}}
    ids = {resolved(SERVED | {key: value}).id for key, value in changes.items()}
    assert len(ids - {resolved(SERVED).id}) == len(changes)


def test_a_checkpoint_is_its_content_wherever_it_lies(checkpoint, tmp_path):
    weights = checkpoint / "model.safetensors"
    first = resolved({"model": "ckpt"}, folder=tmp_path)
    moved = shutil.copytree(checkpoint, tmp_path / "moved", copy_function=shutil.copy)
    (moved / "optimizer.pt").write_bytes(b"state")
    assert resolved({"model": str(moved)}).id == first.id

    before = weights.stat()
    weights.write_bytes(b"other")
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert resolved({"model": str(checkpoint)}).id != first.id
    with pytest.raises(BrokeOff, match="changed during the run"):
        check_unchanged(first)


def test_the_engine_follows_the_gpus_and_only_some_of_its_arguments_are_identity(checkpoint):
    entry = {"model": str(checkpoint)}
    assert [resolved(entry, gpus).model.engine for gpus in (0, 8)] == ["transformers", "vllm"]
    plain = resolved(entry, 8).id
    assert resolved(entry | {"gpus": 4, "engine_args": {"max_num_seqs": 9}}, 8).id == plain
    assert resolved(entry | {"engine_args": {"quantization": "fp8"}}, 8).id != plain


def test_a_hub_model_resolves_from_the_cache_when_the_hub_is_out_of_reach(tmp_path, monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(BadInput, match="not in the local cache"):
        resolved({"model": "org/name"})
    (references := tmp_path / "models--org--name" / "refs").mkdir(parents=True)
    (references / "main").write_text("a" * 40)
    assert resolved({"model": "org/name"}).revision == "a" * 40


def test_pinning_leaves_the_shared_cache_as_it_was(tmp_path, monkeypatch):
    from huggingface_hub import constants

    entry = {"model": "HuggingFaceTB/SmolLM2-135M-Instruct"}
    cached = tmp_path / "hub" / "models--HuggingFaceTB--SmolLM2-135M-Instruct"
    (cached / "snapshots" / ("a" * 40)).mkdir(parents=True)
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text("a" * 40)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cached.parent))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    newest = resolved(entry).revision
    assert (cached / "refs" / "main").read_text() == "a" * 40 != newest

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert resolved(entry).revision == "a" * 40
    (cached / "snapshots" / newest).mkdir()
    assert resolved(entry).revision == newest


def test_entries_share_an_engine_when_only_the_asking_differs(checkpoint, tmp_path):
    def key(engine, **keys):
        entry = resolved({"model": str(checkpoint), "engine": engine, "gpus": 1} | keys, 8)
        return engine_of(entry.model).load_key(entry)

    (adapter := tmp_path / "adapter").mkdir()
    (adapter / "adapter_config.json").write_text("{}")
    copied = str(shutil.copytree(checkpoint, tmp_path / "copy"))
    for engine in "vllm", "transformers":
        assert key(engine) == key(engine, model=copied, temperature=0, thinking=True, max_tokens=9)
        assert key(engine) != key(engine, engine_args={"dtype": "float16"})
    assert key("vllm") == key("vllm", lora=str(adapter)) != key("vllm", gpus=2)
    assert key("vllm") != key("transformers") == key("transformers", lora=str(adapter))
    (checkpoint / "model.safetensors").write_bytes(b"other")
    assert key("vllm") != key("vllm", model=copied)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (SERVED | {"gpus": 1}, '"gpus" does not apply to the openai engine'),
        (SERVED | {"engine": "vllm"}, '"base_url" does not apply'),
        (SERVED | {"engine": "opnai"}, 'did you mean "openai"'),
        (SERVED | {"samples": 2, "temperature": 0}, "copies"),
        (SERVED | {"stop": "\n\n"}, "stop needs raw"),
        (SERVED | {"engine_args": {"truncate_prompt_tokens": 9}}, "set by deskcheck"),
        (SERVED | {"base_url": "http://me:hush@127.0.0.1/v1"}, "holds a password"),
        (SERVED | {"base_url": URL + "?api_key=hush"}, "holds a key"),
        (SERVED | {"api_key_env": "sk-hush"}, "name of an environment variable"),
        (SERVED | {"engine_args": {"hf_token": "hush"}}, "is a secret"),
        ({"model": "m", "engine": "openai"}, "needs base_url"),
        ({"model": "./absent"}, "absent does not exist"),
        ({"model": "m", "gpus": 3, "pipeline_parallel": 2}, "multiple of"),
    ],
)
def test_a_bad_entry_is_refused_with_its_cause_and_without_its_secret(keys, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        resolved(keys)
    assert "hush" not in str(refusal.value)


def test_an_engine_must_be_installed_here_unless_a_cluster_runs_it(monkeypatch):
    model = parse(Model, SERVED, "sweep.yaml")
    monkeypatch.setattr(engine_of(model), "packages", ("no_such_package",))
    for address in "", "local":
        monkeypatch.setenv("RAY_ADDRESS", address)
        with pytest.raises(BadInput, match="is not installed"):
            check(model)
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:1")
    check(model)
