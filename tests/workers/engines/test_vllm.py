"""Through real vLLM: `make test-vllm`."""

import asyncio
import json
import re
from pathlib import Path

import psutil
import pytest

from deskcheck.sweep.models import Model
from deskcheck.workers.engines import TooLong, resolve
from deskcheck.workers.engines.in_process import InProcess
from deskcheck.workers.engines.vllm import Vllm
from tests.command import (
    alive,
    deskcheck,
    doubling_programs,
    finish,
    sql,
    start,
    wait_until,
    write_sweep,
)
from tests.workers.engines.test_vllm_tools import ASKED, PYTHON, answered, checkpoint

pytestmark = pytest.mark.vllm

SMALL = {
    "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "engine": "vllm",
    "gpus": 0,
    "max_tokens": 12,
    "engine_args": {"max_model_len": 256, "enforce_eager": True, "kv_cache_memory_bytes": 2**27},
}


def adapter(folder, seed):
    import peft
    import torch
    from transformers import AutoModelForCausalLM

    torch.manual_seed(seed)
    base = AutoModelForCausalLM.from_pretrained(SMALL["model"])
    config = peft.LoraConfig(target_modules=["v_proj"], init_lora_weights=False, lora_alpha=256)
    peft.get_peft_model(base, config).save_pretrained(folder)
    return str(folder)


def test_one_engine_serves_other_settings_and_adapters_at_its_own_size(tmp_path):
    (broken := tmp_path / "broken").mkdir()
    (broken / "adapter_config.json").write_text("{}")
    loras = [adapter(tmp_path / "one", 1), adapter(tmp_path / "two", 2), str(broken)]
    settings = [{"temperature": 0.8, "top_k": 3}, {"temperature": 0}]
    settings += [{"temperature": 0, "lora": lora} for lora in loras]
    entries = [resolve(Model(**SMALL | keys), 0) for keys in settings]
    assert len({Vllm.load_key(entry) for entry in entries}) == 1

    def ask(engine, prompt, seed=0):
        return engine.complete([{"role": "user", "content": prompt}], seed)

    async def serve(engine):
        with pytest.raises(Exception, match="Missing required configuration"):
            await engine.for_entry(entries[-1])
        sampled, *greedy = [await engine.for_entry(entry) for entry in entries[:-1]]

        # On the CPU, `vllm.LLM` runs 256 sequences and an engine with no usage context 128.
        config = engine._llm.vllm_config
        assert config.scheduler_config.max_num_seqs == 256
        assert config.scheduler_config.max_num_batched_tokens == 4096
        assert config.cache_config.enable_prefix_caching
        assert engine.slots == 56  # this small cache holds 45 short requests

        capital, *adapted = [await ask(one, "What is the capital of France?") for one in greedy]
        assert (capital.text, capital.finish_reason) == ("The capital of France is Paris.", "stop")
        assert capital.prompt_tokens == 37
        assert len({answer.text for answer in (capital, *adapted)}) == 3

        stories = await asyncio.gather(*(ask(sampled, "Write a long story.", n) for n in range(4)))
        assert (stories[0].finish, stories[0].completion_tokens) == ("length", 12)
        assert len({story.text for story in stories}) > 1
        with pytest.raises(TooLong, match="raise max_model_len"):
            await ask(sampled, "word " * 300)

    async def run():
        engine = Vllm(entries[0])
        engine.entries = entries
        await engine.start()
        try:
            await serve(engine)
        finally:
            await engine.close()

    asyncio.run(run())


def test_a_dialogue_with_tools_reaches_the_model(tmp_path):
    from huggingface_hub import hf_hub_download

    # SmolLM2's own template ignores tools, and its weights have no rows for further tokens.
    folder = checkpoint(tmp_path, "qwen2_5", marks=r"<\|im_start\|>")
    (folder / "model.safetensors").symlink_to(hf_hub_download(SMALL["model"], "model.safetensors"))
    arguments = SMALL["engine_args"] | {"max_model_len": 512, "tool_call_parser": "hermes"}
    keys = {"model": str(folder), "temperature": 0, "engine_args": arguments}
    dialogue = answered([{"id": "call00000", "name": "python", "arguments": '{"code": "f()"}'}])

    async def run():
        engine = Vllm(resolve(Model(**SMALL | keys), 0))
        await engine.start()
        try:
            plain = await engine.complete(ASKED, 0)
            return plain, *[
                await engine.complete_with_tools(turns, 0, [PYTHON]) for turns in (ASKED, dialogue)
            ]
        finally:
            await engine.close()

    plain, first, second = asyncio.run(run())
    assert plain.prompt_tokens < first.prompt_tokens < second.prompt_tokens
    assert first.completion_tokens and second.completion_tokens


def test_a_sweep_is_answered_and_leaves_no_process(tmp_path):
    sweep = write_sweep(tmp_path, datasets=[doubling_programs(tmp_path, 3)], models=[SMALL])
    run = start(tmp_path, "run", sweep, "--sandbox", "local")

    def engine_processes():
        ours = alive(psutil.Process(run.pid).children(recursive=True))
        return [process for process in ours if process.name().startswith("VLLM")]

    engine = wait_until(engine_processes)
    done = finish(run)
    assert done.returncode == 0, done.stderr
    assert sql(tmp_path, "SELECT count(*) AS n FROM results WHERE completion_tokens > 0") == [
        {"n": 3}
    ]
    wait_until(lambda: not alive(engine), 20)


def test_a_failed_start_gives_its_cause_and_its_log(tmp_path):
    cramped = SMALL | {"engine_args": {"enforce_eager": True, "kv_cache_memory_bytes": 2**24}}
    sweep = write_sweep(tmp_path, datasets=[doubling_programs(tmp_path, 1)], models=[cramped])
    told = " ".join(
        deskcheck(tmp_path, "run", sweep, "--sandbox", "local", status=1).stderr.split()
    )
    assert "KV cache is needed" in told and "lower max_model_len" in told
    assert "root cause" not in told
    log = re.search(r"Its log is (\S+)", told)[1]
    assert "KV cache is needed" in Path(log).read_text()


def test_a_reply_is_held_to_its_schema():
    schema = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Lima"]}}}
    schema |= {"required": ["city"], "additionalProperties": False}
    asked = [{"role": "user", "content": "What is the capital of France?", "schema": schema}]
    with InProcess(Model(**SMALL | {"max_tokens": 60}), gpus=0) as model:
        assert json.loads(model.complete(asked, 0).text)["city"] in ("Oslo", "Lima")
