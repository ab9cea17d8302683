"""Through real vLLM's renderers, tokenizers and parsers, with no weights: `make test-vllm`."""

import functools
import json
import shutil
from importlib.resources import files

import pytest

from deskcheck.sweep.models import Model
from deskcheck.workers.engines.text import Prompter

pytestmark = pytest.mark.vllm

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ASKED = [{"role": "user", "content": "Hi you"}]


class Text:
    """What the engine makes of a checkpoint's folder."""

    def __init__(self, folder, engine_args=None, model_type=None, **keys):
        from vllm import AsyncEngineArgs
        from vllm.renderers import renderer_from_config

        from deskcheck.workers.engines.vllm_text import ReplyReader, chat_tokens

        model = Model(model=str(folder), max_tokens=8, engine_args=engine_args or {}, **keys)
        config = AsyncEngineArgs(model=model.model, **model.engine_args).create_engine_config()
        renderer = renderer_from_config(config)
        if model_type:
            config.model_config.hf_config.model_type = model_type
        self.tokenizer = renderer.get_tokenizer()
        prompter = Prompter(model, self.tokenizer, functools.partial(chat_tokens, renderer), None)
        self.prompt = prompter(ASKED)
        self._reader = ReplyReader(model, prompter, self.tokenizer, config.model_config)

    def read(self, reply, finish="stop"):
        if isinstance(reply, str):
            reply = self.tokenizer.encode(reply, add_special_tokens=False)
        end = [self.tokenizer.eos_token_id] * (finish == "stop")
        completion = self._reader(self.prompt, reply + end, finish)
        return completion.reasoning, completion.text


def checkpoint(folder, special=(), template="{{ messages[0].content }}", **more):
    """A real byte-level tokenizer, with another family's special tokens."""
    from transformers import AutoConfig, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(SMALL, **more)
    tokenizer.add_tokens(list(special), special_tokens=True)
    tokenizer.chat_template = template
    tokenizer.save_pretrained(folder)
    AutoConfig.from_pretrained(SMALL).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    ("shipped", "name", "hi"),
    [
        ("tekken_240911.json", "tekken.json", ["Hi", " you"]),
        ("mistral_instruct_tokenizer_240323.model.v3", "tokenizer.model.v3", ["▁Hi", "▁you"]),
    ],
)
def test_mistral_gets_its_control_tokens_and_gives_plain_text(tmp_path, shipped, name, hi):
    from transformers import MistralConfig

    shutil.copy(files("mistral_common") / "data" / shipped, tmp_path / name)
    (tmp_path / "consolidated.safetensors").touch()
    MistralConfig(architectures=["MistralForCausalLM"], dtype="bfloat16").save_pretrained(tmp_path)
    text = Text(tmp_path)
    pieces = text.tokenizer.convert_ids_to_tokens(text.prompt.tokens)
    assert pieces == ["<s>", "[INST]", *hi, "[/INST]"]
    assert text.read("It is\n  ['a b']") == ("", "It is\n  ['a b']")
    assert text.read("[THINK]Perhaps 2.[/THINK]It is 3") == ("Perhaps 2.", "It is 3")


def test_magistral_marks_its_thinking_with_control_tokens(tmp_path):
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer
    from transformers import MistralConfig

    tekken = json.loads((files("mistral_common") / "data/tekken_240911.json").read_text())
    special = [token["token_str"] for token in Tekkenizer.DEPRECATED_SPECIAL_TOKENS]
    special += ["[ARGS]", "[CALL_ID]", "[THINK]", "[/THINK]"]
    tekken["config"]["version"] = "v13"
    tekken["special_tokens"] = [
        {"rank": rank, "token_str": name, "is_control": True} for rank, name in enumerate(special)
    ]
    tekken.pop("multimodal", None)
    (tmp_path / "tekken.json").write_text(json.dumps(tekken))
    MistralConfig(architectures=["MistralForCausalLM"]).save_pretrained(tmp_path)
    text = Text(tmp_path, {"tokenizer_mode": "mistral"})
    begin, end = special.index("[THINK]"), special.index("[/THINK]")
    two, three = (text.tokenizer.encode(n, add_special_tokens=False) for n in "23")
    assert text.read([begin, *two, end, *three]) == ("2", "3")
    assert text.read([begin, *two], "length") == ("2", "")
    assert text.read(three) == ("", "3")


@pytest.mark.parametrize("mode", ["deepseek_v32", "deepseek_v4"])
def test_deepseek_needs_no_jinja_template(tmp_path, mode):
    turns = ["<｜begin▁of▁sentence｜>", "<｜User｜>", "<｜Assistant｜>", "<think>", "</think>"]
    folder = checkpoint(tmp_path, turns, template=None)
    on, off = (Text(folder, {"tokenizer_mode": mode}, mode, thinking=t) for t in (True, False))
    assert on.tokenizer.decode(on.prompt.tokens).endswith("<｜User｜>Hi you<｜Assistant｜><think>")
    assert on.read("Perhaps 2.</think>It is 3") == ("Perhaps 2.", "It is 3")
    assert on.read("Perhaps 2.", "length") == ("Perhaps 2.", "")
    assert off.read("It is 3") == ("", "It is 3")
    with pytest.raises(ValueError, match="set raw: true"):
        Text(folder)


@pytest.mark.parametrize(
    ("model_type", "begin", "end"),
    [
        ("gemma4_text", "<|channel>thought\n", "<channel|>"),
        ("minimax_m3_vl", "<mm:think>", "</mm:think>"),
        ("seed_oss", "<seed:think>", "</seed:think>"),
        ("qwen3", "<think>", "</think>"),
    ],
)
def test_a_draft_is_no_answer_and_a_reply_with_no_thinking_is_one(tmp_path, model_type, begin, end):
    folder = checkpoint(tmp_path, [begin.removesuffix("thought\n"), end])
    text, draft, answer = Text(folder, None, model_type), "[ANSWER]2[/ANSWER]", "[ANSWER]3[/ANSWER]"
    assert text.read(begin + draft + end + answer) == (draft, answer)
    assert text.read(begin + draft, "length") == (draft, "")
    assert text.read(begin + end + answer) == text.read(answer) == ("", answer)


def test_a_parser_can_be_named_or_described_by_the_checkpoint(tmp_path):
    folder = checkpoint(tmp_path / "named", ["<mm:think>", "</mm:think>"])
    named = Text(folder, {"reasoning_parser": "minimax_m3"})
    assert named.read("<mm:think>2</mm:think>3") == ("2", "3")

    fields = {"thinking": {"open": "<|hm|>", "close": "<|so|>"}, "content": {"close": "<|im_end|>"}}
    layout = {"defaults": {"role": "assistant"}, "start_anchor": "<|im_start|>", "fields": fields}
    template = "{{ messages[0].content }}<|im_start|>"
    folder = checkpoint(tmp_path / "own", ["<|hm|>", "<|so|>"], template, response_template=layout)
    assert Text(folder).read("<|hm|>2<|so|>3") == ("2", "3")
    assert Text(folder).read("3") == ("", "3")
