"""Dialogues of several paid turns, with real engines against imitations of the vendors."""

import json
from types import SimpleNamespace

import pytest

from deskcheck.cli import main
from tests.command import number_in, served
from tests.in_process import Attempts
from tests.scripted_server import Reply, ScriptedServer
from tests.support import tag
from tests.vendors import VENDORS, Call, Odd, Say


def with_tools(**keys):
    return {"output": {"styles": [{"name": "cot", "tools": ["python"], **keys}]}}


def in_two_rounds(request):
    if len(request.results) == 2:
        return tag(request.results[1].split('"output": "')[-1].split()[0].strip('"}'))
    code = f"{number_in(request)} * 2" if request.results else "import random; random.random()"
    return Say("Let me see.", calls=[Call("python", {"code": code})])


@pytest.mark.parametrize("name", VENDORS)
def test_a_dialogue_that_is_stopped_at_each_turn_loses_none(vendor, tmp_path, execute, name):
    server, attempt = vendor(name, in_two_rounds), Attempts(tmp_path, execute, 1)
    model = {"model": f"{name}:{server.model}", "thinking": True}
    ends = [attempt(model, studies=with_tools(), token_budget=1) for _ in range(3)]
    assert [bool(end) for end in ends] == [True, True, False]
    assert [len(request.results) for request in server.requests] == [0, 1, 2]
    assert server.requests[1].results[0] == server.requests[2].results[0]
    assert not any(request.lost_thinking for request in server.requests)
    [row] = attempt.sql("FROM results")
    assert row["correct"] and row["completion_tokens"] == server.billed["completion_tokens"]
    calls = [turn["calls"] for turn in json.loads(row["earlier_turns"])]
    assert calls[1] == [{"tool": "python", "input": "0 * 2", "result": "0"}]
    assert attempt.sql("SELECT study FROM costs") == [{"study": "output"}]


def test_a_failed_turn_is_asked_again_alone_and_the_others_show_as_unused(
    vendor, tmp_path, execute
):
    blocked = [True]

    def script(request):
        return Odd("blocked") if request.results and blocked else in_two_rounds(request)

    server, attempt = vendor("openai", script), Attempts(tmp_path, execute, 2)
    attempt("openai:gpt-5.2", studies=with_tools())
    assert attempt.sql("SELECT study, n FROM costs") == [{"study": "unused", "n": 2}]
    blocked.clear()
    attempt("openai:gpt-5.2", studies=with_tools())
    assert sum(not request.results for request in server.requests) == 2
    assert attempt.sql("SELECT accuracy, n FROM accuracy") == [{"accuracy": 1, "n": 2}]


@pytest.mark.parametrize("studies", [with_tools(), {"output": {"styles": ["rhda"]}}])
def test_a_dialogue_that_outgrows_the_context_is_truncated_and_counts(
    vendor, tmp_path, execute, studies
):
    def script(request):
        first = Say("Hm.", calls=[Call("python", {"code": "1"})] * ("tools" in request.body))
        return Odd("too long") if "assistant" in dict(request.turns) else first

    server, attempt = vendor("anthropic", script), Attempts(tmp_path, execute, 2)
    for _ in range(2):
        attempt("anthropic:claude-opus-4-7", studies=studies)
    assert len(server.requests) == 4
    assert attempt.sql("SELECT accuracy, n, truncated FROM accuracy") == [
        {"accuracy": 0, "n": 2, "truncated": 2}
    ]


def test_a_model_is_told_of_its_last_round_and_cut_off_after_it(vendor, tmp_path, execute, capsys):
    server = vendor("openai", lambda request: Say(calls=[Call("python", {"code": "40 + 2"})]))
    attempt = Attempts(tmp_path, execute, 1)
    attempt("openai:gpt-5.2", studies=with_tools(rounds=2))
    assert ["last round" in result for result in server.requests[-1].results] == [False, True]
    [row] = attempt.sql("FROM results")
    assert (row["verdict"], row["finish_reason"]) == ("truncated", "out_of_rounds")
    assert (
        main(["show", row["id"], "--store", str(tmp_path / "results"), "--sandbox", "local"]) == 0
    )
    shown = capsys.readouterr().out
    assert "40 + 2" in shown and "42" in shown and "after its 2 rounds" in shown


def test_a_server_with_no_tool_calls_is_offered_tags(tmp_path, execute):
    def script(request):
        if "tools" in request.body:
            return Reply("tools param requires --jinja flag", status=500)
        assert all(message.keys() == {"role", "content"} for message in request.messages)
        if len(request.messages) == 1:
            return f"[RUN]print({number_in(request)} * 2)[/RUN]"
        return tag(request.prompt.split()[1])

    attempt = Attempts(tmp_path, execute, 40)
    with ScriptedServer(script) as server:
        assert attempt(served(server, concurrency=4), studies=with_tools()) is None
    assert 80 < server.count <= 84 and "text tags" in attempt.log[0]
    assert attempt.sql("SELECT accuracy, called FROM tool_use") == [{"accuracy": 1, "called": 1}]


def test_an_answer_is_restated_without_the_tools_and_once(vendor, tmp_path, execute):
    def script(request):
        if "tools" not in request.body:
            return tag(0)
        return "Nought, I say." if request.results else Say(calls=[Call("python", {"code": "0"})])

    server, attempt = vendor("anthropic", script), Attempts(tmp_path, execute, 1)
    model = {"model": "anthropic:claude-opus-4-7", "restate": True}
    for _ in range(4):
        attempt(model, studies=with_tools(), token_budget=1)
    assert [role for role, _ in server.requests[-1].turns[-3:]] == ["user", "assistant", "user"]
    assert len(server.requests) == 3 and not server.requests[-1].results


def test_one_call_that_the_server_cannot_read_leaves_the_others_native(tmp_path, execute):
    def script(request):
        assert "tools" in request.body
        number = number_in(SimpleNamespace(prompt=request.messages[0]["content"]))
        if len(request.messages) > 1:
            assert (number == 1) == (request.messages[-1]["role"] == "user")
            return tag(2 * number)
        if number < 2:
            return Reply('<tool_call>{"name": ', "stop" if number else "length")
        call = {"id": "a", "function": {"name": "python", "arguments": '{"code": "1"}'}}
        return Reply(None, "tool_calls", {"tool_calls": [call]}, delay_seconds=0.5)

    attempt = Attempts(tmp_path, execute, 5)
    with ScriptedServer(script) as server:
        attempt(served(server), studies=with_tools())
    assert attempt.sql("SELECT accuracy, called, truncated, failed FROM tool_use") == [
        {"accuracy": 0.8, "called": 0.8, "truncated": 1, "failed": 0}
    ]


def test_geminis_malformed_call_is_the_models_mistake_and_is_paid_for(vendor, tmp_path, execute):
    server = vendor("google", lambda request: Say("Calling."))
    whole = server.events
    server.events = lambda *given: (
        event.replace('"STOP"', '"MALFORMED_FUNCTION_CALL"') for event in whole(*given)
    )
    attempt = Attempts(tmp_path, execute, 1)
    attempt(f"google:{server.model}", studies=with_tools(rounds=1))
    assert "must be a JSON object" in server.requests[1].prompt
    assert attempt.sql("SELECT verdict, completion_tokens FROM results") == [
        {"verdict": "truncated", "completion_tokens": server.billed["completion_tokens"]}
    ]
