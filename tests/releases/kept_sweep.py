"""A sweep that goes through `deskcheck run`, and is kept in a release's archive beside its store.

Two checkpoints are behind a server. They use a tool, and the earlier one is wrong on negative
numbers, so that there is something to diagnose, repair and hunt.
"""

import json
import re
from pathlib import Path

from tests.command import deskcheck, doubling_programs
from tests.scripted_server import Reply, ScriptedServer
from tests.support import tag

SWEEP = """\
name: kept
datasets: [{format: programs, path: ours.jsonl}]
studies:
  output: {styles: [cot, {name: cot, tools: [python]}]}
  tiers: {regular: 1, edge: 3, invalid: 0, styles: [cot]}
  hunt: {budget: 12}
diagnose: true
repair: true
models:
  - &ours {name: ours, step: 0, revision: first, tags: [sft], model: ours, base_url: SERVER}
  - {<<: *ours, step: 10, revision: second, model: trained, temperature: 0.5, samples: 2}
"""


def write(folder):
    folder.mkdir()
    doubling_programs(folder, 3)
    Path(folder, "sweep.yaml").write_text(SWEEP)


def run(folder):
    """Gives the requests that the server got."""
    with ScriptedServer(_reply) as server:
        sweep = Path(folder, "here.yaml")
        sweep.write_text(Path(folder, "sweep.yaml").read_text().replace("SERVER", server.url))
        deskcheck(folder, "run", sweep.name, "--store", "../store", "--sandbox", "local")
        sweep.unlink()
    return server.requests


def _reply(request):
    calls = re.findall(r"\bf\((-?\d+)\)", request.messages[0]["content"])
    number = int(calls[-1]) if calls else 0
    if request.body.get("tools") and request.messages[-1]["role"] != "tool":
        function = {"name": "python", "arguments": json.dumps({"code": f"{number} * 2"})}
        call = {"id": "call0", "type": "function", "function": function}
        return Reply(finish="tool_calls", fields={"tool_calls": [call]})
    result = abs(2 * number) if request.body["model"] == "ours" else 2 * number
    return f"n * 2 = {result}\n{tag(result)}"
