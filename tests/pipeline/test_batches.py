"""`batch: true` with the real SDKs, against imitations of the vendors' batch APIs."""

import socket
import threading
from collections import Counter

import pytest

from deskcheck.pipeline import batches
from deskcheck.workers.engines.hosted.batching import BatchClient
from tests.command import number_in
from tests.in_process import Attempts
from tests.support import tag
from tests.vendors import VENDORS, Call, Odd, Say
from tests.vendors.base import Refusal

each_vendor = pytest.mark.parametrize("name", ["openai", "anthropic"])
ACCURACY = "SELECT accuracy, n, failed FROM accuracy"
TOOLS = {"output": {"styles": [{"name": "cot", "tools": ["python"]}]}}


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(batches, "GATHER_SECONDS", 0.3)
    monkeypatch.setattr(batches, "FIRST_POLL_SECONDS", 0.02)


def entry(name, **keys):
    prices = {"prompt_price": 1000, "completion_price": 10_000}
    return {"model": f"{name}:{VENDORS[name].model}", "batch": True, **prices, **keys}


def right(request):
    return tag(2 * number_in(request))


def half_the_bill(server):
    return (server.billed["prompt_tokens"] / 1e3 + server.billed["completion_tokens"] / 1e2) / 2


@each_vendor
def test_only_expired_and_failed_lines_are_asked_again(vendor, tmp_path, execute, name):
    tries = Counter()

    def patchy(request):
        tries[number := number_in(request)] += 1
        if number == 2 or (number < 2 and tries[number] == 1):
            return Odd(["expired", "overloaded", "blocked"][number])
        return right(request)

    server, attempt = vendor(name, patchy), Attempts(tmp_path, execute, 10)
    assert attempt(entry(name)) is None
    assert [len(batch.requests) for batch in server.batches] == [10, 2]
    assert all(request.batched for request in server.requests)
    assert attempt.sql(ACCURACY) == [{"accuracy": 1, "n": 9, "failed": 1}]
    [total] = attempt.sql("SELECT sum(cost) AS cost FROM costs")
    assert total["cost"] == pytest.approx(half_the_bill(server))


@each_vendor
@pytest.mark.parametrize("heard", [True, False], ids=["named", "reply lost"])
@pytest.mark.parametrize("batch", [True, False], ids=["batch", "batch turned off"])
def test_an_ended_attempts_batch_is_collected_and_not_paid_for_twice(
    vendor, tmp_path, execute, monkeypatch, name, heard, batch
):
    server, attempt = vendor(name, right), Attempts(tmp_path, execute, 6)
    server.hold, submit = True, BatchClient.submit

    def submit_and_die(*arguments):
        named = submit(*arguments)
        attempt.interrupt()
        if not heard:
            raise KeyboardInterrupt
        return named

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(BatchClient, "submit", submit_and_die)
        assert attempt(entry(name)) == "interrupted"
        raise KeyboardInterrupt
    server.release()
    for _ in range(2):
        assert attempt(entry(name, batch=batch)) is None
    assert len(server.requests) == 6
    assert attempt.sql(ACCURACY) == [{"accuracy": 1, "n": 6, "failed": 0}]
    assert attempt.sql("SELECT cost FROM costs") == [{"cost": pytest.approx(half_the_bill(server))}]


@each_vendor
def test_further_turns_go_in_further_batches_across_attempts(vendor, tmp_path, execute, name):
    def runs_it(request):
        call = Call("python", {"code": f"{number_in(request)} * 2"})
        return tag(request.results[0]) if request.results else Say(calls=[call])

    server, attempt = vendor(name, runs_it), Attempts(tmp_path, execute, 5)
    server.on_batch = lambda: attempt.interrupt()
    model = entry(name, thinking=True)
    # The second may see its batch end before it sees the interrupt.
    assert [attempt(model, studies=TOOLS) for _ in range(3)][::2] == ["interrupted", None]
    assert [len(batch.requests) for batch in server.batches] == [5, 5]
    assert not any(request.lost_thinking for request in server.requests)
    assert attempt.sql("SELECT accuracy, called FROM tool_use") == [{"accuracy": 1, "called": 1}]


def test_an_open_batch_holds_the_budget_and_its_answers_count_though_that_is_spent(
    vendor, tmp_path, execute
):
    server = vendor("openai", lambda request: Say(right(request), "hm " * 999))
    attempt, model = (
        Attempts(tmp_path, execute, 20),
        entry("openai", thinking=True, max_tokens=1000),
    )
    server.on_batch = lambda: attempt.interrupt()
    assert attempt(model, cost_budget=28) == "interrupted"
    assert "cost_budget" in attempt(model, cost_budget=28)
    assert len(server.requests) == 6 and 28 <= half_the_bill(server) < 28 + 5.1
    assert attempt.sql(ACCURACY) == [{"accuracy": 1, "n": 6, "failed": 0}]


def test_a_batch_beyond_the_vendors_queue_is_split(vendor, tmp_path, execute):
    server, attempt = vendor("openai", right), Attempts(tmp_path, execute, 12)
    server.enqueued_token_limit = 250
    assert attempt(entry("openai")) is None
    assert server.batches[0].failure and len(server.requests) == 12
    assert attempt.sql(ACCURACY) == [{"accuracy": 1, "n": 12, "failed": 0}]


def test_a_batch_learns_how_an_older_model_spells_thinking(vendor, tmp_path, execute):
    vendor("anthropic", right)
    attempt = Attempts(tmp_path, execute, 3)
    assert attempt(entry("anthropic", model="anthropic:claude-sonnet-4-5", thinking=True)) is None
    assert attempt.sql("SELECT DISTINCT reasoning, correct FROM results") == [
        {"reasoning": "hm", "correct": True}
    ]


def test_a_setting_that_every_line_refuses_stops_the_model(vendor, tmp_path, execute):
    server, attempt = vendor("anthropic", right), Attempts(tmp_path, execute, 3)
    assert 'does not take your "temperature"' in attempt(entry("anthropic", temperature=0))
    assert len(server.batches) == 1


def test_a_batch_that_the_key_cannot_see_is_not_paid_for_again_unannounced(
    vendor, tmp_path, execute
):
    server, attempt = vendor("openai", right), Attempts(tmp_path, execute, 3)
    server.on_batch = lambda: attempt.interrupt()
    attempt(entry("openai"))
    other_account = vendor("openai", right)
    assert "use the key that submitted it" in attempt(entry("openai"))
    assert not other_account.requests
    assert attempt(entry("openai")) is None


@pytest.mark.parametrize("fault", ["submission times out", "one 404"])
def test_a_vendor_that_is_slow_to_show_a_batch_is_not_sent_it_again(
    vendor, tmp_path, execute, fault
):
    server, attempt = vendor("openai", right), Attempts(tmp_path, execute, 3)

    def hide_for_a_while(batch):
        server.batches.remove(batch)
        threading.Timer(3, server.batches.append, [batch]).start()
        if fault != "one 404":
            raise Refusal(504, "Gateway timeout")

    server.on_batch = hide_for_a_while
    assert attempt(entry("openai")) is None
    assert len(server.requests) == 3 and attempt.sql(ACCURACY)[0]["n"] == 3


@pytest.mark.parametrize("body", [{"output": None}, {"status": "failed", "output": []}])
def test_a_line_that_holds_no_answer_fails_alone(vendor, tmp_path, execute, body):
    server, attempt = vendor("openai", right), Attempts(tmp_path, execute, 3)
    sound = server.line

    def line(request, out):
        written = sound(request, out)
        written["response"]["body"] |= body if number_in(request) == 0 else {}
        return written

    server.line = line
    assert attempt(entry("openai")) is None
    assert attempt.sql(ACCURACY) == [{"accuracy": 1, "n": 2, "failed": 1}]


def test_an_address_with_no_server_stops_the_model(vendor, tmp_path, execute, monkeypatch):
    vendor("openai", right)
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{unlistening.getsockname()[1]}")
        assert "check OPENAI_BASE_URL" in Attempts(tmp_path, execute, 1)(entry("openai"))
