"""Prompts and replies through real tokenizers."""

import shutil
from importlib.resources import files

import pytest

from deskcheck.sweep.models import Model
from deskcheck.workers.engines import Refused, TooLong
from deskcheck.workers.engines.engine import still_too_long
from deskcheck.workers.engines.garbled import garbled_by_release
from deskcheck.workers.engines.text import Prompter

transformers = pytest.importorskip("transformers")

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CODE = "def f(a):\n    return a + 1"


def prompter(tokenizer, context=None, raise_it="", **keys):
    def chat(messages, options):
        return tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_dict=False, **options
        )

    return Prompter(Model(model="m", **keys), tokenizer, chat, context, raise_it)


def user(text):
    return [{"role": "user", "content": text}]


@pytest.fixture
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(SMALL)


def test_a_mistral_prompt_holds_its_control_tokens(tmp_path):
    shutil.copy(files("mistral_common") / "data/tekken_240911.json", tmp_path / "tekken.json")
    transformers.MistralConfig().save_pretrained(tmp_path)
    tekken = transformers.AutoTokenizer.from_pretrained(tmp_path)
    asking = prompter(tekken)
    tokens = asking(user("Hi you")).tokens
    assert tekken.convert_ids_to_tokens(tokens) == ["<s>", "[INST]", "Hi", " you", "[/INST]"]
    assert asking.decode(tokens) == "Hi you"


def test_a_tokenizer_that_drops_spaces_is_refused_and_its_stored_replies_are_known(tokenizer):
    # A byte-level vocabulary under the Llama class, as with the R1 distillations of Llama.
    broken = transformers.LlamaTokenizer.from_pretrained(SMALL)
    with pytest.raises(ValueError, match=r"garbles code.*deff\(a,b\)"):
        prompter(broken)
    reply, identity = tokenizer.encode(CODE), {"engine": "transformers"}
    assert "spaces" in garbled_by_release(identity, [broken.decode(reply), "3"])
    assert garbled_by_release(identity, [tokenizer.decode(reply), "It is 'Ġ'", "3"]) is None


@pytest.mark.parametrize(
    ("identity", "reply", "cause"),
    [
        ({"model": "mistralai/Magistral-Small-2509"}, "It is 3", "control tokens"),
        ({"engine_args": {"tokenizer_mode": "mistral"}}, "It is 3", "control tokens"),
        ({}, "▁It▁is<0x0A>▁3", "Mistral"),
        ({"model": "google/gemma-4-31B-it"}, "thought\nPerhaps 2.It is 3", "thinking"),
        ({"model": "mistralai/Mistral-7B-Instruct-v0.2"}, "It is 3", None),
        ({"model": "mistralai/Mistral-Nemo-Base-2407", "raw": True}, "It is 3", None),
        ({"model": "mistralai/a", "engine_args": {"tokenizer_mode": "hf"}}, "It is 3", None),
        ({"model": "mistralai/Magistral-Small-2509", "engine": "openai"}, "It is 3", None),
    ],
)
def test_answers_that_the_first_release_spoiled_are_recognised(identity, reply, cause):
    found = garbled_by_release({"engine": "vllm"} | identity, [reply])
    assert cause in found if cause else found is None


def test_of_the_special_tokens_only_the_marks_of_thinking_are_kept(tokenizer):
    tokenizer.add_tokens(["<|channel>", "<channel|>", "<turn|>"], special_tokens=True)
    reply = "<|channel>thought\nPerhaps 2. <channel|> It is ' ' ."
    assert prompter(tokenizer).decode(tokenizer.encode(reply + "<turn|><|im_end|>")) == reply


def test_a_template_is_heard_out(tokenizer):
    tokenizer.chat_template = (
        "{% if reasoning_effort == 'low' %}{{ raise_exception('high only') }}{% endif %}"
        "{% if messages[1] %}{{ raise_exception('one turn only') }}{% endif %}"
        "{{ messages[0].content }}"
    )
    asking = prompter(tokenizer, reasoning_effort="high")
    assert asking.decode(asking(user("a\ud800")).tokens) == "a\\ud800"
    with pytest.raises(Refused, match="one turn only"):
        asking(user("a") * 2)
    with pytest.raises(ValueError, match="high only"):
        prompter(tokenizer, reasoning_effort="low")
    tokenizer.chat_template = None
    with pytest.raises(ValueError, match="set raw: true"):
        prompter(tokenizer)


def test_a_prompt_that_is_too_long_is_worth_asking_again_only_in_a_longer_context(tokenizer):
    def stored(raise_it):
        with pytest.raises(TooLong) as failure:
            prompter(tokenizer, 60, raise_it, max_tokens=30)(user(CODE))
        return str(failure.value), sum(failure.value.args[:2])

    def hopeless(error, **engine_args):
        return still_too_long(error, Model(model="m", engine_args=engine_args))

    error, needed = stored("max_model_len in engine_args")
    assert not hopeless("HTTP 500") and not hopeless(None)
    assert hopeless(error, max_model_len=needed - 1)
    assert not hopeless(error, max_model_len=needed) and not hopeless(error)
    at_the_models_limit, _ = stored("")
    assert hopeless(at_the_models_limit) and hopeless(at_the_models_limit, max_model_len=-1)
