"""The guide, on the real engine: a tiny model that always answers 2, and adapters that break it."""

import json
import re

import pytest

from tests.command import deskcheck, sql
from tests.docs.reader import follow

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def save_checkpoints(folder):
    torch, peft = pytest.importorskip("torch"), pytest.importorskip("peft")
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL)
    tokenizer.add_tokens(answers := ["[ANSWER]2[/ANSWER]", "[ANSWER]3[/ANSWER]"])
    tokenizer.save_pretrained(folder / "base")
    right, wrong = tokenizer.convert_tokens_to_ids(answers)
    sizes = {"hidden_size": 2, "intermediate_size": 2, "num_attention_heads": 1}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
    config.eos_token_id = tokenizer.eos_token_id
    network = transformers.LlamaForCausalLM(config).requires_grad_(False)
    for matrix in (weights for weights in network.parameters() if weights.dim() == 2):
        matrix.zero_()
    # Any token is followed by an answer, and an answer by the end.
    network.model.embed_tokens.weight[:, 0] = 1
    network.model.embed_tokens.weight[[right, wrong]] = torch.tensor([0.0, 1.0])
    network.lm_head.weight[right, 0] = network.lm_head.weight[tokenizer.eos_token_id, 1] = 1
    network.save_pretrained(folder / "base")
    base = transformers.AutoModelForCausalLM.from_pretrained(folder / "base")
    tuned = peft.get_peft_model(
        base, peft.LoraConfig(r=1, lora_alpha=1, target_modules=["lm_head"])
    )
    for step, push in (10, 0.1), (20, 0.2), (30, 5.0):
        base.lm_head.lora_A["default"].weight.data[:] = torch.tensor([1.0, 0.0])
        base.lm_head.lora_B["default"].weight.data[wrong] = push
        tuned.save_pretrained(folder / f"ckpt/checkpoint-{step}", save_embedding_layers=False)


@pytest.mark.long
def test_the_guide_follows_checkpoints_as_they_come_and_go(tmp_path):
    save_checkpoints(tmp_path)
    rows = [{"id": n, "code": f"def f(n): return n - {n}", "input": str(n + 2)} for n in range(20)]
    (tmp_path / "heldout.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (tmp_path / "ckpt/checkpoint-30/adapter_config.json").rename(tmp_path / "late.json")
    training = "; rm -rf ckpt/checkpoint-10; cp late.json ckpt/checkpoint-30/adapter_config.json"
    command = "deskcheck run checkpoints.yaml"
    said = follow("guides/checkpoint.md", tmp_path, {SMALL: "./base", command: command + training})
    assert said.count("ours@30: skipped") == 1
    assert re.findall(r"(.*): loading into", said) == [
        "ours@0 and ours@10 and ours@20",
        "ours@0 and ours@30",
    ]
    curve = [list(row.values()) for row in sql(tmp_path, "SELECT step, delta FROM history")]
    assert curve == [[0, 0], [10, 0], [20, 0], [30, -1]]
    assert sql(tmp_path, "SELECT count(*) AS n FROM _table('responses')") == [{"n": 80}]
    assert "loading into" not in deskcheck(tmp_path, "run", "checkpoints.yaml").stderr
