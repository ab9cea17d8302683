import csv
import shutil

import pytest

import deskcheck
from deskcheck.cli import main
from deskcheck.diagnosis import repair
from deskcheck.store.files import Store
from tests.diagnosis.test_repair import follow_up, listens
from tests.support import rows


@pytest.fixture(scope="module")
def diagnosed(tmp_path_factory, execute):
    """Six mistakes, all `computation`: p17's on line 3, and the others' on line 2."""
    folder = tmp_path_factory.mktemp("diagnosed")
    follow_up(folder, execute, ":repair", repair.attempts, listens).close()
    return folder


@pytest.fixture
def views(diagnosed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with deskcheck.connect(shutil.copytree(diagnosed, tmp_path / "results")) as connection:
        yield connection


def draw(*flags, out="sample.csv"):
    assert main(["review", "--out", out, *flags]) == 0
    with open(out, encoding="utf-8-sig", newline="") as file:
        return {row["problem"]: row for row in csv.DictReader(file)}


def hand_in(sample, filled, reviewer="first", **saved):
    encoding = saved.pop("encoding", "utf-8")
    with open("filled.csv", "w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(sample["p12"]), **saved)
        writer.writeheader()
        writer.writerows({**row, **filled.get(name, {})} for name, row in sample.items())
    return main(["review", "filled.csv", "--reviewer", reviewer])


FILLED = {
    "p12": {"category": "OK", "line": "ok"},
    "p13": {"category": "computation", "line": "2.0"},
    "p14": {"category": "Native API", "line": "yes"},
    "p15": {"category": "ok", "line": "3", "note": "=the sum is fine"},
    "p16": {"category": "unknown", "line": "none"},
}


def test_a_sample_follows_from_its_seed_and_overwrites_nothing(views, capsys):
    three, five = draw("--size", "3"), draw("--size", "5", out="more.csv")
    assert list(three) == list(five)[:3]
    assert list(draw("--seed", "1", out="other.csv"))[:5] != list(five)
    assert all(
        ">>b = " in row["reasoning"] or ">>c = " in row["reasoning"] for row in five.values()
    )
    assert main(["review", "--out", "more.csv"]) == 2 and "exists" in capsys.readouterr().err


@pytest.mark.parametrize("saved", [{}, {"delimiter": ";", "encoding": "utf-16"}])
def test_corrections_count_in_every_view_and_ours_are_audited(views, saved):
    assert hand_in(draw(), FILLED, **saved) == 0
    shown = (
        "SELECT category, line, method, explains, mended, reviewer FROM diagnoses ORDER BY problem"
    )
    assert views.sql(shown).fetchall() == [
        *[("computation", 2, "alignment", True, True, "first")] * 2,
        ("native_api", 2, "review", True, True, "first"),
        ("computation", 3, "review", None, None, "first"),
        ("unknown", None, "review", None, None, "first"),
        ("computation", 3, "alignment", True, None, None),
    ]
    counts = {"computation": 4, "native_api": 1, "unknown": 1}
    assert dict(views.sql("SELECT category, mistakes FROM error_categories").fetchall()) == counts
    assert (
        dict(views.sql("SELECT category, n FROM repairs WHERE arm = 'retry'").fetchall()) == counts
    )
    kinds = views.sql("SELECT statement_kind, mistakes FROM error_statements").fetchall()
    assert dict(kinds) == {"basic": 5, None: 1}
    for view in "diagnoses", "error_categories", "error_statements", "repairs":
        [(share,)] = views.sql(f"SELECT DISTINCT unknown_share FROM {view}").fetchall()
        assert share == pytest.approx(1 / 6)
    audit = rows(views, "FROM diagnosis_audit ORDER BY aspect")
    assert [(a["aspect"], a["n"], a["precision"], a["recall"]) for a in audit] == [
        ("category", 5, 0.6, 0.75),
        ("line", 5, 0.6, 0.75),
    ]
    assert all(0 < a["ci_low"] < 0.6 < a["ci_high"] < 1 for a in audit)


def test_the_latest_review_counts_and_each_reviewer_is_audited_apart(views):
    sample = draw()
    hand_in(sample, {"p12": {"category": "indexing"}})
    hand_in(sample, {"p12": {"category": "skipping"}}, "second")
    hand_in(sample, {"p12": {"category": "ok"}})
    found = "SELECT category, reviewer FROM diagnoses WHERE problem = 'p12'"
    assert views.sql(found).fetchall() == [("computation", "first")]
    audit = (
        "SELECT reviewer, precision, n FROM diagnosis_audit WHERE aspect = 'category' ORDER BY 1"
    )
    assert views.sql(audit).fetchall() == [("first", 1, 1), ("second", 0, 1)]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"category": "indexng"}, 'did you mean "indexing"'),
        ({"line": "9"}, "line 9 of the code holds no statement"),
        ({"line": "2 or 3"}, "is no line"),
        ({"category": "no"}, "is no category"),
        ({"our_category": "indexing"}, "write yours out under category"),
        ({"our_line": "3", "line": "ok"}, "write yours out under line"),
        ({"id": "id-0", "line": "ok"}, "no diagnosis"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(views, capsys, cells, cause):
    sample = draw()
    assert hand_in(sample, {"p12": cells, "p13": {"category": "ok"}}) == 2
    said = capsys.readouterr().err
    assert f"filled.csv, row {list(sample).index('p12') + 2}: " in said and cause in said
    assert rows(views, "FROM diagnosis_audit") == []


def test_a_blank_is_no_verdict_and_nor_is_agreeing_with_unknown(views, capsys):
    def diagnosed_anew(versions, changes):
        sql = f"""SELECT * REPLACE (diagnoser + {versions} AS diagnoser{changes})
                  FROM _table('diagnoses') WHERE line = 3 ORDER BY diagnoser LIMIT 1"""
        Store("results").append("diagnoses", rows(views, sql))

    diagnosed_anew(1, ", 'unknown' AS category, NULL AS line")
    hand_in(draw(), {"p17": {"category": "ok", "line": "ok"}, "p12": {"category": "indexing"}})
    assert "blank under category or line: 5" in capsys.readouterr().err
    diagnosed_anew(2, "")
    found = "SELECT category, line FROM diagnoses WHERE problem IN ('p12', 'p17') ORDER BY problem"
    assert views.sql(found).fetchall() == [("indexing", 2), ("computation", 3)]
    assert views.sql("SELECT aspect, n FROM diagnosis_audit").fetchall() == [("category", 1)]


def test_a_stored_guess_is_shown_as_unknown(views):
    guess = """SELECT * REPLACE ('inferred' AS method, diagnoser + 1 AS diagnoser)
               FROM _table('diagnoses') WHERE line = 3"""
    Store("results").append("diagnoses", rows(views, guess))
    found = "SELECT category, line, statement_kind FROM diagnoses WHERE method = 'inferred'"
    assert views.sql(found).fetchall() == [("unknown", None, None)]
    shares = views.sql("SELECT category, mistakes FROM error_categories ORDER BY 1").fetchall()
    assert shares == [("computation", 5), ("unknown", 1)]
