"""verl's own data set and reward manager, on our files and our function. It trains only on GPUs."""

import asyncio

import pytest

from deskcheck.cli import main
from tests.support import tag

pytestmark = pytest.mark.training
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SETTINGS = [
    "reward.custom_reward_function.path=pkg://deskcheck.rewards",
    "reward.custom_reward_function.name=compute_score",
    "+reward.custom_reward_function.reward_kwargs.sandbox=local",
    "data.filter_overlong_prompts_workers=1",
]


def test_verl_reads_the_questions_and_pays_for_the_right_answers(tmp_path):
    import numpy
    import torch
    from hydra import compose, initialize_config_module
    from transformers import AutoTokenizer
    from verl import DataProto
    from verl.trainer.ppo.reward import load_reward_manager
    from verl.utils.dataset.rl_dataset import RLHFDataset

    flags = "--dataset starter --study output --study input --limit 5 --layout verl --sandbox local"
    assert main(["questions", *flags.split(), "--out", str(tmp_path / "data")]) == 0
    with initialize_config_module("verl.trainer.config", version_base=None):
        config = compose("ppo_trainer", [*SETTINGS, f"+data.cache_dir={tmp_path}"])
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    rows = RLHFDataset(str(tmp_path / "data/test.parquet"), tokenizer, config.data)

    async def paid(row, response):
        tokens = torch.tensor([tokenizer.encode(response + tokenizer.eos_token)])
        kept = "data_source", "reward_model", "extra_info"
        batch = DataProto.from_dict(
            {"responses": tokens, "attention_mask": torch.ones_like(tokens)},
            {name: numpy.array([row[name]], dtype=object) for name in kept},
        )
        return (await load_reward_manager(config, tokenizer).run_single(batch))["reward_score"]

    assert len(rows) == 9  # one call raises, and so has no input to find
    for row in (rows[at] for at in range(len(rows))):
        assert "[ANSWER]" in row["raw_prompt"][-1]["content"]
        right = tag(row["extra_info"]["expected"])
        said = f"<think>So.</think>{right}", tag("'wrong'"), f"<think>{right}"
        assert [asyncio.run(paid(row, one)) for one in said] == [1, 0, 0]
