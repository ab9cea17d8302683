"""The `openai` engine against a real llama.cpp server, with the model that GGUF names."""

import os
import socket
import subprocess
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from tests.command import deskcheck, doubling_programs, sql, wait_until

pytestmark = pytest.mark.llama_cpp
SERVER = Path(__file__).parents[2] / ".tools/llama-cpp/bin/llama-server"


@pytest.fixture(scope="module")
def url():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --jinja -c 1024 -np 1 -t 1".split()
    server = subprocess.Popen([SERVER, *flags, "-m", os.environ["GGUF"]], stderr=subprocess.DEVNULL)

    def healthy():
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
            return True

    try:
        wait_until(healthy)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def run(folder, url, *settings, status=0):
    flags = ["--model", "small", "--base-url", url, "--dataset", "programs:ours.jsonl"]
    keys = ["models.max_tokens=24", "models.concurrency=2", *settings]
    return deskcheck(folder, "run", *flags, *(f"--set={key}" for key in keys), status=status)


def test_streamed_answers_are_counted_by_the_server_and_held_to_the_budget(tmp_path, url):
    doubling_programs(tmp_path, 12)
    styles = "studies.output.styles=[direct, {name: direct, tools: [calculator]}]"
    assert "token_budget" in run(tmp_path, url, styles, "token_budget=1200", status=1).stderr
    [spent] = sql(tmp_path, "SELECT sum(prompt_tokens + completion_tokens) AS tokens FROM costs")
    rows = sql(tmp_path, "FROM results")
    most = max(row["prompt_tokens"] + row["completion_tokens"] for row in rows)
    assert 1200 <= spent["tokens"] < 1200 + most
    assert all(row["response"] and row["finish_reason"] and not row["estimated"] for row in rows)
    run(tmp_path, url, styles)
    assert sql(tmp_path, "SELECT n, pairs FROM tool_use") == [{"n": 12, "pairs": 12}]
    assert sql(tmp_path, "SELECT sum(cached_tokens) > 0 AS cached FROM costs") == [{"cached": True}]


def test_a_thinking_switch_that_the_template_lacks_stops_the_model(tmp_path, url):
    doubling_programs(tmp_path, 4)
    shots = [{"code": "def f(n): return n", "input": n, "output": n} for n in "12"]
    style = {"name": "brief", "template": "direct", "examples": shots}
    brief = f"studies.output.styles=[{style}]"
    said = run(tmp_path, url, brief, "models.thinking=true", status=1).stderr
    assert 'ignores "thinking: true"' in said
    assert sql(tmp_path, "FROM results WHERE verdict <> 'failed'") == []


def test_a_prompt_beyond_the_context_fails_alone(tmp_path, url):
    doubling_programs(tmp_path, 2)
    with open(tmp_path / "ours.jsonl", "a") as file:
        file.write(f'{{"id": "long", "code": "def f(): return 1  # {"7 " * 900}", "input": ""}}\n')
    assert "raise the server's context" in run(tmp_path, url, status=1).stderr
    assert sql(tmp_path, "SELECT n, failed FROM accuracy") == [{"n": 2, "failed": 1}]
