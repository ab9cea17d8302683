import json
import subprocess
import sys
from pathlib import Path

CODE = "def f(n):\n    m = n * 13\n    return m + 1\nprint(f(17))\n"


def deskcheck_diagnose(path):
    command = [Path(sys.executable).with_name("deskcheck"), "diagnose", path, "--sandbox", "local"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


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
