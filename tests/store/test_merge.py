"""`deskcheck merge`."""

import itertools
import json
import shutil
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from deskcheck.cli import main
from deskcheck.pipeline import rows
from deskcheck.store import merging
from deskcheck.store.compaction import compact
from deskcheck.store.files import Store
from tests.releases.snapshot import HERE
from tests.releases.test_promises import changed_views
from tests.store.upkeep import contents, copy, figures, killed_at, query, sizes, sweep
from tests.support import oracle, tag


@pytest.fixture(autouse=True)
def unpublished(monkeypatch):
    """Writing `deskcheck.duckdb` takes longer than all the rest."""
    monkeypatch.setattr("deskcheck.cli.commands.merge.publish", lambda _: None)


def merge(source, store, *flags):
    return main(["merge", str(source), "--store", str(store), *flags])


def count_from(monkeypatch, first):
    monkeypatch.setattr(rows.serials, "take", itertools.count(first).__next__)


@pytest.fixture(scope="module")
def pair(tmp_path_factory, execute):
    """Two stores with a run in common, and then one each, whose responses have the same serials."""
    ours, theirs = tmp_path_factory.mktemp("ours"), tmp_path_factory.mktemp("theirs")
    sweep(ours, execute, [0, 1], ["common"])
    copy(ours, theirs)
    with pytest.MonkeyPatch.context() as patch:
        count_from(patch, 1)
        sweep(ours, execute, [0, 1, 2], {"here": oracle})
        count_from(patch, 1)
        run = sweep(theirs, execute, [0, 1, 2, 3], ["there", "common"])
    Store(theirs).write_bytes(f"reports/{run}.html", b"the report")
    return ours, theirs, run, figures(ours) | figures(theirs)


def test_each_run_keeps_its_figures_and_a_second_merge_adds_nothing(pair, anywhere, capsys):
    ours, theirs, run, both = pair
    store, source = copy(ours, anywhere), contents(theirs)
    assert merge(theirs, store) == 0
    assert capsys.readouterr().out.startswith(
        f"Runs: 1 new ({run}), 1 in both stores.\nResponses: 6 new, 2 in both stores.\nMerged"
    )
    assert figures(store) == both
    assert query(store, "SELECT count(*), count(DISTINCT serial) FROM _table('responses')") == [
        (11, 11)
    ]
    assert Store(store).read_bytes(f"reports/{run}.html") == b"the report"
    once = sizes(store)
    assert merge(theirs, store) == 0
    assert "Responses: 0 new, 8 in both" in capsys.readouterr().out
    assert sizes(store) == once
    assert contents(theirs) == source


def test_merging_back_and_after_compaction_doubles_nothing(pair, anywhere, tmp_path):
    ours, theirs = copy(pair[0], anywhere), copy(pair[1], tmp_path / "theirs")
    assert merge(theirs, ours) == 0
    once = sizes(ours)
    compact(Store(ours), many=2, grace_seconds=0)
    assert merge(ours, theirs) == merge(theirs, ours) == 0
    assert sizes(ours) == sizes(theirs) == once
    assert figures(theirs) == pair[-1]


def test_a_run_that_both_made_counts_the_later_answers_once(tmp_path, execute, capsys):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    run = sweep(ours, execute, [0, 1], {"m": lambda _: tag(-1)})
    assert sweep(theirs, execute, [0, 1], {"m": oracle}) == run
    views = ("results", "accuracy", "costs")
    later = figures(theirs, views)
    assert merge(theirs, ours) == 0
    assert "asked for itself: 2." in capsys.readouterr().out
    assert figures(ours, views) == later
    assert query(ours, "SELECT attempts, answers FROM runs") == [(2, 2)]


def test_one_serial_for_two_answers_to_one_request(tmp_path, execute, monkeypatch):
    for name, script in ("ours", lambda _: tag(-1)), ("theirs", oracle):
        count_from(monkeypatch, 1)
        sweep(tmp_path / name, execute, [0], {"m": script})
    assert merge(tmp_path / "theirs", tmp_path / "ours") == 0
    assert query(tmp_path / "ours", "SELECT response, correct FROM results") == [(tag(1), True)]


def test_renumbered_replies_keep_their_order_and_all_that_points_to_them(tmp_path):
    ours, theirs = Store(tmp_path / "ours"), Store(tmp_path / "theirs")
    ours.append("responses", [{"model_id": "other", "serial": n} for n in (1, 4, 5)])
    key = {"model_id": "m", "prompt_id": "p", "sample_index": 0}
    theirs.append(
        "turns", [{**key, "serial": 1, "kept": 0}, {**key, "serial": 2, "after": 1, "kept": 2}]
    )
    theirs.append("responses", [{**key, "serial": 3}])
    for table in "grades", "reviews", "retakes":
        theirs.append(table, [{"model_id": "m", "serial": 3}])
    theirs.append(
        "diagnoses", [{"model_id": "m", "serial": 3, "reader_id": "m", "reader_serial": 3}]
    )
    theirs.write_rows("batch_lines", "b", [{**key, "batch": "b", "serial": 99, "after": 2}])
    for _ in range(2):
        merging.merge(ours, theirs)
        folder = ours.location.root
        turns = query(folder, """SELECT serial, "after" FROM _table('turns') ORDER BY kept""")
        assert turns == [(6, None), (7, 6)]
        for table in "responses", "grades", "reviews", "retakes", "diagnoses":
            assert query(folder, f"SELECT serial FROM _table('{table}') WHERE model_id = 'm'") == [
                (8,)
            ]
        assert query(folder, "SELECT reader_serial FROM _table('diagnoses')") == [(8,)]
        lines = """SELECT serial, "after" FROM _table('batch_lines', stem := 'b')"""
        assert query(folder, lines) == [(99, 7)]


def test_a_plan_with_other_questions_under_one_id_comes_beside_ours(pair, tmp_path):
    ours, theirs, run, both = copy(pair[0], tmp_path), *pair[1:]
    [(plan,)] = query(theirs, f"SELECT plan FROM _run_plans WHERE run = '{run}'")
    for table in "questions", "exclusions":
        name = Store.name_of(table, plan)
        pq.write_table(pq.read_table(theirs / name).slice(1), tmp_path / name)
    for _ in range(2):
        assert merge(theirs, ours) == 0
        assert figures(ours) == both
        assert len(Store(ours).stems("questions")) == 4


@pytest.mark.long
def test_a_released_store_comes_whole_into_a_new_one(tmp_path):
    shutil.unpack_archive(HERE / "0.1.0.zip", tmp_path)
    old = (tmp_path / "store").rename(tmp_path / "old")
    before = contents(old)
    assert merge(old, tmp_path / "store") == 0
    assert changed_views(tmp_path) == []
    assert contents(old) == before
    assert merge(tmp_path / "store", old) == 0
    assert sizes(old) == sizes(tmp_path / "store")


def test_a_source_that_is_compacted_meanwhile_comes_whole(pair, tmp_path, monkeypatch):
    ours, theirs = copy(pair[0], tmp_path / "ours"), copy(pair[1], tmp_path / "theirs")
    plan = merging.plan_merge

    def planned_and_then_compacted(store, source):
        merger = plan(store, source)
        compact(source, many=2, grace_seconds=0)
        return merger

    monkeypatch.setattr(merging, "plan_merge", planned_and_then_compacted)
    assert merge(theirs, ours) == 0
    assert figures(ours) == pair[-1]


def test_a_dry_run_and_bad_input_write_nothing(pair, tmp_path, capsys):
    ours, theirs, *_ = pair
    before, new = contents(ours), tmp_path / "new"
    assert merge(theirs, ours, "--dry-run") == merge(theirs, new, "--dry-run") == 0
    assert "Responses: 8 new, 0 in both" in capsys.readouterr().out
    (tmp_path / "link").symlink_to(ours)
    assert merge(tmp_path / "link", ours) == merge(tmp_path / "none", new) == 2
    assert contents(ours) == before
    assert not new.exists()


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("damage", "is damaged"),
        ("column", "upgrade deskcheck"),
        ("table", "upgrade deskcheck"),
        ("removal", "half removed"),
    ],
)
def test_a_source_that_would_not_come_whole_adds_no_run(pair, tmp_path, capsys, fault, said):
    theirs = copy(pair[1], tmp_path / "theirs")
    path = theirs / Store.name_of("responses", Store(theirs).stems("responses")[0])
    if fault == "damage":
        path.write_bytes(path.read_bytes()[:-20])
    elif fault == "column":
        table = pq.read_table(path)
        pq.write_table(table.append_column("novel", pa.nulls(len(table))), path)
    elif fault == "table":
        Store(theirs).write_bytes("tables/novel/1.parquet", path.read_bytes())
    else:
        Store(theirs).append(
            "runs", [{"run": pair[2], "status": "removing", "time": datetime.now(UTC)}]
        )
    assert merge(theirs, tmp_path / "ours") == 2
    assert said in capsys.readouterr().err
    assert figures(tmp_path / "ours", ["runs", "accuracy"]) == {}


A, B = {"base_url": "http://127.0.0.1:1/v1"}, {"base_url": "http://127.0.0.1:2/v1"}
VENDOR = {"engine": "ollama-api"}


@pytest.mark.parametrize(
    ("early", "late", "status"),
    [
        (A, B, 2),
        (A, A, 2),  # each node has its own localhost
        (A, B | {"same_as": "early"}, 0),
        (A, B | {"name": "early"}, 0),
        (VENDOR, VENDOR, 0),
        (VENDOR | {"step": 1}, VENDOR | {"step": 2}, 2),
    ],
)
def test_two_checkpoints_served_under_one_name_are_not_mixed(tmp_path, capsys, early, late, status):
    early = {"name": "early", "model": "default"} | early
    late = {"name": "late", "model": "default"} | late
    for run, model in ("ours", early), ("theirs", late):
        store = Store(tmp_path / run)
        store.append("runs", [{"run": run, "sweep": json.dumps({"models": [model]})}])
        store.append("run_models", [{"run": run, "model": model["name"], "model_id": "same"}])
    assert merge(tmp_path / "theirs", tmp_path / "ours") == status
    assert ("`same_as: early`" in capsys.readouterr().err) == bool(status)


@pytest.mark.long
def test_a_kill_at_every_file_operation(pair, anywhere):
    ours, theirs, run, both = pair
    merge(theirs, whole := copy(ours, f"{anywhere}/whole"))
    for operation in itertools.count():
        store = copy(ours, f"{anywhere}/{operation}")
        if not killed_at(operation, "merge", theirs, "--store", store):
            break
        now = figures(store)
        assert {**now, run: None} == {**both, run: None}
        assert now.get(run, {}).items() <= both[run].items()  # in each view, whole or not at all
        assert merge(theirs, store) == 0
        assert figures(store) == both
        assert sizes(store) == sizes(whole)
    assert operation > 8
