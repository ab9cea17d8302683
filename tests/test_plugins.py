"""Plain files that a sweep names, through the commands."""

import re

import pytest

from deskcheck import datasets, registry
from deskcheck.errors import BadInput
from deskcheck.plugins import Grade, Verdict
from deskcheck.sweep import read_sweep
from tests.command import deskcheck, doubling_programs, sql, write_sweep
from tests.test_python_page import BLOCKS

WILL_RAISE = BLOCKS[-2]
# A language of its own: `twice 4` runs the words of `twice` on a stack, and numbers are written #8.
STACK = '''
from deskcheck.plugins import Example, Format, Language, Problem, Program, Request, Unreadable

MACHINE = """
def run(words, start):
    stack = [start]
    for word in words.split():
        top = stack.pop()
        stack += [top, top] if word == "dup" else [top + stack.pop()]
    print(f"#{stack.pop()}")
"""

class Stack(Language):
    title, fence = "Stack", "stack"

    def call(self, entry_point, input):
        return f"{entry_point} {input}"

    def request(self, program, input):
        return Request(MACHINE, "run", f"{program.code!r}, {input}")

    def read_value(self, text):
        if not text.removeprefix("#").isdecimal():
            raise Unreadable(text)
        return int(text.removeprefix("#"))

def read(path, limits):
    for line in path.read_text().splitlines():
        name, code, given, stated = line.split(";")
        yield Problem(Program(name, code, name, name), (Example(given, stated or None),))

LANGUAGE, FORMAT = Stack(), Format("stack programs", read, language="stack")
'''
ENGINE = """
from deskcheck.plugins import Completion, Engine

class Guesser(Engine):
    async def start(self): ...
    async def close(self): ...

    async def complete(self, messages, seed):
        stack = "as a Stack literal" in messages[-1]["content"]
        return Completion(text="It is [ANSWER]#08[/ANSWER]." if stack else "[ANSWER]no[/ANSWER]")

ENGINE = Guesser
"""


@pytest.fixture(autouse=True)
def _no_file_outlives_its_test():
    yield
    registry.FILES.clear()


def sweep_with(folder, files, **keys):
    for name, text in files.items():
        (folder / name).write_text(text)
    keys = {"datasets": ["starter"], "models": [{"model": "org/m"}], **keys}
    return folder / write_sweep(folder, plugins=list(files), **keys)


@pytest.mark.long
def test_files_add_a_study_a_language_a_format_and_an_engine_beside_a_broken_one(tmp_path):
    (tmp_path / "words.txt").write_text("twice;dup +;4;8\nsame;dup;5;\nempty;+;1;\nlie;dup;1;7\n")
    files = {"will_raise.py": WILL_RAISE, "stack.py": STACK, "guesser.py": ENGINE}
    sweep = sweep_with(
        tmp_path,
        files | {"broken.py": "\nimport not_installed"},
        datasets=[doubling_programs(tmp_path, 2), {"format": "stack", "path": "words.txt"}],
        studies=["will_raise", "output"],
        models=[{"model": "m", "engine": "guesser"}],
        diagnose=True,
        traces=True,
    )
    assert "broken.py, line 2 is broken" in deskcheck(tmp_path, "run", sweep).stderr
    stack = sql(tmp_path, "FROM results WHERE language = 'stack' ORDER BY problem")
    assert [(row["problem"], row["expected"], row["verdict"]) for row in stack] == [
        ("empty", "raises IndexError", "wrong"),
        ("same", "#5", "wrong"),
        ("twice", "#8", "correct"),
    ]
    assert "```stack\ntwice 4\n```" in stack[-1]["prompt"]
    assert sql(tmp_path, "SELECT problem FROM exclusions") == [{"problem": "lie"}]
    shown = deskcheck(tmp_path, "show", stack[1]["id"]).stdout
    assert "dup" in shown and "same(5)" not in shown and "only Python is traced" in shown
    [asked] = sql(tmp_path, "SELECT min(id) AS id FROM results WHERE study = 'will_raise'")
    assert "raise an exception?" in deskcheck(tmp_path, "show", asked["id"]).stdout

    (tmp_path / "will_raise.py").write_text(WILL_RAISE.replace("answer == q", "answer != q"))
    (tmp_path / "stack.py").write_text(STACK + "Stack.same_value = lambda _, n, *a, **k: n == 8")
    assert "the store has all its first answers" in deskcheck(tmp_path, "run", sweep).stderr
    scores = sql(tmp_path, "SELECT accuracy FROM accuracy WHERE study = 'will_raise' ORDER BY 1")
    assert scores == [{"accuracy": 0}, {"accuracy": 1}]
    verdicts = sql(tmp_path, "SELECT verdict FROM results WHERE problem = 'same' ORDER BY 1")
    assert verdicts == [{"verdict": "correct"}, {"verdict": "wrong"}]
    assert "will_raise: unknown study" in deskcheck(tmp_path, "regrade", status=1).stderr


@pytest.mark.parametrize(
    ("files", "study", "cause"),
    [
        ({"ours.py": "x = 1\nraise SystemExit(3)"}, "ours", "ours.py, line 2 is broken"),
        ({"ours.py": "def f(:"}, "ours", "ours.py is broken: SyntaxError"),
        ({"ours.py": "study = None"}, "ours", "ours.py defines no STUDY"),
        ({"ours.py": "STUDY = 3"}, "ours", "its study is not an instance of Study"),
        ({"output.py": WILL_RAISE}, "output", '"output" is a built-in study; rename the file'),
    ],
)
def test_a_file_that_cannot_give_its_study_is_named(tmp_path, files, study, cause):
    with pytest.raises(BadInput, match=re.escape(cause)):
        read_sweep(sweep_with(tmp_path, files, studies=[study]))


def test_a_format_that_fails_is_named_with_its_line(tmp_path):
    text = "from deskcheck.plugins import Format\nFORMAT = Format('', lambda *_: int('x'))"
    sweep = sweep_with(tmp_path, {"ours.py": text}, datasets=[{"format": "ours", "path": "."}])
    with pytest.raises(BadInput, match=r"ours\.py, line 2 is broken: ValueError"):
        datasets.load(*read_sweep(sweep).datasets)


@pytest.mark.parametrize("arguments", [("correct",), (Verdict.CORRECT, 2)])
def test_a_grade_that_could_not_be_stored_fails_in_its_grader(arguments):
    with pytest.raises(TypeError, match="a Grade takes a Verdict"):
        Grade(*arguments)


def test_a_missing_file_is_refused(tmp_path):
    sweep = sweep_with(tmp_path, {"ours.py": ""})
    (tmp_path / "ours.py").unlink()
    with pytest.raises(BadInput, match=r"cannot read the plugin .*ours\.py"):
        read_sweep(sweep)


BREAKS_OFF = """
from dataclasses import replace
from deskcheck.plugins import Study

def talk(problems, options, context):
    return (replace(made, interactive=True) for made in questions(problems, options, context))

STUDY = Study(Options, talk, grade, follow_up=lambda *_: 1 / 0)
"""


def test_a_study_that_raises_in_mid_sweep_stops_no_other(tmp_path):
    files = {
        "no_turn.py": WILL_RAISE + BREAKS_OFF,
        "no_plan.py": WILL_RAISE.replace("list(own_cases(problem, execute))", "[][7]"),
        "guesser.py": ENGINE,
    }
    sweep = sweep_with(
        tmp_path,
        files,
        datasets=[doubling_programs(tmp_path, 2)],
        studies=["no_turn", "no_plan", "output"],
        models=[{"model": "m", "engine": "guesser"}],
    )
    said = deskcheck(tmp_path, "run", sweep, status=1).stderr
    assert "no_turn study could not write the next turn: ZeroDivisionError" in said
    assert re.search(r'no_plan.py", line \d+, in cases_of', said)
    assert sql(tmp_path, "SELECT study, n, failed FROM accuracy ORDER BY 1") == [
        {"study": "no_turn", "n": 0, "failed": 2},
        {"study": "output", "n": 2, "failed": 0},
    ]
