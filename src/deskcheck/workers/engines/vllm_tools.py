"""Tool calls by the model's own chat template and vLLM's tool parsers. Imports vLLM."""

import dataclasses
import functools
import json
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager
from vllm.tool_parsers import ToolParserManager

from deskcheck.errors import suggestion
from deskcheck.records import Completion, Finish, Message, ToolCall, ToolSpec
from deskcheck.sweep.models import Model
from deskcheck.workers.engines.engine import Misconfigured, NoTools, Refused
from deskcheck.workers.engines.text import (
    Prompt,
    Prompter,
    as_object,
    conversation,
    encodable,
    in_chat_form,
    tools_in_chat_form,
)
from deskcheck.workers.engines.vllm_text import ReplyReader

_HARMONY = "openai"  # gpt-oss's parser, which downloads a vocabulary from OpenAI
# Mistral takes only nine letters and digits. Kimi writes the id in place of the tool's name.
_IDS = ("call{number:05}", "functions.{name}:{number}")
_TAG = re.compile(r"<[^<>\s]+>|\[[A-Z_]+\]")

_TOOL = ToolSpec(
    name="specimen",
    description="Runs a quokka.",
    parameters={
        "type": "object",
        "properties": {"code": {"type": "string", "description": "Its source."}},
        "required": ["code"],
    },
)
_CODE = ("def wombat(s):\n    return s.split('\\n') + [\"a\\\\b\", {1: 2 < 3}, 'é']", "numbat(2)")
_RESULTS = ("bilby", "dunnart")
_ASKED = Message(role="user", content="Hello")
_SAID = "Let me check."
_ANSWER = 'So:\n[ANSWER]assert f([g(a=1)]) == {"name": "x", "b": [{}]}[/ANSWER]'


def check_parser(model: Model) -> None:
    name, known = model.engine_args.get("tool_call_parser"), ToolParserManager.list_registered()
    if name is not None and name not in known:
        advice = suggestion(str(name), known)
        raise ValueError(f'engine_args: vLLM has no tool_call_parser "{name}"; {advice}')


@dataclass(frozen=True)
class _Form:
    """What a chat template takes, and how it writes a call."""

    ids: str = _IDS[0]
    parallel: bool = True  # several calls in one turn
    text: bool = True  # beside a call
    reasoning: bool = True
    lead: str = ""  # what comes before the tool's name
    parser: str = ""

    def call(self, number: int, name: str, arguments: str) -> ToolCall:
        return ToolCall(
            id=self.ids.format(number=number, name=name), name=name, arguments=arguments
        )

    def start(self, text: str, tools: Sequence[ToolSpec]) -> int | None:
        """Where a call begins, be it well formed or not."""
        if tag := _TAG.search(self.lead):
            return text.index(tag[0]) if tag[0] in text else None
        leads = tuple(self.lead + tool["name"] for tool in tools)
        bare = _TAG.sub("", text).lstrip()  # Llama may write <|python_tag|> first
        return 0 if self.lead and bare.startswith(leads) else None


class NativeTools:
    """One entry's prompts and replies with tools. The template is studied when first needed."""

    def __init__(
        self, model: Model, prompter: Prompter, reader: ReplyReader, tokenizer: Any, config: Any
    ) -> None:
        self._model, self._prompter, self._reader = model, prompter, reader
        self._tokenizer, self._config = tokenizer, config

    def prompt(self, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> Prompt:
        return self._prompter.within_context(self._render(self.form, messages, tools))

    def read(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec],
        prompt: Prompt,
        tokens: Sequence[int],
        finish: Finish,
    ) -> Completion:
        form, reply = self.form, self._reader(prompt, tokens, finish, verbatim=True)
        reasoning, text = reply.reasoning, reply.text
        if finish == "stop" and not text and (at := form.start(reasoning, tools)) is not None:
            reasoning, text = reasoning[:at].strip(), reasoning[at:]  # it never closed its thinking
        start = form.start(text, tools)
        said, found = self._parse(form.parser, text, tools) if finish == "stop" else ("", [])
        names = [tool["name"] for tool in tools]
        if start is None and not any(name in names for name, _ in found):
            return self._reader(prompt, tokens, finish)  # an answer may well look like a call
        if not found:
            said, markup = text[:start].strip(), text[start:]
            if finish != "stop":
                return Completion(reasoning, said, finish)
            named = sorted((name for name in names if name in markup), key=markup.index)
            found = [(named[0] if named else "unknown", markup)]
        made = sum(len(message.get("calls", ())) for message in messages)
        calls = (form.call(n, *map(encodable, call)) for n, call in enumerate(found, made))
        return Completion(reasoning, said, calls=tuple(calls))

    @property
    def form(self) -> _Form:
        if isinstance(self._studied, str):
            raise NoTools(self._studied)
        return self._studied

    @functools.cached_property
    def _studied(self) -> _Form | str:
        """The form, or why there is none."""
        disabled = logging.root.manager.disable
        logging.disable(logging.ERROR)  # each parser that does not fit logs a traceback
        try:
            return self._study()
        except Refused as refusal:
            return str(refusal)
        finally:
            logging.disable(disabled)

    def _study(self) -> _Form:
        named = self._model.engine_args.get("tool_call_parser")
        if self._model.raw:
            raise NoTools("a raw prompt has no place for tools")
        if named == _HARMONY:
            raise NoTools("vLLM's parser for gpt-oss needs a vocabulary from the network")
        form = _Form()
        if "quokka" not in self._text(self._render(form, [_ASKED], [_TOOL]).tokens):
            raise NoTools("the chat template ignores tools")
        if _TOOL["name"] not in (written := self._written(form)):
            written = self._written(form := _Form(ids=_IDS[1]))

        def accepted(**more: Any) -> str:
            try:
                return self._written(form, **more)
            except Refused:
                return ""

        two, spoken = accepted(calls=2), accepted(text=_SAID)
        form = dataclasses.replace(
            form,
            parallel=bool(two),
            text=bool(spoken),
            reasoning=bool(accepted(reasoning=_SAID)),
            lead=written.partition(_TOOL["name"])[0].lstrip(),
        )
        if named:
            try:
                self._parser(str(named), None)
            except Exception as error:
                raise Misconfigured(
                    f'engine_args: tool_call_parser "{named}" does not fit this model: {error}'
                ) from error
            return dataclasses.replace(form, parser=str(named))
        return dataclasses.replace(form, parser=self._best_parser(written, two))

    def _best_parser(self, one: str, two: str) -> str:
        """Of those that read a call back exactly. Lenient ones read other families' calls too."""

        def reads(name: str, text: str, calls: int, said: str = "") -> bool:
            rest, found = self._parse(name, text, [_TOOL])
            wanted = [(_TOOL["name"], {"code": code}) for code in _CODE[:calls]]
            return rest == said and [(tool, as_object(given)) for tool, given in found] == wanted

        def merit(name: str) -> tuple[bool, ...]:
            return (
                not self._parse(name, _ANSWER, [_TOOL])[1],
                reads(name, two, 2),
                reads(name, f"{_SAID}\n{one}", 1, _SAID),
                len(self._parse(name, broken, [_TOOL])[1]) != 1,  # none is dropped in silence
                reads(name, unclosed, 1),
                name == "hf",  # follows the checkpoint's own description
                family.startswith(name.replace("_", "")),
            )

        broken, unclosed = two.replace("numbat", '"'), re.sub(r"</\w+>\s*$", "", one)
        family = self._config.hf_config.model_type.replace("_", "")
        names: list[str] = sorted(set(ToolParserManager.list_registered()) - {_HARMONY})
        if fitting := [name for name in names if reads(name, one, 1)]:
            return max(fitting, key=merit)
        raise NoTools("none of vLLM's tool parsers reads the calls that the chat template writes")

    def _written(self, form: _Form, calls: int = 1, text: str = "", reasoning: str = "") -> str:
        """The reply, less its thinking, with which the template has a model call the specimen."""
        codes = enumerate(_CODE[:calls])
        made = [form.call(n, _TOOL["name"], json.dumps({"code": code})) for n, code in codes]
        results = [Message(role="tool", content=_RESULTS[n], call=c) for n, c in enumerate(made)]
        turn = Message(role="assistant", content=text, reasoning=reasoning, calls=made)
        before = self._render(form, [_ASKED], [_TOOL]).tokens
        after = self._render(form, [_ASKED, turn, *results], [_TOOL]).tokens
        differing = (n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b)
        rest = after[next(differing, len(before)) :]
        wanted = [*("wombat", "numbat")[:calls], *_RESULTS[:calls]]
        if not all(word in self._text(rest) for word in wanted):
            raise NoTools("the chat template leaves calls or their results out of the dialogue")
        given = self._config.try_get_generation_config().get("eos_token_id")
        ends = {self._tokenizer.eos_token_id, *(given if isinstance(given, list) else [given])}
        for at, token in enumerate(rest):
            if token in ends and "wombat" in (reply := self._text(rest[:at])):
                if _RESULTS[0] in reply:
                    break
                return self._reader(Prompt(before, ""), rest[: at + 1], "stop", verbatim=True).text
        raise NoTools("the model has no token with which to stop after a call")

    def _text(self, tokens: Sequence[int]) -> str:
        return self._prompter.decode(tokens, all_special=True)

    def _render(
        self, form: _Form, messages: Sequence[Message], tools: Sequence[ToolSpec]
    ) -> Prompt:
        dialogue = conversation(self._model, messages)
        turns = [_turn(form, m) for m in (dialogue if form.parallel else _one_by_one(dialogue))]
        return self._prompter.render(
            turns, self._prompter.options | {"tools": tools_in_chat_form(tools)}
        )

    def _parser(self, name: str, tools: Any) -> Any:
        kind = ParserManager.get_parser(tool_parser_name=name, enable_auto_tools=True)
        options = {"chat_template_kwargs": self._prompter.options, "model_config": self._config}
        return kind(self._tokenizer, tools, **options)

    def _parse(
        self, parser: str, text: str, tools: Sequence[ToolSpec]
    ) -> tuple[str, list[tuple[str, str]]]:
        """What is said beside the calls, and the name and arguments of each."""
        request = ChatCompletionRequest(
            messages=[], model=self._model.name, tools=tools_in_chat_form(tools)
        )
        try:
            _, said, calls = self._parser(parser, request.tools).parse(text.strip(), request, True)
        except Exception:  # at a tokenizer or at markup that it does not know
            return text, []
        return (said or "").strip(), [(call.name, call.arguments) for call in calls or ()]


def _turn(form: _Form, message: Message) -> dict[str, Any]:
    """In chat form, less what the template would refuse."""
    turn = in_chat_form(message)
    turn["content"] = encodable(message["content"]) if form.text or "calls" not in message else ""
    if form.reasoning and message.get("reasoning"):
        turn["reasoning"] = encodable(message["reasoning"])
    if "call" in message:
        turn["name"] = _tool_name(message["call"]["name"])
    for call in turn.get("tool_calls", ()):
        call["function"]["name"] = _tool_name(call["function"]["name"])
    return turn


def _tool_name(written: str) -> str:
    """Mistral refuses a dialogue with any other."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", written)[:64] or "unknown"


def _one_by_one(messages: Sequence[Message]) -> list[Message]:
    """Each call in a turn of its own, before its result."""
    turns: list[Message] = []
    for message in messages:
        if "call" in message:
            turn = turns.pop() if turns[-1].get("calls") else Message(role="assistant", content="")
            turns.append({**turn, "calls": [message["call"]]})
        turns.append(message)
    return turns
