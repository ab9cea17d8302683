import asyncio
import json

import pytest

from deskcheck.pipeline.asking import TRIES
from deskcheck.sweep.models import Model
from deskcheck.workers.engines import Misconfigured, Refused, resolve
from deskcheck.workers.engines.engine import NoTools
from deskcheck.workers.engines.hosted.chat import Chat
from tests.scripted_server import Reply, ScriptedServer


def complete(url, tools=(), **keys):
    """A reply that broke off is asked for again, as a sweep does."""

    async def run():
        engine = Chat(resolve(Model(model="m", base_url=url, **keys), 0), "sk-hush")
        await engine.start()
        try:
            for _ in range(TRIES):
                question = [{"role": "user", "content": "a question"}]
                reply = await engine.complete_with_tools(question, 7, tools)
                if reply.fault != "broke off":
                    break
            return reply
        finally:
            await engine.close()

    return asyncio.run(run())


def exchange(*replies, **keys):
    """The completion and the requests made, when the server gives these replies in turn."""
    with ScriptedServer(lambda request: replies[min(request.number, len(replies) - 1)]) as server:
        return complete(server.url, **keys), server.requests


@pytest.mark.parametrize(
    "reply",
    [
        Reply("4", fields={"reasoning": "hm"}),
        Reply("4", fields={"reasoning_content": "hm"}),
        Reply("<think>hm</think>4"),
        Reply("hm</think>4"),
        Reply([{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "4"}]),
    ],
)
def test_thinking_is_kept_apart_wherever_it_arrives(reply):
    completion, _ = exchange(reply)
    assert (completion.reasoning, completion.text, completion.finish) == ("hm", "4", "stop")


def test_null_content_is_cut_off_and_not_asked_again():
    completion, requests = exchange(Reply(None, "length", {"reasoning": "hm"}, 2048))
    assert (completion.reasoning, completion.text, completion.finish) == ("hm", "", "length")
    assert (completion.prompt_tokens, completion.completion_tokens, len(requests)) == (2, 2048, 1)


def test_thinking_cut_off_without_a_tag_leaves_no_answer():
    completion, _ = exchange(Reply("maybe [ANSWER]3[/ANSWER] or", "length"), thinking=True)
    assert (completion.text, completion.finish) == ("", "length")


def test_settings_reach_the_server_and_no_stop_string_does():
    keys = {"system_prompt": "Be brief.", "top_p": 0.9, "thinking": False}
    _, (request,) = exchange("4", engine_args={"temperature": None, "user": "lab"}, **keys)
    assert request.headers["Authorization"] == "Bearer sk-hush"
    assert request.body.pop("messages")[0] == {"role": "system", "content": "Be brief."}
    assert request.body.pop("chat_template_kwargs")["enable_thinking"] is False
    assert request.body == {
        "model": "m",
        "max_tokens": 2048,
        "top_p": 0.9,
        "seed": 7,
        "user": "lab",
        "stream": True,
        "stream_options": {"include_usage": True},
    }


def test_a_stop_string_inside_the_thinking_does_not_end_a_raw_completion():
    whole = "<think>one\n\ntwo</think>4\n\nNext question"
    completion, requests = exchange("<think>one", Reply(whole, "length"), raw=True, stop=["\n\n"])
    assert (completion.reasoning, completion.text, completion.finish) == ("one\n\ntwo", "4", "stop")
    assert [request.body.get("stop") for request in requests] == [["\n\n"], None]


def test_retry_after_is_honoured():
    completion, (first, second) = exchange(Reply(status=429, headers={"Retry-After": "0.3"}), "4")
    assert completion.text == "4" and second.at - first.at >= 0.3


@pytest.mark.parametrize(
    "fault",
    [
        Reply("oops", status=500),
        Reply(body=b'{"choices": [{"mess'),
        Reply(body=b'{"choices": []}'),
        Reply(body=b'{"choices": [{"message": {}}]}'),
        Reply("half an ans", "abort"),
        Reply("", None),
        Reply(None, None),
        Reply("\n", ""),
        Reply(hang_up=True),
        Reply(delay_seconds=60),
    ],
)
def test_a_fault_is_tried_again_but_not_for_ever(fault):
    limit = {"timeout_seconds": 0.3} if fault.delay_seconds else {}
    assert exchange(fault, "4", **limit)[0].text == "4"
    completion, requests = exchange(fault, **limit)
    assert completion.finish == "failed" and len(requests) <= 6


def test_a_server_that_wants_max_completion_tokens_gets_it():
    refusal = Reply("Unsupported parameter: use max_completion_tokens", status=400)
    _, (_, request) = exchange(refusal, "4")
    assert request.body["max_completion_tokens"] == 2048 and "max_tokens" not in request.body


def test_an_overlong_prompt_is_refused_with_the_setting_to_change():
    with pytest.raises(Refused, match="lower max_tokens"):
        exchange(Reply("This model's maximum context length is 9 tokens", status=400), "4")


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_bad_key_or_name_is_fatal_and_the_key_is_not_repeated(status):
    with pytest.raises(Misconfigured, match=r"no \*\*\* here; check"):
        exchange(Reply("no sk-hush here", status=status), "4")


def test_a_reply_that_hit_the_limit_is_cut_off_after_one_request_whatever_it_lacks(shared):
    bodies = json.loads((shared / "cases/answer-files/server-replies.json").read_text())
    replies = [Reply(body=json.dumps(b).encode()) for name, b in bodies.items() if "length" in name]
    replies += [
        Reply(body=b'{"choices": [{"message": null, "finish_reason": "length"}]}'),
        Reply("Could not finish the message because max_tokens was reached.", status=400),
        *(Reply("4", why) for why in ("model_length", "FinishReason.MAX_TOKENS", "maxTokens")),
    ]
    for reply in replies:
        for raw in (False, True):
            completion, requests = exchange(reply, raw=raw)
            assert (completion.finish, len(requests)) == ("length", 1)
    completion, _ = exchange(Reply(body=json.dumps(bodies["all-in-reasoning"]).encode()))
    assert (completion.finish, completion.text, completion.reasoning[:8]) == (
        "stop",
        "",
        "[ANSWER]",
    )


@pytest.mark.parametrize(
    "reply",
    [
        *(Reply("", why) for why in ("content_filter", "content_filter: PROHIBITED_CONTENT")),
        *(Reply("4", why) for why in ("content_filtered", "FinishReason.SAFETY", "refusal")),
        Reply("Your prompt broke our content policy", status=403),
    ],
)
def test_a_filters_refusal_is_not_asked_again(reply):
    with pytest.raises(Refused):
        exchange(reply, "4")


def test_the_servers_own_words_for_the_ending_and_the_model_are_kept():
    completion, _ = exchange(Reply("4", "moon_phase"))
    assert (completion.finish, completion.finish_reason) == ("stop", "moon_phase")
    assert completion.served_model == "m"
    assert exchange(Reply("", "stop"), "4")[0].text == ""


# https://github.com/Vali-98/ChatterUI/issues/227, and OpenAI's wording for its reasoning models.
NO_SEED = [{"error": {"message": 'Invalid JSON payload received. Unknown name "seed"'}}]
NO_TEMPERATURE = "Unsupported value: 'temperature' does not support 0.6 with this model."


def choosy(request):
    if "seed" in request.body:
        return Reply(body=json.dumps(NO_SEED).encode(), status=400)
    return Reply(NO_TEMPERATURE, status=400) if "temperature" in request.body else "4"


def test_defaults_that_the_server_refuses_are_left_out_and_named():
    with ScriptedServer(choosy) as server:
        completion = complete(server.url)
        assert (completion.text, completion.omitted) == ("4", ("seed", "temperature"))
        with pytest.raises(Misconfigured, match='does not take your "temperature"'):
            complete(server.url, temperature=0.6)


def test_an_error_that_quotes_the_request_costs_no_default():
    async def run(url):
        engine = Chat(resolve(Model(model="m", base_url=url), 0))
        await engine.start()
        with pytest.raises(Refused):
            await engine.complete([{"role": "user", "content": "odd"}], 1)
        reply = await engine.complete([{"role": "user", "content": "plain"}], 1)
        await engine.close()
        return reply

    def quoting(request):
        return Reply(f"invalid: {request.body}", status=422) if request.prompt == "odd" else "4"

    with ScriptedServer(quoting) as server:
        assert asyncio.run(run(server.url)).omitted == ()
        assert {"seed", "temperature", "stream"} <= server.requests[-1].body.keys()


@pytest.mark.parametrize(
    ("reply", "keys"),
    [
        (Reply("4", fields={"reasoning_content": "hm"}), {"thinking": False}),
        (Reply("<think>hm</think>4"), {"thinking": False}),
        (Reply("4"), {"thinking": True}),
        (Reply("4", completion_tokens=500), {"max_tokens": 100}),
    ],
)
def test_a_setting_that_the_reply_shows_to_be_ignored_stops_the_model(reply, keys):
    with pytest.raises(Misconfigured, match=f'ignores "{min(keys)}') as stop:
        exchange(reply, **keys)
    assert stop.value.paid.completion_tokens


def test_thinking_that_is_counted_but_not_shown_is_still_thinking():
    assert exchange(Reply("4", completion_tokens=500), thinking=True)[0].text == "4"


def test_a_tool_call_that_nobody_offered_is_an_error_and_no_empty_answer():
    call = {"id": "a", "type": "function", "function": {"name": "run", "arguments": "{}"}}
    with pytest.raises(Refused, match="no tool was offered"):
        exchange(Reply(None, "tool_calls", {"tool_calls": [call]}))


@pytest.mark.parametrize(
    "refusal",
    [
        Reply(
            '"auto" tool choice requires --enable-auto-tool-choice to be set', status=400
        ),  # vLLM
        Reply("tools param requires --jinja flag", status=500),  # llama.cpp
        Reply('<tool_call>{"name": "python"}</tool_call>'),  # llama.cpp, with SmolLM3's template
    ],
)
def test_a_server_without_tool_calls_says_so(refusal):
    with pytest.raises(NoTools):
        exchange(refusal, tools=[{"name": "python"}])


def test_retry_after_ms_comes_before_retry_after():
    busy = Reply(status=429, headers={"retry-after-ms": "300", "Retry-After": "9999"})
    completion, (first, second) = exchange(busy, "4")
    assert completion.text == "4" and second.at - first.at >= 0.3


def streamed(*deltas, end="data: [DONE]", key="delta"):
    chunks = [{"choices": [{key: delta}]} for delta in deltas]
    chunks += [{"choices": [{"finish_reason": "stop"}]}] * bool(end)
    lines = [": keep-alive", *(f"data:{json.dumps(c, ensure_ascii=False)}" for c in chunks), end]
    return Reply(body="\r\n\r\n".join(lines).encode())


def test_a_stream_adds_up_to_the_whole_reply():
    thought = [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}]
    for deltas in (
        [{"content": None, "reasoning": "h"}, {"reasoning": "m"}, {"content": "a\u2028"}],
        [{"content": ""}, {"content": thought}, {"content": "a\u2028"}],  # Mistral's
    ):
        completion, _ = exchange(streamed(*deltas, {"content": "b", "reasoning": None}))
        assert (completion.reasoning, completion.text) == ("hm", "a\u2028b")
    assert exchange(streamed("a", "b", key="text"), raw=True)[0].text == "ab"
    assert exchange(streamed({"content": "a"}, {"content": "b"}, end=""))[0].finish == "failed"


def test_streamed_calls_are_told_apart_by_their_index_or_their_id():
    def piece(index, arguments, id=None):
        function = {"name": id and "python", "arguments": arguments}
        return {"tool_calls": [{"index": index, "id": id, "function": function}]}

    pieces = [
        piece(0, "{", "a"),
        piece(1, "[", "b"),
        piece(0, "}"),
        piece(1, "]"),
        piece(0, "1", "c"),
    ]
    completion, _ = exchange(streamed(*pieces), tools=[{"name": "python"}])
    assert [(call["id"], call["arguments"]) for call in completion.calls] == [
        ("a", "{}"),
        ("b", "[]"),
        ("c", "1"),
    ]


def test_a_stream_that_stops_early_is_no_answer_though_it_counted_its_tokens():
    usage = {"prompt_tokens": 2, "completion_tokens": 1}
    chunk = "data: " + json.dumps({"choices": [{"delta": {"content": "a"}}], "usage": usage})
    assert exchange(Reply(body=f"{chunk}\n\n".encode()))[0].finish == "failed"
    assert exchange(Reply(body=f"{chunk}\n\ndata: [DONE]".encode()))[0].finish == "stop"


def test_thinking_that_is_counted_only_in_the_total_is_still_thinking():
    usage = {"prompt_tokens": 50, "completion_tokens": 8, "total_tokens": 1558}
    body = {"choices": [{"message": {"content": "4"}, "finish_reason": "stop"}], "usage": usage}
    completion, _ = exchange(reply := Reply(body=json.dumps(body).encode()))
    assert (completion.completion_tokens, completion.thinking_tokens) == (1508, 1500)
    with pytest.raises(Misconfigured, match="thinking: false"):
        exchange(reply, thinking=False)
