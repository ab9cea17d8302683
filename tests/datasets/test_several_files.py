"""Users' programs with several files, set-up lines, further columns and an environment."""

import json
import os
import sys

import pytest

from deskcheck.datasets import DatasetEntry, load
from deskcheck.datasets.environments import contents
from deskcheck.pipeline.plans import Recipe
from deskcheck.pipeline.rows import question_row
from deskcheck.pipeline.work import Part
from deskcheck.records import Question
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import Request, SandboxError
from deskcheck.studies import STUDIES
from tests.support import ENVIRONMENT

COUNTER = (
    "class Counter:\n    n = 0\n    def add(self, k):\n        self.n += k\n        return self.n"
)


def data(tmp_path, *rows, **entry):
    (tmp_path / "ours.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return load(DatasetEntry(format="programs", path=tmp_path / "ours.jsonl", **entry))


def part(dataset, execute, study="output"):
    return Part(Recipe("ours", dataset.digest, study, STUDIES[study].options()), dataset).within(
        execute
    )


def test_rows_of_one_problem_may_differ_in_their_set_up_alone(tmp_path, context, execute):
    row = {"id": "c", "code": COUNTER, "entry_point": "c.add", "input": "2"}
    setups = ["c = Counter()", "c = Counter()\r\nc.add(5)"]
    dataset = data(tmp_path, *({**row, "setup": setup} for setup in setups))
    first, second = part(dataset, execute).make(context)
    assert (first.expected, second.expected) == ("2", "7")
    assert "c.add(5)" in second.messages[0]["content"]
    others = [
        e for e in part(dataset, execute, "tiers").make(context) if not isinstance(e, Question)
    ]
    assert any("one set-up" in excluded.reason for excluded in others)


def test_files_are_modules_with_names_of_their_own(tmp_path, context, execute):
    files = {"pkg/a.py": "K = 2\ndef g(n): return n * K", "pkg/b.py": "from .a import g\nK = 5"}
    code = "from pkg import b\nK = 100\ndef f(n): return b.g(n) + b.K + K"
    script = "import pkg.a\nif __name__ == '__main__': print(pkg.a.g(int(input())))"
    dataset = data(
        tmp_path,
        {"id": "f", "files": files, "code": code, "input": "1"},
        {
            "id": "s",
            "files": json.dumps(files),
            "code": script,
            "entry_point": "__main__",
            "input": "4",
        },
        {"id": "bad", "files": {"../a.py": "x = 1"}, "code": code, "input": "1"},
    )
    bad, function, printed = part(dataset, execute).make(context)
    assert (function.expected, printed.expected) == ("107", "'8\\n'")
    assert "row 3" in bad.detail.replace("line", "row") and "../a.py" in bad.detail


def test_a_file_in_a_folder_brings_the_files_that_it_imports(tmp_path, context, execute):
    (tmp_path / "helpers.py").write_text(
        'def twice(n):\n    """>>> twice(4)\n    8"""\n    return 2 * n'
    )
    (tmp_path / "unused.py").write_text("def g(): return 1\nprint(g())")
    (tmp_path / "app.py").write_text(
        "from helpers import twice\ndef f(n): return twice(n)\nprint(f(4))"
    )
    dataset = load(DatasetEntry(format="programs", path=tmp_path, ids=["app"]))
    [question] = part(dataset, execute).make(context)
    assert question.expected == "8" and "8" not in question.messages[0]["content"]
    assert "unused" not in question.messages[0]["content"]


def test_further_columns_name_the_plan_but_neither_the_run_nor_a_question(
    tmp_path, context, execute
):
    row = {"id": "d", "code": "def f(n): return 2 * n", "input": "1"}
    bare = part(data(tmp_path, row, {**row, "input": "2"}), execute)
    more = [
        {**row, "Source": "lab", "level": 1},
        {**row, "input": "2", "source": "lab", "level": 2},
    ]
    described = part(data(tmp_path, *more), execute)
    assert [json.loads(q.metadata) for q in described.make(context)] == [
        {"source": "lab", "level": level} for level in (1, 2)
    ]
    made_up = [
        q
        for q in part(described.data, execute, "robustness").make(context)
        if isinstance(q, Question)
    ]
    assert {q.metadata for q in made_up if q.case.input not in "12"} == {'{"source": "lab"}'}

    class Empty:
        name_of = exists = staticmethod(lambda *_: None)

    assert bare.recipe.id == described.recipe.id
    assert bare.recipe.plan(ENVIRONMENT, Empty) != described.recipe.plan(ENVIRONMENT, Empty)
    ids = [
        [question_row(q, "", "output")["question_id"] for q in p.make(context)]
        for p in (bare, described)
    ]
    assert ids[0] == ids[1]


def test_a_virtual_environment_gives_its_packages_loaded_once_and_nothing_else(tmp_path, execute):
    code = "import sys\nBEFORE = 'numpy' in sys.modules\nimport numpy\n"
    code += "def f(path): return open(path).read() if path else BEFORE"
    row = {"id": "n", "code": code, "input": "''"}
    [plain], [ours] = data(tmp_path, row).problems, data(tmp_path, row, python=sys.prefix).problems
    requests = [plain.program.request("''"), ours.program.request("''")]
    lacking, loaded, secret = execute(
        [*requests, ours.program.request(repr(str(tmp_path / "ours.jsonl")))]
    )
    assert (lacking.raises, loaded.value, secret.value) == ("ModuleNotFoundError", "True", None)
    assert "numpy-" in contents(ours.program.environment, execute)


def test_an_installed_package_never_supplies_what_a_listing_leaves_out(execute):
    code = "# ---- file: packaging/ours.py ----\ndef f():\n    import packaging.version"
    [outcome] = execute([Request(code, "f", "", environment=f"python:{sys.executable}")])
    assert outcome.raises == "ModuleNotFoundError"


@pytest.mark.parametrize(
    ("environment", "message"),
    [("image:any", "cannot be used in the local sandbox"), ("python:/bin/sh", "no Python at")],
)
def test_an_environment_that_cannot_be_used_is_refused(execute, environment, message):
    with pytest.raises(SandboxError, match=message):
        contents(environment, execute)


def test_an_image_is_used_beside_the_sandboxes_own():
    if not (image := os.environ.get("DESKCHECK_SANDBOX_IMAGE")):
        pytest.skip("needs Docker, and an image in DESKCHECK_SANDBOX_IMAGE")
    code = "import sys\ndef f(): return sys.prefix"
    names = [f"python:{sys.executable}", f"image:{image}"]
    with open_sandbox("auto") as sandbox:
        outcomes = sandbox.execute([Request(code, "f", "", environment=name) for name in names])
    assert [outcome.value == repr(sys.prefix) for outcome in outcomes] == [True, False]


def test_columns_that_only_share_our_names_stay_metadata(tmp_path, context, execute):
    row = {"id": "d", "code": "def f(n): return n", "input": "1"}
    theirs = {"files": {"n": 3}, "setup": "pip install foo==1"}
    dataset = data(tmp_path, row | theirs)
    [question] = part(dataset, execute).make(context)
    assert (dataset.digest, json.loads(question.metadata)) == (data(tmp_path, row).digest, theirs)


def test_files_may_be_a_python_dict_but_may_not_hold_a_second_main(tmp_path, context, execute):
    row = {"code": "import u\ndef f(x): return u.g(x)", "input": "3"}
    files = {"u.py": "def g(x): return 2"}
    rows = {"id": "a", "files": repr(files)}, {"id": "b", "files": {"main.py": "x = 1", **files}}
    refused, asked = part(data(tmp_path, *(row | one for one in rows)), execute).make(context)
    assert (asked.expected, refused.reason) == ("2", "the row has two main files")
