"""On small random networks, which show any slip in position or cache, and on a real model."""

import asyncio
import shutil
from collections import Counter

import pytest

from deskcheck.sweep.models import Model
from deskcheck.workers.engines import Refused, resolve
from deskcheck.workers.engines.transformers import Transformers

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def network(kind, **options):
    torch.manual_seed(0)
    sizes = {"vocab_size": 50, "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8, "pad_token_id": 0}
    config = transformers.AutoConfig.for_model(kind, initializer_range=0.3, **sizes | options)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def complete(prompts, **keys):
    async def run():
        engine = Transformers(resolve(Model(engine="transformers", **keys), 0))
        await engine.start()
        asked = (engine.complete([{"role": "user", "content": p}], seed) for p, seed in prompts)
        return await asyncio.gather(*asked, return_exceptions=True)

    return asyncio.run(run())


@pytest.fixture(scope="module")
def thinker(tmp_path_factory):
    """A random model whose template opens the thinking."""
    folder = tmp_path_factory.mktemp("thinker")
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL)
    tokenizer.chat_template = "{{ messages[-1].content }}<think>\n"
    tokenizer.save_pretrained(folder)
    network("llama", vocab_size=len(tokenizer)).save_pretrained(folder)
    return str(folder)


def test_rows_that_come_and_go_get_the_logits_that_each_would_alone():
    from deskcheck.workers.engines.decoding import _PLAIN, Batched, decoder_for

    for kind in [*sorted(_PLAIN), "gpt2"]:
        options = {"sliding_window": 4} if kind in ("mistral", "gemma3_text") else {}
        if kind.endswith("moe"):
            options = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 8}
        alone, decoder = network(kind, **options), decoder_for(network(kind, **options))
        assert isinstance(decoder, Batched) == (kind != "gpt2")
        rows = []
        with torch.inference_mode():
            for prompt in [5, 6, 7, 8, 9], [5, 6, 7, 3], [4], [5, 6, 7, 8, 9], [5, 6] * 70:
                rows.append(list(prompt))
                expected = alone(torch.tensor([prompt])).logits[0, -1]
                assert torch.allclose(decoder.add(prompt), expected, atol=1e-3), kind
                for at, logits in enumerate(decoder.step([10 + n for n in range(len(rows))])):
                    rows[at].append(10 + at)
                    expected = alone(torch.tensor([rows[at]])).logits[0, -1]
                    assert torch.allclose(logits, expected, atol=1e-3), kind
                if len(rows) == 3:
                    decoder.remove(0)
                    rows[0] = rows.pop()


@pytest.mark.parametrize(
    ("keys", "shares"),
    [
        ({}, {0: 10, 1: 60, 2: 30}),
        ({"top_k": 2}, {1: 67, 2: 33}),
        ({"top_p": 0.8}, {1: 67, 2: 33}),
        ({"min_p": 0.6}, {1: 100}),
    ],
)
def test_tokens_are_drawn_in_proportion(keys, shares):
    from deskcheck.workers.engines.sampling import next_token

    logits, model = torch.tensor([0.1, 0.6, 0.3]).log(), Model(model="m", temperature=1, **keys)
    assert Counter(next_token(logits, model, [], [], (n + 0.5) / 100) for n in range(100)) == shares


def test_a_real_model_answers_and_a_prompt_is_never_cut():
    prompts = ["What is the capital of France?", "Write a long story.", "word " * 8190]
    short, story, long = complete(
        [(p, 0) for p in prompts], model=SMALL, temperature=0, max_tokens=9
    )
    assert (short.text, short.finish) == ("The capital of France is Paris.", "stop")
    assert (short.prompt_tokens, short.completion_tokens) == (37, 8)
    assert (story.finish, story.completion_tokens) == ("length", 9)
    assert isinstance(long, Refused) and "lower max_tokens" in str(long)


def test_samples_follow_their_seeds_and_cut_off_thinking_is_no_answer(thinker):
    batch = complete([("Go", 1), ("Another prompt", 5), ("Go", 2)], model=thinker, max_tokens=6)
    assert complete([("Go", 2)], model=thinker, max_tokens=6) == batch[2:]
    assert batch[0].reasoning != batch[2].reasoning
    assert {(answer.text, answer.finish) for answer in batch} == {("", "length")}


def test_entries_that_share_the_weights_answer_as_each_would_alone(thinker):
    settings = [{"max_tokens": 6}, {"max_tokens": 4, "temperature": 0}]
    settings.append({"max_tokens": 4, "thinking": False})
    entries = [resolve(Model(model=thinker, engine="transformers", **s), 0) for s in settings]

    async def together():
        engine = Transformers(entries[0])
        engine.entries = entries
        await engine.start()
        with pytest.raises(ValueError, match="no thinking switch"):
            await engine.for_entry(entries[2])
        views = [await engine.for_entry(entry) for entry in entries[:2]]
        go = [{"role": "user", "content": "Go"}]
        return await asyncio.gather(*(view.complete(go, 1) for view in views))

    alone = [complete([("Go", 1)], model=thinker, **keys)[0] for keys in settings[:2]]
    assert asyncio.run(together()) == alone


def test_fetched_weights_start_with_the_hub_out_of_reach(tmp_path, monkeypatch):
    from huggingface_hub import constants

    keys = {"model": SMALL, "max_tokens": 2, "engine_args": {"cache_dir": str(tmp_path)}}
    Transformers.fetch([resolve(Model(engine="transformers", **keys), 0)])
    fetched = {path.name for path in tmp_path.glob("*/snapshots/*/*")}
    assert "model.safetensors" in fetched and not {"onnx", "training_args.bin"} & fetched
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert complete([("Go", 0)], **keys)[0].completion_tokens == 2


def test_a_switch_that_the_template_would_ignore_is_refused(thinker):
    with pytest.raises(ValueError, match="no thinking switch"):
        complete([], model=thinker, thinking=False, max_tokens=6)


def test_an_adapter_changes_the_answers_and_the_identity(thinker, tmp_path):
    import peft

    base = transformers.AutoModelForCausalLM.from_pretrained(thinker)
    config = peft.LoraConfig(target_modules=["v_proj"], init_lora_weights=False, lora_alpha=64)
    peft.get_peft_model(base, config).save_pretrained(tmp_path)
    plain = {"model": thinker, "max_tokens": 6, "temperature": 0}
    adapted = plain | {"lora": str(tmp_path)}
    assert (
        complete([("Go", 0)], **plain)[0].reasoning != complete([("Go", 0)], **adapted)[0].reasoning
    )
    assert resolve(Model(**plain), 0).id != resolve(Model(**adapted), 0).id


def test_adapters_that_share_an_engine_answer_as_each_would_alone(thinker, tmp_path):
    import peft

    keys = [{"model": thinker, "max_tokens": 6, "temperature": 0}]
    for name in "abc":
        base = transformers.AutoModelForCausalLM.from_pretrained(thinker)
        config = peft.LoraConfig(target_modules=["v_proj"], init_lora_weights=False, lora_alpha=64)
        peft.get_peft_model(base, config).save_pretrained(tmp_path / name)
        keys.append(keys[0] | {"lora": str(tmp_path / name)})
    plain, a, b = (complete([("Go", 0)], **one)[0].reasoning for one in keys[:3])
    assert len({plain, a, b}) == 3

    async def together():
        entries = [resolve(Model(engine="transformers", **one), 0) for one in keys]
        engine = Transformers(entries[0])
        engine.entries = entries
        await engine.start()
        views = [await engine.for_entry(entry) for entry in entries]
        shutil.rmtree(tmp_path / "c")
        asked = [
            views[at].complete([{"role": "user", "content": "Go"}], 0) for at in (1, 3, 0, 2, 1)
        ]
        return await asyncio.gather(*asked, return_exceptions=True)

    first, deleted, *rest = asyncio.run(together())
    assert [answer.reasoning for answer in (first, *rest)] == [a, plain, b, a]
    assert str(deleted).endswith("c was deleted during the run")
