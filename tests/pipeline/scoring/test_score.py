import json
import subprocess
import sys
from collections import Counter

import pytest

from deskcheck.cli import main
from deskcheck.records import Grade, Verdict
from deskcheck.store.database import connect_to_query
from deskcheck.studies import grading
from tests.support import oracle, problem, rows, run_study, tag

PROGRAMS = [
    {"id": "double", "code": "def f(x):\n    return 2 * x", "input": "4"},
    {"id": "twin", "code": "def f(x):\n    return 2 * x", "input": "4"},
    {"id": "clock", "code": "import time\ndef f():\n    return time.time_ns()", "input": ""},
]


def jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture
def score(tmp_path, capsys, monkeypatch, request):
    """Runs the command, and gives its exit status and standard error."""
    if "official" not in request.node.name:  # the views' file takes a second each time
        for module in ("scoring", "commands.regrade"):
            monkeypatch.setattr(f"deskcheck.cli.{module}.publish", lambda store: None)

    def run(answers, *more, programs=PROGRAMS):
        data = ["--dataset", f"programs:{jsonl(tmp_path / 'ours.jsonl', programs)}"]
        where = ["--store", str(tmp_path / "store"), "--sandbox", "local", "--model", "m"]
        given = more or [*data, "--task", "output"]
        return main(["score", str(answers), *where, *given]), capsys.readouterr().err

    return run


def query(tmp_path, sql):
    with connect_to_query(tmp_path / "store", sql) as connection:
        return connection.execute(sql).fetchall()


@pytest.mark.parametrize("task", ["output", "input"])
@pytest.mark.long
def test_every_code_llama_verdict_is_the_official_one(tmp_path, shared, score, task):
    folder = shared / "data/cruxeval"
    data = f"cruxeval:{folder / 'cruxeval.jsonl'}"
    answers = folder / f"codellama-7b_{task}_generations.json"
    status, said = score(answers, "--dataset", data, "--task", task)
    assert status == 0, said
    assert (tmp_path / "store/deskcheck.duckdb").is_file()
    official = json.loads((folder / f"codellama-7b_{task}_scored.json").read_text())
    ours = "SELECT problem, list(correct ORDER BY sample_index) FROM results GROUP BY ALL"
    assert dict(query(tmp_path, ours)) == official["raw_scored_generations"]
    passes = dict(query(tmp_path, "SELECT k, 100 * pass_at_k FROM pass_at_k"))
    assert [passes[1], passes[5]] == pytest.approx([official["pass_at_1"], official["pass_at_5"]])


def test_the_same_answers_add_nothing_and_other_answers_are_another_run(tmp_path, score):
    answers = [{"id": "double", "response": tag(8)}, {"id": "twin", "response": tag(9)}]
    (tmp_path / "a.csv").write_bytes(
        f"\ufeffID;Response\r\ntwin;{tag(9)}\r\ndouble;{tag(8)}".encode()
    )
    assert "2 of them new" in score(jsonl(tmp_path / "a.jsonl", answers))[1]
    assert "0 of them new" in score(tmp_path / "a.csv")[1]
    assert query(tmp_path, "SELECT count(*) FROM _table('responses')") == [(2,)]
    answers[1]["response"] = tag(8)
    score(jsonl(tmp_path / "a.jsonl", answers))
    assert query(tmp_path, "SELECT n, accuracy FROM accuracy ORDER BY 2") == [(2, 0.5), (2, 1)]


def test_missing_excluded_failed_and_cut_off_answers_are_told_apart(tmp_path, score):
    answers = [
        {"id": "double", "response": f"<think>{tag(1)}</think>{tag(8)}"},
        {"id": "clock", "response": tag(1)},
        {"id": "double", "response": None},
        {"id": "double", "response": tag(8), "finish_reason": "length"},
        {"id": "double", "response": "\0\ud83d"},
        {"id": "double", "response": float("nan")},
    ]
    status, said = score(jsonl(tmp_path / "a.jsonl", answers))
    assert status == 1
    assert '1 of 2 questions ("twin")' in said
    assert '1 answers ("clock")' in said
    assert query(tmp_path, "SELECT verdict, reasoning FROM results ORDER BY sample_index") == [
        ("correct", tag(1)),
        ("failed", None),
        ("truncated", None),
        ("unparsed", None),
        ("failed", None),
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", '{"double": ["8"], "nope": ["1"], "nor": ["1"]}', 'the id "nope", "nor"'),
        ("a.json", '{"double": ["8"], "double": ["9"]}', "comes twice"),
        ("a.json", '{"double": [8]}', "each a string"),
        ("a.json", '{"double": ["8"', "not valid JSON"),
        (
            "a.jsonl",
            '{"id": "twin", "response": "8"}\n{"id": "twin"}',
            "line 2: the row has no resp",
        ),
        ("a.jsonl", '{"id": "twin", "response": "8"}\n{"id": "tw', "line 2: the row is not valid"),
        ("a.jsonl", '{"id": "twin", "response": [8, 9]}', "not text"),
        ("a.jsonl", '{"id": "twin", "response": []}', "not text"),
        ("a.csv", "id,answer\ntwin,8", 'no "response" column'),
        ("a.csv", "id,response\n", "no answers"),
    ],
)
def test_a_bad_file_is_refused_with_nothing_stored(tmp_path, score, name, content, cause):
    (tmp_path / name).write_text(content)
    status, said = score(tmp_path / name)
    assert (status, cause in said) == (2, True), said
    assert not (tmp_path / "store").exists()


def test_a_problem_with_several_inputs_needs_each_row_to_say_which(tmp_path, score):
    programs = [PROGRAMS[0], {**PROGRAMS[0], "input": "5"}]
    answer = {"id": "double", "response": "10"}
    status, said = score(jsonl(tmp_path / "a.jsonl", [answer]), programs=programs)
    assert (status, "`input` column" in said) == (2, True)
    score(jsonl(tmp_path / "a.jsonl", [{**answer, "input": "5"}]), programs=programs)
    assert query(tmp_path, "SELECT input, verdict FROM results") == [("5", "correct")]


def test_stored_questions_are_scored_by_id_and_regraded_each_by_its_own_response(
    tmp_path, execute, score, monkeypatch, capsys
):
    twins = [problem(name, "def f(x):\n    return x", "1") for name in "ab"]  # one prompt for both
    for study in ("output", "input"):
        store = run_study(tmp_path / "store", execute, study, twins, {"swept": oracle})
    answers = [
        {"question_id": r["question_id"], "response": tag(1 if r["problem"] == "a" else 2)}
        for r in rows(store, "SELECT question_id, problem FROM results")
    ]
    by_id = ("--model", "m")
    status, said = score(
        jsonl(tmp_path / "a.jsonl", [{"question_id": "x", "response": ""}]), *by_id
    )
    assert (status, 'question_id "x"' in said) == (2, True)
    assert score(jsonl(tmp_path / "a.jsonl", answers), *by_id)[0] == 0
    verdicts = "SELECT model, problem, verdict, count(*) FROM results GROUP BY ALL ORDER BY ALL"
    expected = [("m", "a", "correct", 2), ("m", "b", "wrong", 2)]
    expected += [("swept", "a", "correct", 2), ("swept", "b", "correct", 2)]
    assert query(tmp_path, verdicts) == expected

    regrade = ["regrade", "--store", str(tmp_path / "store"), "--sandbox", "local"]
    for newer, count in ((0, 0), (1, 8), (0, 0)):
        monkeypatch.setattr(grading, "READER_VERSION", grading.READER_VERSION + newer)
        assert main(regrade) == 0
        assert f"graded: {count}." in capsys.readouterr().out
    assert query(tmp_path, verdicts) == expected

    monkeypatch.setattr(grading, "READER_VERSION", grading.READER_VERSION + 1)
    monkeypatch.setattr("deskcheck.pipeline.grading.grade", lambda *_: Grade(Verdict.UNPARSED))
    main(regrade)
    assert query(tmp_path, "SELECT verdict, count(*) FROM results GROUP BY 1") == [("unparsed", 8)]


def test_scoring_imports_neither_ray_nor_prefect():
    check = (
        "import sys, deskcheck.cli.scoring; sys.exit(bool({'ray', 'prefect'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


@pytest.mark.parametrize(
    ("name", "verdicts"),
    [
        ("lm-eval-samples.jsonl", {"correct": 6, "wrong": 2}),
        ("livecodebench-codeexecution_eval_all.json", {"correct": 6, "wrong": 2}),
        ("response-is-list.jsonl", {"correct": 6, "wrong": 2}),
        ("openai-batch-output.jsonl", {"correct": 3, "wrong": 1}),
        ("anthropic-batch-results.jsonl", {"correct": 3, "wrong": 1}),
        ("opencompass-predictions.json", {"correct": 3, "wrong": 1}),
        ("gpt-oss-offline.jsonl", {"correct": 3, "wrong": 1}),
        ("stop-reason-column.jsonl", {"truncated": 4}),
        ("finish-reason-spellings.jsonl", {"truncated": 3, "failed": 1}),
        ("null-response-with-reasoning.jsonl", {"correct": 2, "wrong": 1, "unparsed": 1}),
        ("reasoning-content-column.jsonl", {"correct": 2, "wrong": 1, "unparsed": 1}),
    ],
)
def test_other_tools_files_give_the_right_figures(tmp_path, shared, score, name, verdicts):
    file = shared / "cases/answer-files" / name
    data = (
        f"livecodebench:{file}" if "livecode" in name else f"cruxeval:{file.parent}/problems.jsonl"
    )
    status, said = score(file, "--dataset", data, "--task", "output")
    assert (status, "warning" in said) == ("failed" in verdicts, False), said
    found = query(tmp_path, "SELECT verdict, reasoning FROM results")
    assert Counter(verdict for verdict, _ in found) == verdicts
    thinks = any(word in name for word in ("reasoning", "oss", "anthropic"))
    assert {bool(reasoning) for _, reasoning in found} == {thinks}


def test_our_own_csv_scores_back_to_the_same_verdicts(tmp_path, score):
    programs = [
        {"id": name, "code": "def f(x):\n    return x", "input": given}
        for name, given in {"dash": "'-'", "minus": "-4, ", "yes": "True"}.items()
    ]
    answers = [
        {"id": "dash", "response": ["'-'", "- so it is:\n" + tag("'-'"), "", None]},
        {"id": "minus", "response": ["-2 * 2", "-4", "=5"]},
        {"id": "yes", "response": tag(True), "finish_reason": "length"},
    ]
    score(jsonl(tmp_path / "a.jsonl", answers), programs=programs)
    stored = "SELECT problem, response, verdict FROM results WHERE model = '{}' ORDER BY ALL"
    first = query(tmp_path, stored.format("m"))
    assert len({verdict for *_, verdict in first}) >= 4
    out = tmp_path / "results.csv"
    assert main(["export", "results", "--store", str(tmp_path / "store"), "--out", str(out)]) == 0
    data = ("--dataset", f"programs:{tmp_path / 'ours.jsonl'}", "--task", "output")
    for name, flags in (("by question", ()), ("by problem", data)):
        score(out, "--model", name, *flags, programs=programs)
        assert query(tmp_path, stored.format(name)) == first


def test_each_model_of_a_file_is_scored_and_diagnosed_and_odd_endings_are_named(tmp_path, capsys):
    answers = [
        {"id": "double", "model": "a", "response": tag(8), "finish_reason": "moon_phase"},
        {"id": "double", "model": "b", "response": f"x is 4, and 2 * 4 = 9.\n{tag(9)}"},
    ]
    data = f"programs:{jsonl(tmp_path / 'ours.jsonl', PROGRAMS[:1])}"
    flags = ["--dataset", data, "--task", "output", "--sandbox", "local", "--diagnose"]
    file = jsonl(tmp_path / "a.jsonl", answers)
    assert main(["score", str(file), *flags, "--store", str(tmp_path / "store")]) == 0
    assert "unknown finish reason 'moon_phase'" in capsys.readouterr().out
    found = query(tmp_path, "SELECT model, correct, finish_reason FROM results ORDER BY 1")
    assert found == [("a", True, "moon_phase"), ("b", False, None)]
    assert query(tmp_path, "SELECT model, line FROM diagnoses") == [("b", 2)]


def test_a_slice_with_over_a_tenth_unread_is_named_with_its_likely_cure(tmp_path, capsys):
    odd = {
        "few": ({"response": "No idea."}, 1),
        "long": ({"response": "So", "finish_reason": "length"}, 2),
        "marked": ({"response": "@@ 8 @@"}, 3),
        "thinker": ({"response": "", "reasoning_content": tag(8)}, 4),
    }
    answers = [
        {"id": "double", "model": model} | (row if n < count else {"response": tag(8)})
        for model, (row, count) in odd.items()
        for n in range(10)
    ]
    data = f"programs:{jsonl(tmp_path / 'ours.jsonl', PROGRAMS[:1])}"
    flags = ["--dataset", data, "--task", "output", "--sandbox", "local"]
    file = jsonl(tmp_path / "a.jsonl", answers)
    assert main(["score", str(file), *flags, "--store", str(tmp_path / "store")]) == 0
    long, marked, thinker = (x for x in capsys.readouterr().out.splitlines() if "Warning" in x)
    assert "long's" in long and "20% in ours/output/external" in long and "max_tokens" in long
    assert "marked's" in marked and "30% in" in marked and "answer_pattern" in marked
    assert "thinker's" in thinker and "40% in" in thinker and "reasoning_content" in thinker


def test_samples_with_the_same_text_keep_their_own_token_counts(tmp_path, score):
    """A model that hides its thinking writes one answer at many lengths."""
    usages = [{"prompt_tokens": 30 + n, "completion_tokens": 100 * n} for n in (1, 2, 3)]
    answers = [{"id": "double", "response": tag(8), "usage": usage} for usage in usages]
    score(jsonl(tmp_path / "a.jsonl", answers))
    counts = "SELECT prompt_tokens, completion_tokens FROM results ORDER BY sample_index"
    assert query(tmp_path, counts) == [(31, 100), (32, 200), (33, 300)]
