"""Transformers for a laptop, batched continuously: a finished row makes way at once."""

import asyncio
import os
import random
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import psutil

from deskcheck.models import Model, is_local
from deskcheck.records import Finish, Message
from deskcheck.workers.engines.engine import Completion, Crashed, Engine, Refused
from deskcheck.workers.engines.text import Prompt, Prompter, separate
from deskcheck.workers.engines.weights import adapter_folder


@dataclass(eq=False)
class _Row:
    prompt: Prompt
    generator: random.Random
    result: asyncio.Future[Completion]
    written: list[int] = field(default_factory=list)


class Transformers(Engine):
    """`engine_args` go to `AutoModelForCausalLM.from_pretrained`."""

    keys = frozenset({"revision", "lora", "gpus"})
    loads_weights = True
    packages = ("torch", "transformers")
    speed_args = frozenset({"cache_dir", "local_files_only"})

    @classmethod
    def check(cls, model: Model) -> None:
        if (model.gpus or 0) > 1:
            raise ValueError("the transformers engine uses one GPU; add replicas, or use vllm")
        if "revision" in model.engine_args:
            raise ValueError('engine_args: set "revision" on the model itself')

    async def start(self) -> None:
        # On a busy machine, a thread that spins takes the core from the one it is waiting for.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        import transformers

        from deskcheck.workers.engines.decoding import decoder_for

        network, tokenizer = self._load()
        context = getattr(network.config.get_text_config(), "max_position_embeddings", None)
        self._prompter = Prompter(self.model, tokenizer, context)
        ends = network.generation_config.eos_token_id
        self._ends = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id}
        self._decoder = decoder_for(network)
        self._waiting: deque[_Row] = deque()
        self._rows: list[_Row] = []  # in the decoder's order
        self._worker: asyncio.Task[None] | None = None
        self.version = transformers.__version__

    async def complete(self, messages: Sequence[Message], seed: int) -> Completion:
        prompt = self._prompter(messages)
        if not prompt.tokens:
            raise Refused("the prompt is empty")
        row = _Row(prompt, random.Random(seed), asyncio.get_running_loop().create_future())
        self._waiting.append(row)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await row.result

    async def close(self) -> None:
        if self._worker:
            self._worker.cancel()

    def _load(self) -> tuple[Any, Any]:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        model = self.model
        pinned = {} if is_local(model.model) else {"revision": self.resolved.revision}
        # Half precision is many times slower on most CPUs.
        arguments = {"dtype": "auto" if model.gpus else "float32"} | model.engine_args | pinned
        # Left unsaid, this would be asked at a terminal that is not there.
        arguments.setdefault("trust_remote_code", False)
        shared = ("revision", "trust_remote_code", "subfolder", *self.speed_args)
        tokenizer = AutoTokenizer.from_pretrained(
            model.model, **{key: arguments[key] for key in shared if key in arguments}
        )
        network, report = AutoModelForCausalLM.from_pretrained(
            model.model, output_loading_info=True, **arguments
        )
        if missing := sorted(report["missing_keys"]):  # these would be left random
            raise ValueError(f"the checkpoint lacks {len(missing)} tensors, such as {missing[0]}")
        if model.lora:
            from peft import PeftModel

            folder = adapter_folder(model.lora, self.resolved.lora_revision)
            network = PeftModel.from_pretrained(network, folder).merge_and_unload()
        return network.to(torch.device("cuda" if model.gpus else "cpu")).eval(), tokenizer

    async def _work(self) -> None:
        try:
            while self._waiting or self._rows:
                # In a thread, so that answers leave and requests arrive during a step.
                for row, completion in await asyncio.to_thread(self._advance):
                    if not row.result.done():
                        row.result.set_result(completion)
        except Exception as error:
            for row in (*self._rows, *self._waiting):
                if not row.result.done():
                    row.result.set_exception(Crashed(f"{type(error).__name__}: {error}"))
            self._waiting.clear()

    def _advance(self) -> list[tuple[_Row, Completion]]:
        """Read one new prompt, or else write one token for every row."""
        import torch

        from deskcheck.workers.engines.sampling import next_token

        # Ray tells an actor without CPUs to use one thread, and each thread keeps its own count.
        if torch.get_num_threads() != (threads := max(1, _CORES // (self.model.replicas or 1))):
            torch.set_num_threads(threads)
        rows, finished = self._rows, []
        with torch.inference_mode():
            if self._waiting:
                rows.append(self._waiting.popleft())
                first, logits = len(rows) - 1, [self._decoder.add(rows[-1].prompt.tokens)]
            else:
                first, logits = 0, self._decoder.step([row.written[-1] for row in rows])
            for at in reversed(range(first, len(rows))):
                row, draw = rows[at], rows[at].generator.random()
                row.written.append(
                    next_token(logits[at - first], self.model, row.prompt.tokens, row.written, draw)
                )
                if (completion := self._ending(row)) or row.result.cancelled():
                    finished.append((row, completion or Completion(finish="failed")))
                    self._decoder.remove(at)
                    rows[at] = rows[-1]
                    rows.pop()
        return finished

    def _ending(self, row: _Row) -> Completion | None:
        model, ended = self.model, row.written[-1] in self._ends
        over = ended or len(row.written) >= model.max_tokens
        if not over and not model.stop:
            return None
        finish: Finish = "stop" if ended else "length"
        text = self._prompter.decode(row.written[:-1] if ended else row.written)
        completion = separate(text, row.prompt.opens_thinking, finish, model.stop)
        if not over and completion.finish != "stop":
            return None
        return replace(
            completion, prompt_tokens=len(row.prompt.tokens), completion_tokens=len(row.written)
        )


def _cores() -> int:
    physical = psutil.cpu_count(logical=False) or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else physical
    return min(allowed, max(2, physical))


_CORES = _cores()
