"""The tools, and styles that offer them."""

import json

import pytest

from deskcheck.errors import BadInput
from deskcheck.identity import digest
from deskcheck.records import Tools
from deskcheck.studies import STUDIES
from deskcheck.studies.tools import TOOLS, results_of, tags
from deskcheck.studies.tools.styles import read_options
from tests.studies.consistency.programs import INPUTS, LOOP
from tests.studies.vm.test_study import naive_model
from tests.support import oracle, problem, rows, run_study, tag

CODE = (
    "def f(xs):\n    total = 0\n    for x in xs:\n        total += x * x\n    return str(total)\n"
)
BOTH = Tools(("calculator", "python"))


def told(execute, text):
    return [said["content"] for said in results_of(tags.calls_in(text, BOTH), BOTH, execute)]


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("math.gcd(12, 18) << 2  # a comment", "24"),
        ("1, 'ab'[::-1]", "(1, 'ba')"),
        ("[][0]", "raises IndexError"),
        ("f(12)", "the name f is not available"),
        ("(lambda a: a * 7 + 1)(12)", "not available"),
        ("[a * 7 + 1 for a in [12]]", "not available"),
        ("eval('1')", "the name eval is not available"),
        ("().__class__", "not available"),
        ("import os", "not a Python expression"),
    ],
)
def test_the_calculator_takes_expressions_but_not_programs(execute, expression, result):
    assert result in told(execute, f"[CALC]{expression}[/CALC]")[0]


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("print(1)\n'é' * 2", "1\n'éé'"),
        ("\n```python\n  x = 1\n  print(x)\n```\n", "1"),
        ("import random, time\nprint(random.random() < 2, time.time() > 0)", "True True"),
        ("print('so far')\n{}[1]", "so far\nraises KeyError: 1"),
        ("x = 1", "(no output)"),
        ("def f(:", "raises SyntaxError"),
        ("input()", "raises EOFError"),
        ("print(7); raise SystemExit", "7"),
        ("import os; os._exit(3)", "stopped"),
        ("while True: pass", "stopped"),
        ("from dataclasses import dataclass\n@dataclass\nclass P:\n  x: int\nP(1)", "P(x=1)"),
    ],
)
def test_python_gives_what_a_notebook_would(execute, code, result):
    assert told(execute, f"[RUN]{code}[/RUN]")[0].startswith(result)


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        ('[RUN]print("[ANSWER]" + "4" + "[/ANSWER]")[/RUN]', 1),
        ("I will answer between [ANSWER] and [/ANSWER]. [RUN]4[/RUN]", 1),
        ("Then [ANSWER] tags. [RUN]4[/RUN] [CALC]4[/CALC] [ANSWER]4[/ANSWER]", 2),
        ("[ANSWER]'[RUN]4[/RUN]'[/ANSWER]", 0),
        ("[ANSWER]4[/ANSWER] as [CALC]2 + 2[/CALC] would show", 0),
    ],
)
def test_calls_count_up_to_the_answer(text, calls):
    assert len(tags.calls_in(text, BOTH)) == calls


def test_a_long_output_keeps_both_ends(execute):
    [result] = told(execute, "[RUN]print('first', 'x' * 10**5, 'last')[/RUN]")
    assert result.startswith("first") and result.endswith("last") and len(result) < 4100


def test_a_call_that_is_not_valid_is_told_why(execute):
    calls = [("shell", "{}"), ("python", '{"code": '), ("python", json.dumps({"code": 1}))]
    calls = [{"id": "a", "name": name, "arguments": arguments} for name, arguments in calls]
    results = [said["content"] for said in results_of(calls * 6, BOTH, execute)]
    assert "no such tool" in results[0] and "only the first 16" in results[16]
    assert all('the string "code"' in result for result in results[1:3])


def test_the_tools_wording_changes_only_with_the_ids_of_its_prompts():
    """If this fails, add a version to what `question_row` hashes of a question's tools."""
    assert digest([(tool.spec, tool.offer) for tool in TOOLS.values()]) == "7db6d56c77e336b9e92d"


@pytest.mark.parametrize(
    ("styles", "cause"),
    [
        ([{"name": "cot", "tools": ["pyton"]}], 'did you mean "python"'),
        ([{"name": "cott", "tools": ["python"]}], 'did you mean "cot"'),
        ([{"name": "cot", "tools": "python"}] * 2, 'two styles are named "cot.python"'),
        ([{"name": "cot", "tools": [], "rounds": 2}], "need `tools`"),
        ([{"name": "cot", "tools": ["python"], "rounds": 0}], "rounds"),
    ],
)
def test_a_mistaken_style_is_named(styles, cause):
    with pytest.raises(BadInput, match=cause):
        read_options(STUDIES["output"], {"styles": styles}, "output")


# A hunt's answers count in no rate, so `tool_use` has none of them.
@pytest.mark.parametrize("study", [name for name in STUDIES.names() if name != "hunt"])
def test_every_study_takes_tools_and_never_sees_the_calls(tmp_path, execute, study):
    def checks_first(asked):
        last = asked.messages[-1]["content"]
        return (
            "[CALC]6 * 7[/CALC]" if asked.question.tools and " -> " not in last else oracle(asked)
        )

    style = "rhda" if study == "output" else "cot"
    options = {"styles": [style, {"name": style, "tools": ["calculator"]}]}
    options |= {
        "vm": {"per_tier": 1, "tiers": ["loop"], "tasks": ["vm_step", "vm_final"]},
        "robustness": {"rewrites": ["neutral_names"], "inputs": 1},
    }.get(study, {})
    problems = [] if study == "vm" else [problem("squares", LOOP, *INPUTS)]
    if study == "state":
        problems = [problem("grow", "def f(xs):\n    xs.append(len(xs))", "[1]", "[4, 5]")]
    views = run_study(tmp_path, execute, study, problems, {"m": checks_first}, options)
    found = rows(views, "FROM tool_use")
    assert found
    for row in found:
        assert (row["style"], row["plain_style"]) == (f"{style}+calculator", style)
        assert (row["accuracy"], row["plain_accuracy"], row["called"]) == (1, 1, 1)
        assert row["mean_calls"] == (3 if style == "rhda" else 1)


def test_a_rollout_with_tools_goes_on_from_each_reply_that_follows_the_calls(tmp_path, execute):
    plain = {}

    def walker(asked):
        prompt = asked.messages[0]["content"].partition("\n\nBefore you answer")[0]
        if len(asked.messages) == 1 and asked.question.tools:
            return "[CALC]1[/CALC]"
        steps = plain.setdefault(asked.question.style, [])
        steps.append(prompt)
        return naive_model([{"role": "user", "content": prompt}])

    styles = ["direct", {"name": "direct", "tools": ["calculator"]}]
    options = {"per_tier": 1, "tiers": ["straight_line"], "tasks": ["vm_rollout"], "styles": styles}
    views = run_study(tmp_path, execute, "vm", [], {"m": walker}, options)
    assert plain["direct"] == plain["direct+calculator"] and len(plain["direct"]) > 2
    assert rows(views, "SELECT accuracy, ran_program FROM tool_use") == [
        {"accuracy": 1, "ran_program": None}
    ]


def test_tool_use_measures_what_was_planted(tmp_path, execute):
    renamed = CODE.replace("total", "t").replace("f(", "g(") + "# a copy\n"

    def planted(asked):
        """Alone it is right on 0 to 3. With tools it loses 3, and wins 4 to 6."""
        n, last = int(asked.question.case.input[1:-1]), asked.messages[-1]["content"]
        if not asked.question.tools:
            return oracle(asked) if n < 4 else tag("'?'")
        if n < 2:
            return oracle(asked)
        if "Output:" not in last or n == 9:
            own = {4: f"print({n} * {n})", 8: "print('nothing')"}
            copy = f"{renamed}print('Result:', g([{n}]))"
            return f"[RUN]{own.get(n, copy)}[/RUN]"
        return tag("'?'") if n in (3, 7, 8) else oracle(asked)

    problems = [problem(f"p{n}", CODE, f"[{n}]") for n in range(10)]
    styles = ["cot", {"name": "cot", "tools": ["python"], "rounds": 2}]
    views = run_study(tmp_path, execute, "output", problems, {"m": planted}, {"styles": styles})
    [found] = rows(views, "FROM tool_use")
    wanted = {"plain_accuracy": 0.4, "accuracy": 0.6, "gain": 0.3, "harm": 0.1, "delta": 0.2}
    wanted |= {"called": 0.8, "mean_calls": 0.9, "ran_program": 0.6, "contradicted": 0.2}
    wanted |= {"truncated": 1, "n": 10, "pairs": 10}
    assert {key: found[key] for key in wanted} == pytest.approx(wanted)
    assert found["ci_low"] < 0 < 0.2 < found["ci_high"]
