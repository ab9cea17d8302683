"""Real chat templates through real vLLM's renderers and tool parsers: `make test-vllm`.

The templates are TRL's copies. Each is set on SmolLM2's tokenizer, with its family's marks.
"""

import functools
import json
import re
import shutil
import socket
from importlib.metadata import distribution
from importlib.resources import files

import pytest

from deskcheck.sweep.models import Model
from deskcheck.workers.engines.engine import Misconfigured, NoTools, TooLong
from deskcheck.workers.engines.text import Prompter

pytestmark = pytest.mark.vllm

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ASKED = [{"role": "user", "content": "What does f give?"}]
CODE = "s = 'a\\tb'\nif s:\n    print(s + \"!\")"
PYTHON = {
    "name": "python",
    "description": "Runs a program.",
    "parameters": {"type": "object", "properties": {"code": {"type": "string"}}},
}
ARGUMENTS = json.dumps({"code": CODE})
JSON_CALL = f'{{"name": "python", "arguments": {ARGUMENTS}}}'
HERMES = f"<tool_call>\n{JSON_CALL}\n</tool_call>"
XML = f"<tool_call>\n<function=python>\n<parameter=code>\n{CODE}\n</parameter>\n</function>\n</tool_call>"  # noqa: E501
GLM = f"<tool_call>python<arg_key>code</arg_key><arg_value>{CODE}</arg_value></tool_call>"
GEMMA = f'<|tool_call>call:python{{code:<|"|>{CODE}<|"|>}}<tool_call|>'
MARK = r"<[|｜][^<>\s]+>|<\w+\|>|</?(?:think|tool_call)>|\[/?[A-Z_]{4,}\]"


class Tools:
    """What the engine makes of a checkpoint's folder."""

    def __init__(self, folder, model_type=None, context=None, tokenizer_mode="auto", **keys):
        from vllm import AsyncEngineArgs
        from vllm.renderers import renderer_from_config

        from deskcheck.workers.engines.vllm_text import ReplyReader, chat_tokens
        from deskcheck.workers.engines.vllm_tools import NativeTools

        model = Model(model=str(folder), max_tokens=8, **keys)
        arguments = AsyncEngineArgs(model=model.model, tokenizer_mode=tokenizer_mode)
        engine_config = arguments.create_engine_config()
        renderer, config = renderer_from_config(engine_config), engine_config.model_config
        config.hf_config.model_type = model_type or config.hf_config.model_type
        tokenizer = self.tokenizer = renderer.get_tokenizer()
        self.prompter = Prompter(
            model, tokenizer, functools.partial(chat_tokens, renderer), context
        )
        reader = ReplyReader(model, self.prompter, tokenizer, config)
        self.native = NativeTools(model, self.prompter, reader, tokenizer, config)

    def prompt(self, messages=ASKED):
        return self.prompter.decode(self.native.prompt(messages, [PYTHON]).tokens, all_special=True)

    def read(self, reply, finish="stop", messages=ASKED):
        if isinstance(reply, str):
            reply = self.tokenizer.encode(reply, add_special_tokens=False)
        tokens = reply + [self.tokenizer.eos_token_id] * (finish == "stop")
        prompt = self.native.prompt(messages, [PYTHON])
        return self.native.read(messages, [PYTHON], prompt, tokens, finish)


def checkpoint(folder, family, end="<|im_end|>", marks=MARK, **more):
    from transformers import AutoConfig, AutoTokenizer, GenerationConfig

    template = distribution("trl").locate_file(f"trl/chat_templates/{family}.jinja").read_text()
    tokenizer = AutoTokenizer.from_pretrained(SMALL, **more)
    tokenizer.add_tokens(sorted({end, *re.findall(marks, template)}), special_tokens=True)
    tokenizer.chat_template = template
    tokenizer.save_pretrained(folder)
    AutoConfig.from_pretrained(SMALL).save_pretrained(folder)
    GenerationConfig(eos_token_id=tokenizer.convert_tokens_to_ids([end])).save_pretrained(folder)
    return folder


def answered(calls, text="", reasoning=""):
    turn = {"role": "assistant", "content": text, "reasoning": reasoning, "calls": list(calls)}
    results = [{"role": "tool", "content": f"result {n}", "call": c} for n, c in enumerate(calls)]
    return [*ASKED, turn, *results]


def made(completion):
    return [(call["name"], json.loads(call["arguments"])) for call in completion.calls]


def check_dialogue(tools, calling, broken):
    """A call is read, a broken one is kept, and the template takes both back."""
    assert "Runs a program." in tools.prompt()
    first = tools.read(calling)
    assert (made(first), first.text, first.finish) == ([("python", {"code": CODE})], "", "stop")
    second = tools.read(broken, messages=answered(first.calls))
    assert len(second.calls) == 1 and second.calls[0]["id"] not in ("", first.calls[0]["id"])
    odd = [
        {"id": f"odd{n:06}", "name": "no such", "arguments": arguments}
        for n, arguments in enumerate(["{'a", "[1]", '{"code": "\\ud800"}'])
    ]
    prompt = tools.prompt(answered([*first.calls, *second.calls, *odd], "I see.", "Hm."))
    assert "print(s + " in prompt
    assert re.findall(r"result (\d)", prompt) == list("01234")
    cut = tools.read(calling, "length")
    assert (cut.finish, cut.calls) == ("length", ())


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    return checkpoint(tmp_path_factory.mktemp("qwen"), "qwen3")


@pytest.mark.parametrize(
    ("family", "model_type", "end", "thought", "call"),
    [
        ("qwen2_5", "qwen2", "<|im_end|>", "", HERMES),
        ("qwen3", "qwen3", "<|im_end|>", "<think>Hm.</think>", HERMES),
        ("qwen3_coder", "qwen3_moe", "<|im_end|>", "", XML),
        ("qwen3_5_think", "qwen3_5", "<|im_end|>", "Hm.</think>", XML),
        ("nemotron_3_nano", "nemotron_h", "<|im_end|>", "Hm.</think>", XML),
        ("glm4_7", "glm4_moe", "<|observation|>", "Hm.</think>", GLM),
        ("gemma4", "gemma4", "<|tool_response>", "<|channel>thought\nHm.<channel|>", GEMMA),
        ("llama3_1", "llama", "<|eot_id|>", "", JSON_CALL.replace("arguments", "parameters")),
        ("mistral_medium_3_5", "mistral3", "</s>", "", f"[TOOL_CALLS]python[ARGS]{ARGUMENTS}"),
    ],
    ids=lambda value: value[:16],
)
def test_each_family_calls_in_its_own_way(tmp_path, family, model_type, end, thought, call):
    tools = Tools(checkpoint(tmp_path, family, end), model_type)
    check_dialogue(tools, thought + call, thought + call[: call.index("python") + 6])
    assert tools.read(thought + call).reasoning == ("Hm." if thought else "")
    text = '[ANSWER]{"name": "x", "parameters": {}}[/ANSWER]'
    answer = tools.read(thought + text)
    assert (answer.text, answer.calls) == (text, ())


@pytest.mark.parametrize(
    ("shipped", "name"),
    [
        ("tekken_240911.json", "tekken.json"),
        ("mistral_instruct_tokenizer_241114.model.v7", "tokenizer.model.v7"),
    ],
)
def test_mistral_takes_back_its_calls_and_their_ids(tmp_path, shipped, name):
    from transformers import MistralConfig

    shutil.copy(files("mistral_common") / "data" / shipped, tmp_path / name)
    (tmp_path / "consolidated.safetensors").touch()
    MistralConfig(architectures=["MistralForCausalLM"], dtype="bfloat16").save_pretrained(tmp_path)
    tools = Tools(tmp_path)
    mark = tools.tokenizer.get_vocab()["[TOOL_CALLS]"]
    call = [mark, *tools.tokenizer.encode(f"[{JSON_CALL}]", add_special_tokens=False)]
    check_dialogue(tools, call, call[:12])


def test_deepseek_needs_no_jinja_template(tmp_path):
    folder = checkpoint(tmp_path, "deepseekv3", eos_token="<｜end▁of▁sentence｜>")
    tools = Tools(folder, "deepseek_v32", tokenizer_mode="deepseek_v32")
    opening = '<｜DSML｜function_calls>\n<｜DSML｜invoke name="python">\n'
    parameter = f'<｜DSML｜parameter name="code" string="true">{CODE}</｜DSML｜parameter>\n'
    check_dialogue(
        tools, f"{opening}{parameter}</｜DSML｜invoke>\n</｜DSML｜function_calls>", opening
    )


def test_a_checkpoint_can_describe_its_own_calls(tmp_path):
    call = {"open": "<tool_call>", "close": "</tool_call>", "repeats": True, "content": "json"}
    fields = {
        "thinking": {"open": "<|hm|>", "close": "<|so|>"},
        "tool_calls": call | {"transform": {"type": "function", "function": "{content}"}},
        "content": {"close": "<|im_end|>"},
    }
    start = "<|im_start|>assistant\n"
    layout = {"defaults": {"role": "assistant"}, "start_anchor": start, "fields": fields}
    tools = Tools(checkpoint(tmp_path, "qwen2_5", response_template=layout))
    reply = tools.read(f"<|hm|>Hm.<|so|>{HERMES}")
    assert (reply.reasoning, made(reply)) == ("Hm.", [("python", {"code": CODE})])


def test_calls_are_told_from_thinking_and_text(qwen):
    tools = Tools(qwen, "qwen3")
    both = tools.read(f"<think>Say {HERMES}?</think>I will run it.\n{HERMES}\n{HERMES}")
    assert (both.text, made(both)) == ("I will run it.", [("python", {"code": CODE})] * 2)
    assert "Hm, yes." in tools.prompt(answered(both.calls, reasoning="Hm, yes."))
    drafted = tools.read(f"<think>Say {HERMES}?</think>It is 3")
    assert (drafted.text, drafted.calls) == ("It is 3", ())
    unclosed = tools.read(f"<think>Hm. {HERMES}")
    assert (unclosed.reasoning, len(unclosed.calls)) == ("Hm.", 1)


def test_a_malformed_call_is_neither_lost_nor_an_answer(qwen):
    tools = Tools(qwen, "qwen3")
    broken = '<tool_call>\n{"name": "python", "arguments": {"code": "print("a")"}}\n</tool_call>'
    for markup in (broken, f"{HERMES}\n{broken}"):
        reply = tools.read(f"Let me see.\n{markup}")
        assert reply.text == "Let me see."
        assert [(call["name"], call["arguments"]) for call in reply.calls] == [("python", markup)]


def test_a_dialogue_can_outgrow_the_context(qwen):
    tools = Tools(qwen, context=400)
    calls = tools.read(HERMES).calls
    with pytest.raises(TooLong):
        tools.prompt(answered(calls, "word " * 400))


def test_a_parser_can_be_named(qwen):
    from deskcheck.workers.engines.vllm_tools import check_parser

    named = Tools(qwen, engine_args={"tool_call_parser": "qwen3_xml"})
    assert made(named.read(XML)) == [("python", {"code": CODE})]
    with pytest.raises(Misconfigured, match='"mistral" does not fit'):
        Tools(qwen, engine_args={"tool_call_parser": "mistral"}).prompt()
    with pytest.raises(ValueError, match=r'no tool_call_parser "hermez".*"hermes"'):
        check_parser(Model(model="m", engine_args={"tool_call_parser": "hermez"}))


@pytest.mark.parametrize(
    ("model", "keys", "why"),
    [
        (SMALL, {"raw": True}, "raw prompt"),
        (SMALL, {}, "ignores tools"),
        ("HuggingFaceTB/SmolLM3-3B", {}, "leaves calls or their results out"),
    ],
)
def test_a_model_with_no_calls_of_its_own_says_so(model, keys, why):
    with pytest.raises(NoTools, match=why):
        Tools(model, **keys).prompt()


@pytest.mark.parametrize("engine_args", [{}, {"tool_call_parser": "openai"}])
def test_gpt_oss_downloads_no_vocabulary(tmp_path, monkeypatch, engine_args):
    import openai_harmony

    tools = Tools(checkpoint(tmp_path, "gptoss", "<|call|>"), "gpt_oss", engine_args=engine_args)
    tried = []
    monkeypatch.setattr(openai_harmony, "_load_harmony_encoding", tried.append)
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: tried.append(address))
    with pytest.raises(NoTools, match="parser"):
        tools.prompt()
    assert not tried
