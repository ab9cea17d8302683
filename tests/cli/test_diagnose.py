import json
import subprocess
import sys
from pathlib import Path

from tests.diagnosis import test_reader
from tests.programs import EVENS
from tests.scripted_server import Reply, ScriptedServer

CODE = "def f(n):\n    m = n * 13\n    return m + 1\nprint(f(17))\n"


def deskcheck_diagnose(path, *flags):
    command = [Path(sys.executable).with_name("deskcheck"), "diagnose", path, "--sandbox", "local"]
    return subprocess.run([*command, *flags], capture_output=True, text=True, check=False)


def test_each_line_gets_a_line_and_a_bad_one_stops_nothing(tmp_path):
    good = {"id": "a", "code": CODE, "trace": "m = 17 * 13 = 231, so\noutput=232"}
    lines = ["{not json", json.dumps(good), "[1]", json.dumps({"id": 7, "code": CODE})]
    (tmp_path / "traces.jsonl").write_text("\n".join(lines))
    done = deskcheck_diagnose(tmp_path / "traces.jsonl")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.returncode, done.stderr) == (0, "")
    assert [row["id"] for row in rows] == [None, "a", None, 7]
    assert [row["category"] for row in rows] == ["unknown", "computation", "unknown", "unknown"]
    assert (rows[1]["line"], rows[1]["statement_kind"]) == (2, "basic")
    assert "traces.jsonl, line 1" in rows[0]["evidence"] and '"trace"' in rows[3]["evidence"]


def test_a_missing_file_is_bad_input(tmp_path):
    done = deskcheck_diagnose(tmp_path / "absent.jsonl")
    assert done.returncode == 2 and "absent.jsonl" in done.stderr


def test_a_reader_is_asked_for_claims_and_a_failed_request_is_no_diagnosis(tmp_path):
    def reads(request):
        if "response_format" in request.body:
            return Reply("This response_format type is unavailable now", status=400)
        if "Hopeless" in request.prompt:
            return Reply("no", status=400)
        return f"Here they are: {json.dumps({'claims': [test_reader.SLIP]})}"

    code, text = f"{EVENS}print(f([4, 7, 12]))", f"{test_reader.TEXT}\noutput=46"
    rows = [{"id": 1, "code": code, "trace": text}, {"code": code, "trace": f"Hopeless. {text}"}]
    (path := tmp_path / "traces.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with ScriptedServer(reads) as server:
        flags = ["--reader", "strong", "--base-url", server.url, "--set", "max_tokens=999"]
        done = deskcheck_diagnose(path, *flags)
    read, failed = map(json.loads, done.stdout.splitlines())
    assert (read["method"], read["line"], read["explains"]) == ("reader", 5, True)
    assert failed["category"] == "unknown" and "reader failed" in failed["evidence"]
    assert done.returncode == 1 and "1 lines are `unknown`" in done.stderr
    assert "Warning" not in done.stderr
    assert {request.body["max_tokens"] for request in server.requests} == {999}


def test_a_reader_that_gives_no_claims_is_reported(tmp_path):
    row = {"code": CODE, "trace": "As always, m = 17 * 13 = 231, so\noutput=232"}
    (path := tmp_path / "traces.jsonl").write_text(json.dumps(row))
    with ScriptedServer(lambda request: "Sorry, no.") as server:
        done = deskcheck_diagnose(path, "--reader", "weak", "--base-url", server.url)
    assert (done.returncode, json.loads(done.stdout)["method"]) == (0, "claim")
    assert "1 were not in the form" in done.stderr
