"""Programs on which a careless rewrite goes wrong. None may need the proof to save it."""

from random import Random

import pytest

from deskcheck.languages.python.rewrites import BUILT_IN, REWRITES, RewriteTarget, proved
from deskcheck.languages.python.rewrites.proof import UNCHANGED
from deskcheck.records import Example, Exclusion, Program
from deskcheck.truth import settle

TRAPS = {
    "closure": ("def f(n):\n    gs = []\n    for i in range(n):\n        gs.append(lambda: i)\n"
                "    return [g() for g in gs]", "3"),
    "nonlocal": ("def f(n):\n    def up():\n        nonlocal n\n        n += 1\n        return n\n"
                 "    return n < up(), n * up()", "1"),
    "global": ("t = 0\ndef f(n):\n    if n:\n        global t\n    else:\n        t = 5\n"
               "    return t", "0", "1"),
    "class body": ("def f(n):\n    class A:\n        size = n\n        for k in range(2):\n"
                   "            pass\n    return A.size, A.k", "4"),
    "keywords": ("def g(a, b):\n    return a - b\ndef f(x, y):\n    return g(b=x, a=y)", "1, y=5"),
    "double star": ("def f(x, y):\n    return x - y", "**{'x': 1, 'y': 5}"),
    "input's names": ("xs = [1]\nfor i in range(3):\n    xs.append(i)\ndef f(a):\n    return a",
                      "(xs, i)"),
    "built-in elsewhere": ("def g(sum):\n    return sum\ndef f(len):\n    for x in len:\n"
                           "        g(x)\n    return sum(len)", "[1, 2]"),
    "f-string": ("def f(x):\n    return f'{x=} {x<1=} {x if x else 0=}'", "2"),
    "locals": ("def f(x):\n    y = [c for c in x]\n    for c in x:\n        pass\n"
               "    return sorted(locals()), eval('y')", "'ab'"),
    "continue and else": ("def f(n):\n    r = []\n    for i in range(n):\n        if i == 1:\n"
                          "            continue\n        for c in 'ab':\n            r.append(c)\n"
                          "        else:\n            continue\n    else:\n        r.append(0)\n"
                          "    return r", "3"),
    "list changed": ("def f(xs):\n    for x in xs:\n        xs.remove(x)\n"
                     "    for i in range(len(xs)):\n        xs.append(i)\n"
                     "    for x in xs:\n        xs = [x]\n    return xs", "[1, 2, 3, 4]"),
    "dict changed": ("def f(d):\n    for k in d:\n        d[k + 1] = 0\n    return d", "{1: 2}"),
    "variable after": ("def f(n):\n    r = []\n    for i in range(n):\n        r.append(i)\n"
                       "    return r, i", "0", "3"),
    "variable set": ("def f(n):\n    t = 0\n    for i in range(n):\n        i += 2\n"
                     "        n -= 1\n        t += i\n    return t", "5"),
    "float range": ("def f(n):\n    for i in range(n):\n        pass\n    return 1", "2", "2.5"),
    "order": ("def f(s):\n    d = {s.pop(): s.pop() for _ in 'a'}\n    e = {}\n    for _ in 'a':\n"
              "        e[s.pop()] = s.pop()\n    return d, e, s.pop() < s.pop()", "[*range(9)]"),
    "first exception": ("def f(s):\n    if s:\n        u = 1\n    return s[0] < u", "[]"),
    "sequences": ("def f(a, n):\n    return a + a[:1], a * n, 7 // n * n, .1 + .2 + n", "'xy', 2"),
    "nan": ("def f(a, b):\n    if a < b:\n        return 1\n    return 2", "float('nan'), 1.0"),
    "subsets": ("def f(a, b):\n    return 1 if a < b else 2", "{1}, {2}"),
    "operators": ("class A:\n    def __eq__(s, o): return True\n    def __ne__(s, o): return True\n"
                  "    def __mul__(s, o): return 1\ndef f(n):\n"
                  "    return (A() * n if A() == n else 0)", "2"),
    "shadowing": ("def f(x):\n    x = [x for x in x]\n    y = [(z := x) for x in x]\n"
                  "    return x, y, z", "[1, 2]"),
    "half full": ("def f(xs):\n    r = 0\n    try:\n        r = [1 // x for x in xs]\n"
                  "    except Exception:\n        pass\n    try:\n        q = []\n"
                  "        for x in xs:\n            q.append(1 // x)\n"
                  "    except Exception as e:\n        return r, q", "[1, 0]"),
    "lazy": ("def f(xs):\n    return any(1 // x for x in xs)", "[1, 0]"),
    "one line": ("def f(xs):\n\tr = []\n\tfor x in xs: r.append(x); x += 1\n"
                 "\tif(x)<2:return[x]*2\n\telse:return-1*x", "[0]", "[4]"),
    "match": ("def f(p):\n  match p:\n    case [a, *b]: return a, b\n    case {1: c, **d}:\n"
              "      return c, d\n    case 1+2j: return 0", "[1, 2]", "{1: 2, 3: 4}"),
    "imports": ("import os.path, math as m\nfrom re import sub\ndef f(path):\n"
                "    return os.path.basename(sub('a', 'b', path)), m.floor(1.5)", "'x/a'"),
    "docstring": ("def f(x):\n    'about'\n    return f.__doc__", "1"),
    "bare tuples": ("def f(n):\n    r = []\n    for a, b in (1, 2), (3, n):\n"
                    "        if a if b else n:\n            r.append((a,\n  b))\n"
                    "    return [a +\n b for a, b in r]", "0"),
}  # fmt: skip


@pytest.mark.parametrize("trap", TRAPS)
def test_no_rewrite_falls_into(trap, execute):
    code, *inputs = TRAPS[trap]
    program = Program(trap, code, "f", trap)
    cases = settle(program, [Example(text) for text in inputs], execute)
    made = [m for seed in (0, 1) for m in proved(program, cases, list(BUILT_IN), seed, execute)]
    assert [m for m in made if isinstance(m, Exclusion) and m.reason != UNCHANGED] == []
    assert any(isinstance(m, Program) for m in made)


def rewritten(name, code, *inputs, entry_point="f"):
    source = RewriteTarget.of(Program("p", code, entry_point, "p"), inputs)
    return REWRITES[name].apply(source, Random(0))


@pytest.mark.parametrize(("indent", "end"), [("\t", "\n"), ("  ", "\r\n")])
def test_new_lines_take_the_programs_layout_and_the_rest_stays(indent, end):
    def laid_out(text):
        return text.replace(">", indent).replace("\n", end)

    before = "def f( s ) :  # odd\n\n>t=''\n># each\n>for c in s: t+=c  # add\n>return  t\n\n"
    after = (
        "def f( s ) :  # odd\n\n>t=''\n># each\n>i = 0\n>while i < len(s):\n>>c = s[i]\n"
        ">>t+=c  # add\n>>i += 1\n>return  t\n\n"
    )
    assert rewritten("for_to_while", laid_out(before), "'ab'") == laid_out(after)


def test_a_method_keeps_its_name_and_class_and_its_inputs_give_its_types():
    code = "class Solution:\n    def go(self, n):\n        return n + n // 2\n"
    call = {"entry_point": "Solution().go"}
    assert rewritten("neutral_names", code, "1", **call).endswith(
        "class Solution:\n    def go(self, v1):\n        return v1 + v1 // 2\n"
    )
    assert rewritten("swap_operands", code, "1", **call).endswith("n // 2 + n\n")
    assert rewritten("swap_operands", code, "1", "'a'", **call) == code


def test_names_comments_and_dead_code_are_not_structural():
    superficial = {name for name in BUILT_IN if not REWRITES[name].structural}
    assert superficial == {"neutral_names", "misleading_names", "misleading_comments", "dead_code"}
    assert rewritten("mix", "def f(x):\n    return x", "1") == "def f(x):\n    return x"
