"""The scheduler's policy, with no Ray."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from deskcheck.pipeline.demand import Role
from deskcheck.workers.policy import Holding, Need, Start, Stop, decide, planned_order


def held(*gpus, node="n", **more):
    return [Holding(number, Counter({node: size}), **more) for number, size in enumerate(gpus, 1)]


def busy(name, gpus=1, work=10_000, replicas=1, most=100, holds=1, **more):
    return Need(
        name,
        gpus,
        replicas=replicas,
        most_replicas=most,
        work_seconds=work,
        load_seconds=100,
        held=held(*[gpus] * holds),
        **more,
    )


def started(actions):
    return [action.name for action in actions if isinstance(action, Start)]


def test_authors_go_first_and_the_judge_last_and_large_models_before_small():
    needs = [
        Need("judge", 4, role=Role.JUDGE),
        Need("small", 1),
        Need("large", 2),
        Need("author", 1, role=Role.AUTHOR),
    ]
    assert [need.name for need in planned_order(needs)] == ["author", "large", "small", "judge"]
    assert started(decide(needs, {"n": 8})) == ["author", "large", "small", "judge"]


def test_a_small_model_passes_one_that_does_not_fit_but_never_an_author():
    running = busy("running", 2, most=1)
    assert started(decide([running, Need("large", 4), Need("small", 1)], {"n": 2})) == ["small"]
    author = Need("large", 4, role=Role.AUTHOR)
    running = replace(running, role=Role.AUTHOR)
    assert decide([running, author, Need("small", 1)], {"n": 2}) == []


def test_a_replica_is_put_on_the_fullest_node_that_holds_it():
    assert decide([Need("m", 2)], {"a": 8, "b": 1, "c": 3}) == [Start("m", ("c",))]
    assert decide([Need("m", 8, stages=2)], {"a": 4, "b": 4}) == [Start("m", ("a", "b"))]


@pytest.mark.parametrize(("work", "added"), [(None, 0), (250, 0), (350, 1), (100_000, 3)])
def test_a_model_grows_while_a_new_replica_would_work_for_as_long_as_it_loads(work, added):
    assert started(decide([busy("m", work=work)], {"n": 3})) == ["m"] * added


def test_free_gpus_go_to_the_model_that_would_end_last():
    needs = [busy("short", work=4_000), busy("long", work=9_000)]
    assert started(decide(needs, {"n": 3})) == ["long", "long", "short"]


def test_an_explicit_number_of_replicas_neither_grows_nor_shrinks():
    fixed = busy("fixed", replicas=2, most=2, holds=2)
    assert decide([fixed], {"n": 4}) == []
    assert decide([fixed, Need("due", 1)], {"n": 0}) == []


def test_only_as_many_added_replicas_leave_as_a_due_model_needs():
    actions = decide([busy("grown", holds=4), Need("due", 2)], {"n": 0})
    assert [type(action) for action in actions] == [Stop, Stop]
    assert Stop("grown", 1) not in actions


def test_an_autoscaler_is_asked_for_a_due_model_and_never_for_growth():
    assert decide([busy("m")], {"n": 0}, addable=64) == []
    assert decide([busy("m"), Need("due", 4)], {"n": 0}, addable=64) == [Start("due", None)]
    assert decide([busy("m"), Need("due", 4)], {"n": 0}, addable=0) == []


def test_an_added_replica_with_nothing_left_to_do_is_stopped():
    need = replace(busy("m", work=10), held=held(1, 1, idle_seconds=1.0))
    assert decide([need], {"n": 0}) == [Stop("m", 2)]


@pytest.mark.parametrize("seed", range(5))
def test_no_gpu_is_ever_given_twice_and_an_empty_cluster_starts_something(seed):
    chance = random.Random(seed)
    for _ in range(300):
        free, needs = Counter(dict.fromkeys("ab", 4)), []
        for name in "uvwxyz"[: chance.randint(1, 6)]:
            gpus, holdings = chance.choice([1, 1, 2, 4]), []
            for number in range(1, chance.choice([1, 1, 2, 4])):
                if free[node := chance.choice("ab")] >= gpus:
                    free[node] -= gpus
                    holdings.append(Holding(number, Counter({node: gpus}), leaving=number == 3))
            need = busy(name, gpus, chance.choice([None, 50, 5_000]), role=chance.choice([*Role]))
            needs.append(replace(need, held=holdings))
        sizes, actions = {need.name: need.gpus for need in needs}, decide(needs, free)
        assert actions or any(need.held for need in needs)
        for action in actions:
            if isinstance(action, Start):
                free[action.nodes[0]] -= sizes[action.name]
        assert min(free.values()) >= 0
