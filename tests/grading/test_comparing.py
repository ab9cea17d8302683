"""Named tuples, ordered dicts, exception classes and arithmetic that is left undone."""

import pytest

from deskcheck.languages.python.values import agrees_with_claim
from deskcheck.sandbox.protocol import SCRIPT, Outcome
from tests.grading.support import graded
from tests.support import tag


@pytest.mark.parametrize(
    "code",
    [
        "P = namedtuple('P', 'x, y')",
        "P = collections.namedtuple('Point', field_names=['x', 'y'])",
        "FIELDS = 'x y'.split()\nP = namedtuple('P', FIELDS)",
        "P = NamedTuple('P', [('x', int), ('y', int)])",
        "class P(typing.NamedTuple):\n    x: int\n    y: int = 0",
        "def f(n):\n    class P(namedtuple('Base', 'x y')): pass",
    ],
)
def test_a_named_tuple_matches_by_field_name(code):
    answers = ["P(y=5, x=2)", "P(2, y=5)", "(2, 5)", "P(y=2, x=5)", "P(x=2, z=5)", "Q(x=2, y=5)"]
    verdicts = [graded(tag(f"[{answer}]"), "[(2, 5)]", code=code).verdict for answer in answers]
    assert verdicts == ["correct"] * 3 + ["wrong"] * 3


def test_the_standard_librarys_named_tuples_match_by_field_name():
    assert graded(tag("Match(size=2, a=0, b=1)"), "(0, 1, 2)").verdict == "correct"
    assert graded(tag("Match(size=0, a=1, b=2)"), "(0, 1, 2)").verdict == "wrong"


@pytest.mark.parametrize(
    ("answer", "code", "verdict"),
    [
        ("OrderedDict(b=2, a=1)", "d = OrderedDict()", "correct"),
        ("OrderedDict({'a': 1, 'b': 2})", "d = OrderedDict()", "wrong"),
        ("{'a': 1, 'b': 2}", "d = OrderedDict()", "correct"),
        ("OrderedDict(a=1, b=2)", "d = {}", "correct"),
    ],
)
def test_order_counts_only_between_two_ordered_dicts(answer, code, verdict):
    assert graded(tag(f"[{answer}]"), "[{'b': 2, 'a': 1}]", code=code).verdict == verdict


@pytest.mark.parametrize(
    ("name", "code", "raised"),
    [
        ("IOError", "", "OSError"),
        ("EnvironmentError", "", "OSError"),
        ("socket.error", "", "OSError"),
        ("Empty", "import queue", "Empty"),
        ("decimal.InvalidOperation", "", "InvalidOperation"),
        ("Bad", "class Base(ValueError): pass\nclass Bad(Base): pass", "Bad"),
        ("Bad", "Bad = KeyError", "KeyError"),
        ("IOError", "class IOError(Exception): pass", "IOError"),
    ],
)
@pytest.mark.parametrize("form", ["raises {}", "{}", "{}: x", "{}('x')"])
def test_an_exception_is_known_by_any_name_of_its_class(name, code, raised, form):
    answer = tag(form.format(name))
    assert graded(answer, f"raises {raised}", code=code).verdict == "correct"
    assert graded(answer, "raises TypeError", code=code).verdict == "wrong"


def test_a_data_set_may_say_ioerror():
    assert agrees_with_claim(Outcome(raises="OSError"), "raises IOError")
    assert not agrees_with_claim(Outcome(raises="KeyError"), "raises IOError")


@pytest.mark.parametrize(
    ("raw", "expected", "more"),
    [
        (tag("48271*69621"), "3360675291", {}),
        (tag("assert f(7) == [6 * 7]"), "[42]", {}),
        ("\\boxed{6 \\times 7}", "42", {}),
        ("RESULT 6 * 7", "42", {"pattern": "RESULT (.*)"}),
        (tag("'a' * 3"), "'aaa\\n'", {"entry_point": SCRIPT}),
    ],
)
def test_an_unevaluated_value_is_correct_but_never_exact_or_strict(raw, expected, more):
    grade = graded(raw, expected, **more)
    assert (grade.verdict, grade.exact, grade.strict) == ("correct", False, False)
