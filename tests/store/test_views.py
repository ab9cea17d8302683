import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pytest

import deskcheck
from deskcheck.store import catalog, database, view_cache
from deskcheck.store.files import Store
from docs import write_views


def grade(question, serial, verdict, grader=1):
    keys = {"model_id": "m", "question_id": question, "sample_index": 0}
    return {**keys, "serial": serial, "verdict": verdict, "grader": grader}


def test_the_reference_page_is_current():
    written = write_views.PAGE.read_text(encoding="utf-8")
    assert written == write_views.page(), "run: python docs/write_views.py"


def test_show_tables_lists_only_the_public_views(tmp_path):
    Store(tmp_path)
    shown = database.connect_to_query(tmp_path, "SHOW TABLES;").sql("SHOW TABLES").fetchall()
    assert {name for (name,) in shown} == {d.name for d in catalog.everything() if d.public}


def asking(folder, questions):
    """A store in which one run puts these questions to the model m."""
    store, listed = Store(folder), {"run": "r", "time": datetime.now(UTC)}
    store.append("questions", [{"plan": "p", "question_id": name} for name in questions])
    store.append("run_plans", [{**listed, "plan": "p"}])
    store.append("run_models", [{**listed, "model": "m", "model_id": "m", "samples": 1}])
    return store


def test_an_answer_beats_a_failure_then_the_later_response_then_the_newer_grader(tmp_path):
    store = asking(tmp_path, ["a", "b", "c", "alone"])
    first = [grade("a", 1, "correct"), grade("b", 1, "wrong", 2), grade("c", 1, "wrong")]
    second = [grade("a", 2, "failed"), grade("b", 2, "correct"), grade("c", 1, "correct", 2)]
    store.append("grades", first)
    store.append("grades", second)
    store.append("grades", [grade("alone", 1, "correct")])
    found = database.fetch(store.location, "SELECT question_id, correct FROM results ORDER BY 1")
    assert [tuple(row.values()) for row in found] == [(q, True) for q in ("a", "alone", "b", "c")]


def test_the_kept_views_know_nothing_of_the_store_that_they_were_bound_in(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    asking(tmp_path / "the-first", "a").append("grades", [grade("a", 1, "correct")])
    deskcheck.connect(tmp_path / "the-first").close()
    assert b"the-first" not in (tmp_path / "deskcheck/views").read_bytes()
    database.publish(Store(tmp_path / "second"))
    with duckdb.connect(tmp_path / "second/deskcheck.duckdb") as plain:
        assert plain.sql("FROM results").fetchall() == []


PLUGGED_IN = {
    "sound/sizes.sql": b"CREATE OR REPLACE VIEW sizes AS SELECT count(*) FROM results",
    "sound/misspelt.sql": b"CREATE OR REPLACE VIEW misspelt AS SELEKT 1",
    "sound/unbound.sql": b"CREATE OR REPLACE VIEW unbound AS SELECT nothing FROM results",
    "sound/dependent.sql": b"CREATE OR REPLACE VIEW dependent AS FROM unbound",
    "sound/usurper.sql": b"CREATE OR REPLACE VIEW accuracy AS SELECT 1",
    "sound/nameless.sql": b"SELECT 1",
    "sound/undecodable.sql": b"\xff\xfe\x00",
    "sound/__init__.py": b"",
    "raising/__init__.py": b"1 / 0",
    "ours-1.dist-info/METADATA": b"Name: ours\nVersion: 1",
    "ours-1.dist-info/entry_points.txt": b"[deskcheck.views]\na = sound\nb = raising\nc = absent",
}
USING_THEM = """
import deskcheck, duckdb
from deskcheck.cli import main
from deskcheck.store import database, files
database.publish(files.Store("results"))
for views in deskcheck.connect("results"), duckdb.connect("results/deskcheck.duckdb"):
    assert views.sql("FROM sizes").fetchall() == [(0,)]
    assert views.sql("FROM accuracy").fetchall() == []
assert main(["sql", "SHOW TABLES"]) == 0
"""


def test_a_broken_view_of_another_package_is_named_and_stops_nothing_else(tmp_path):
    for name, content in PLUGGED_IN.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    done = subprocess.run(
        [sys.executable, "-c", USING_THEM], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    named = {Path(source).stem for source in re.findall(r"views of (\S+) are left", done.stderr)}
    files = {"misspelt", "unbound", "dependent", "usurper", "nameless", "undecodable"}
    assert named == files | {"raising", "absent"}


@pytest.mark.parametrize("change", ["none", "damage", "sources", "unwritable"])
def test_the_views_are_built_again_unless_the_kept_ones_are_sound(tmp_path, monkeypatch, change):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    kept = tmp_path / "deskcheck/views"
    view_cache.kept_or_built(lambda: b"old")
    if change == "damage":
        kept.write_bytes(kept.read_bytes()[:-1])
    elif change == "sources":
        fewer = catalog.everything()[:-1]
        monkeypatch.setattr(catalog, "everything", lambda: fewer)
    elif change == "unwritable":
        monkeypatch.setenv("XDG_CACHE_HOME", str(kept))
    assert view_cache.kept_or_built(lambda: b"new") == (b"old" if change == "none" else b"new")


def test_what_was_unreadable_or_cut_off_stands_beside_every_accuracy(tmp_path):
    Store(tmp_path)
    lacking = deskcheck.connect(tmp_path).sql(
        """SELECT table_name FROM duckdb_columns() WHERE NOT starts_with(table_name, '_')
           GROUP BY ALL HAVING bool_or(column_name = 'accuracy')
                           AND NOT list_has_all(list(column_name), ['unparsed', 'truncated'])"""
    )
    # The first two repeat `accuracy`, and the last counts steps rather than answers.
    assert sorted(lacking.fetchall()) == [("comparisons",), ("run_comparisons",), ("vm_opcodes",)]
