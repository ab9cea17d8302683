"""Prompts by vLLM's renderer for the model, and thinking by its reasoning parser. Imports vLLM."""

import functools
from collections.abc import Sequence
from typing import Any

from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager
from vllm.reasoning import ReasoningParserManager
from vllm.renderers import ChatParams

from deskcheck.records import Completion, Finish, Message
from deskcheck.sweep.models import Model
from deskcheck.workers.engines.text import Prompt, Prompter, separate

# It finds only where the thinking ends, and the whole parser downloads a vocabulary from OpenAI.
_HARMONY = "openai_gptoss"


def chat_tokens(renderer: Any, messages: list[Message], options: dict[str, Any]) -> Sequence[int]:
    asked = options | {"add_generation_prompt": True, "tokenize": True}
    _, prompt = renderer.render_messages(messages, ChatParams(chat_template_kwargs=asked))
    tokens: Sequence[int] = prompt.get("prompt_token_ids") or renderer.get_tokenizer().encode(
        prompt["prompt"], add_special_tokens=False
    )
    return tokens


class ReplyReader:
    """Splits one entry's replies into thinking and answer."""

    def __init__(self, model: Model, prompter: Prompter, tokenizer: Any, config: Any) -> None:
        self._model, self._prompter, self._tokenizer = model, prompter, tokenizer
        self._config = config
        self._request = ChatCompletionRequest(
            messages=[], model=model.name, chat_template_kwargs=prompter.options
        )
        self._parser: Any = None  # makes one; they have state
        self._marks: list[str] = []
        named = model.engine_args.get("reasoning_parser")
        if model.raw or named == _HARMONY:
            return
        if named:
            self._use(str(named))
            return
        for name in _candidates(config.hf_config.model_type):
            try:
                self._use(name)
            except (ImportError, TypeError):  # this tokenizer lacks what the parser needs
                continue
            # Families that write <think> share their architecture with models that mark it in
            # other ways or not at all. Our own reader fits those, and knows a tag in a string.
            if "</think>" in self._marks:
                self._parser = None
            return

    def __call__(
        self, prompt: Prompt, tokens: Sequence[int], finish: Finish, verbatim: bool = False
    ) -> Completion:
        """`verbatim` keeps the special tokens, for a tool parser."""
        written = tokens[:-1] if finish == "stop" else tokens
        if self._parser:
            raw = self._prompter.decode(written, all_special=True)
            # Several parsers take a reply with no mark at all for thinking that never ended.
            if not self._marks or any(mark in raw or mark in prompt.tail for mark in self._marks):
                parser = self._parser()
                parser.set_prompt_token_ids(prompt.tokens)
                reasoning, text, _ = parser.parse(raw, self._request, model_output_token_ids=tokens)
                if text != raw:
                    return Completion((reasoning or "").strip(), (text or "").strip(), finish)
        if verbatim:
            raw = self._prompter.decode(written, all_special=True)
            return separate(raw, prompt.opens_thinking, finish)
        # vLLM leaves a stop string out of its text, but not out of its tokens.
        text = self._prompter.decode(tokens)
        return separate(text, prompt.opens_thinking, finish, self._model.stop)

    def _use(self, name: str) -> None:
        kind = ParserManager.get_parser(reasoning_parser_name=name, tokenizer=self._tokenizer)
        options = {"chat_template_kwargs": self._prompter.options, "model_config": self._config}
        parser = functools.partial(kind, self._tokenizer, None, **options)
        inner = parser().reasoning_parser
        marks = (inner.reasoning_start_str, inner.reasoning_end_str) if inner else ()
        self._parser, self._marks = parser, [mark.strip() for mark in marks if mark]


def _candidates(model_type: str) -> list[str]:
    """vLLM names its parsers after architectures; `hf` follows a checkpoint's own description."""
    names = ReasoningParserManager.list_registered()
    family = model_type.replace("_", "")
    matching = [name for name in names if family.startswith(name.replace("_", ""))]
    return [*sorted(matching, key=len)[-1:], "hf"]
