"""Each provider's engine, with the real SDKs, against an imitation of the vendor's API."""

import asyncio
import json

import pytest

from deskcheck.diagnosis.reader.prompt import SCHEMA
from deskcheck.errors import BadInput
from deskcheck.studies.tools import TOOLS
from deskcheck.sweep.models import Model
from deskcheck.workers import engines
from deskcheck.workers.engines import Misconfigured, Refused
from deskcheck.workers.engines.engine import NoTools, Overflow
from tests.in_process import started
from tests.vendors import VENDORS, Call, Odd, Say, anthropic_api
from tests.vendors.base import Refusal

QUESTION = [{"role": "user", "content": "what is it"}]
SPECS = [TOOLS["python"].spec]
each_vendor = pytest.mark.parametrize("name", VENDORS)


def having(*oddities):
    pairs = [(name, odd) for odd in oddities for name in VENDORS if odd in VENDORS[name].odd]
    return pytest.mark.parametrize(("name", "odd"), pairs)


def in_turn(*replies):
    remaining = list(replies)
    return lambda request: remaining.pop(0) if remaining[1:] else remaining[0]


def talk(model, conversation, **keys):
    async def run():
        engine = started(Model(model=model, **keys))
        await engine.start()
        try:
            return await conversation(engine)
        finally:
            await engine.close()

    return asyncio.run(run())


def complete(model, messages=QUESTION, tools=(), **keys):
    return talk(model, lambda engine: engine.complete_with_tools(messages, 7, tools), **keys)


def every_model():
    pairs = [(name, model) for name, kind in VENDORS.items() for model in kind.models]
    return pytest.mark.parametrize(("name", "model"), pairs)


@every_model()
def test_every_model_answers_with_nothing_but_its_name(vendor, name, model):
    server = vendor(name, lambda request: "four")
    reply = complete(f"{name}:{model}")
    assert (reply.text, reply.finish) == ("four", "stop")
    assert server.requests[-1].stream and not server.requests[-1].ignored
    assert reply.prompt_tokens == server.billed["prompt_tokens"]
    assert reply.completion_tokens == server.billed["completion_tokens"]


@every_model()
@pytest.mark.parametrize("thinking", [True, False])
def test_thinking_is_switched_or_else_the_model_is_stopped(vendor, name, model, thinking):
    server = vendor(name, lambda request: Say("four", "let me see"))
    try:
        reply = complete(f"{name}:{model}", thinking=thinking)
    except Misconfigured:
        assert model != server.model
        assert server.requests[-1].status != 200 or server.requests[-1].thinking != thinking
    else:
        assert server.requests[-1].thinking == thinking
        assert (reply.reasoning, reply.text) == ("let me see" * thinking, "four")
        assert (reply.thinking_tokens or 0) == 3 * (thinking and name != "ollama")


@pytest.mark.parametrize("name", sorted(VENDORS.keys() - {"ollama"}))
def test_cached_tokens_are_among_the_prompts(vendor, name):
    server = vendor(name, lambda request: Say("four", cached_tokens=2))
    reply = complete(f"{name}:{server.model}", system_prompt="Be brief.")
    assert (reply.prompt_tokens, reply.cached_tokens) == (5, 2)


@each_vendor
def test_a_reply_whose_thinking_takes_every_token_is_cut_off(vendor, name):
    server = vendor(name, lambda request: Say("four", "hm " * 100))
    reply = complete(f"{name}:{server.model}", thinking=True, max_tokens=20)
    assert (reply.finish, reply.text, reply.completion_tokens) == ("length", "", 20)


@pytest.mark.parametrize(
    "model", ["openai:o4-mini", "anthropic:claude-opus-4-7", "openrouter:openai/gpt-5.2"]
)
def test_a_temperature_that_the_user_wrote_is_never_dropped(vendor, model):
    server = vendor(model.partition(":")[0], lambda request: "four")
    with pytest.raises(Misconfigured, match=r"temperature|requested parameters"):
        complete(model, temperature=0.6)
    assert all(request.body["temperature"] == 0.6 for request in server.requests)


@pytest.mark.parametrize(
    ("model", "keys", "cause"),
    [
        ("openai:m", {"top_k": 5}, 'has no "top_k"'),
        ("anthropic:m", {"raw": True}, 'has no "raw"'),
        ("deepseek:m", {"temperature": 0}, "ignores .temperature. while it thinks"),
        ("openai:m", {"thinking": True, "engine_args": {"reasoning": {"effort": "none"}}}, "undo"),
        ("google:m", {"batch": True}, '"batch" does not apply'),
        ("google:m", {}, "set GEMINI_API_KEY"),
        ("azure:m", {}, "set AZURE_OPENAI_ENDPOINT"),
        ("openai:m", {"headers": {"X-Team": "${NOT_SET}"}}, "NOT_SET is not set"),
    ],
)
def test_what_cannot_work_is_refused_before_any_request(monkeypatch, model, keys, cause):
    for variable in "GEMINI_API_KEY", "GOOGLE_API_KEY", "AZURE_OPENAI_ENDPOINT":
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-alone")
    with pytest.raises(BadInput, match=cause):
        engines.check(Model(model=model, **keys))


@each_vendor
def test_a_provider_gets_its_own_key_and_the_users_headers_and_no_other(vendor, monkeypatch, name):
    others = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"]
    for variable in [*others, "OPENAI_ADMIN_KEY", *["OPENAI_ORG_ID"] * (name != "openai")]:
        monkeypatch.setenv(variable, "another-secret")
    monkeypatch.setenv("TEAM", "blue")
    server = vendor(name, lambda request: "four")
    complete(f"{name}:{server.model}", headers={"X-Team": "team ${TEAM}"})
    [request] = server.requests
    assert request.headers["X-Team"] == "team blue"
    assert "another-secret" not in str(list(request.headers.items()))


@having("bad key", "no credit", "daily quota", "spend limit")
def test_a_bad_key_or_no_credit_stops_the_model_at_once(vendor, name, odd):
    server = vendor(name, lambda request: Odd(odd))
    with pytest.raises(Misconfigured) as stop:
        complete(f"{name}:{server.model}")
    assert len(server.requests) == 1 and ("check the key" in str(stop.value)) == (odd == "bad key")


@having("rate limit", "passing 402", "overloaded")
def test_a_passing_refusal_is_waited_out(vendor, name, odd):
    server = vendor(name, in_turn(Odd(odd), "four"))
    assert complete(f"{name}:{server.model}").text == "four"
    first, second = server.requests
    hinted = odd == "passing 402" or (
        odd == "rate limit" and name not in ("deepseek", "openrouter")
    )
    assert second.at - first.at >= 0.3 * hinted


@having("error in 200", "stream cut", "stream ends early")
def test_half_a_reply_is_never_an_answer(vendor, name, odd):
    server = vendor(name, in_turn(Odd(odd), "four"))
    reply = complete(f"{name}:{server.model}")
    if reply.finish == "failed":  # it may be billed, so whoever keeps the budget asks again
        assert (reply.fault, len(server.requests)) == ("broke off", 1)
        assert reply.estimated or reply.prompt_tokens
    else:
        assert reply.text == "four" and server.billed["prompt_tokens"] == reply.prompt_tokens


@having("blocked", "too long")
def test_a_prompt_that_is_blocked_or_too_long_fails_alone(vendor, name, odd):
    server = vendor(name, lambda request: Odd(odd))
    with pytest.raises(Refused) as refusal:
        complete(f"{name}:{server.model}")
    assert isinstance(refusal.value, Overflow) == (odd == "too long")
    assert len(server.requests) == 1


@having("no usage")
def test_a_reply_with_no_usage_counts_nothing_of_its_own(vendor, name, odd):
    server = vendor(name, lambda request: Odd(odd, "four"))
    reply = complete(f"{name}:{server.model}")
    assert (reply.text, reply.prompt_tokens, reply.completion_tokens) == ("four", None, None)


@every_model()
def test_a_tool_dialogue_gives_back_all_that_the_vendor_wants(vendor, name, model):
    calls = [Call("python", {"code": "1 + 1"}), Call("python", {"code": "'a\\nb'"})]
    server = vendor(name, lambda request: "four" if request.results else Say(calls=calls))

    async def dialogue(engine):
        first = await engine.complete_with_tools(QUESTION, 7, SPECS)
        said = {"content": first.text, "reasoning": first.reasoning, "calls": list(first.calls)}
        said |= {"role": "assistant"} | ({"native": first.native} if first.native else {})
        results = [{"role": "tool", "content": "done", "call": call} for call in first.calls]
        stored = json.loads(json.dumps([*QUESTION, said, *results]))
        return first, await engine.complete_with_tools(stored, 8, SPECS)

    try:
        thinking = {"thinking": True} if model == server.model else {}
        first, second = talk(f"{name}:{model}", dialogue, **thinking)
    except NoTools:
        assert "gemma" in model
        return
    assert [json.loads(call["arguments"]) for call in first.calls] == [c.arguments for c in calls]
    assert second.text == "four" and not server.requests[-1].lost_thinking
    assert ["done" in result for result in server.requests[-1].results] == [True, True]


def test_an_organisation_that_may_not_stream_or_see_summaries_still_gets_answers(vendor):
    server = vendor("openai", lambda request: Say("four", "let me see"))
    server.verified = False
    reply = complete("openai:o4-mini")
    assert (reply.text, reply.reasoning, reply.thinking_tokens) == ("four", "", 3)


def test_ollama_is_given_the_context_that_a_prompt_needs_or_the_prompt_is_refused(vendor):
    server = vendor("ollama", lambda request: "four")

    def asked(words, **keys):
        return complete("ollama:qwen3:8b", [{"role": "user", "content": "a " * words}], **keys)

    assert asked(9000).prompt_tokens == 9000
    for words, keys in (41_000, {}), (90_000, {}), (3000, {"options": {"num_ctx": 2048}}):
        with pytest.raises(Overflow):
            asked(words, engine_args=keys)
    assert not any(request.truncated for request in server.requests)


@pytest.mark.parametrize(
    ("given", "address"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8080", "http://127.0.0.1:8080"),
        ("[::1]:9", "http://[::1]:9"),
        ("https://models.example", "https://models.example"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(given, address):
    assert engines.ENGINES["ollama-api"].address(given) == address


def test_the_openai_key_goes_to_another_host_only_with_a_warning(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-hush")

    def warning(url, **keys):
        return engines.stray_key(Model(model="m", base_url=url, **keys))

    assert "api_key_env" in warning("https://api.openai.com.example/v1")
    assert not warning("https://models.example/v1", api_key_env="OPENAI_API_KEY")
    assert not any(
        map(warning, ["https://api.openai.com/v1", "http://127.0.0.2:80", "http://[::1]"])
    )


def test_a_long_prompt_gets_a_smaller_default_limit_and_leaves_the_others_theirs(vendor):
    def script(request):
        if request.prompt == "long" and request.max_tokens > 4096:
            # https://github.com/continuedev/continue/issues/6080
            raise anthropic_api.error(
                "input length and `max_tokens` exceed context limit: 195000 + 8192 > 200000"
            )
        return "four"

    async def both(engine):
        return [await engine.complete([{"role": "user", "content": t}], 0) for t in ("long", "a")]

    server = vendor("anthropic", script)
    assert [one.omitted for one in talk(f"anthropic:{server.model}", both)] == [("max_tokens",), ()]
    assert [request.max_tokens for request in server.requests] == [8192, 4096, 8192]


def test_a_firewalls_refusal_of_one_prompt_is_no_bad_key(vendor):
    def script(request):
        if request.prompt == "odd":
            raise Refusal(403, "Request denied")
        return "four"

    async def both(engine):
        for text in "plain", "odd":
            await engine.complete([{"role": "user", "content": text}], 0)

    server = vendor("openai", script)
    with pytest.raises(Refused, match="403"):
        talk(f"openai:{server.model}", both)


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_what_the_environment_holds_for_a_vendor_goes_to_no_other_address(
    vendor, monkeypatch, name
):
    monkeypatch.setenv(f"{name.upper()}_CUSTOM_HEADERS", "X-Pass: another-secret")
    monkeypatch.setenv("OPENAI_ORG_ID", "another-secret")
    server = vendor(name, lambda request: "four")
    complete(server.model, engine=f"{name}-api", base_url=server.url)
    assert "another-secret" not in str(list(server.requests[0].headers.items()))
    monkeypatch.setenv(f"{name.upper()}_BASE_URL", "http://me:hush@127.0.0.1:9")
    with pytest.raises(BadInput, match="plain address"):
        complete(f"{name}:m")


@each_vendor
def test_a_schema_for_the_reply_reaches_the_vendor_whole(vendor, name):
    server = vendor(name, lambda request: "{}")
    reply = complete(f"{name}:{server.model}", [{**QUESTION[0], "schema": SCHEMA}])
    assert reply.text == "{}" and not server.requests[-1].ignored
    assert json.dumps(SCHEMA) in json.dumps(server.requests[0].body)
