"""`deskcheck rm`."""

import io
import itertools
import json
import os
import shutil
import threading
from datetime import UTC, datetime

import pytest

from deskcheck.cli import main
from deskcheck.pipeline.plans import Plan
from deskcheck.pipeline.traces import trace_plan
from deskcheck.sandbox.protocol import serial
from deskcheck.store import leases, merging, removing, settling
from deskcheck.store.compaction import compact
from deskcheck.store.database import fetch
from deskcheck.store.files import Store
from deskcheck.store.picking import PLAN_TABLES, RUN_TABLES
from deskcheck.store.schema import TABLES
from tests.releases.snapshot import HERE
from tests.store.upkeep import contents, copy, figures, half_right, killed_at, query, sizes, sweep

pytestmark = pytest.mark.usefixtures("no_grace")


def furnish(folder, execute):
    """Traces, a review of each wrong answer, and all the runs' rows mixed in the same files."""
    store = Store(folder)
    for plan in store.stems("questions"):
        trace_plan(store, Plan(plan, "ours", "output"), serial(execute))
    keys = ("model_id", "question_id", "sample_index", "serial")
    wrong = query(
        folder, f"SELECT {', '.join(keys)} FROM _table('grades') WHERE verdict <> 'correct'"
    )
    store.append("reviews", [dict(zip(keys, row, strict=True)) for row in wrong])
    compact(store, many=2, grace_seconds=0)


@pytest.fixture(scope="module")
def two(tmp_path_factory, execute):
    """Two runs that share the first sample of `both` for p1 and p2, and what `kept` alone makes."""
    folder, alone = tmp_path_factory.mktemp("two"), tmp_path_factory.mktemp("alone")
    gone = sweep(folder, execute, [0, 1, 2], ["both", "own"], samples=2)
    kept = sweep(folder, execute, [1, 2, 3], ["both"])
    sweep(alone, execute, [1, 2, 3], ["both"])
    for store in folder, alone:
        furnish(store, execute)
    return folder, gone, kept, figures(folder), sizes(alone)


def rm(run, store, *flags):
    return main(["rm", run, "--store", str(store), *flags])


def test_every_table_has_its_rule():
    others = {*PLAN_TABLES, *settling.TABLES}
    assert {*RUN_TABLES, *removing.SHARED} | others == set(TABLES) == set(merging.KEYS) | others


def test_what_is_left_is_what_the_other_run_alone_would_have_made(two, anywhere, capsys, execute):
    folder, gone, kept, before, alone = two
    store = copy(folder, anywhere)
    Store(store).write_bytes(f"reports/{gone}.html", b"")
    assert rm(gone[:6], store) == 0
    said = capsys.readouterr().out
    assert "responses: 10, of 20 completion tokens" in said
    assert "reviews: 3" in said
    assert f"for run {kept}:\n  responses of the same models: 3" in said
    assert figures(store) == {kept: before[kept]}
    assert sizes(store) == alone
    assert not Store(store).exists(f"reports/{gone}.html")
    asked = []
    sweep(store, execute, [1, 2, 3], {"both": asked.append})
    assert not asked
    assert rm(kept, store) == 0
    assert sizes(store) == {}


def test_the_run_that_paid_keeps_everything_when_a_later_one_goes(two, tmp_path):
    folder, first, second, before, _ = two
    assert rm(second, copy(folder, tmp_path)) == 0
    assert figures(tmp_path) == {first: before[first]}


class Keyboard(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("flags", "typed", "status"), [(["--dry-run"], "y\n", 0), ([], "\n", 1), ([], "", 1)]
)
def test_without_a_yes_nothing_is_written(two, monkeypatch, capsys, flags, typed, status):
    folder, gone, *_ = two
    before = contents(folder)
    monkeypatch.setattr("sys.stdin", Keyboard(typed))
    assert rm(gone, folder, *flags) == status
    assert "responses: 10" in "".join(capsys.readouterr())
    assert contents(folder) == before


@pytest.mark.parametrize(("flags", "typed"), [(["--yes"], "n\n"), ([], "Y\n")])
def test_a_yes_at_a_terminal(two, tmp_path, monkeypatch, flags, typed):
    folder, gone, kept, *_ = two
    monkeypatch.setattr("sys.stdin", Keyboard(typed))
    assert rm(gone, copy(folder, tmp_path), *flags) == 0
    assert query(tmp_path, "SELECT run FROM runs") == [(kept,)]


def test_bad_input(two, tmp_path, capsys):
    assert rm("zz", two[0]) == rm("", two[0]) == rm("a", tmp_path / "none") == 2
    assert 'no run "zz"' in capsys.readouterr().err
    assert not (tmp_path / "none").exists()


def test_a_damaged_file_stops_it(two, tmp_path, capsys):
    copy(two[0], tmp_path)
    path = max((tmp_path / "tables/run_plans").iterdir(), key=lambda path: path.stat().st_size)
    path.write_bytes(path.read_bytes()[:100])
    assert rm(two[1], tmp_path) == 2
    assert f"{path.name} is damaged" in capsys.readouterr().err


@pytest.mark.parametrize("mishap", ["stopped", "made no plan", "lost its plan"])
def test_a_run_that_cannot_say_what_it_asks_keeps_all_of_its_models_answers(two, tmp_path, mishap):
    folder, gone, kept, *_ = two
    store = Store(copy(folder, tmp_path))
    if mishap == "stopped":
        store.append("runs", [{"run": kept, "status": "interrupted", "time": datetime.now(UTC)}])
    elif mishap == "made no plan":
        failed = {"status": "incomplete", "plans": 2, "time": datetime.now(UTC)}
        store.append("runs", [{"run": "failed", **failed}])
        models = fetch(store.location, "FROM _table('run_models') WHERE run = $run", run=kept)
        store.append("run_models", [{**row, "run": "failed"} for row in models])
    else:
        [(plan,)] = query(tmp_path, f"SELECT plan FROM _run_plans WHERE run = '{kept}'")
        store.delete(store.name_of("questions", plan))
    assert rm(gone, tmp_path) == 0
    assert sizes(tmp_path)["responses"] == 7


def test_an_open_batch_stays_for_another_run_of_its_model(two, tmp_path, capsys):
    folder, gone, *_ = two
    store = Store(copy(folder, tmp_path))
    for name, model_id in query(tmp_path, "SELECT DISTINCT model, model_id FROM _run_models"):
        row = {"batch": name, "model_id": model_id}
        store.write_rows("batch_lines", name, [row])
        store.append("batches", [{**row, "run": gone, "state": "submitted"}])
    assert rm(gone, tmp_path) == 0
    assert "not yet collected: 1" in capsys.readouterr().out
    assert store.stems("batch_lines") == ["both"]
    assert query(tmp_path, "SELECT batch FROM _table('batches')") == [("both",)]


@pytest.mark.long
def test_a_settled_copy_stays_only_while_a_run_reads_it(tmp_path, execute):
    runs = [sweep(tmp_path, execute, [0, 1], models) for models in (["a", "b"], ["a", "c"])]
    store = Store(tmp_path)
    settling.settle(store, least_grades=0, grace_seconds=0)
    before = figures(tmp_path, ["results"])
    [(gone,)] = query(tmp_path, "SELECT run FROM _asked WHERE model = 'a' AND ids = copy")
    assert rm(gone, tmp_path) == 0
    [kept] = set(runs) - {gone}
    assert figures(tmp_path, ["results"]) == {kept: before[kept]}
    assert query(tmp_path, "SELECT count(copy) FROM _asked") == [(2,)]
    assert [len(store.stems(table)) for table in settling.TABLES] == [2, 1, 2]


def test_a_released_store_is_emptied(tmp_path):
    shutil.unpack_archive(HERE / "0.1.0.zip", tmp_path)
    [(run,)] = query(tmp_path / "store", "SELECT run FROM runs")
    assert rm(run, tmp_path / "store") == 0
    assert sizes(tmp_path / "store") == {}


def test_it_refuses_beside_a_sweep_on_any_machine_until_that_is_silent(
    two, anywhere, capsys, monkeypatch
):
    folder, gone, *_ = two
    store = Store(copy(folder, anywhere))
    before = sizes(anywhere)
    with leases.leased(store, "write", print):
        assert rm(gone, anywhere) == 1
    assert f"process {os.getpid()} on" in capsys.readouterr().err
    theirs = {"host": "node7", "pid": 1, "machine": "another", "started": 0}
    store.write_bytes("locks/write-1.json", json.dumps(theirs).encode())
    assert rm(gone, anywhere) == 1
    assert "process 1 on node7 is writing" in capsys.readouterr().err
    assert sizes(anywhere) == before
    monkeypatch.setattr(leases, "STALE_SECONDS", -1)
    assert rm(gone, anywhere) == 0
    assert not store.listing("locks")


def test_a_sweep_waits_for_it(tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "_LOOK_SECONDS", 0.01)
    store, waiting, events = Store(tmp_path), threading.Event(), []

    def write():
        with leases.leased(store, "write", lambda _: waiting.set()):
            events.append("written")

    with leases.leased(store, "rm", print):
        (writer := threading.Thread(target=write)).start()
        assert waiting.wait(60)
        events.append("removed")
    writer.join()
    assert events == ["removed", "written"]


def check_kills(two, place, operations, afterwards):
    folder, gone, kept, before, _ = two
    metrics = ("results", "accuracy", "costs")
    for operation in operations:
        store = copy(folder, f"{place}/{operation}")
        if not killed_at(operation, "rm", gone, "--store", store):
            return operation
        now = figures(store)
        assert now[kept] == before[kept]
        left = [now.get(gone, {}).get(view) for view in metrics]
        assert left in ([before[gone][view] for view in metrics], [None] * 3)
        assert left[0] or gone not in now or "'removing'" in now[gone]["runs"][0]
        afterwards(store, gone in now)
    return None


def finished(two):
    def check(store, listed):
        assert rm(two[1], store) == (0 if listed else 2)
        assert sizes(store) == two[-1]

    return check


def test_a_kill_halfway(two, tmp_path):
    assert check_kills(two, tmp_path, [18], finished(two)) is None


@pytest.mark.long
def test_a_kill_at_every_file_operation(two, anywhere):
    assert check_kills(two, anywhere, itertools.count(), finished(two)) > 25


@pytest.mark.long
def test_the_sweep_can_be_run_again_after_any_kill(two, tmp_path, execute):
    _, gone, _, before, _ = two

    def run_again(store, _):
        sweep(store, execute, [0, 1, 2], dict.fromkeys(["both", "own"], half_right), samples=2)
        views = ("results", "accuracy")
        assert figures(store, views)[gone] == {view: before[gone][view] for view in views}

    assert check_kills(two, tmp_path, itertools.count(), run_again) > 25


@pytest.mark.long
def test_every_view_of_a_run_that_paid_for_nothing_outlives_the_run_that_paid(tmp_path):
    """The released store has authors' programs, dialogues, diagnoses, repairs and traces."""
    shutil.unpack_archive(HERE / "0.1.0.zip", tmp_path)
    folder = tmp_path / "store"
    store, [(paid,)] = Store(folder), query(folder, "SELECT run FROM runs")
    for table in "runs", "run_models", "run_plans":
        rows = fetch(store.location, f"FROM _table('{table}')")
        store.append(table, [row | {"run": "again", "attempt": "free"} for row in rows])
    views = {path.stem for path in tmp_path.glob("views/*")} - {
        "run_comparisons",
        "program_metrics",
    }
    before, responses = figures(folder, views), sizes(folder)["responses"]
    assert rm(paid, folder) == 0
    assert figures(folder, views) == {"again": before["again"]}
    assert sizes(folder)["responses"] == responses
