"""A reader in a sweep, on the one GPU that the model it reads needs too."""

import json

from deskcheck.diagnosis.reader.prompt import SCHEMA, WINDOW_CHARS
from tests import gpu_engine
from tests.command import deskcheck, environment, sql, write_sweep
from tests.diagnosis.test_reader import SLIP, TEXT
from tests.programs import EVENS
from tests.scripted_server import ScriptedServer
from tests.support import tag

FOUND = "SELECT method, line, explains, mended, reader FROM diagnoses"


def reply(request):
    if "into claims" in request.prompt:
        return json.dumps({"claims": [SLIP]})
    if request.body["model"] == "strong" or "Running the code shows" in request.prompt:
        return tag(49)
    return "Let me see.\n" * (WINDOW_CHARS // 10) + f"{TEXT} {tag(47)}"


def test_repair_builds_on_the_readers_finding_and_nothing_is_asked_twice(tmp_path):
    program = {"id": "evens", "code": EVENS.replace("return total", "return total + 1")}
    (tmp_path / "ours.jsonl").write_text(json.dumps({**program, "input": "[4, 7, 12]"}))
    env = environment(
        PYTHONPATH=gpu_engine.install(tmp_path / "plugins"), RAY_OVERRIDE_RESOURCES='{"GPU": 1}'
    )
    with ScriptedServer(reply) as server:

        def run(diagnose):
            sweep = write_sweep(
                tmp_path,
                datasets=[{"format": "programs", "path": "ours.jsonl"}],
                studies=["output"],
                models=[gpu_engine.on_gpus(server, name, gpus=1) for name in ("strong", "weak")],
                diagnose=diagnose,
                repair=diagnose is not True,
            )
            deskcheck(tmp_path, "run", sweep, env=env)
            return server.count

        asked = run({"reader": "strong"})
        read = {"method": "reader", "line": 5, "explains": True, "mended": True, "reader": "strong"}
        assert sql(tmp_path, FOUND) == [read]
        windows = [one.body for one in server.requests if "into claims" in one.prompt]
        assert [body["model"] for body in windows] == ["strong"] * 2
        held = windows[0]["response_format"]["json_schema"]["schema"]
        assert json.dumps(held) == json.dumps(SCHEMA)
        costs = "SELECT model, n FROM costs WHERE study = 'read'"
        assert sql(tmp_path, costs) == [{"model": "strong", "n": 2}]

        assert run(True) == asked
        assert [(row["method"], row["reader"]) for row in sql(tmp_path, FOUND)] == [("none", None)]
        assert run({"reader": "strong"}) == asked
        assert sql(tmp_path, FOUND) == [read]
