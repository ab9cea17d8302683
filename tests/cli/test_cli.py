import socket
import subprocess
import sys

import pytest

from deskcheck.cli import main
from tests.graded import checkpoint, record
from tests.support import oracle, problem, run_study

MODEL = "models: [{model: m, base_url: 'http://127.0.0.1:1/v1'}]\n"
SOUND = "datasets: [starter]\nstudies: [output]\n" + MODEL


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SOUND + "sed: 1", 'unknown key "sed"; did you mean "seed"?'),
        (SOUND.replace("model: m", "model: m, replica: 2"), 'did you mean "replicas"?'),
        (SOUND.replace("[output]", "[outptu]"), 'did you mean "output"?'),
        (SOUND.replace("[output]", "{output: {style: [cot]}}"), 'did you mean "styles"?'),
        (SOUND.replace("[output]", "[]"), "name at least one"),
        (SOUND + "seed: 1\nseed: 2", 'line 5: not valid YAML: the key "seed" appears twice'),
        (SOUND + "limit: yes", "expected a number"),
        (SOUND + "diagnose: {judge: n}", 'no model is named "n"'),
        (
            SOUND.replace("v1'}", "v1'}, {name: n, model: m, base_url: 'http://127.0.0.1:2/v1'}"),
            '"m" and "n" differ only in their address',
        ),
        (SOUND.replace("[starter]", "[starter, starter]"), "two data sets are named"),
        (SOUND.replace("[starter]", "[{format: programs, path: no.csv}]"), "no.csv"),
        ("studies: [output]\n" + MODEL, "needs programs"),
        ("datasets: [starter]\nstudies: [output]", "models: this key is required"),
        ("a: [", "not valid YAML"),
        ("", "a sweep is a YAML file"),
    ],
)
def test_a_bad_sweep_is_refused_with_its_cause_and_leaves_no_store(tmp_path, capsys, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    assert main(["run", str(tmp_path / "bad.yaml"), "--store", str(tmp_path / "store")]) == 2
    message = capsys.readouterr().err
    assert "bad.yaml" in message
    assert cause in message
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["run", "bad.yaml"], {"ray", "prefect", "torch"}),
        (["sql", "SELECT 1"], {"pydantic", "ray"}),
    ],
)
def test_a_refusal_comes_before_the_slow_imports(tmp_path, arguments, unwanted):
    (tmp_path / "bad.yaml").write_text(SOUND.replace("[starter]", "[{format: programs, path: no}]"))
    script = f"import sys; from deskcheck.cli import main; main({arguments}); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert "deskcheck.cli" in done.stdout
    assert not unwanted & set(done.stdout.split())


@pytest.fixture(scope="module")
def store(tmp_path_factory, execute):
    folder = tmp_path_factory.mktemp("store")
    models = {"m\x1b[2J": oracle}
    run_study(folder, execute, "output", [problem("p", "def f(x): return x", "'a,b'")], models)
    return str(folder)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("csv", "expected,correct,raises\n\"'a,b'\",true,\n"),
        ("json", '[{"expected": "\'a,b\'", "correct": true, "raises": null}]\n'),
    ],
)
def test_sql_writes_each_format(store, capsys, form, expected):
    query = "SELECT expected, correct, raises FROM results"
    assert main(["sql", query, "--store", store, "--format", form]) == 0
    assert capsys.readouterr().out == expected


def test_a_table_shows_terminal_escapes_as_text(store, capsys):
    assert main(["sql", "SELECT model FROM accuracy", "--store", store]) == 0
    assert "m\\x1b[2J" in capsys.readouterr().out


def test_sql_names_the_nearest_view_and_a_missing_store(store, tmp_path, capsys):
    assert main(["sql", "FROM acuracy", "--store", store]) == 2
    assert 'did you mean "accuracy"?' in capsys.readouterr().err
    assert main(["sql", "FROM accuracy", "--store", str(tmp_path / "none")]) == 2
    assert "there is no store" in capsys.readouterr().err


def test_doctor_checks_the_store_and_names_a_server_that_is_away(store, capsys, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    assert main(["doctor", "--store", store]) == 0
    assert "is whole" in capsys.readouterr().out
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/api")
        assert main(["doctor", "--store", store]) == 1
    assert "cannot reach PREFECT_API_URL" in capsys.readouterr().out


def test_diagnose_refuses_a_file_with_no_trace_in_it(tmp_path, capsys):
    (tmp_path / "traces.csv").write_text("id,code,trace\n1,print(1),It prints 2.\n")
    assert main(["diagnose", str(tmp_path / "traces.csv")]) == 2
    said = capsys.readouterr()
    assert (said.out, "no line is a JSON object" in said.err) == ("", True)


@pytest.mark.parametrize(("flips", "listed"), [("0", False), ("1", True)])
def test_compare_can_list_no_flipped_question(tmp_path, capsys, flips, listed):
    record(tmp_path, {checkpoint(1): [1, 1, 0], checkpoint(2): [1, 0, 0]})
    main(["compare", "ours@2", "ours@1", "--flips", flips, "--store", str(tmp_path)])
    said = capsys.readouterr().out
    assert "ours@2" in said and ("Lost (1)" in said) == listed
