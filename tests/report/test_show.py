import re

import deskcheck
from deskcheck.cli import main
from tests.report.hostile import MARKUP, hostile_store
from tests.support import FAIL, problem, run_study, tag


def show(folder, name, capsys, *more):
    status = main(["show", name, "--store", str(folder), "--sandbox", "local", *more])
    captured = capsys.readouterr()
    return status, captured.out + captured.err


def first_id(folder, where="true"):
    query = f"SELECT min(id) FROM results WHERE {where}"
    return deskcheck.connect(folder).execute(query).fetchall()[0][0]


def test_the_fault_is_marked_in_code_reasoning_and_trace_and_text_stays_text(
    tmp_path, execute, capsys
):
    name = first_id(hostile_store(tmp_path, execute), "contains(model, 'href')")
    status, text = show(tmp_path, name[:8], capsys)
    assert status == 0
    assert ">>  3      y = x * 7\n" in text
    assert "line 3: >>y = 22<<" in text
    assert re.search(r"^>> +3 +3 +y = x \* 7 +y = 21$", text, re.MULTILINE)
    assert f"{MARKUP} \\x1b]0;title\\x07 [bold]$\\alpha$[/bold]" in text
    assert not set(text) & set("\x1b\x07\r\x0c\u202e")


def test_a_machine_answer_stands_beside_the_true_trace(store, capsys):
    query = "SELECT id, step FROM vm_deviations ORDER BY step DESC, id"
    name, step = deskcheck.connect(store).execute(query).fetchall()[0]
    _, text = show(store, name, capsys)
    assert re.search(rf"^>> +{step} ", text, re.MULTILINE)
    assert f"First deviation: step {step}," in text


def test_a_rollout_is_judged_on_all_its_turns(tmp_path, execute, capsys):
    options = {"per_tier": 1, "tiers": ["straight_line"], "tasks": ["vm_rollout"]}

    def right(asked):
        states = asked.question.expected.split("\n\n")
        taken = re.search(r"Steps taken: (\d+)", asked.messages[-1]["content"])
        return tag(states[int(taken[1]) if taken else 0])

    run_study(tmp_path, execute, "vm", [], {"m": right}, options)
    _, text = show(tmp_path, first_id(tmp_path), capsys)
    assert text.count("\nResponse\n") > 1
    assert text.endswith("The model agrees with the machine.\n")


def test_a_long_trace_is_whole_only_when_asked_for(tmp_path, execute, capsys):
    code = "def f(n):\n    for i in range(n):\n        n += 1\n    return n\n"
    run_study(tmp_path, execute, "output", [problem("p", code, "50")], {"m": lambda _: tag(100)})
    name = first_id(tmp_path)
    _, brief = show(tmp_path, name, capsys)
    assert brief.startswith("correct: m on p")
    assert "Shown: 60 of 104 steps" in brief
    _, full = show(tmp_path, name, capsys, "--full")
    assert "returns 100" in full
    assert "\nPrompt\n" in full


def test_a_failed_request_shows_its_cause(tmp_path, execute, capsys):
    problems = [problem("p", "def f():\n    return 1\n", "")]
    run_study(tmp_path, execute, "output", problems, {"m": lambda _: FAIL})
    assert "Request failed  planted failure" in show(tmp_path, first_id(tmp_path), capsys)[1]


def test_an_id_must_name_one_answer(store, capsys):
    status, text = show(store, "zzz", capsys)
    assert (status, 'no answer "zzz"' in text) == (2, True)
    status, text = show(store, first_id(store)[0], capsys)
    assert (status, "more than one answer" in text) == (2, True)


def test_a_problems_name_will_do_if_it_has_one_answer(tmp_path, execute, capsys):
    code = "def f(x):\n    return x\n"
    problems = [problem("once", code, "1"), problem("twice", code, "2", "3")]
    run_study(tmp_path, execute, "output", problems, {"old": lambda asked: tag(0)})
    run_study(tmp_path, execute, "output", problems, {"new": lambda asked: tag(1)})
    status, text = show(tmp_path, "once", capsys)
    assert (status, text.partition("\n")[0]) == (0, "correct: new on once")
    status, text = show(tmp_path, "twice", capsys)
    assert status == 2
    assert first_id(tmp_path, "model = 'new' AND problem = 'twice'") in text
