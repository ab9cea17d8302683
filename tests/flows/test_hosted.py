"""Hosted models through the real command, with the real SDKs and imitations of the vendors."""

import signal
import time
from collections import deque

import pytest

from tests.command import (
    deskcheck,
    doubling_programs,
    environment,
    finish,
    number_in,
    sql,
    start,
    wait_until,
)
from tests.scripted_server import Reply, ScriptedServer
from tests.support import tag
from tests.vendors import VENDORS, Call, Say

DATA = ("--dataset", "programs:ours.jsonl")


def with_a_tool(request):
    """Wrong on odd numbers, unless it has the tool."""
    number = number_in(request)
    if request.results:
        return tag(2 * number)
    if "tools" in request.body:
        return Say(calls=[Call("python", {"code": f"{number} * 2"})])
    return tag(2 * number + number % 2)


def test_one_line_asks_every_provider_with_and_without_tools(tmp_path, vendor):
    doubling_programs(tmp_path, 4)
    servers = {name: vendor(name, with_a_tool) for name in VENDORS if name != "azure"}
    flags = [f"--model={name}:{server.model}" for name, server in servers.items()]
    flags += [*DATA, "--study", "output", "--set", "models.thinking=true"]
    flags += ["--set", "studies.output.styles=[cot, {name: cot, tools: [python]}]"]
    assert "$0.00" in deskcheck(tmp_path, "run", *flags, "--dry-run").stdout
    assert not any(server.requests for server in servers.values())
    said = deskcheck(tmp_path, "run", *flags).stdout
    assert "cot+python" in said and "$0.00" in said
    assert sql(tmp_path, "SELECT plain_accuracy, gain, harm, called FROM tool_use") == [
        {"plain_accuracy": 0.5, "gain": 0.5, "harm": 0, "called": 1}
    ] * len(servers)
    assert [len(server.requests) for server in servers.values()] == [12] * len(servers)
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("results/reports/*"))
    stored += str(sql(tmp_path, "FROM runs")).encode()
    assert b"test-key" not in stored


def test_a_driver_that_is_killed_as_it_submits_pays_for_no_batch_twice(tmp_path, vendor):
    doubling_programs(tmp_path, 6)
    openai, anthropic = (vendor(name, with_a_tool) for name in ("openai", "anthropic"))
    flags = [f"--model=openai:{openai.model}", f"--model=anthropic:{anthropic.model}", *DATA]
    flags += ["--set", "models.batch=true", "--set", "cost_budget=5"]
    openai.hold = anthropic.hold = True
    driver = start(tmp_path, "run", *flags, env=environment())
    anthropic.on_batch = lambda: driver.wait()  # so the driver never learns this one's id
    wait_until(lambda: (openai.batches and anthropic.batches) or driver.poll())
    time.sleep(0.5)
    driver.send_signal(signal.SIGKILL)
    finish(driver)
    again = start(tmp_path, "run", *flags)
    next(line for line in again.stderr if "earlier attempt" in line)
    openai.release()
    anthropic.release()
    assert finish(again).returncode == 0
    assert (len(openai.requests), len(anthropic.requests)) == (6, 6)
    assert sql(tmp_path, "SELECT accuracy, n FROM accuracy") == [{"accuracy": 0.5, "n": 6}] * 2


@pytest.mark.long
def test_a_killed_driver_does_not_get_its_budget_back(tmp_path):
    doubling_programs(tmp_path, 400)

    def dear(request):
        return Reply(tag(0), completion_tokens=100, delay_seconds=0.5)

    with ScriptedServer(dear) as server:
        flags = ["--model", "m", "--base-url", server.url, *DATA, "--set", "cost_budget=150"]
        keys = ["prompt_price=0", "completion_price=10000", "max_tokens=100"]  # a dollar each
        flags += [f"--set=models.{key}" for key in keys]
        driver = start(tmp_path, "run", *flags)
        wait_until(lambda: server.count > 70 or driver.poll())
        driver.send_signal(signal.SIGKILL)
        finish(driver)
        for _ in range(2):
            assert "cost_budget" in deskcheck(tmp_path, "run", *flags, status=1).stderr
    assert 110 < server.count <= 151


@pytest.mark.long
def test_few_requests_are_refused_by_a_server_that_allows_five_a_second(tmp_path):
    doubling_programs(tmp_path, 200)
    lately = deque([0.0] * 5, maxlen=5)

    def limited(request):
        if request.at - lately[0] < 1:
            return Reply("Rate limit reached", status=429, headers={"Retry-After": "1"})
        lately.append(request.at)
        return Reply(tag(0), delay_seconds=0.3)

    with ScriptedServer(limited) as server:
        deskcheck(tmp_path, "run", "--model", "m", "--base-url", server.url, *DATA)
    print(
        f"{server.count - 200} refused, {199 / (lately[-1] - server.requests[0].at):.2f} a second"
    )
    assert 200 / server.count > 0.95
