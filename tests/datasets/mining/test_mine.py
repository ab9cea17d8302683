"""`deskcheck mine`, through the real command and the real sandbox."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from deskcheck.datasets import DatasetEntry, load
from deskcheck.errors import BadInput
from deskcheck.records import Example, Exclusion, Fault, Question, Response, Turn, Verdict
from deskcheck.studies import STUDIES
from deskcheck.studies.grading import grade
from deskcheck.truth import settle
from tests.command import deskcheck, served, sql, write_sweep
from tests.datasets.mining.conftest import commit, rows_of, write
from tests.datasets.mining.plain_python import replayed
from tests.scripted_server import ScriptedServer
from tests.support import tag


def calls(folder):
    return {f"{row['entry_point']}({row['input']})": row for row in rows_of(folder)}


def problems(folder):
    return load(DatasetEntry(format="mined", path=folder / "mined")).problems


def test_calls_of_tests_and_doctests_are_kept_with_their_results(shop):
    results = {call: row["output"] for call, row in calls(shop[0] / "mined").items()}
    assert results.items() >= {
        ("total([100, 200])", "321"),
        ("total([10, 90], kind='tools')", "119"),
        ("total([7], kind='other')", "8"),  # of a failing test
        ("total(['a'])", "raises TypeError"),
        ("runs([1, 2, 15, 3], lambda n: n // width)", "iter([1, 15, 3])"),
        ("later(2)", "[2, 2]"),
        ("Basket('ann lee')", "Basket(owner='Ann Lee', counts={})"),
        ("basket.biggest()", "Line(name='pin', size=Size.LARGE)"),
        ("Basket.size.fget(basket)", "3"),
    }


def test_a_receiver_is_built_as_its_test_built_it(shop):
    assert calls(shop[0] / "mined")["basket.biggest()"]["setup"].splitlines() == [
        "from shop.basket import Basket",
        "basket = Basket('ann lee')",
        "basket.add('pin', count=3)",
        "basket.add('cup')",
    ]


def test_the_code_shown_is_what_the_call_needs_and_gives_nothing_away(shop):
    assert calls(shop[0] / "mined")["total([100, 200])"]["files"] == {
        "shop/__init__.py": "",
        "shop/rates.py": (
            'RATES = {"food": 7}\nRATES["tools"] = 19\n\n'
            "def vat(kind):\n    return RATES.get(kind, 20)\n"
        ),
        "shop/prices.py": (
            "from __future__ import annotations\nfrom . import rates\n\n"
            'def total(amounts: Iterable[int], kind="food"):\n'
            "    net = sum(amounts)\n    if net < 0:\n        return refund(net)\n"
            "    return net + net * rates.vat(kind) // 100\n\n"
            'def refund(*args, **kwargs):\n    raise NotImplementedError("not shown")\n'
        ),
    }


def test_another_input_that_needs_a_body_which_is_not_shown_is_excluded(shop, execute):
    program = next(p for p in problems(shop[0]) if p.program.entry_point == "total").by_setup()
    [found] = settle(program[0].program, [Example("[-5]")], execute)
    assert found.reason == "it reaches code that is not shown"


def test_each_unfair_call_is_dropped_with_its_reason(shop):
    dropped = {(r["function"], r["reason"]) for r in rows_of(shop[0] / "mined", "dropped.jsonl")}
    wanted = {
        ("shop.prices.same", "it is trivial"),
        ("shop.prices.stamped", "it depends on the clock"),
        ("shop.prices.lucky", "it depends on chance"),
        ("shop.prices.exists", "it touches files"),
        ("shop.rates.shell", "it depends on the machine"),
    }
    assert dropped >= {*wanted, ("shop.prices.total", "it gives another result away from its test")}
    assert {row["family"] for row in rows_of(shop[0] / "mined")}.isdisjoint(dict(wanted))
    assert all(reason in shop[1] for _, reason in dropped)


def test_failing_tests_are_reported_and_the_repository_is_untouched(shop):
    folder, printed = shop
    assert "7 passed and 2 failed" in printed
    assert "tests/test_shop.py::test_fails" in printed
    assert "No module named 'not_installed'" in printed
    status = ["git", "status", "--porcelain", "--ignored"]
    assert not subprocess.run(status, cwd=folder / "shop", capture_output=True).stdout


def test_a_problem_is_dated_by_the_code_that_it_runs_and_not_by_comments(shop):
    rows = calls(shop[0] / "mined")
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=shop[0] / "shop", text=True)
    about = {
        key: rows["basket.biggest()"][key] for key in ("repository", "commit", "file", "changed")
    }
    assert [*about.values()] == ["shop", head.strip(), "src/shop/basket.py", "2025-06-07"]
    assert {rows[call]["changed"] for call in ("tidy([3, 1, 2])", "Basket('ann lee')")} == {
        "2020-03-04"
    }


def test_since_keeps_newer_code_only_and_a_shallow_clone_cannot_pass_for_new(shop, tmp_path):
    deskcheck(tmp_path, "mine", shop[0] / "shop", "--out", "new", "--since", "2024-01-01")
    assert list(calls(tmp_path / "new")) == ["basket.biggest()"]
    clone = ["git", "clone", "-q", "--depth", "1", f"file://{shop[0]}/shop", "shallow"]
    subprocess.run(clone, cwd=tmp_path, check=True)
    done = deskcheck(tmp_path, "mine", "shallow", "--out", "x", "--since", "2024-01", status=1)
    assert "shallow" in done.stdout and not (tmp_path / "x").exists()


def test_every_question_agrees_with_plain_python(shop, context, execute):
    study = STUDIES["output"]
    made = study.questions(problems(shop[0]), study.options(), context)
    asked = [q for q in made if isinstance(q, Question) and "coroutine" not in q.case.outcome.forms]
    assert len(asked) > 10 and "None" not in {question.expected for question in asked}
    assert {replayed(question, execute, f"python:{sys.executable}") for question in asked} == {
        "agrees"
    }
    wrong = Question(asked[0].case, "output", "direct", asked[0].messages, "'something else'")
    assert replayed(wrong, execute, f"python:{sys.executable}").startswith("it gives")


SLOW = [pytest.param(name, marks=pytest.mark.long) for name in ("tiers", "robustness")]


@pytest.mark.parametrize("name", ["output", "input", "state", "exceptions", "consistency", *SLOW])
def test_every_study_asks_or_says_why_not(shop, context, execute, name):
    study = STUDIES[name]
    made = list(study.questions(problems(shop[0]), study.options(), context))
    asked = [one for one in made if isinstance(one, Question)]
    assert not [one for one in made if isinstance(one, Fault)]
    assert asked or name == "consistency"
    named = {
        one.problem if isinstance(one, Exclusion) else one.case.program.problem for one in made
    }
    assert {one.partition("#")[0] for one in named} >= {p.program.family for p in problems(shop[0])}
    for question in asked:
        assert question.case.outcome.raises not in ("NameError", "NotImplementedError")
        answer = Response((Turn("", "", tag(question.expected)),))
        assert grade(study, question, answer, execute).verdict is Verdict.CORRECT


def test_the_folder_runs_alone_through_a_whole_sweep(shop, tmp_path):
    shutil.copytree(shop[0] / "mined", tmp_path / "ours")

    def model(request):
        if "total([100, 200])" in request.prompt:
            return f"net = 100 + 200 = 310. The rate is 7, so it is 331. {tag(331)}"
        return tag(0)

    with ScriptedServer(model) as server:
        sweep = write_sweep(
            tmp_path,
            datasets=[{"format": "mined", "path": "ours"}],
            studies=["output", "state"],
            models=[served(server)],
            **dict.fromkeys(("traces", "diagnose", "repair"), True),
        )
        deskcheck(tmp_path, "run", sweep)
    [row] = sql(
        tmp_path,
        """SELECT id, r.dataset, metadata ->> 'changed' AS changed, setup, call_depth, files, file,
                  file_line
           FROM results r JOIN program_metrics USING (question_id) JOIN diagnoses USING (id)
           WHERE input = '[100, 200]'""",
    )
    assert "shop/prices.py, line 5" in deskcheck(tmp_path, "show", row.pop("id")).stdout
    assert row == {
        "dataset": "ours",
        "changed": "2020-03-04",
        "setup": "from shop.prices import total",
        "call_depth": 2,
        "files": 2,
        "file": "shop/prices.py",
        "file_line": 5,
    }
    steps = "SELECT file, file_line FROM traces WHERE input = '[100, 200]' AND event = 'line'"
    assert [[*step.values()] for step in sql(tmp_path, f"{steps} ORDER BY step")] == [
        *(["shop/prices.py", line] for line in (5, 6, 8)),
        ["shop/rates.py", 5],
    ]
    metrics = {row["metric"] for row in sql(tmp_path, "SELECT metric FROM complexity")}
    assert metrics >= {"call_depth", "files"}
    assert sql(tmp_path, "SELECT count(*) AS n FROM repair_attempts")[0]["n"] > 0


NUMERIC = {
    "stats.py": """
        import numpy as np

        def centred(values):
            return np.asarray(values) - np.mean(values)
    """,
    "checks/run.py": """
        import numpy, stats
        stats.centred(numpy.array([1, 2, 6]))
        raise SystemExit(3)
    """,
}


def test_any_command_can_be_the_tests_and_a_data_set_remembers_its_packages(tmp_path, context):
    write(tmp_path / "numeric", NUMERIC)
    done = deskcheck(
        tmp_path, "mine", "numeric", "--out", "mined", "--tests", "python checks/run.py"
    )
    assert "ended with status 3" in done.stdout and "no Git history" in done.stdout
    study = STUDIES["output"]
    [question] = study.questions(problems(tmp_path), study.options(), context)
    assert question.expected == "array([-2.0, -1.0, 3.0])"

    manifest = json.loads((tmp_path / "mined/manifest.json").read_text())
    shutil.copy(sys.executable, tmp_path / "mined/python")
    for python in "/gone/bin/python", str(tmp_path / "mined/python"):
        (tmp_path / "mined/manifest.json").write_text(json.dumps(manifest | {"python": python}))
        with pytest.raises(BadInput, match=r"need numpy.*give the data set a `python`"):
            problems(tmp_path)
    assert load(DatasetEntry(format="mined", path=tmp_path / "mined", python=sys.prefix)).problems


def test_an_image_with_no_pytest_still_gives_the_doctests(shop, tmp_path):
    if not (image := os.environ.get("DESKCHECK_SANDBOX_IMAGE")):
        pytest.skip("needs Docker, and an image in DESKCHECK_SANDBOX_IMAGE")
    done = deskcheck(tmp_path, "mine", shop[0] / "shop", "--out", "mined", "--image", image)
    assert "has no pytest" in done.stdout
    assert calls(tmp_path / "mined")["total([100, 200])"]["output"] == "321"


@pytest.mark.long
def test_tests_that_never_end_still_give_their_earlier_calls(tmp_path):
    test = "import time, a\ndef test_one(): a.f(3)\ndef test_two(): time.sleep(1000)"
    commit(
        write(tmp_path / "r", {"a.py": "def f(n): return n * n", "test_a.py": test}), "2020-01-01"
    )
    done = deskcheck(tmp_path, "mine", "r", "--out", "mined", "--timeout", "8")
    assert "ran out" in done.stdout and list(calls(tmp_path / "mined")) == ["f(3)"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere", "--out", "new"], "no such folder"),
        (["r", "--out", "r"], "holds other things"),
        (["r", "--out", "new", "--since", "2024-01-01"], "needs its Git history"),
        (["r", "--out", "new", "--since", "last week"], "expected a date"),
        (["r", "--out", "new", "--python", "r"], "neither a Python nor a virtual environment"),
        (["r/docs", "--out", "new"], "no Python modules"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, arguments, message):
    write(tmp_path / "r", {"a.py": "def f(n): return n * n", "docs/index.md": ""})
    assert message in deskcheck(tmp_path, "mine", *arguments, status=2).stderr


AWKWARD = {
    "src/ns/lib/__init__.py": "",
    "src/ns/lib/build/core.py": """
        try:
            import not_installed as fast
        except ImportError:
            fast = None

        def five(x):
            return fast.go(x) if fast else x * 5 + 1

        def valid(text):
            return text.isdigit() or ValueError(text)

        def bucket(n):
            return hash((n, 2)) % 1000

        class Tally:
            def __init__(self):
                self.n = 0
            def __repr__(self):
                return "<Tally>"
            def add(self, k):
                self.n += 2 * k
                return self

        class Countdown:
            def __init__(self, n):
                self.n = n + 1
            def __iter__(self):
                return self
            def __next__(self):
                self.n -= 1
                if not self.n:
                    raise StopIteration
                return self.n
    """,
    "test_core.py": """
        from ns.lib.build.core import *

        def test_all():
            five(2), valid("12"), valid("7"), valid("x"), bucket(3), Tally().add(3), Countdown(2)
    """,
}


def test_awkward_code_is_mined_and_gives_no_free_marks(tmp_path):
    write(tmp_path / "r", AWKWARD)
    deskcheck(tmp_path, "mine", "r", "--out", "mined", "--tests", "PYTHONPATH=src pytest")
    rows = calls(tmp_path / "mined")
    assert {row["function"].partition(".")[0] for row in rows.values()} == {"five", "Countdown"}
    assert rows["five(2)"]["files"]["ns/lib/build/core.py"].startswith("fast = None\n")
    assert "def __iter__(self)" in rows["Countdown(2)"]["files"]["ns/lib/build/core.py"]
