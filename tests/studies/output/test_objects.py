"""Results that are no literals: each is asked, and is accepted however people write it."""

import sys
from dataclasses import replace

import pytest

from deskcheck.pipeline.rows import question_row, read_question
from deskcheck.records import Exclusion, Response, Turn, Verdict
from deskcheck.studies import STUDIES
from deskcheck.studies.grading import grade
from tests.support import problem, tag

PLAIN = """
import collections, dataclasses, datetime as dt, enum, itertools, pathlib, types

@dataclasses.dataclass
class Point:
    x: int
    y: int

class Version:
    __slots__ = ("parts",)
    def __init__(self, text): self.parts = tuple(map(int, text.split(".")))
    def __repr__(self): return "<Version('%d.%d')>" % self.parts

class Turned:
    def __init__(self, x, y): self.y, self.x = y, x
class Secret:
    def __init__(self, text): self.__text = text
    def __repr__(self): return f"<Secret {self.__text}>"
@dataclasses.dataclass
class Size:
    wide: int
    high: int = 0
class Recent(collections.OrderedDict):
    def touched(self, key):
        self.move_to_end(key)
        return self
class Box: pass
class Stack(list): pass
class Fraction:
    def __init__(self): self.top, self.bottom = 1, 2
class Colour(enum.Enum): RED = 1; BLUE = 2
class Right(enum.Flag): READ = 1; WRITE = 2

async def later(): return [1]
async def ticks():
    yield 1
    yield 2
def failing():
    yield 1
    raise KeyError
def reused():
    row = []
    for n in range(2):
        row.append(n)
        yield row
def f(value): return value
"""
NUMERIC = "import numpy as np, pandas as pd\ndef f(value): return value"
TWENTY = ", ".join(map(str, range(20)))

# The call's argument, its text, right answers and wrong ones.
OF_PLAIN = [
    (
        "Point(1, 2)",
        "Point(x=1, y=2)",
        ["Point(y=2, x=1)", "Point(1, 2)"],
        ["Point(2, 1)", "(1, 2)"],
    ),
    ("Turned(1, 2)", "Turned(y=2, x=1)", ["Turned(1, 2)"], ["Turned(2, 1)"]),
    ("Size(1)", "Size(wide=1, high=0)", ["Size(1)"], ["Size(1, 1)", "Size(0, 1)"]),
    (
        "Secret('a  b')",
        "Secret(_Secret__text='a  b')",
        ["Secret(__text='a  b')", "<Secret a  b>"],
        ["<Secret a b>"],
    ),
    ("Recent(a=1, b=2).touched('a')", "Recent({'b': 2, 'a': 1})", [], ["Recent({'b': 1, 'a': 2})"]),
    ("__import__('http').HTTPStatus(404)", "404", ["HTTPStatus.NOT_FOUND"], ["HTTPStatus.OK"]),
    ("[Box(), 1]", "[Box(), 1]", ["[Box(),1]"], ["[Box, 1]", "[Stack(), 1]"]),
    (
        "[Version('1.2')]",
        "[Version(parts=(1, 2))]",
        ["[<Version('1.2')>]", '[Version("1.2")]'],
        ["[<Version('1.3')>]", "['1.2']"],
    ),
    ("Stack([1, 2])", "Stack([1, 2])", ["[1, 2]"], ["[2, 1]"]),
    ("Fraction()", "Fraction(top=1, bottom=2)", ["Fraction(bottom=2, top=1)"], ["0.5"]),
    ("types.SimpleNamespace(a=1)", "namespace(a=1)", ["SimpleNamespace(a=1)"], ["{'a': 1}"]),
    (
        "{Colour.RED: 1}",
        "{Colour.RED: 1}",
        ["{<Colour.RED: 1>: 1}"],
        ["{Colour.BLUE: 1}", "{1: 1}"],
    ),
    ("Right(3)", "Right(3)", ["<Right.READ|WRITE: 3>"], ["Right.READ"]),
    (
        "dt.date(2024, 2, 29)",
        "datetime.date(2024, 2, 29)",
        ["date(year=2024, month=2, day=29)"],
        ["datetime(2024, 2, 29)", "'2024-02-29'"],
    ),
    (
        "dt.datetime(2024, 1, 1, 12, tzinfo=dt.timezone.utc)",
        "datetime.datetime(2024, 1, 1, 12, 0, tzinfo=datetime.timezone.utc)",
        ["datetime(2024, 1, 1, 12, 0, 0, tzinfo=timezone.utc)"],
        [
            "datetime(2024, 1, 1, 12)",
            "datetime(2024, 1, 1, 13, tzinfo=timezone(timedelta(hours=1)))",
        ],
    ),
    (
        "dt.timedelta(hours=25)",
        "datetime.timedelta(days=1, seconds=3600)",
        ["timedelta(hours=25)"],
        ["25"],
    ),
    ("pathlib.Path('a') / 'b'", "PosixPath('a/b')", ["Path('a/b')", "'a/b'"], ["Path('a')"]),
    ("map(abs, [-1, 2])", "iter([1, 2])", ["[1, 2]"], ["[1]", "[1, 2, 3]", "[1, ...]", "(1, 2)"]),
    (
        "itertools.count()",
        f"iter([{TWENTY}, ...])",
        [f"[{TWENTY}, ...]", f"[{TWENTY}]", f"[{TWENTY}, 20, 21]"],
        ["[0, 1, 2, ...]", f"[1, {TWENTY}]"],
    ),
    (
        "itertools.groupby('aab')",
        "iter([('a', iter(['a', 'a'])), ('b', iter(['b']))])",
        ["[('a', ['a', 'a']), ('b', ['b'])]"],
        ["[('a', []), ('b', [])]"],
    ),
    ("[1, 2]", "[1, 2]", [], ["iter([1, 2])", "[1, ...]"]),
    ("failing()", "raises KeyError", [], ["[1]"]),
    ("later()", "[1]", [], ["None"]),
    ("ticks()", "iter([1, 2])", ["[1, 2]"], ["[1]"]),
]
OF_NUMERIC = [
    ("np.sum([1, 2])", "3", ["np.int64(3)"], ["4"]),
    ("np.float32(0.1)", "0.1", ["np.float32(0.1)"], ["0.2"]),
    (
        "pd.Timestamp(2020, 1, 6)",
        "Timestamp('2020-01-06 00:00:00')",
        ["pd.Timestamp('2020-01-06')", "Timestamp(2020, 1, 6)"],
        ["Timestamp('2020-01-06 00:00:01')"],
    ),
    ("np.all([1])", "True", ["np.True_"], ["False"]),
    (
        "np.array([[1, 2]], dtype='int32')",
        "array([[1, 2]])",
        ["[[1, 2]]", "np.array([[1, 2]], dtype=np.int32)", "array([[1, 2]], dtype=int32)"],
        ["[1, 2]"],
    ),
    ("np.ones(1) / 3", "array([0.3333333333333333])", ["array([0.33333333])"], ["array([0.3])"]),
    (
        "pd.Series([1, 2], index=['a', 'b'])",
        "Series([1, 2], index=['a', 'b'])",
        ["{'a': 1, 'b': 2}", "a    1\nb    2\ndtype: int64", "pd.Series({'a': 1, 'b': 2})"],
        ["[1, 2]", "{'b': 2, 'a': 1}"],
    ),
    (
        "pd.DataFrame({'x': [1, 23], 'y': [4.5, None]})",
        "DataFrame({'x': [1, 23], 'y': [4.5, nan]})",
        [
            "pd.DataFrame({'x': [1, 23], 'y': [4.5, np.nan]}, index=[0, 1])",
            "x y\n0 1 4.5\n1 23 NaN",
        ],
        ["DataFrame({'x': [1, 23], 'y': [4.5, nan]}, index=[1, 2])"],
    ),
]


def asked(context, code, argument):
    one = problem("p", code, argument)
    if code is NUMERIC:
        one = replace(one, program=replace(one.program, environment=f"python:{sys.executable}"))
    [made] = STUDIES["output"].questions([one], STUDIES["output"].options(), context)
    return made


@pytest.mark.parametrize(
    ("code", "argument", "text", "right", "wrong"),
    [*((PLAIN, *row) for row in OF_PLAIN), *((NUMERIC, *row) for row in OF_NUMERIC)],
    ids=[row[0] for row in OF_PLAIN + OF_NUMERIC],
)
def test_a_value_is_asked_and_graded(context, execute, code, argument, text, right, wrong):
    question = asked(context, code, argument)
    assert question.expected == text

    def is_right(answer):
        response = Response((Turn("", "", tag(answer)),))
        return grade(STUDIES["output"], question, response, execute).verdict is Verdict.CORRECT

    assert list(filter(is_right, [text, *right, *wrong])) == [text, *right]


@pytest.mark.parametrize(
    ("argument", "detail"),
    [
        ("[f]", "type function"),
        ("Point(1, __import__('re').match('a', 'a'))", "type re.Match"),
        ("__import__('io').StringIO('a')", "StringIO"),
        ("reused()", "changes after it is yielded"),
    ],
)
def test_what_is_excluded_names_its_type(context, argument, detail):
    made = asked(context, PLAIN, argument)
    assert isinstance(made, Exclusion) and detail in made.detail


def test_the_prompt_says_how_to_write_it_and_a_literals_prompt_is_as_it_was(context):
    assert "first 20" in asked(context, PLAIN, "iter([1])").messages[0]["content"]
    assert "Write" not in asked(context, PLAIN, "[1]").messages[0]["content"]


def test_a_repr_that_leaves_items_out_is_not_accepted(context):
    assert "repr" not in asked(context, NUMERIC, "np.arange(2000)").details


@pytest.mark.parametrize(
    ("truth", "right", "wrong"),
    [
        ("(2 / 3, 2e-05)", "(0.666667, 0.00002)", "(0.666667, 0)"),
        ("1 / 3002", "0.000333111", "0.000333"),
        ("1e12 / 7", "142857142857.14", "142857000000"),
        ("__import__('math').sin(3.141592653589793)", "0.0", "0.001"),
        ("1798623629.0", "1798623629", "1798623629.001"),
    ],
)
def test_a_rounded_float_is_judged_by_its_own_size(context, execute, truth, right, wrong):
    one = problem("p", "def f(x): return x", truth)
    one = replace(one, program=replace(one.program, rounded=True, setup="pass"))
    [made] = STUDIES["output"].questions([one], STUDIES["output"].options(), context)
    stored = read_question(question_row(made, "ours", "output"))
    grades = [
        grade(STUDIES["output"], stored, Response((Turn("", "", tag(a)),)), execute)
        for a in (right, wrong)
    ]
    assert [one.verdict for one in grades] == [Verdict.CORRECT, Verdict.WRONG]
