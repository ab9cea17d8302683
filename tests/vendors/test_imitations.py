"""The vendors' own SDKs, validating strictly, can talk to the imitations."""

import json

import pytest

from tests.vendors import VENDORS, Call, Odd, Say

openai = pytest.importorskip("openai")
anthropic = pytest.importorskip("anthropic")
genai = pytest.importorskip("google.genai")
ollama = pytest.importorskip("ollama")

STRICT = {"max_retries": 0, "_strict_response_validation": True}
USER = {"role": "user", "content": "add them up"}


def openai_client(vendor):
    url = vendor.url + ("openai/v1" if isinstance(vendor, VENDORS["azure"]) else "")
    return openai.OpenAI(base_url=url, api_key=vendor.key, **STRICT)


def anthropic_client(vendor):
    return anthropic.Anthropic(base_url=vendor.url, api_key=vendor.key, **STRICT)


# Each asks with thinking on, and returns the text and the turns that answer the reply's call.
def ask_responses(vendor, stream, turns):
    given = {"model": vendor.model, "input": [USER, *turns], "store": False}
    given["reasoning"] = {"effort": "low", "summary": "auto"}
    with openai_client(vendor) as client:
        reply = client.responses.create(**given, stream=stream)
        reply = list(reply)[-1].response if stream else reply
    assert reply.status == "completed"
    call_id = getattr(reply.output[-1], "call_id", None)
    result = {"type": "function_call_output", "call_id": call_id, "output": "2"}
    return reply.output_text, [*(item.to_dict() for item in reply.output), result]


def ask_anthropic(vendor, stream, turns):
    given = {"model": vendor.model, "messages": [USER, *turns], "max_tokens": 99}
    given["thinking"] = {"type": "adaptive"}
    with anthropic_client(vendor) as client:
        if stream:
            with client.messages.stream(**given) as events:
                reply = events.get_final_message()
        else:
            reply = client.messages.create(**given)
    assert reply.stop_reason in ("end_turn", "tool_use")
    result = {"type": "tool_result", "tool_use_id": getattr(reply.content[-1], "id", 0)}
    said = {"role": "assistant", "content": reply.content}
    return reply.content[1].text, [said, {"role": "user", "content": [result | {"content": "2"}]}]


def ask_google(vendor, stream, turns):
    given = {"model": "gemini-3-flash-preview", "contents": [USER["content"], *turns]}
    given["config"] = {"thinking_config": {"include_thoughts": True}}
    with genai.Client(api_key=vendor.key, http_options={"base_url": vendor.url}) as client:
        ask = client.models.generate_content_stream if stream else client.models.generate_content
        replies = list(ask(**given)) if stream else [ask(**given)]
    assert replies[-1].candidates[0].finish_reason == "STOP"
    parts = [part for reply in replies for part in reply.parts]
    result = genai.types.Part.from_function_response(name="add", response={"output": "2"})
    turns = [genai.types.ModelContent(parts), genai.types.UserContent(result)]
    return "".join(part.text or "" for part in parts if not part.thought), turns


def ask_chat(vendor, stream, turns):
    given = {"model": vendor.model, "messages": [USER, *turns], "stream": stream}
    with openai_client(vendor) as client:
        reply = client.chat.completions.create(**given)
        choices = [chunk.choices[0] for chunk in reply] if stream else reply.choices
    assert choices[-1].finish_reason in ("stop", "tool_calls")
    said = {}
    for piece in [(choice.delta if stream else choice.message).to_dict() for choice in choices]:
        said |= {key: said[key] + value if key in said else value for key, value in piece.items()}
    said["tool_calls"] = said.get("tool_calls", [{"id": None}])[:1]
    result = {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": "2"}
    return said["content"], [said, result]


def ask_ollama(vendor, stream, turns):
    with ollama.Client(vendor.url) as client:
        reply = client.chat(vendor.model, [USER, *turns], stream=stream)
        replies = list(reply) if stream else [reply]
    assert replies[-1].done
    said = {"role": "assistant"}
    for key in ("content", "thinking"):
        said[key] = "".join(reply.message.get(key) or "" for reply in replies)
    said["tool_calls"] = [call for reply in replies for call in reply.message.tool_calls or ()]
    return said["content"], [said, {"role": "tool", "content": "2"}]


ASK = {"anthropic": ask_anthropic, "google": ask_google, "ollama": ask_ollama}
ASK |= {"openai": ask_responses, "azure": ask_responses}
ASK |= {"deepseek": ask_chat, "openrouter": ask_chat}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("name", VENDORS)
def test_the_sdk_holds_a_tool_dialogue(name, stream):
    def script(request):
        return "it is 2" if request.results else Say("wait", calls=[Call("add", {"a": 1})])

    with VENDORS[name](script) as vendor:
        _, turns = ASK[name](vendor, stream, [])
        text, _ = ASK[name](vendor, stream, turns)
    last = vendor.requests[-1]
    assert (text, last.prompt, last.results) == ("it is 2", "add them up", ["2"])
    assert (last.status, last.thinking, last.lost_thinking) == (200, True, False)
    assert (vendor.billed["completion_tokens"], vendor.billed["thinking_tokens"]) == (8, 2)


@pytest.mark.parametrize("name", VENDORS)
def test_no_oddity_but_missing_usage_passes_for_an_answer(name):
    def answered(odd):
        vendor.script = lambda request: Odd(odd)
        try:
            return bool(ASK[name](vendor, True, []))
        except Exception:
            return False

    with VENDORS[name](None) as vendor:
        passed = {odd for odd in vendor.odd - {"expired"} if answered(odd)}
    assert passed == vendor.odd & {"no usage"}


def one_of_each(request):
    return "fine" if request.prompt == "fine" else Odd(request.prompt)


LINES = {"a": "fine", "b": "expired", "c": "too long"}


def test_an_openai_batch_waits_for_its_release():
    with VENDORS["openai"](one_of_each) as vendor, openai_client(vendor) as client:
        vendor.hold = True
        line = {"method": "POST", "url": "/v1/responses"}
        lines = [
            json.dumps(line | {"custom_id": id, "body": {"model": vendor.model, "input": text}})
            for id, text in LINES.items()
        ]
        file = client.files.create(file=("in.jsonl", "\n".join(lines).encode()), purpose="batch")
        given = {"input_file_id": file.id, "endpoint": line["url"], "completion_window": "24h"}
        batch = client.batches.create(**given)
        vendor.enqueued_token_limit = 5
        client.batches.create(**given)
        assert [each.status for each in client.batches.list(limit=1)] == ["failed", "in_progress"]
        vendor.release()
        batch = client.batches.retrieve(batch.id)
        assert (batch.status, batch.request_counts.failed) == ("expired", 2)
        body = client.files.content(batch.output_file_id).json()["response"]["body"]
        assert openai.types.responses.Response.model_validate(body).output_text == "fine"


def test_an_anthropic_batch_reports_each_line():
    with VENDORS["anthropic"](one_of_each) as vendor, anthropic_client(vendor) as client:
        created = []
        vendor.on_batch = created.append
        params = {"model": vendor.model, "max_tokens": 99}
        lines = [
            {"custom_id": id, "params": params | {"messages": [USER | {"content": text}]}}
            for id, text in LINES.items()
        ]
        batches = client.messages.batches
        id = batches.create(requests=lines).id
        assert [batch.id for batch in batches.list()] == [batch.id for batch in created] == [id]
        kinds = {line.custom_id: line.result.type for line in batches.results(id)}
        assert kinds == {"a": "succeeded", "b": "expired", "c": "errored"}


def test_ollama_cuts_a_long_prompt_silently():
    with VENDORS["ollama"](lambda request: "ok") as vendor, ollama.Client(vendor.url) as client:
        assert client.show(vendor.model).modelinfo["qwen3.context_length"] == 40960
        reply = client.chat(vendor.model, [USER | {"content": "word " * 5000}])
    assert (reply.prompt_eval_count, vendor.requests[0].truncated) == (2048, True)
