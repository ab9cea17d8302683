"""What vLLM is given, and what is made of its log. `test_vllm.py` runs the real one."""

import json

import pytest

from deskcheck.sweep.models import Model
from deskcheck.workers.engines import ResolvedModel, resolve
from deskcheck.workers.engines.vllm import Vllm
from deskcheck.workers.engines.vllm_log import cause

COMMIT = "a" * 40
PLAIN = {
    "model": "org/name",
    "revision": COMMIT,
    "tokenizer_revision": COMMIT,
    "tensor_parallel_size": 1,
    "pipeline_parallel_size": 1,
    "disable_log_stats": True,
}


def entry(**keys):
    return resolve(
        Model(model="org/name", revision=COMMIT, engine="vllm", **{"gpus": 1} | keys), 16
    )


@pytest.mark.parametrize(
    ("keys", "more"),
    [
        ({"concurrency": 9, "temperature": 0}, {}),
        ({"engine_args": {"max_num_seqs": 9}}, {"max_num_seqs": 9}),
        ({"engine_args": {"tool_call_parser": "hermes"}}, {}),
        ({"gpus": 4}, {"tensor_parallel_size": 4, "distributed_executor_backend": "mp"}),
        (
            {"gpus": 16, "pipeline_parallel": 2},
            {"tensor_parallel_size": 8, "pipeline_parallel_size": 2}
            | {"distributed_executor_backend": "ray"},
        ),
    ],
)
def test_vllm_gets_these_arguments_and_no_others(keys, more):
    assert Vllm(entry(**keys)).arguments() == PLAIN | more


def test_one_engine_has_room_for_every_adapter_and_a_bad_one_does_not_stop_it(tmp_path):
    configs = [{"r": 4}, {"r": 8, "rank_pattern": {"v_proj": 24}}, {"r": 4096}, "nonsense"]
    for number, config in enumerate(configs):
        (tmp_path / str(number)).mkdir()
        (tmp_path / str(number) / "adapter_config.json").write_text(json.dumps(config))
    engine = Vllm(entry())
    engine.entries = [entry(), *(entry(lora=str(tmp_path / n)) for n in "01230")]
    room = {"enable_lora": True, "max_lora_rank": 32, "max_loras": 4, "max_cpu_loras": 4}
    assert engine.arguments() == PLAIN | room


@pytest.mark.parametrize(
    ("engine_args", "weights"),
    [
        ({}, ["consolidated.safetensors"]),
        ({"load_format": "hf"}, ["model-1.safetensors", "model-2.safetensors"]),
        ({"load_format": "dummy"}, []),
    ],
)
def test_only_the_copy_of_the_weights_that_will_load_is_read_ahead(
    tmp_path, monkeypatch, engine_args, weights
):
    names = ["config.json", "consolidated.safetensors", "pytorch_model.bin", "optimizer.pt"]
    for name in [*names, "model-1.safetensors", "model-2.safetensors"]:
        (tmp_path / name).write_text("{}")
    read = []
    monkeypatch.setattr("deskcheck.workers.engines.local.read_ahead", read.extend)
    Vllm.fetch([ResolvedModel(Model(model=str(tmp_path), engine_args=engine_args), {})])
    assert [path.name for path in read] == ["config.json", *weights]


def test_the_cause_is_the_first_error_and_not_its_echoes():
    worker, core = "(Worker_TP1 pid=9)", "(EngineCore pid=8)"
    at = "12-27 07:33:43 [multiproc_executor.py:944]"
    log = [
        "ModuleNotFoundError: No module named 'torchcodec'",
        f"{worker} WARNING {at} ImportError: an optional kernel is missing",
        f'{worker} ERROR {at}     raise ValueError("x")',
        f"{worker} ERROR {at} torch.OutOfMemoryError: CUDA out of memory.",
        f"{core} ERROR {at} BrokenPipeError: [Errno 32] Broken pipe",
        f"{core} Exception: WorkerProc initialization failed. See stack trace for root cause.",
    ]
    assert cause("\n".join(log)) == "torch.OutOfMemoryError: CUDA out of memory."
    assert cause(f"{core} OSError: no such library\n{log[-1]}") == "OSError: no such library"
    assert cause("\n".join([log[1], log[-1]])) == ""
