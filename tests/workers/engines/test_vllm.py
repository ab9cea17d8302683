"""Through real vLLM: `make test-vllm`."""

import psutil
import pytest
from deskcheck.workers.fleet import Fleet

from deskcheck.models import Model
from deskcheck.workers.engines import resolve

pytestmark = pytest.mark.vllm


def test_real_vllm_answers_seeds_refuses_and_leaves_no_process(ray_cluster):
    model = Model(
        model="HuggingFaceTB/SmolLM2-135M-Instruct",
        engine="vllm",
        max_tokens=12,
        temperature=0.8,
        top_k=3,
        engine_args={"max_model_len": 256, "enforce_eager": True, "kv_cache_memory_bytes": 2**27},
    )
    questions = {
        "capital": ("What is the capital of France?", 1),
        "long": ("word " * 300, 1),
        **{seed: ("Write a long story.", seed) for seed in range(4)},
    }
    answers = {}
    with Fleet(print) as fleet, fleet.lease(resolve(model, 0)) as asker:
        for key, (prompt, seed) in questions.items():
            asker.submit(key, [{"role": "user", "content": prompt}], seed, "")
        while asker.pending:
            answers.update(asker.poll(5))
        ours = psutil.Process().children(recursive=True)
        engine = [process for process in ours if process.name().startswith("VLLM")]

    capital = answers["capital"]
    assert "Paris" in capital.text and "<|im_end|>" not in capital.text
    assert capital.prompt_tokens == 37
    assert (answers[0].finish, answers[0].completion_tokens) == ("length", 12)
    assert len({answers[seed].text for seed in range(4)}) > 1
    assert answers["long"].finish == "failed" and "max_model_len" in answers["long"].error
    assert engine
    _, left = psutil.wait_procs(engine, timeout=20)
    assert [process for process in left if process.status() != psutil.STATUS_ZOMBIE] == []
