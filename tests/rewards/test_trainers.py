"""The rewards, called as TRL and verl call them. `make test-training` runs the real trainers."""

import pickle
from functools import partial

import pytest

from deskcheck import BadInput
from deskcheck.rewards import compute_score, trl_reward
from tests.support import tag

SQUARE = "def f(n):\n    return n * n\n"


def said(content, **more):
    return [{"role": "assistant", "content": content, **more}]


def test_trl_gives_texts_or_messages_and_its_own_arguments(asked):
    key = asked(SQUARE, "6")[0]["answer_key"]
    tool = {"role": "tool", "content": tag(36)}
    completions = [
        tag(36),
        said(tag(36)),
        said(tag(35)),
        said(tag(36), reasoning_content=tag(35)),
        said("", reasoning_content=tag(36)),
        [*said("", tool_calls=[{}]), tool],
        [*said("", tool_calls=[{}]), tool, *said(tag(36))],
        [],
        said(tag(36)),
    ]
    own = {"prompts": [], "completion_ids": [], "trainer_state": None, "log_metric": print}
    keys = [key] * 8 + [None]
    paid = trl_reward(completions=completions, answer_key=keys, **own, task=["output"] * 9)
    assert paid == [1, 1, 0, 1, 0, 0, 1, 0, None]


def test_verl_gives_keywords_and_may_send_the_function_to_another_process(asked):
    key = asked(SQUARE, "6")[0]["answer_key"]
    score = partial(compute_score, part_marks=True)
    assert pickle.dumps(score)
    own = {"extra_info": {"num_turns": 2}, "reward_router_address": None}
    paid = [score(data_source="d", solution_str=tag(n), ground_truth=key, **own) for n in (36, 35)]
    assert paid == [1, 0] and all(type(one) is float for one in paid)


def test_what_cannot_be_paid_for_is_refused_and_not_scored_as_wrong(asked):
    [key] = [row["answer_key"] for row in asked(SQUARE, "6", styles=["rhda"])]
    with pytest.raises(BadInput, match="several turns"):
        trl_reward([tag(36)], [key])
    with pytest.raises(BadInput, match="not the answer_key"):
        compute_score("d", tag(36), "36")
    with pytest.raises(BadInput, match="a list with the answer_key of each"):
        trl_reward([tag(36)], key)
