"""A settled copy never hides an answer, whatever happened while it was made."""

from deskcheck.store import settling
from deskcheck.store.database import write_query
from deskcheck.store.files import Store
from tests.graded import checkpoint, record
from tests.store.upkeep import query

ANSWERS = "SELECT run, count(*) FROM results GROUP BY run ORDER BY run = 'again'"
SETTLED = "SELECT bool_and(copy IS NOT NULL) FROM _asked"


def settle(store):
    settling.settle(store, least_grades=0, grace_seconds=0)


def test_a_run_that_lists_a_shared_plan_after_it_was_settled(tmp_path):
    run = record(tmp_path, {checkpoint(None): [1, 0, 1, 0]}, datasets=("a", "b"))
    settle(store := Store(tmp_path))

    def list_again(table, test="true"):
        rows = f"SELECT * EXCLUDE (filename) REPLACE ('again' AS run) FROM _table('{table}')"
        write_query(store, table, str(len(store.stems(table))), f"{rows} WHERE {test}")

    list_again("run_models")
    list_again("run_plans", "dataset = 'a'")
    settle(store)
    assert query(tmp_path, ANSWERS) == [(run, 4), ("again", 2)]
    list_again("run_plans", "dataset = 'b'")
    assert query(tmp_path, ANSWERS) == [(run, 4), ("again", 4)]
    settle(store)
    assert query(tmp_path, ANSWERS) == [(run, 4), ("again", 4)]
    assert (query(tmp_path, SETTLED), len(store.stems("settled"))) == ([(True,)], 1)


def test_grades_that_another_sweep_compacts_meanwhile(tmp_path, monkeypatch):
    run = record(tmp_path, {checkpoint(None): [1, 0]})
    store = Store(tmp_path)
    [small] = (store.name_of("grades", stem) for stem in store.stems("grades"))

    def while_the_grades_stand_twice(*arguments, **parameters):
        store.write_bytes(store.name_of("grades", "1-merged"), store.read_bytes(small))
        written = write_query(*arguments, **parameters)
        store.delete(small)
        return written

    with monkeypatch.context() as patch:
        patch.setattr(settling, "write_query", while_the_grades_stand_twice)
        settle(store)
    assert query(tmp_path, ANSWERS) == [(run, 2)]
    settle(store)
    assert (query(tmp_path, ANSWERS), query(tmp_path, SETTLED)) == ([(run, 2)], [(True,)])
