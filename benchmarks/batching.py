"""The `transformers` engine's batching against Transformers' own, on the same prompts.

    python -m benchmarks.batching ../shared/data/cruxeval/cruxeval.jsonl

Each side is a process of its own, in float32 on the CPU, with 32 rows and the same faster linear
layers. Loading is not counted. `repeats` says whether a sample, asked again among other prompts
under the same seed, gets the same answer.
"""

import argparse
import asyncio
import itertools
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from deskcheck.sweep.models import Model
from deskcheck.workers.engines import engine_of, resolve

ROWS = 32


def chats(path, count):
    for line in itertools.islice(path.open(), count):
        row = json.loads(line)
        question = f"What does f({row['input']}) return? Work it out step by step."
        yield [{"role": "user", "content": f"```python\n{row['code']}\n```\n\n{question}"}]


def ours(model):
    engine, loop = engine_of(model)(resolve(model, 0)), asyncio.new_event_loop()
    loop.run_until_complete(engine.start())
    slots = asyncio.Semaphore(ROWS)

    async def ask(chat, seed):
        async with slots:
            done = await engine.complete(chat, seed)
            return done.text, done.completion_tokens

    async def ask_all(asked):
        return await asyncio.gather(*(ask(chat, seed) for seed, chat in enumerate(asked)))

    return lambda asked: loop.run_until_complete(ask_all(asked))


def _loaded(model):
    from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig

    from deskcheck.workers.engines.onednn import pack_linear_layers

    network = AutoModelForCausalLM.from_pretrained(model.model, dtype="float32").eval()
    pack_linear_layers(network)
    tokenizer = AutoTokenizer.from_pretrained(model.model, padding_side="left")
    sampling = GenerationConfig(
        do_sample=True,
        temperature=model.temperature,
        top_k=0,
        max_new_tokens=model.max_tokens,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.eos_token_id,
    )
    return network, tokenizer, sampling


def continuous(model):
    from transformers import ContinuousBatchingConfig

    network, tokenizer, sampling = _loaded(model)
    # Its defaults take most of the machine's memory. These were the fastest sizes tried.
    sizes = {"page_size": 32, "num_blocks": 512, "max_batch_tokens": 256}
    sizes |= json.loads(os.environ.get("SIZES", "{}"))
    batching = ContinuousBatchingConfig(max_requests_per_batch=ROWS, seed=0, **sizes)

    def ask_all(asked):
        prompts = tokenizer.apply_chat_template(asked, add_generation_prompt=True)["input_ids"]
        done = network.generate_batch(prompts, sampling, batching, progress_bar=False).values()
        written = {tuple(one.prompt_ids): one.generated_tokens for one in done}
        return [(written[tuple(p)], len(written[tuple(p)])) for p in prompts]

    return ask_all


def generate(model):
    import torch

    network, tokenizer, sampling = _loaded(model)

    def ask_all(asked):
        torch.manual_seed(0)
        answers = []
        for first in range(0, len(asked), ROWS):
            batch = tokenizer.apply_chat_template(
                asked[first : first + ROWS],
                add_generation_prompt=True,
                padding=True,
                return_tensors="pt",
            )
            rows = network.generate(**batch, generation_config=sampling)
            for row in rows[:, batch["input_ids"].shape[1] :].tolist():
                end = tokenizer.eos_token_id
                written = row[: row.index(end) + 1] if end in row else row
                answers.append((written, len(written)))
        return answers

    return ask_all


SIDES = {side.__name__: side for side in (ours, continuous, generate)}


def measure(arguments):
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    model = Model(engine="transformers", model=arguments.model, max_tokens=arguments.max_tokens)
    asked = list(chats(arguments.cruxeval, arguments.programs))
    ask_all = SIDES[arguments.side](model)
    alone = ask_all(asked[:1])  # also the warm-up
    began, cpu = time.monotonic(), time.process_time()
    answers = ask_all(asked)
    seconds, cpu = time.monotonic() - began, time.process_time() - cpu
    tokens = sum(count for _, count in answers)
    print(
        f"{arguments.side:10} {tokens:6} tokens {tokens / seconds:6.0f} a second "
        f"{tokens / cpu:6.0f} a CPU-second  repeats: {answers[0] == alone[0]}"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cruxeval", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--programs", type=int, default=48)
    parser.add_argument("--max-tokens", type=int, default=96)
    parser.add_argument("--side", choices=SIDES)
    arguments = parser.parse_args()
    if arguments.side:
        return measure(arguments)
    for side in SIDES:
        subprocess.check_call([sys.executable, "-m", __spec__.name, *sys.argv[1:], "--side", side])
    return None


if __name__ == "__main__":
    main()
