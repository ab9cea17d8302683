"""The share of a sweep's prompt tokens that vLLM's prefix cache could reuse.

    python -m benchmarks.prefix_cache ../shared/data/cruxeval/cruxeval.jsonl

A real sweep asks a simulated server through eight replicas. What each replica sent is then played
into a model of vLLM's cache: whole blocks, named by all the tokens up to their end, and the least
recently used dropped first. Each answer's reasoning takes up room too.
"""

import argparse
import random
import tempfile
from collections import OrderedDict, defaultdict
from pathlib import Path

from transformers import AutoTokenizer

from deskcheck import telemetry
from tests import gpu_engine
from tests.command import deskcheck, environment, write_sweep
from tests.scripted_server import Reply, ScriptedServer

REPLICAS, SLOTS = 8, 32
BLOCK_TOKENS = 16
CACHE_TOKENS, REASONING_TOKENS = 400_000, 4096  # an 8B model on an 80 GB GPU


def sent_by_a_sweep(cruxeval):
    def reply(request):
        seconds = random.Random(request.body["seed"]).lognormvariate(-1, 1)
        return Reply("[ANSWER]0[/ANSWER]", delay_seconds=min(seconds, 4))

    with tempfile.TemporaryDirectory() as folder, ScriptedServer(reply) as server:
        model = gpu_engine.on_gpus(server, replicas=REPLICAS, concurrency=REPLICAS * SLOTS)
        sweep = write_sweep(
            folder,
            datasets=[{"format": "cruxeval", "path": str(cruxeval.resolve()), "limit": 150}],
            studies={"output": {"styles": ["direct", "cot"]}, "robustness": {"inputs": 10}},
            models=[model | {"samples": 4}],
        )
        plugins = gpu_engine.install(Path(folder, "plugins"))
        deskcheck(folder, "run", sweep, env=environment(PYTHONPATH=plugins))
    return server.requests


def reusable(prompts, replicas, cache_tokens=CACHE_TOKENS):
    caches, reused = defaultdict(OrderedDict), 0
    for tokens, replica in zip(prompts, replicas, strict=True):
        cache = caches[replica]
        # The last token is always computed: its logits start the answer.
        blocks = [hash(tokens[:end]) for end in range(BLOCK_TOKENS, len(tokens), BLOCK_TOKENS)]
        reused += BLOCK_TOKENS * sum(block in cache for block in blocks)
        reasoning = [
            object() for _ in range(REASONING_TOKENS // BLOCK_TOKENS if cache_tokens else 0)
        ]
        for block in reversed(blocks + reasoning):  # so that a prefix outlives what follows it
            cache[block] = None
            cache.move_to_end(block)
        while cache_tokens and len(cache) * BLOCK_TOKENS > cache_tokens:
            cache.popitem(last=False)
    return reused / sum(map(len, prompts))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cruxeval", type=Path)
    telemetry.apply()
    requests = sent_by_a_sweep(parser.parse_args().cruxeval)
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    chats = [request.messages for request in requests]
    encoded = tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_dict=True)
    prompts = [tuple(tokens) for tokens in encoded["input_ids"]]
    in_turn = [number % REPLICAS for number in range(len(prompts))]
    shares = {
        "as the sweep sent them": reusable(prompts, [r.body["pid"] for r in requests]),
        "dealt to the replicas in turn": reusable(prompts, in_turn),
        "shuffled, and dealt in turn": reusable(
            random.Random(0).sample(prompts, len(prompts)), in_turn
        ),
        "one cache with no limit": reusable(prompts, [0] * len(prompts), cache_tokens=None),
    }
    print(f"reusable prompt tokens in {len(prompts):,} requests:")
    for name, share in shares.items():
        print(f"  {name}: {share:.1%}")


if __name__ == "__main__":
    main()
