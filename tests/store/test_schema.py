"""New columns and tables, beside files that lack them."""

import shutil

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import deskcheck
from deskcheck.store import database
from deskcheck.store.compaction import compact
from deskcheck.store.files import Store
from tests.releases.snapshot import HERE


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(HERE / "0.1.0.zip", tmp_path)
    return tmp_path / "store"


def regraded(folder, **changes):
    with deskcheck.connect(folder) as views:
        grades = views.sql("FROM _table('grades')").to_arrow_table().to_pylist()
    Store(folder).append("grades", [{**g, "grader": g["grader"] + 1, **changes} for g in grades])


def test_old_and_new_files_are_read_and_compacted_together(released):
    regraded(released, read_by="tag", strict=True, reading=None)
    store = Store(released)
    database.publish(store)
    for _ in "before", "after":
        with duckdb.connect(released / "deskcheck.duckdb") as plain:
            assert plain.sql("SELECT DISTINCT read_by FROM results").fetchall() == [("tag",)]
            same = "SELECT bool_and(strict_accuracy IS NOT DISTINCT FROM accuracy) FROM accuracy"
            assert plain.sql(same).fetchall() == [(True,)]
        compact(store, many=2, grace_seconds=0)
    assert len(store.files("grades")) == 2


def test_strict_accuracy_is_unknown_until_old_grades_are_redone(released):
    sql = "SELECT DISTINCT strict_accuracy FROM accuracy WHERE accuracy > 0"
    assert deskcheck.connect(released).sql(sql).fetchall() == [(None,)]


def test_a_run_counts_only_the_grades_of_its_own_reading(released):
    sql = "SELECT id, verdict FROM results ORDER BY id"
    before = deskcheck.connect(released).sql(sql).fetchall()
    regraded(released, reading="theirs", verdict="unparsed")
    assert deskcheck.connect(released).sql(sql).fetchall() == before


def test_a_table_that_the_store_lacks_is_empty_and_reading_writes_nothing(released):
    shutil.rmtree(released / "tables/traces")
    assert deskcheck.connect(released).sql("FROM traces").fetchall() == []
    assert not (released / "tables/traces").exists()


def test_compaction_drops_no_column_of_a_later_release(tmp_path):
    store = Store(tmp_path)
    store.append("grades", [{"serial": 1}])
    later = tmp_path / "tables/grades/0-later.parquet"
    pq.write_table(pa.table({"serial": [2], "novelty": ["kept"]}), later)
    compact(store, many=2, grace_seconds=0)
    assert later.exists()
