import math
import pickle
import random

import pytest

import deskcheck
from deskcheck.errors import BadInput
from deskcheck.languages import language_of
from deskcheck.languages.python.listings import listing
from deskcheck.languages.python.values import read_value
from deskcheck.pipeline.plans import Plan, write_plan
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.records import Verdict
from deskcheck.sandbox.protocol import SCRIPT
from deskcheck.settings import parse
from deskcheck.store.files import Store
from deskcheck.studies.hunt import STUDY
from deskcheck.studies.hunt.options import Options
from deskcheck.studies.hunt.search import Hunt, for_others
from deskcheck.studies.tools.styles import ToolStyle
from tests.support import ENVIRONMENT, ask_scripted, oracle, problem, tag

REMAINDERS = problem(
    "p",
    "def f(xs, k):\n    total = 0\n    for x in xs:\n        total += x % k\n    return total",
    "[14, 3, 25, 8], 4",
)


def truncates(question):
    xs, k = read_value(question.case.input)
    return bool(k) and sum(int(math.fmod(x, k)) for x in xs) != sum(x % k for x in xs)


def hunted(execute, given, is_wrong, tools=None, **options):
    """The questions as they were asked, and the first sample of each side of each find."""
    options = Options(**{"rewrites": (), **options})
    hunt = Hunt.of(given, options, options.styles[0], tools, 0, execute)
    asked, verdicts = [], []
    while questions := hunt.step(verdicts, execute):
        said = map(is_wrong, questions)
        verdicts = [{True: Verdict.WRONG, False: Verdict.CORRECT}.get(one, one) for one in said]
        asked += questions
        hunt = pickle.loads(pickle.dumps(hunt))  # noqa: S301  # as between rounds
    record = list(hunt.record())
    assert {(q.messages[0]["content"], q.salt) for q in record} == {
        (q.messages[0]["content"], q.salt) for q in asked
    }
    finds = {}
    for question in record:
        if "weakness" in question.details and question.details["sample"] == 0:
            finds.setdefault(question.details["weakness"], {})[question.details["side"]] = question
    return asked, list(finds.values())


def test_a_planted_weakness_is_found_shrunk_paired_and_explained(execute):
    asked, [find, *_] = hunted(execute, REMAINDERS, truncates)
    failing, passing = find["failing"], find["passing"]
    assert truncates(failing)
    assert not truncates(passing)
    assert len(read_value(failing.case.input)[0]) == 1
    assert abs(len(failing.case.input) - len(passing.case.input)) <= 1
    assert any("`x % k`" in one and "negative" in one for one in failing.details["operations"])
    assert sum(question.case == failing.case for question in asked) >= 4
    assert len({(q.messages[0]["content"], q.salt) for q in asked}) == len(asked) <= 40
    assert for_others(failing).salt not in {question.salt for question in asked}
    assert for_others(asked[0]) is None


def test_the_same_verdicts_give_the_same_hunt(execute):
    first, second = (hunted(execute, REMAINDERS, truncates, budget=20) for _ in range(2))
    assert first == second


def test_calls_stay_within_the_size_and_the_steps_of_the_examples(execute):
    code = "def f(n, s):\n    for _ in range(n):\n        s = s[1:] + s[:1]\n    return s"
    asked, finds = hunted(execute, problem("p", code, "9, 'pear tree'"), lambda _: False)
    values = [read_value(question.case.input) for question in asked]
    assert (len(asked), finds) == (37, [])  # the rest could confirm no failure
    assert all(n <= 9 and len(s) <= 9 for n, s in values)
    assert min(n for n, _ in values) < 0
    assert "" in {s for _, s in values}


def test_bad_luck_and_unreadable_answers_are_no_finds(execute):
    luck, seen = random.Random(0), set()

    def wrong_once(question):
        first = question.case.input not in seen
        seen.add(question.case.input)
        return first and luck.random() < 0.5

    assert hunted(execute, REMAINDERS, wrong_once)[1] == []
    assert hunted(execute, REMAINDERS, lambda _: Verdict.UNPARSED, budget=10)[1] == []


def test_a_branch_behind_a_guard_is_reached_and_named(execute):
    code = "def f(s):\n    if s.isdigit():\n        s = s[::-1]\n    return s + '!'"
    given = problem("p", code, "'pear tree'")
    _, [find] = hunted(execute, given, lambda q: read_value(q.case.input).isdigit())
    assert len(read_value(find["failing"].case.input)) == 1
    assert find["failing"].details["lines"] == [3]


def test_a_misleading_rewrite_is_paired_with_the_original_on_the_same_input(execute):
    rewrites = ("dead_code", "misleading_names")
    _, [find] = hunted(
        execute, REMAINDERS, lambda q: q.case.program.variant == rewrites[1], rewrites=rewrites
    )
    failing, passing = find["failing"].case, find["passing"].case
    assert (failing.program.variant, passing.program.variant) == ("misleading_names", "original")
    assert failing.input == passing.input


def test_a_model_that_is_never_right_has_one_find_for_each_ending_and_no_partner(execute):
    asked, finds = hunted(execute, REMAINDERS, lambda _: True)
    assert {tuple(find) for find in finds} == {("failing",)}
    assert len({find["failing"].case.outcome.raises for find in finds}) == len(finds)
    assert len(asked) <= 40


def test_a_script_keeps_its_counts_and_a_style_its_tools(execute):
    code = "n = int(input())\nxs = input().split()\nprint(n == len(xs))"
    given = problem("p", code, repr("4\n14 9 27 3\n"), entry_point=SCRIPT)
    tools = ToolStyle(name="direct", tools=["python"])
    asked, _ = hunted(execute, given, lambda q: "9" in q.case.input, tools, budget=20)
    assert {(q.expected, q.style) for q in asked} == {(repr("True\n"), "direct+python")}


def test_what_cannot_be_hunted_is_excluded_and_not_asked(execute, context):
    broken = problem("broken", "def f(:", "1")
    made = list(STUDY.questions([broken, REMAINDERS], Options(), context))
    assert [(one.problem, one.reason) for one in made] == [("broken", "the program does not load")]
    assert hunted(execute, broken, truncates) == ([], [])


@pytest.mark.parametrize(
    ("given", "message"), [({"budget": 2}, "budget"), ({"rewrites": ["mixx"]}, 'mean "mix"')]
)
def test_bad_options_are_refused(given, message):
    with pytest.raises(BadInput, match=message):
        parse(Options, given, "hunt")


AWKWARD = """\
from __future__ import annotations

class Box:
    def __init__(self, len: int = 1 + 1):
        self.items = [len] * 2

def f(s, i):
    box = Box()
    box.items[i] += 1
    match box.items:
        case [2, 1 + 0j] | [*_]:
            del box.items[0:i]
    print(f"{s[:i]!r:>{i + 9}}", *s.split(s[:0] or None))
    return (yield_ := [c for c in s if c not in "ab"]), s.strip(s[:0])
"""


@pytest.mark.parametrize(
    ("code", "shift"), [(AWKWARD, 0), (listing({"other.py": "x = 1 % 2", "main.py": AWKWARD}), 4)]
)
def test_operations_are_named_by_what_they_meet(execute, code, shift):
    given = problem("p", code, "'a b', -1")
    kit = language_of(given.program).input_kit(given)
    negative, far = kit.operations(["'a b', -1", "'a b', 2"], execute)
    assert (9 + shift, "in `box.items[i]`, `i` is negative") in negative - far
    assert (9 + shift, "in `box.items[i]`, `i` is past the end of `box.items`") in far - negative
    assert (14 + shift, "in `s.strip(s[:0])`, `s[:0]` is empty") in negative


def test_a_wrong_value_is_not_shrunk_to_a_missed_exception(execute):
    def gives_the_first(question):
        xs = read_value(question.case.input)
        return not xs or xs[0] != xs[-1]

    given = problem("p", "def f(xs):\n    return xs[-1]", "[4, 9, 2, 7]")
    _, finds = hunted(execute, given, gives_the_first)
    assert 2 in [len(read_value(find["failing"].case.input)) for find in finds]


@pytest.mark.parametrize(
    ("code", "text", "said", "unsaid"),
    [
        ("def f(n):\n    n //= 10\n    return n", "-1", "in `n //= 10`, `n` is negative", "equals"),
        (
            "def f(d):\n    return d['b']",
            "{'a': 1}",
            "in `d['b']`, `'b'` is no key of `d`",
            "not in",
        ),
        ("def f(xs):\n    return 3 in xs, xs * 3", "[1, 2]", "`3 in xs` is False", "not in"),
        (
            "def f(xs):\n    return xs[0] + f(xs[1:]) if xs else -7",
            "[50, 7, 2]",
            "in `xs[0] + f(xs[1:])`, `f(xs[1:])` is negative",
            "`f(xs[1:])` equals",
        ),
    ],
)
def test_what_is_said_of_an_operation_is_true_and_to_the_point(execute, code, text, said, unsaid):
    given = problem("p", code, text)
    [met] = language_of(given.program).input_kit(given).operations([text], execute)
    assert (2, said) in met
    assert not any(unsaid in words for _, words in met)


def test_a_program_whose_examples_all_run_too_long_is_listed(execute, context):
    slow = problem("slow", "def f(n):\n    while n:\n        n -= 1\n    return n", "150000")
    [left_out] = STUDY.questions([slow], Options(), context)
    assert "too long" in left_out.reason
    assert hunted(execute, slow, truncates) == ([], [])


def test_a_hunt_that_is_stopped_keeps_what_it_has_confirmed(execute):
    options = Options(rewrites=())
    hunt, verdicts = Hunt.of(REMAINDERS, options, options.styles[0], None, 0, execute), []
    for _ in range(4):  # it explores, confirms twice, and begins to shrink
        verdicts = [Verdict.WRONG] * len(hunt.step(verdicts, execute))
    assert sum(question.details.get("side") == "failing" for question in hunt.record()) == 4


def test_an_unreadable_answer_tells_nothing_of_whether_a_weakness_transfers(tmp_path, execute):
    def weak(asked):
        return tag("'no'") if asked.question.details.get("side") == "failing" else oracle(asked)

    options = Options(rewrites=())
    hunt, verdicts = Hunt.of(REMAINDERS, options, options.styles[0], None, 0, execute), []
    while asked := hunt.step(verdicts, execute):
        verdicts = [Verdict.WRONG if truncates(q) else Verdict.CORRECT for q in asked]
    record = [question for question in hunt.record() if "weakness" in question.details]
    others = {"same": weak, "sound": oracle, "lost": lambda _: tag("'no'"), "mute": lambda _: "Hm."}
    store, models = Store(tmp_path), {name: RunModel(name, {name: 1}) for name in ("m", *others)}
    run = Run(store, "test", [], models.values(), {}, ENVIRONMENT)
    run.start()
    for name, model in {"m": weak, **others}.items():
        plan = Plan(name, "ours", ":hunt" if name == "m" else ":transfer", about=name)
        write_plan(store, plan, record if name == "m" else map(for_others, record))
        run.list_plan(plan)
        ask_scripted(run, models[name], plan, model, execute)
    found = "SELECT DISTINCT other_model, failure_rate, transfers FROM weakness_transfer ORDER BY 1"
    assert deskcheck.connect(tmp_path).sql(found).fetchall() == [
        ("lost", 1, False),
        ("mute", None, None),
        ("same", 1, True),
        ("sound", 0, False),
    ]
