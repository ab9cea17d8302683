import pytest

from deskcheck.errors import BadInput
from deskcheck.pipeline.rows import Key, response_row
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.records import Response, Turn
from deskcheck.store.files import Store
from deskcheck.sweep import Sweep
from deskcheck.workers.engines import resolve
from deskcheck.workers.served import check_served
from tests.support import ENVIRONMENT


def entry(name, port, **more):
    return {"name": name, "model": "default", "base_url": f"http://127.0.0.1:{port}/v1", **more}


def sweep(*models):
    return Sweep.model_validate({"studies": ["output"], "models": list(models)})


def ran(store, model, finish="stop"):
    asked = sweep(model)
    [one] = asked.models
    run_model = RunModel(one.name, resolve(one, 0).identity, step=one.step)
    run = Run(store, "test", [], [run_model], asked.model_dump(mode="json"), ENVIRONMENT)
    run.start()
    if finish:
        response = Response((Turn("", "", "4"),), finish)
        store.append(
            "responses", [response_row(Key(run_model.id, "q", "p", 0), response, run.attempt)]
        )


def test_another_name_at_another_address_is_not_given_the_stored_answers(tmp_path):
    store = Store(tmp_path)
    ran(store, entry("down", 3), "failed")
    check_served(sweep(entry("a", 1)), store.location)
    ran(store, entry("a", 1))
    ran(store, entry("a", 2), None)  # it asked nothing, and so vouches for nothing
    cured = [entry("b", 2, revision="2"), entry("b", 2, same_as="a")]
    for model in (entry("a", 2), entry("b", 1), *cured):
        check_served(sweep(model), store.location)
    for model in (entry("b", 2), entry("b", 2, same_as="typo"), entry("down", 3)):
        with pytest.raises(BadInput, match=r'answers of "a" at .*`revision`.*`same_as: a`'):
            check_served(sweep(model), store.location)
    (tmp_path / "tables/responses/0-damaged.parquet").write_bytes(b"PAR1 rot")
    with pytest.raises(BadInput, match='answers of "a"'):
        check_served(sweep(entry("b", 2)), store.location)


def test_same_as_is_no_part_of_the_identity_and_joins_two_entries_of_a_sweep(tmp_path):
    both = sweep(entry("a", 1), entry("b", 2, same_as="a"))
    check_served(both, Store(tmp_path).location)
    assert len({resolve(model, 0).id for model in both.models}) == 1


def test_a_server_that_takes_each_checkpoint_under_one_name_must_label_them(tmp_path):
    store = Store(tmp_path)
    with pytest.raises(BadInput, match='"a@2" would get the answers of "a@1"'):
        check_served(sweep(entry("a", 1, step=1), entry("a", 1, step=2)), store.location)
    ran(store, entry("a", 1))
    check_served(sweep(entry("a", 2, step=1)), store.location)  # it is only given its step
    ran(store, entry("a", 1, step=1))
    for keys in {"step": 1}, {"step": 2, "revision": "2"}, {"step": 2, "same_as": "a@1"}:
        check_served(sweep(entry("a", 1, **keys)), store.location)
    with pytest.raises(BadInput, match=r'"a@2" would get the answers of "a@1".*`revision`'):
        check_served(sweep(entry("a", 1, step=2)), store.location)
