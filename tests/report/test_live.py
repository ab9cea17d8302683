"""The viewer's copy of the store gives what the files give, also as they change."""

import shutil
import time

import pytest

import deskcheck
from deskcheck.report.figures import FIGURES
from deskcheck.report.viewer import live
from deskcheck.report.viewer.endpoints import Endpoints
from deskcheck.report.viewer.live import LiveReader
from deskcheck.store import compaction, settling
from deskcheck.store.files import Store
from deskcheck.store.location import Location
from tests.releases.snapshot import HERE
from tests.support import FAIL, oracle, problem, rows, run_study

PROBLEMS = [problem(f"p{x}", "def f(x):\n    return 2 * x\n", str(x)) for x in range(3)]
ANSWERS = "SELECT COLUMNS(lambda c: c NOT IN ('prompt', 'dialogue')) FROM _answers ORDER BY id"


def eventually(reader, sql, expected):
    while reader.rows(sql) != expected:
        assert reader.trouble is None
        reader.keep_up()
        time.sleep(0.02)


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(live, "_LOOK_SECONDS", 0)
    monkeypatch.setattr(live, "_REST", 0)


@pytest.mark.long
def test_every_figure_has_the_rows_that_the_files_give(store):
    views = deskcheck.connect(store)
    [(run,)] = views.sql("SELECT run FROM runs").fetchall()
    with LiveReader(Location.of(store)) as reader:
        assert reader.rows(ANSWERS) == rows(views, ANSWERS)
        for sql in {figure.query(run) for figure in FIGURES}:
            assert reader.rows(sql) == [pytest.approx(row) for row in rows(views, sql)], sql


@pytest.mark.parametrize(
    "quick_seconds", [60, pytest.param(-1, marks=pytest.mark.long)], ids=["at once", "later"]
)
def test_it_follows_retries_new_runs_compaction_and_settling(
    tmp_path, execute, monkeypatch, quick_seconds
):
    monkeypatch.setattr(live, "_QUICK_SECONDS", quick_seconds)
    store = Store(tmp_path)
    with LiveReader(store.location) as reader:
        assert reader.rows(ANSWERS) == []
        views = run_study(tmp_path, execute, "output", PROBLEMS, {"m": lambda asked: FAIL})
        eventually(reader, ANSWERS, rows(views, ANSWERS))
        run_study(tmp_path, execute, "output", PROBLEMS, {"m": oracle, "n": oracle})
        compaction.compact(store, many=2, grace_seconds=0)
        if quick_seconds > 0:
            settling.settle(store, least_grades=0, grace_seconds=0)
        expected = rows(views, ANSWERS)
        assert [row["verdict"] for row in expected] == ["correct"] * 9
        eventually(reader, ANSWERS, expected)
    with LiveReader(store.location) as reader:
        assert reader.rows(ANSWERS) == expected


def test_a_damaged_file_is_reported_and_what_was_read_is_kept(tmp_path, execute):
    expected = rows(run_study(tmp_path, execute, "output", PROBLEMS, {"m": oracle}), ANSWERS)
    with LiveReader(Location.of(tmp_path)) as reader:
        assert reader.rows(ANSWERS) == expected
        damaged = tmp_path / "tables/grades/0-damaged.parquet"
        for change, troubled in ((damaged.touch, True), (damaged.unlink, False)):
            change()
            while bool(reader.trouble) != troubled:
                reader.keep_up()
                time.sleep(0.02)
            assert not troubled or "0-damaged.parquet" in reader.trouble
            assert len(reader.rows(f"FROM _answers -- {troubled}")) == 3


@pytest.mark.long
@pytest.mark.parametrize("archive", sorted(HERE.glob("*.zip")), ids=lambda path: path.stem)
def test_a_released_store_opens_whole(archive, tmp_path, execute):
    shutil.unpack_archive(archive, tmp_path)
    views = deskcheck.connect(tmp_path / "store")
    with LiveReader(Location.of(tmp_path / "store")) as reader:
        assert reader.rows(ANSWERS) == rows(views, ANSWERS) != []
        ask = Endpoints(reader, lambda: execute).reads
        for row in rows(views, "SELECT DISTINCT ON (study, verdict) * FROM results ORDER BY id"):
            assert ask["answer"](id=row["id"])["keys"]["verdict"] == row["verdict"]
            found = ask["answers"](run=row["run"], search=row["id"], verdict=row["verdict"])
            assert [one["id"] for one in found["rows"]] == [row["id"]]
