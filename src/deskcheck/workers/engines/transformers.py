"""Transformers for a laptop, batched continuously: a finished row makes way at once."""

import asyncio
import gc
import os
import random
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import psutil

from deskcheck.records import Completion, Finish, Message
from deskcheck.sandbox.pool import cores
from deskcheck.sweep.models import Model, is_local
from deskcheck.workers.engines.engine import (
    Crashed,
    Misconfigured,
    Refused,
    ResolvedModel,
    described,
)
from deskcheck.workers.engines.fetching import adapter_folder, checkpoint_files
from deskcheck.workers.engines.local import LocalEngine
from deskcheck.workers.engines.text import Prompt, Prompter, separate
from deskcheck.workers.engines.weights import check_pinned


class Transformers(LocalEngine):
    """`engine_args` go to `AutoModelForCausalLM.from_pretrained`."""

    keys = frozenset({"revision", "lora", "gpus"})
    packages = ("torch", "transformers")
    speed_args = frozenset({"cache_dir", "local_files_only"})
    adapters_at_once = 1  # it is merged into the weights

    @classmethod
    def check(cls, model: Model) -> None:
        if (model.gpus or 0) > 1:
            raise ValueError("the transformers engine uses one GPU; add replicas, or use vllm")
        if "revision" in model.engine_args:
            raise ValueError('engine_args: set "revision" on the model itself')

    @classmethod
    def preload(cls) -> None:
        # On a busy machine, a thread that spins takes the core from the one it is waiting for.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        import_module("deskcheck.workers.engines.decoding")

    async def complete(self, messages: Sequence[Message], seed: int) -> Completion:
        prompt = self._prompter(messages)
        if not prompt.tokens:
            raise Refused("the prompt is empty")
        row = _Row(self.resolved, self._prompter, prompt, random.Random(seed))
        return await self._batch.run(row)

    async def close(self) -> None:
        self._batch.close()

    @classmethod
    def _files(cls, model: Model, revision: str | None) -> list[Path]:
        if model.engine_args.keys() & {"local_files_only", "subfolder", "variant", "gguf_file"}:
            return []
        folder = model.engine_args.get("cache_dir")
        formats = ("model*.safetensors", "pytorch_model*.bin")
        return checkpoint_files(model.model, revision, formats, str(folder) if folder else None)

    async def _load(self) -> None:
        self.preload()
        import transformers

        self._tokenizer, network = self._read_tokenizer(), self._read_base()
        self._unused = [network]
        self._context = getattr(network.config.get_text_config(), "max_position_embeddings", None)
        ends = network.generation_config.eos_token_id
        ends = {*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id}
        threads = max(1, _cores() // (self.model.replicas or 1))
        self._batch = _Batch(self._decoder_for, ends, threads)
        if len({entry.lora_revision for entry in self.entries}) == 1:
            self._batch.turn_to(self.resolved)
        self.version = transformers.__version__

    async def _prepare_entry(self) -> None:
        self._prompter = Prompter(self.model, self._tokenizer, self._chat, self._context)

    def _chat(self, messages: list[Message], options: dict[str, Any]) -> Sequence[int]:
        tokens: Sequence[int] = self._tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_dict=False, **options
        )
        return tokens

    def _arguments(self) -> dict[str, Any]:
        model = self.model
        pinned = {} if is_local(model.model) else {"revision": self.resolved.revision}
        # Half precision is many times slower on most CPUs. Left unsaid, the trust would be asked
        # for at a terminal that is not there.
        usual = {"dtype": "auto" if model.gpus else "float32", "trust_remote_code": False}
        return usual | model.engine_args | pinned

    def _read_tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        shared = ("revision", "trust_remote_code", "subfolder", *self.speed_args)
        arguments = {key: value for key, value in self._arguments().items() if key in shared}
        tokenizer = AutoTokenizer.from_pretrained(self.model.model, **arguments)
        tokenizer.clean_up_tokenization_spaces = False  # which would turn ' ' into ''
        return tokenizer

    def _read_base(self) -> Any:
        from transformers import AutoModelForCausalLM

        network, report = AutoModelForCausalLM.from_pretrained(
            self.model.model, output_loading_info=True, **self._arguments()
        )
        if missing := sorted(report["missing_keys"]):  # these would be left random
            raise ValueError(f"the checkpoint lacks {len(missing)} tensors, such as {missing[0]}")
        return network

    def _decoder_for(self, entry: ResolvedModel) -> Any:
        """A merge cannot be undone exactly, and a spare copy would double the memory. So each
        further adapter gets the base anew, from the page cache."""
        import torch

        from deskcheck.workers.engines.decoding import decoder_for

        if self._unused:
            network = self._unused.pop()
        else:
            gc.collect()  # of the last network, whose layers refer to themselves
            network = self._read_base()
            check_pinned(self.model.model, self.resolved.revision)
        if entry.model.lora:
            from peft import PeftModel

            folder = adapter_folder(entry.model.lora, entry.lora_revision)
            if not os.path.isdir(folder):  # PEFT would take it for a hub id
                check_pinned(folder, entry.lora_revision)
            network = PeftModel.from_pretrained(network, folder).merge_and_unload()
            check_pinned(entry.model.lora, entry.lora_revision)
        return decoder_for(network.to(torch.device("cuda" if self.model.gpus else "cpu")).eval())


@dataclass(eq=False)
class _Row:
    entry: ResolvedModel
    prompter: Prompter
    prompt: Prompt
    generator: random.Random
    result: asyncio.Future[Completion] = field(default_factory=asyncio.Future)
    written: list[int] = field(default_factory=list)

    @property
    def model(self) -> Model:
        return self.entry.model

    def ending(self, ended: bool) -> Completion | None:
        over = ended or len(self.written) >= self.model.max_tokens
        if not over and not self.model.stop:
            return None
        finish: Finish = "stop" if ended else "length"
        text = self.prompter.decode(self.written[:-1] if ended else self.written)
        completion = separate(text, self.prompt.opens_thinking, finish, self.model.stop)
        if not over and completion.finish != "stop":
            return None
        return replace(
            completion,
            prompt_tokens=len(self.prompt.tokens),
            completion_tokens=len(self.written),
            finish_reason=completion.finish,
        )


class _Batch:
    """The rows that are being written, for all entries of one adapter. Those of others wait."""

    def __init__(
        self, decoder_for: Callable[[ResolvedModel], Any], ends: set[int], threads: int
    ) -> None:
        self._decoder_for, self._ends, self._threads = decoder_for, ends, threads
        self._decoder: Any = None
        self._adapter: str | None = None  # that the decoder holds
        self._queues: dict[str | None, deque[_Row]] = {}  # by adapter
        self._waiting: deque[_Row] = deque()  # the decoder's own queue
        self._rows: list[_Row] = []  # in the decoder's order
        self._worker: asyncio.Task[None] | None = None

    async def run(self, row: _Row) -> Completion:
        self._queues.setdefault(row.entry.lora_revision, deque()).append(row)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await row.result

    def close(self) -> None:
        if self._worker:
            self._worker.cancel()

    def turn_to(self, entry: ResolvedModel) -> None:
        self._decoder = None  # first, so that two never hold memory at once
        self._decoder, self._adapter = self._decoder_for(entry), entry.lora_revision

    async def _work(self) -> None:
        while queue := next(filter(None, self._queues.values()), None):
            entry, self._waiting = queue[0].entry, queue
            try:
                if self._decoder is None or entry.lora_revision != self._adapter:
                    await asyncio.to_thread(self.turn_to, entry)
            except Exception as error:
                self._fail(Misconfigured(described(error)))
            await self._write()

    async def _write(self) -> None:
        try:
            while self._waiting or self._rows:
                # In a thread, so that answers leave and requests arrive during a step.
                for row, completion in await asyncio.to_thread(self._advance):
                    if not row.result.done():
                        row.result.set_result(completion)
        except Exception as error:
            self._fail(Crashed(f"{type(error).__name__}: {error}"))

    def _fail(self, error: Exception) -> None:
        for row in (*self._rows, *self._waiting):
            if not row.result.done():
                row.result.set_exception(error)
        self._rows.clear()
        self._waiting.clear()
        self._decoder = None

    def _advance(self) -> list[tuple[_Row, Completion]]:
        """Read one new prompt, or else write one token for every row."""
        import torch

        from deskcheck.workers.engines.sampling import next_token

        # Ray tells an actor without CPUs to use one thread, and each thread keeps its own count.
        if torch.get_num_threads() != self._threads:
            torch.set_num_threads(self._threads)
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
                    next_token(logits[at - first], row.model, row.prompt.tokens, row.written, draw)
                )
                completion = row.ending(row.written[-1] in self._ends)
                if completion or row.result.cancelled():
                    finished.append((row, completion or Completion(finish="failed")))
                    self._decoder.remove(at)
                    rows[at] = rows[-1]
                    rows.pop()
        return finished


def _cores() -> int:
    return min(cores(), max(2, psutil.cpu_count(logical=False) or 1))
