import os
import shutil
import subprocess
import sys
import threading

import duckdb
import pytest

import deskcheck
from deskcheck.errors import BadInput
from deskcheck.store import catalog, database
from deskcheck.store.compaction import compact
from deskcheck.store.files import Store
from deskcheck.store.health import damaged_files, set_aside_damaged
from tests.support import FAIL, CutOff, oracle, problem, rows, run_study, tag

PROBLEMS = [problem(f"p{n}", "def f(n): return n", str(n)) for n in range(4)]
PUBLIC = sorted({d.name for d in catalog.definitions().values() if d.public})


def test_every_view_of_an_empty_store_opens_and_is_described(tmp_path):
    database.publish(Store(tmp_path))
    with duckdb.connect(tmp_path / "deskcheck.duckdb") as plain:
        for view in PUBLIC:
            assert plain.sql(f"FROM {view}").fetchall() == []
        undescribed = plain.execute(
            """SELECT table_name, column_name FROM duckdb_columns()
               WHERE table_name IN ? AND coalesce(comment, '') = ''""",
            [PUBLIC],
        ).fetchall()
        assert undescribed == []
        types = dict(
            plain.sql("SELECT column_name, column_type FROM (DESCRIBE results)").fetchall()
        )
    assert (types["correct"], types["raises"]) == ("BOOLEAN", "VARCHAR")


def test_the_plain_file_works_attached_and_after_a_move(tmp_path, execute, monkeypatch):
    first, moved = tmp_path / "first", tmp_path / "model=it's [moved]"
    run_study(first, execute, "output", PROBLEMS, {"m": oracle})
    database.publish(Store(first))
    with duckdb.connect() as other:
        other.execute(f"ATTACH '{first}/deskcheck.duckdb' AS store (READ_ONLY)")
        assert other.sql("SELECT n FROM store.accuracy").fetchall() == [(4,)]
    shutil.move(first, moved)
    monkeypatch.chdir(moved)
    for connection in duckdb.connect("deskcheck.duckdb"), deskcheck.connect(moved):
        with connection:
            assert connection.sql("SELECT model, n FROM accuracy").fetchall() == [("m", 4)]


def test_a_store_from_a_later_release_is_refused(tmp_path):
    Store(tmp_path)
    (tmp_path / "store.json").write_text('{"format": 99}')
    for opener in Store, deskcheck.connect:
        with pytest.raises(BadInput, match="upgrade deskcheck"):
            opener(tmp_path)


def test_a_write_that_breaks_off_leaves_no_file(tmp_path):
    def parts():
        raise OSError("disk full")
        yield

    store = Store(tmp_path)
    with pytest.raises(OSError, match="disk full"):
        store.write("questions", "half", parts())
    assert [path.name for path in (tmp_path / "tables/questions").iterdir()] == ["empty.parquet"]


def test_the_rates_match_a_table_worked_by_hand(tmp_path, execute):
    planted = {
        "p0": [tag(0), tag(0), tag(0)],
        "p1": [tag(1), tag(9), "Who knows?"],
        "p2": [tag(9), CutOff(tag(2)), tag(9)],
        "p3": [tag(3), FAIL, tag(9)],
    }

    def model(asked):
        return planted[asked.question.case.program.problem][asked.sample_index]

    views = run_study(tmp_path, execute, "output", PROBLEMS, {"m": model}, samples=3)
    [row] = rows(views, "FROM accuracy")
    assert row["accuracy"] == pytest.approx((1 + 1 / 3 + 0 + 1 / 2) / 4)
    assert [row[name] for name in ("n", "unparsed", "truncated", "failed")] == [11, 1, 1, 1]
    assert row["unanswered"] == 1
    assert row["ci_low"] < row["accuracy"] < row["ci_high"]
    assert views.sql("SELECT k, pass_at_k FROM pass_at_k ORDER BY k").fetchall() == [
        (1, pytest.approx((1 + 1 / 3 + 0 + 1 / 2) / 4)),
        (2, pytest.approx((1 + 2 / 3 + 0 + 1) / 4)),
        (3, pytest.approx((1 + 1 + 0) / 3)),  # p3 has only two answers
    ]


def test_rows_that_stand_twice_count_once(tmp_path, execute):
    views = run_study(tmp_path, execute, "output", PROBLEMS, {"m": oracle})
    before = [views.sql(f"FROM {view} ORDER BY ALL").fetchall() for view in ("results", "runs")]
    for path in list(tmp_path.glob("tables/*/0-*.parquet")):
        shutil.copy(path, path.with_name("1" + path.name[1:]))
    assert [views.sql(f"FROM {v} ORDER BY ALL").fetchall() for v in ("results", "runs")] == before


def test_compaction_beside_a_writer_and_a_reader_loses_nothing(tmp_path):
    store, seen, written = Store(tmp_path), [], []

    def write():
        for serial in range(120):
            store.append("responses", [{"serial": serial, "prompt_id": "p"}])
            written.append(serial)

    def read():
        while writer.is_alive():
            at_least = len(written)
            found = database.fetch(store.location, "SELECT serial FROM _responses")
            serials = [row["serial"] for row in found]
            seen.append(len(serials) == len(set(serials)) and set(range(at_least)) <= set(serials))

    writer, reader = threading.Thread(target=write), threading.Thread(target=read)
    writer.start()
    reader.start()
    while writer.is_alive():
        compact(store, many=8, grace_seconds=0.5)
    reader.join()
    compact(store, many=8, grace_seconds=0)
    assert set(seen) == {True}
    assert len(store.files("responses")) < 24
    found = database.fetch(store.location, "SELECT serial FROM _table('responses') ORDER BY 1")
    assert [row["serial"] for row in found] == list(range(120))


@pytest.mark.parametrize("table", ["responses", "grades"])
@pytest.mark.parametrize(
    "harm", [lambda b: b[: len(b) // 2], lambda b: b[:60] + bytes(20) + b[80:]]
)
def test_a_damaged_file_is_named_and_its_work_is_done_again(tmp_path, execute, table, harm):
    asked = []
    models = {"m": lambda one: asked.append(one) or oracle(one)}
    run_study(tmp_path, execute, "output", PROBLEMS, models)
    assert set_aside_damaged(Store(tmp_path)) == []
    [path] = tmp_path.glob(f"tables/{table}/0-*")
    written = path.stat().st_mtime_ns
    path.write_bytes(harm(path.read_bytes()))
    os.utime(path, ns=(written, written))  # as rot leaves it
    name = str(path.relative_to(tmp_path))
    assert damaged_files(Store(tmp_path).location) == set_aside_damaged(Store(tmp_path)) == [name]
    views = run_study(tmp_path, execute, "output", PROBLEMS, models)
    assert len(asked) == (8 if table == "responses" else 4)
    assert views.sql("SELECT count(*), count(response) FROM results").fetchall() == [(4, 4)]


def test_a_query_that_cannot_spill_is_given_more_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_MEGABYTES_A_THREAD", (2,))
    location = Store(tmp_path).location
    sql = "SELECT len(list(repeat('x', 1000) || range)) AS n FROM range(300_000)"
    assert database.fetch(location, sql) == [{"n": 300_000}]
    assert list(database.stream(location, sql)) == [{"n": 300_000}]


LEFT_QUERYING = """
import atexit, contextlib, sys, threading

@atexit.register  # first, so that it runs last
def count_stages():
    for stage in stages:
        stage.join(3)
    print(sum(stage.is_alive() for stage in stages))

import duckdb
from deskcheck.store.database import fetch
from deskcheck.store.location import Location

def ask(sql):
    with contextlib.suppress(OSError, duckdb.Error):
        while True:
            fetch(Location.of(sys.argv[1]), sql)

endless = "SELECT count(*) FROM range(100_000_000_000_000) WHERE range % 7 = 9"
stages = [threading.Thread(target=ask, args=[sql], daemon=True) for sql in (endless, "SELECT 1")]
for stage in stages:
    stage.start()
stages[0].join(1)
sys.exit(1)
"""


def test_no_stage_is_left_inside_duckdb_when_an_interrupted_process_ends(tmp_path):
    """There it would abort the process, with a native stack trace."""
    Store(tmp_path)
    done = subprocess.run([sys.executable, "-c", LEFT_QUERYING, tmp_path], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (1, b"0\n", b"")
