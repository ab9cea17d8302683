"""No rate lets a question count for more because it has more samples."""

import shutil

import pytest

import deskcheck
from deskcheck.store import catalog
from deskcheck.store.files import Store
from tests.releases.snapshot import HERE
from tests.support import FAIL, problem, rows, run_study, tag

INTERVALS = ("_low", "_high", "p_value", "p_uncorrected")
# More samples do cost more, give pass@k more rows, and are not repaired here.
EXEMPT = {"costs", "pass_at_k", "repairs"}


def test_one_question_with_many_samples_does_not_outvote_the_rest(tmp_path, execute):
    problems = [problem(f"p{n}", "def f(n): return n", str(n)) for n in range(20)]

    def model(asked):
        first = asked.question.case.program.problem == "p0"
        return tag(0) if first or asked.sample_index == 0 else FAIL

    views = run_study(tmp_path, execute, "output", problems, {"m": model}, samples=19)
    [row], [first] = rows(views, "FROM accuracy"), rows(views, "FROM pass_at_k WHERE k = 1")
    assert (row["accuracy"], row["n"], row["unanswered"]) == (pytest.approx(0.05), 38, 19 * 18)
    for end in "ci_low", "ci_high":
        assert row[end] == pytest.approx(first[end])


def rates(views):
    found = {}
    for view in {d.name for d in catalog.everything() if d.public} - EXEMPT:
        types = dict(zip(views.view(view).columns, map(str, views.view(view).types), strict=True))
        figures = [c for c, kind in types.items() if kind == "DOUBLE" and not c.endswith(INTERVALS)]
        if figures and "id" not in types:
            found[view] = rows(views, f"SELECT {', '.join(f'round({c}, 9)' for c in figures)} "
                                      f"FROM {view} ORDER BY ALL")  # fmt: skip
    return found


def test_repeating_the_answers_to_some_problems_changes_no_rate(tmp_path):
    shutil.unpack_archive(HERE / "0.1.0.zip", tmp_path)
    store = Store(tmp_path / "store")
    with deskcheck.connect(tmp_path / "store") as views:
        before = rates(views)
        some = "SELECT question_id FROM _questions WHERE ascii(md5(problem)) % 3 = 0"
        for table in "grades", "diagnoses":
            more = f"""SELECT t.* REPLACE (sample_index + more AS sample_index)
                       FROM _table('{table}') t, range(2, 6, 2) r(more)
                       WHERE question_id IN ({some})"""
            store.append(table, views.sql(more).to_arrow_table().to_pylist())
        models = views.sql("FROM _table('run_models')").to_arrow_table().to_pylist()
        assert {row["samples"] for row in models} == {2}
        for info in store.files("run_models"):
            store.delete(store.name_of("run_models", info.base_name.removesuffix(".parquet")))
        store.append("run_models", [{**row, "samples": 6} for row in models])
        after = rates(views)
    assert len(before) > 20
    assert [view for view in before if before[view] != after[view]] == []
