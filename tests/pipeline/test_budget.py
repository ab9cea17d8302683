"""Budgets and costs, against what an imitation of the vendor billed."""

import pytest

from deskcheck.pipeline.account import Account
from deskcheck.pipeline.budget import Budget, Hold
from deskcheck.pipeline.prices import Prices
from deskcheck.pipeline.runs import RunModel
from deskcheck.report.summary import summary
from deskcheck.store.location import Location
from tests.command import number_in, served
from tests.in_process import Attempts
from tests.scripted_server import Reply, ScriptedServer
from tests.support import tag
from tests.vendors import Odd, Say

TOTALS = """SELECT sum(cost) AS cost, sum(prompt_tokens) AS prompt_tokens,
    sum(completion_tokens) AS completion_tokens, sum(thinking_tokens) AS thinking_tokens,
    sum(cached_tokens) AS cached_tokens FROM costs"""
GPT = {"model": "openai:gpt-5.2", "thinking": True, "max_tokens": 200}
PRICED = {**GPT, "prompt_price": 1000, "completion_price": 10_000}


def wordy(request):
    return Say(tag(2 * number_in(request)), "hm " * 199, cached_tokens=10, delay_seconds=0.05)


def bill(server):
    return server.billed["prompt_tokens"] / 1e3 + server.billed["completion_tokens"] / 1e2


def test_a_token_budget_counts_what_is_in_flight_and_is_for_one_attempt(vendor, tmp_path, execute):
    server, attempt = vendor("openai", wordy), Attempts(tmp_path, execute, 100)
    for budgets in 1, 2:
        assert "token_budget of 3,000 is spent" in attempt(GPT, token_budget=3000)
        spent = server.billed["prompt_tokens"] + server.billed["completion_tokens"]
        assert 3000 <= spent / budgets < 3000 + spent / len(server.requests)
    assert server.most_in_flight > 1


def test_a_cost_budget_is_for_all_attempts_and_costs_agree_with_the_bill(vendor, tmp_path, execute):
    server, attempt = vendor("openai", wordy), Attempts(tmp_path, execute, 30)
    attempt(PRICED, token_budget=1000)  # an attempt with no cost_budget counts too
    for _ in range(2):
        assert "cost_budget of $30.00 is spent" in attempt(PRICED, cost_budget=30)
        assert 30 <= bill(server) < 30 + bill(server) / len(server.requests)
        assert attempt.sql(TOTALS) == [pytest.approx({"cost": bill(server), **server.billed})]
    assert attempt(PRICED, cost_budget=100) is None
    assert len(server.requests) == 30
    assert f"${bill(server):.2f}" in summary(Location.of(tmp_path / "results"), attempt.run)


def test_a_named_model_is_priced_by_its_vendors_list(vendor, tmp_path, execute):
    server, attempt = vendor("openai", wordy), Attempts(tmp_path, execute, 4)
    attempt(GPT)
    fresh = server.billed["prompt_tokens"] - 40
    listed = (fresh * 1.75 + 40 * 0.175 + 800 * 14) / 1e6
    assert attempt.sql(TOTALS)[0]["cost"] == pytest.approx(listed)
    attempt({**PRICED, "cached_price": 0})
    assert attempt.sql(TOTALS)[0]["cost"] == pytest.approx(bill(server) - 40 / 1e3)


def test_tries_that_break_off_are_charged_and_shown_as_unused(vendor, tmp_path, execute):
    seen = set()

    def cuts_each_once(request):
        again = request.prompt in seen or not seen
        seen.add(request.prompt)
        return wordy(request) if again else Odd("stream cut", wordy(request))

    server, attempt = vendor("openai", cuts_each_once), Attempts(tmp_path, execute, 30)
    assert "cost_budget" in attempt({**PRICED, "concurrency": 1}, cost_budget=20)
    assert bill(server) < 20 + bill(server) / len(server.requests)
    [unused] = attempt.sql("SELECT n, estimated FROM costs WHERE study = 'unused'")
    assert unused == {"n": len(seen) - 1, "estimated": len(seen) - 1}
    assert attempt.sql("SELECT accuracy, failed FROM accuracy") == [{"accuracy": 1, "failed": 0}]


def test_replies_with_no_usage_are_estimated_marked_and_held_to_the_budget(tmp_path, execute):
    body = b'{"choices": [{"finish_reason": "stop", "message": {"content": "%s"}}]}' % (b"x" * 330)
    attempt = Attempts(tmp_path, execute, 50)
    with ScriptedServer(lambda request: Reply(body=body)) as server:
        assert "token_budget" in attempt(served(server, max_tokens=100), token_budget=1000)
    assert 4 < server.count < 10
    assert attempt.sql("SELECT DISTINCT completion_tokens, estimated FROM results") == [
        {"completion_tokens": 100, "estimated": True}
    ]
    assert attempt.sql("SELECT estimated FROM costs") == [{"estimated": server.count}]


def test_a_bad_key_spends_none_of_the_budget(vendor, tmp_path, execute, monkeypatch):
    server, attempt = vendor("openai", wordy), Attempts(tmp_path, execute, 4)
    monkeypatch.setenv("OPENAI_API_KEY", "mistyped")
    assert "check the key" in attempt(PRICED, cost_budget=9)
    monkeypatch.setenv("OPENAI_API_KEY", server.key)
    assert attempt(PRICED, cost_budget=9) is None


def test_what_a_kill_would_leave_on_record_is_never_less_than_what_was_spent():
    record = []
    budget = Budget(cost=100, record=record.append)
    for request in range(1000):
        assert budget.hold(request, Hold(cost=1, likely_cost=0.05))
        assert record[-1] >= 0.05 * (request + 1) - 1e-9
        budget.settle(request, 0, 0.05)
    budget.close()
    assert len(record) < 60 and record[-1] == pytest.approx(50)


def test_a_free_model_outlasts_the_cost_budget():
    budget = Budget(cost=1, spent_before=2)
    assert budget.spent(priced=True) and not budget.hold("paid", Hold(cost=0.1))
    assert not budget.spent(priced=False) and budget.hold("free", Hold(tokens=9))


def test_a_limit_in_engine_args_is_what_a_request_is_held_at(tmp_path, execute):
    limits = {"max_tokens": None, "max_completion_tokens": 32_000}
    with ScriptedServer(lambda _: Reply("4", completion_tokens=25_000, delay_seconds=2)) as server:
        Attempts(tmp_path, execute, 40)(served(server, engine_args=limits), token_budget=60_000)
    assert server.count == 3


def test_a_batch_leaves_their_share_of_the_budget_to_the_other_models():
    budget, model = Budget(cost=100), RunModel("m", {"max_tokens": 10}, prices=Prices(0, 2e5))
    batched, live = Account(budget, model, batched=True), Account(budget, model, batched=False)
    batched.open()
    live.open()
    assert sum(batched.hold(("line", n), [], []) for n in range(200)) == 50
    assert sum(live.hold(n, [], []) for n in range(200)) == 25
