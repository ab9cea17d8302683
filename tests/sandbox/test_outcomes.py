import json
import random

import pytest

from deskcheck.records import Example, Exclusion, Program
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import SCRIPT, Limits, Request
from deskcheck.truth import settle

UNSTABLE = "value has no stable text"
# Their reprs hold addresses, which is what the cases warn of; their texts do not.
NOW_WRITTEN = {
    "returns-generator": {"returns": "iter([0, 1, 2])"},
    "returns-object": {"returns": "[1, Box()]"},
}
IDENTITY = """
from collections import *
from decimal import Decimal
from fractions import Fraction
class Liar(int):
    __repr__ = lambda self: '1'
    __eq__ = lambda self, other: True
class Meta(type):
    __hash__ = lambda self: hash(int)
    __eq__ = lambda self, other: True
class Disguised(metaclass=Meta):
    __repr__ = lambda self: '1'
def cycle():
    xs = []
    xs.append(xs)
    return xs
def nest(n):
    return [nest(n - 1)] if n else 0
def moved():
    d = OrderedDict(a=1, b=2)
    d.move_to_end('a')
    return d
def f(x):
    return x
"""


def told(outcome):
    return outcome.value or outcome.raises or outcome.excluded


@pytest.mark.parametrize("seed", [0, 1])
def test_each_hard_program_gets_its_outcome_in_any_order(sandbox, shared, seed):
    rows = [json.loads(line) for line in (shared / "cases/programs.jsonl").read_text().splitlines()]
    random.Random(seed).shuffle(rows)
    for row in rows:
        ((kind, expected),) = NOW_WRITTEN.get(row["id"], row["outcome"]).items()
        seconds = 0.1 if expected == "time limit" else None  # only to keep the test short
        request = Request(row["code"], row["entry_point"], row["input"], cpu_seconds=seconds)
        if expected.startswith("varies"):
            program = Program(row["id"], row["code"], row["entry_point"], row["id"])
            (settled,) = settle(program, [Example(row["input"])], sandbox.execute)
            assert isinstance(settled, Exclusion) and "varies" in settled.reason, row["id"]
        else:
            (outcome,) = sandbox.execute([request])
            assert getattr(outcome, kind.replace("returns", "value")) == expected, row["id"]


def test_values_are_written_by_our_own_encoder(sandbox):
    same = [
        "(1,)", "()", "set()", "frozenset()", "frozenset({1, 2})", "range(0, 9, 2)", "(1+2j)",
        "bytearray(b'a')", "{'b': -0.0, 'a': None}", "deque([1], maxlen=2)", "Fraction(1, 3)",
        "Decimal('1.10')", "[0, 1, 2, 3, 4, 5, 6, 7, True, 1.0]", "'met at 0x10'",
    ]  # fmt: skip
    expected = {text: text for text in same} | {
        "[float('nan'), -float('inf')]": "[nan, -inf]",
        "{10, 9, 'b', 'a', 2.5}": "{2.5, 9, 10, 'a', 'b'}",
        "Counter('abb')": "{'a': 1, 'b': 2}",
        "defaultdict(list, a=[1])": "{'a': [1]}",
        "moved()": "{'b': 2, 'a': 1}",
        "namedtuple('P', 'x y')(1, [2])": "(1, [2])",
        "__import__('re').IGNORECASE": "2",
        "{1: 2}.items()": "dict_items([(1, 2)])",
        "[10 ** 5000] * 9": "[" + ", ".join(["1" + "0" * 5000] * 9) + "]",
        "nest(200)": "[" * 200 + "0" + "]" * 200,
        "nest(201)": "value depth limit",
        "'x' * 2 ** 20": "output limit",
        "[[[0] * 1000] * 1000] * 1000": "output limit",
        "Liar(5)": "Liar(5)",
        "[Disguised()] * 9": "[" + ", ".join(["Disguised()"] * 9) + "]",
        "cycle()": UNSTABLE,
        "str(map(int, []))": UNSTABLE,
        "f": UNSTABLE,
    }
    outcomes = sandbox.execute([Request(IDENTITY, "f", text) for text in expected])
    assert dict(zip(expected, map(told, outcomes), strict=True)) == expected


@pytest.mark.parametrize(
    ("code", "arguments", "expected"),
    [
        ("def f(x:\n", "1", ("SyntaxError", "load", 1)),
        ("x = 1\n1 / 0", "1", ("ZeroDivisionError", "load", 2)),
        ("g = 1", "1", ("NameError", "load", None)),
        ("def f(x): return x", "missing", ("NameError", "arguments", None)),
        ("def f(x): return x", "1) or f(2", ("SyntaxError", "arguments", None)),
        ("def f(x): return x", "1)(2", ("SyntaxError", "arguments", None)),
        ("def f(x): return x", "1) #", ("SyntaxError", "arguments", None)),
        ("def f(x): return x", "1, 2", ("TypeError", "call", None)),
        ("def f(x):\n    return {}[x]", "1", ("KeyError", "call", 2)),
        ("N = 3\ndef f(x, y): return x + y", "*[N], y=(4)  # seven)", ("7", "call", None)),
    ],
)
def test_the_phase_says_how_far_an_execution_got(execute, code, arguments, expected):
    (outcome,) = execute([Request(code, "f", arguments)])
    assert (told(outcome), outcome.phase, outcome.line) == expected


def test_an_exception_comes_with_its_parents_and_a_storable_message(execute):
    code = "class E(ValueError): pass\nclass S:\n    def go(self): raise E('a\\ud83d')"
    (outcome,) = execute([Request(code, "S().go", "")])
    assert (outcome.raises, outcome.message) == ("E", "a\\ud83d")
    assert outcome.parents == ("ValueError", "Exception", "BaseException")


def test_scripts_read_real_standard_input_and_give_what_they_print(sandbox):
    threaded = (
        "import sys, threading\nsys.setrecursionlimit(10**6)\nthreading.stack_size(1 << 30)\n"
        "def d(n): return n and 1 + d(n - 1)\n"
        "threading.Thread(target=lambda: print(d(50000))).start()"
    )
    expected = {
        "if __name__ == '__main__': print(input() * 2)": "'éé\\n'",
        "import sys; print(sys.stdin.buffer.read())": repr("b'\\xc3\\xa9\\n2\\n'\n"),
        "print(open(0).read().split())": repr("['é', '2']\n"),
        "print(len(open('/dev/null').read())); exit(); print(2)": "'0\\n'",
        "import os; os.write(1, b'raw')": "'raw'",
        "out = open(1, 'w'); out.write('late')": "'late'",
        "import atexit; atexit.register(print, 'end')": "'end\\n'",
        "import sys; sys.exit(1)": "SystemExit",
        "while True: print('x' * 999)": "output limit",
        "print(object())": UNSTABLE,
        "import threading; threading.Thread(target=lambda: 1 / 0).start()": "ZeroDivisionError",
        threaded: "'50000\\n'",
    }
    outcomes = sandbox.execute([Request(code, SCRIPT, repr("é\n2\n")) for code in expected])
    assert dict(zip(expected, map(told, outcomes), strict=True)) == expected


def test_recursion_goes_as_deep_as_in_a_plain_script(sandbox):
    code = "def f(n):\n    return n if n == 1 else f(n - 1)"
    requests = [
        Request(code, "f", n, watch) for watch in ("nothing", "arcs") for n in ("999", "1000")
    ]
    assert [told(o) for o in sandbox.execute(requests)] == ["1", "RecursionError"] * 2


def test_each_interpreter_has_a_fixed_hash_seed_of_its_own(sandbox, execute):
    requests = [Request("def f(): return hash('a')", "f", "", interpreter=n) for n in (0, 1, 2, 0)]
    hashes = [outcome.value for outcome in sandbox.execute(requests)]
    assert len(set(hashes)) == 3
    assert hashes[0] == hashes[3]
    assert [outcome.value for outcome in execute(requests)][1] == execute(requests[1:2])[0].value


def test_unseeded_random_differs_between_forks(sandbox):
    request = Request("import random\ndef f(): return random.random()", "f", "")
    assert len({outcome.value for outcome in sandbox.execute([request] * 5)}) == 5


def test_steps_are_counted_and_bounded(execute):
    code = "def f(n):\n    while n:\n        n -= 1\n    return n"
    counted, stopped, in_arguments = execute(
        [
            Request(code, "f", "1", watch="arcs"),
            Request(code, "f", "-1", max_steps=100),
            Request(code, "f", "f(-1)", max_steps=100),
        ]
    )
    assert (counted.steps, counted.arcs) == (4, {(0, 2), (2, 3), (3, 2), (2, 4), (4, 0)})
    assert stopped.excluded == in_arguments.excluded == "step limit"


def test_limits_can_be_set():
    hoard = "held = []\ndef f():\n    while True: held.append([len(held)])"
    requests = [
        Request("#" * 101, "f", ""),
        Request("f = len", "f", repr("x" * 1000)),
        Request("def f(): print('x' * 1000)", "f", ""),
        Request("def f(): return len(bytes(40 << 20))", "f", ""),
        Request(hoard, "f", ""),
    ]
    with open_sandbox("local", Limits(program_bytes=100, output_bytes=1000, memory_mb=16)) as small:
        reasons = [outcome.excluded for outcome in small.execute(requests)]
    sizes = ["program size limit", "input size limit", "output limit"]
    assert reasons == [*sizes, "memory limit", "memory limit"]


def test_large_requests_and_replies_do_not_block_each_other(sandbox):
    texts = [repr(str(n) * size) for n in range(3) for size in (10, 30_000, 500_000)]
    outcomes = sandbox.execute([Request("def f(x): return x", "f", text) for text in texts])
    assert [outcome.value for outcome in outcomes] == texts
