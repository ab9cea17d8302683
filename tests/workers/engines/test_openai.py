import asyncio
import json

import pytest

from deskcheck.sweep.models import Model
from deskcheck.workers.engines import Misconfigured, Refused, openai, resolve
from tests.scripted_server import Reply, ScriptedServer


@pytest.fixture(autouse=True)
def short_delays(monkeypatch):
    monkeypatch.setattr(openai, "FIRST_DELAY_SECONDS", 0.001)


def complete(url, **keys):
    async def run():
        engine = openai.OpenAI(resolve(Model(model="m", base_url=url, **keys), 0), "sk-hush")
        await engine.start()
        try:
            return await engine.complete([{"role": "user", "content": "a question"}], 7)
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
    assert (completion.finish, completion.text) == ("failed", "") and len(requests) <= 6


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
