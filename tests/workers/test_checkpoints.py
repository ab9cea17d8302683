"""Patterns of checkpoints, from the sweep to the pinned models."""

import json
import shutil
import zipfile

import pytest

from deskcheck.errors import BadInput
from deskcheck.sweep.models import Model
from deskcheck.sweep.overrides import Overrides
from deskcheck.sweep.patterns import matches
from deskcheck.workers.engines import resolve, weights
from deskcheck.workers.engines.saving import lacking
from deskcheck.workers.preflight import load_sweep
from deskcheck.workers.runtime import pinned_models

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def tensors(content):
    header = json.dumps({"w": {"dtype": "U8", "data_offsets": [0, len(content)]}}).encode()
    return len(header).to_bytes(8, "little") + header + content


def saved(folder, base=None):
    """A whole checkpoint, or with `base` an adapter."""
    folder.mkdir(parents=True)
    prefix = "adapter_" if base else ""
    (folder / f"{prefix}model.safetensors").write_bytes(tensors(str(folder).encode()))
    (folder / f"{prefix}config.json").write_text(json.dumps({"base_model_name_or_path": base}))
    for name in "tokenizer.json", "tokenizer_config.json":
        (folder / name).write_text("{}")
    return folder


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(*models, again=(), **keys):
        sweep = {"datasets": ["starter"], "studies": ["output"], "models": list(models), **keys}
        return load_sweep(sweep, "results", 1, asking=False, ask_again=again)

    return load


def names(loaded):
    return [model.name for model in loaded.sweep.models]


@pytest.mark.parametrize(
    ("pattern", "path", "step"),
    [
        ("checkpoint-*", "checkpoint-500", 500),
        ("checkpoint-5*", "checkpoint-500", 500),
        ("checkpoint-[1-5]00", "checkpoint-500", 500),
        ("*", "step_0100", 100),
        ("*", "700", 700),
        ("*", "qwen2.5-7b-step=40-loss=0.3", 40),
        ("epoch-?", "epoch-3", 3),
        ("from-ckpt100-*", "from-ckpt100-7", 7),
        ("global_step_*/actor/huggingface", "global_step_40/actor/huggingface", 40),
        ("step-9/run2/checkpoint-*", "step-9/run2/checkpoint-0", 0),
        ("lr[1e-5]*/checkpoint-*", "lr1/checkpoint-8", 8),
        ("lr[1e-5]/checkpoint-*", "lr[1e-5]/checkpoint-8", 8),
        ("seed*/checkpoint-500", "seed1/checkpoint-500", 500),
        ("checkpoint-*/v[2]", "checkpoint-6/v[2]", 6),
        ("seed*/checkpoint-*", "seed1/checkpoint-best", None),
        ("checkpoint-*", "checkpoint-best-v2", None),
        ("*", "step-10k", None),
        ("*", "step-1.5k", None),
        ("*", "llama3", None),
        ("*_*", "1_2", None),
    ],
)
def test_the_step_is_read_from_the_name_or_not_at_all(tmp_path, pattern, path, step):
    (tmp_path / path).mkdir(parents=True)
    assert [(m.path, m.step) for m in matches(f"{tmp_path}/{pattern}")] == [(tmp_path / path, step)]


def test_a_pattern_gives_the_ready_checkpoints_by_step_and_names_the_rest(tmp_path, load):
    for name in "1000", "200", "best", "3000":
        saved(tmp_path / f"ckpt/checkpoint-{name}")
    (tmp_path / "ckpt/checkpoint-3000/tokenizer.json").unlink()
    (tmp_path / "ckpt/checkpoint-0200").symlink_to("checkpoint-200")
    base = {"name": "ckpt", "model": str(saved(tmp_path / "base[v1]")), "step": 0}
    entry = {"model": "ckpt/checkpoint-*", "tags": "sft", "baseline": 7}
    loaded = load(base, entry, again=["ckpt"])
    assert names(loaded) == list(loaded.ask_again) == ["ckpt@0", "ckpt@200", "ckpt@1000"]
    assert loaded.sweep.models[2].tags == ("sft",)
    best, unsaved, baseline = loaded.checkpoints.notes
    assert best.endswith("checkpoint-best, as its name gives no step")
    assert unsaved.endswith("checkpoint-3000 is not saved whole: it has no tokenizer")
    assert '"ckpt@7" is in neither' in baseline
    [model] = load("./base[v1]").sweep.models
    assert (model.name, model.step) == ("base[v1]", None)


def test_the_flag_takes_a_pattern_relative_to_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "ckpt/checkpoint-5")
    (tmp_path / "sweeps").mkdir()
    (tmp_path / "sweeps/s.yaml").write_text("{datasets: [starter], studies: [output]}")
    flags = Overrides(["ckpt/checkpoint-*"], settings=["models.ckpt.tags=[a, 1]"])
    for path in None, tmp_path / "sweeps/s.yaml":
        [model] = load_sweep(path, "results", 1, asking=False, overrides=flags).sweep.models
        assert (model.name, model.tags) == ("ckpt@5", ("a", "1"))


def test_each_training_run_under_a_wildcard_is_a_series_unless_they_are_named(tmp_path, load):
    for path in "a/out/step-1", "a/out/step-2", "b/out/step-3":
        saved(tmp_path / "runs" / path)
    assert names(load("runs/*/out/step-*")) == ["a@1", "a@2", "b@3"]
    named = {"name": "ours", "model": "runs/*/out/step-*"}
    assert names(load(named)) == ["ours@1", "ours@2", "ours@3"]
    saved(tmp_path / "runs/b/out/step-2")
    with pytest.raises(BadInput, match=r'a/out/step-2 and .*b/out/step-2 would both be "ours@2"'):
        load(named)


def test_adapters_are_put_on_the_given_base_or_else_on_their_own(tmp_path, load):
    base = saved(tmp_path / "base")
    adapter = saved(tmp_path / "sft/checkpoint-5", base="base")
    for entry in {"model": "base", "lora": "sft/checkpoint-*"}, "sft/checkpoint-*":
        [model] = load(entry).sweep.models
        assert (model.name, model.model, model.lora) == ("sft@5", str(base), str(adapter))
    saved(tmp_path / "sft/checkpoint-6", base="/elsewhere/base")
    with pytest.raises(BadInput, match="give the base as `model`"):
        load("sft/checkpoint-*")


def test_no_match_stops_a_sweep_only_if_it_has_nothing_else(tmp_path, load):
    with pytest.raises(BadInput, match=r"no checkpoint to evaluate yet\n.*ckpt does not exist"):
        load("ckpt/checkpoint-*")
    assert names(load("ckpt/checkpoint-*", str(saved(tmp_path / "base")))) == ["base"]


def test_what_a_pattern_cannot_be_is_refused(tmp_path, load):
    saved(tmp_path / "ckpt/1")
    with pytest.raises(BadInput, match="remove step"):
        load({"model": "ckpt/*", "step": 1})
    with pytest.raises(BadInput, match="only one of model and lora"):
        load({"model": "ckpt/*", "lora": "ckpt/*"})
    with pytest.raises(BadInput, match="cannot be a reader"):
        load("ckpt/*", diagnose={"reader": "ckpt"})


def test_step_tags_and_baseline_are_no_part_of_an_id(tmp_path):
    plain = Model(model=str(saved(tmp_path / "m")))
    stepped = Model(model=plain.model, step=5, tags=["a"], baseline=0)
    assert resolve(plain, 0).id == resolve(stepped, 0).id
    assert Model(**stepped.model_dump()).name == "m@5"


def test_one_that_is_deleted_before_it_is_pinned_is_passed_over(tmp_path, load):
    first, second, _ = (saved(tmp_path / f"ckpt/{step}") for step in (1, 2, 3))
    loaded, said = load("ckpt/*"), []
    shutil.rmtree(first)
    (second / "model.safetensors").unlink()
    assert list(pinned_models(loaded, 0, said.append)) == ["ckpt@3"]
    assert [line.partition(":")[0] for line in said] == ["ckpt@1", "ckpt@2"]


def test_fifty_adapters_ask_the_hub_once_for_their_base(tmp_path, load, monkeypatch):
    for step in range(50):
        saved(tmp_path / f"ckpt/{step}", base="org/base")
    asked = []
    monkeypatch.setattr(weights, "_commit", lambda repo, *_: asked.append(repo) or "c" * 40)
    assert len(pinned_models(load("ckpt/*"), 0, print)) == 50
    assert asked == ["org/base"]


def test_a_checkpoint_is_not_whole_while_any_file_is_missing_or_short(tmp_path):
    transformers, peft = pytest.importorskip("transformers"), pytest.importorskip("peft")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1, "vocab_size": 9}
    network = transformers.LlamaForCausalLM(transformers.LlamaConfig(num_hidden_layers=1, **sizes))
    network.save_pretrained(whole := tmp_path / "whole", max_shard_size=1000)
    transformers.AutoTokenizer.from_pretrained(SMALL).save_pretrained(whole)
    peft.get_peft_model(network, peft.LoraConfig()).save_pretrained(adapter := tmp_path / "lora")
    optional = {"README.md", "generation_config.json", "chat_template.jinja"}
    assert len(list(whole.glob("model-*"))) > 1
    for folder in whole, adapter:
        kind = {"adapter": folder == adapter, "tokenizer": folder == whole}
        assert lacking(folder, **kind) is None
        for path in [path for path in folder.iterdir() if path.name not in optional]:
            content = path.read_bytes()
            for size in 0, 5, len(content) // 2, len(content) - 4:
                path.write_bytes(content[:size])
                assert lacking(folder, **kind) == f"{path.name} is cut short", size
            path.unlink()
            assert lacking(folder, **kind), path.name
            path.write_bytes(content)


def test_pytorchs_own_format_is_whole_once_its_directory_is_written(tmp_path):
    folder = saved(tmp_path / "m")
    with zipfile.ZipFile(path := folder / "pytorch_model.bin", "w") as archive:
        archive.writestr("data.pkl", "x" * 100)
    assert lacking(folder, False, True) is None
    path.write_bytes(path.read_bytes()[:100])
    assert lacking(folder, False, True) == "pytorch_model.bin is cut short"
