"""A sweep's tokens a second against the bare engine's, on the same requests, in alternating runs.

    python -m benchmarks.engine                     # Transformers on a small model
    python -m benchmarks.engine --engine vllm --model 1.5b 7b --samples 128 --max-tokens 2048

The second is `make bench-gpu`. A model is a hub id, a folder, or a shape with random weights:
1.5b and 7b are those of the R1 distillations of Qwen, and tiny is for trying this on a CPU. The
sweep has one replica and default settings; bare vLLM is `vllm.LLM` at its own defaults.
`--engine-args` go to both. Neither side counts the loading of the model. Both use the sweep's
seeds, since a few longer answers would spread the cost of reading the prompts more thinly.
"""

import argparse
import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import deskcheck
from deskcheck import telemetry
from deskcheck.pipeline.runs import RunModel
from deskcheck.sweep.models import Model
from deskcheck.workers.engines import engine_of, resolve
from tests.command import finish, start, write_sweep

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SIZES = "hidden_size intermediate_size num_hidden_layers num_attention_heads num_key_value_heads"
SHAPES = {
    "tiny": (128, 128, 1, 2, 1),
    "1.5b": (1536, 8960, 28, 12, 2),
    "7b": (3584, 18944, 28, 28, 4),
}

# From the first request's arrival at the engine to the last answer's at the store.
_TOKENS_AND_SECONDS = """
SELECT sum(completion_tokens), max(serial) / 1e9 - min(serial / 1e9 - seconds)
FROM _table('responses')
"""
_REQUESTS = """
SELECT prompt, prompt_id, sample_index FROM results
JOIN (SELECT DISTINCT question_id, prompt_id FROM _table('questions')) USING (question_id)
ORDER BY problem, question_id, sample_index
"""


class Speed(NamedTuple):
    tokens: int
    seconds: float

    @property
    def rate(self):
        return self.tokens / self.seconds

    def __str__(self):
        return f"{self.tokens:,} tokens at {self.rate:.0f} a second"


def weightless(shape, folder, max_tokens):
    """Random weights pick an end token by chance, so answers have a long tail as real ones do."""
    from transformers import AutoTokenizer, GenerationConfig, Qwen2Config

    tokenizer = AutoTokenizer.from_pretrained(SMALL)
    tokenizer.save_pretrained(folder)
    words = len(tokenizer) if shape == "tiny" else 152_064
    Qwen2Config(
        **dict(zip(SIZES.split(), SHAPES[shape], strict=True)),
        architectures=["Qwen2ForCausalLM"],
        vocab_size=words,
        max_position_embeddings=max(32_768, 2 * max_tokens),
        dtype="bfloat16",
    ).save_pretrained(folder)
    ends = range(20_000, 20_000 + round(1.6 * words / max_tokens))  # a mean of half the limit
    GenerationConfig(eos_token_id=list(ends)).save_pretrained(folder)
    return str(folder)


def through_a_sweep(folder, entry, programs):
    sweep = write_sweep(folder, datasets=[{"format": "starter", "limit": programs}], models=[entry])
    done = finish(start(folder, "run", sweep), seconds=None)
    if done.returncode:
        sys.exit(done.stderr)
    with deskcheck.connect(folder / "results") as views:
        seed_for = RunModel(entry["model"], identity={}).seed_for
        requests = [
            ([{"role": "user", "content": prompt}], seed_for(prompt_id, sample, turn=0))
            for prompt, prompt_id, sample in views.sql(_REQUESTS).fetchall()
        ]
        (folder / "bare.json").write_text(json.dumps([entry, requests]))
        return Speed(*views.sql(_TOKENS_AND_SECONDS).fetchall()[0])


def bare_vllm(model, requests):
    engine_of(model).preload()  # so that both sides find the same kernels
    import vllm

    engine = vllm.LLM(model.model, **model.engine_args)
    settings = [
        vllm.SamplingParams(temperature=model.temperature, max_tokens=model.max_tokens, seed=seed)
        for _, seed in requests
    ]
    began = time.monotonic()
    results = engine.chat([chat for chat, _ in requests], settings, use_tqdm=False)
    return Speed(sum(len(one.outputs[0].token_ids) for one in results), time.monotonic() - began)


async def bare_transformers(model, requests):
    """Our batching engine with no Ray, Prefect or store; Transformers' own is slower."""
    engine = engine_of(model)(resolve(model, 0), None)
    await engine.start()
    slots = asyncio.Semaphore(engine.slots)

    async def ask(chat, seed):
        async with slots:
            return await engine.complete(chat, seed)

    began = time.monotonic()
    completions = await asyncio.gather(*(ask(*request) for request in requests))
    return Speed(sum(one.completion_tokens for one in completions), time.monotonic() - began)


def bare(path):
    entry, requests = json.loads(path.read_text())
    model = Model(**entry)
    if model.engine == "vllm":
        speed = bare_vllm(model, requests)
    else:
        speed = asyncio.run(bare_transformers(model, requests))
    path.with_name("speed").write_text(json.dumps(speed))  # vLLM has the last word on stdout


def compare(name, arguments):
    keys = ("engine", "gpus", "samples", "max_tokens", "engine_args")
    entry = {key: getattr(arguments, key) for key in keys} | {"model": name, "replicas": 1}
    if Path(name).is_dir():
        entry["model"] = str(Path(name).resolve())
    ratios = []
    for _ in range(arguments.rounds):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            if name in SHAPES:
                entry["model"] = weightless(name, folder / name, arguments.max_tokens)
                entry["engine_args"] = {"load_format": "dummy"} | arguments.engine_args
            ours = through_a_sweep(folder, entry, arguments.programs)
            command = [sys.executable, "-m", __spec__.name, "--bare", folder / "bare.json"]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                sys.exit(done.stdout + done.stderr)
            theirs = Speed(*json.loads((folder / "speed").read_text()))
        ratios.append(ours.rate / theirs.rate)
        print(f"{name}: sweep {ours}, bare {theirs}", flush=True)
    spread = f"{min(ratios):.0%} to {max(ratios):.0%}"
    print(f"{name}: {statistics.median(ratios):.0%} of the bare engine ({spread})", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--engine", choices=["transformers", "vllm"], default="transformers")
    parser.add_argument("--model", nargs="+", default=[SMALL])
    parser.add_argument("--engine-args", type=json.loads, default={}, metavar="JSON")
    parser.add_argument("--gpus", type=int, choices=[0, 1])
    for name, default in ("programs", 40), ("samples", 1), ("max-tokens", 64), ("rounds", 3):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--bare", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    telemetry.apply()
    if arguments.bare:
        bare(arguments.bare)
    else:
        for name in arguments.model:
            compare(name, arguments)


if __name__ == "__main__":
    main()
