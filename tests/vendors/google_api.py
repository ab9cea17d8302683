"""Gemini's own API: generateContent and streamGenerateContent."""

import json
import re
from collections import namedtuple

from aiohttp import web

from tests.vendors.base import BROKEN, Refusal, Vendor, halves, sse, text_of

# google/genai/models.py
FIELDS = "cachedContent contents generationConfig safetySettings systemInstruction toolConfig tools"
SETTINGS = """candidateCount frequencyPenalty logprobs maxOutputTokens presencePenalty
responseJsonSchema responseLogprobs responseMimeType responseModalities responseSchema seed
stopSequences temperature thinkingConfig topK topP"""

# https://hexdocs.pm/gemini_ex/0.11.0/Gemini.Validation.ThinkingConfig.md, and quoted from 3.1 on.
Rules = namedtuple("Rules", "can_be_off levels samples", defaults=["", True])
MODELS = {
    "gemini-2.5-flash": Rules(True),
    "gemini-2.5-pro": Rules(False),
    "gemini-3-flash-preview": Rules(True, "MINIMAL LOW MEDIUM HIGH"),
    "gemini-3.1-pro-preview": Rules(False, "LOW MEDIUM HIGH"),
    "gemini-3.8-flash": Rules(False, "LOW MEDIUM HIGH", samples=False),
}


def error(message, code=400, status="INVALID_ARGUMENT", **details):
    details = [{"@type": f"type.googleapis.com/google.rpc.{k}", **v} for k, v in details.items()]
    body = {"code": code, "message": message, "status": status, "details": details}
    return Refusal(code, {"error": body})


def quota(period):
    # https://github.com/gke-labs/gemini-for-kubernetes-development/issues/1215; the ids are quoted.
    message = "You exceeded your current quota, please check your plan and billing details."
    failure = {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}]}
    delay = {"retryDelay": "0.3s"}
    return error(message, 429, "RESOURCE_EXHAUSTED", QuotaFailure=failure, RetryInfo=delay)


def check_names(given, known):  # https://github.com/Vali-98/ChatterUI/issues/227
    for name in sorted(given.keys() - known.split()):
        raise error(f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.')


def camel(value):
    """Either spelling of a name is taken, and the SDK sends both."""
    if isinstance(value, dict):
        return {re.sub("_(.)", lambda m: m[1].upper(), k): camel(v) for k, v in value.items()}
    return [camel(item) for item in value] if isinstance(value, list) else value


LONG = "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."
UNSIGNED = "Function call is missing a thought_signature in functionCall parts."
ERRORS = {
    # https://github.com/zeroclaw-labs/zeroclaw/issues/194
    "bad key": error(
        "API key not valid. Please pass a valid API key.", ErrorInfo={"reason": "API_KEY_INVALID"}
    ),
    "rate limit": quota("Minute"),
    "daily quota": quota("Day"),
    # Quoted, with 429 and lately with 402.
    "no credit": error("Your prepayment credits are depleted.", 429, "RESOURCE_EXHAUSTED"),
    "too long": error(LONG),  # quoted
    # https://www.developersdigest.tech/blog/ai-api-rate-limit-retry-guide-2026
    "overloaded": error("The model is overloaded. Please try again later.", 503, "UNAVAILABLE"),
}


class Google(Vendor):
    variables = ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY")
    model, models = "gemini-2.5-flash", tuple(MODELS)
    errors = ERRORS
    odd = BROKEN | {*ERRORS, "error in 200", "blocked", "no usage"}

    def routes(self):
        path = "/{version:v1|v1beta}/models/{model}:{method:generateContent|streamGenerateContent}"
        return [web.post(path, self.generate)]

    def authorise(self, headers):
        if headers.get("x-goog-api-key") != self.key:
            raise ERRORS["bad key"]

    def read(self, request, http):
        body = camel(request.body)
        request.stream = http.match_info["method"].startswith("stream")
        request.settings = body.get("generationConfig", {})
        request.max_tokens = request.settings.get("maxOutputTokens")
        request.turns = [("system", text_of(body.get("systemInstruction", {}).get("parts")))]
        for content in body.get("contents", ()):
            for part in content.get("parts", ()):
                if result := part.get("functionResponse"):
                    request.turns.append(("tool", "".join(map(str, result["response"].values()))))
                elif not part.get("thought"):
                    text = part.get("text") or str(part.get("functionCall", {}).get("args", ""))
                    request.turns.append((content.get("role", "user"), text))

    def check(self, request):
        body, settings = camel(request.body), request.settings
        thinking = settings.get("thinkingConfig", {})
        check_names(body, FIELDS)
        check_names(settings, SETTINGS)
        check_names(thinking, "includeThoughts thinkingBudget thinkingLevel")
        if not (rules := MODELS.get(request.model)):
            raise error(f"models/{request.model} is not found", 404, "NOT_FOUND")
        if not -(2**31) <= (seed := settings.get("seed", 0)) < 2**31:  # unconfirmed
            raise error(f"Invalid value at 'generation_config.seed' (TYPE_INT32), {seed}")
        budget, level = thinking.get("thinkingBudget"), thinking.get("thinkingLevel", "").upper()
        if level and budget is not None:
            raise error("You can only set only one of thinking budget and thinking level.")
        if level and not rules.levels:  # quoted, as are the next two
            raise error("Thinking level is not supported for this model.")
        if level and level not in rules.levels.split():
            raise error(f"Thinking level {level} is not supported for this model.")
        if budget == 0 and not rules.can_be_off:
            raise error("Budget 0 is invalid. This model only works in thinking mode.")
        request.thinking = budget != 0  # even MINIMAL may think
        if not rules.samples:
            request.ignored = settings.keys() & {"temperature", "topP", "topK"}
        for tool in body.get("tools", ()):
            for function in tool.get("functionDeclarations", ()):
                # https://github.com/openswarm-ai/openswarm/issues/24
                known = "description properties propertyOrdering required title type"
                check_names(function.get("parameters", {}), known)
        self.check_dialogue(request, body["contents"], rules)

    def check_dialogue(self, request, contents, rules):
        calls = []
        for content in contents:
            if content.get("role", "user") not in ("user", "model"):  # unconfirmed, as is the next
                raise error("Please use a valid role: user, model.")
            if len(calls) != sum("functionResponse" in part for part in content["parts"]):
                raise error(
                    "Please ensure that the number of function response parts is equal to the "
                    "number of function call parts of the function call turn."
                )
            calls = [part for part in content["parts"] if "functionCall" in part]
            seal = calls and calls[0].get("thoughtSignature", "").replace("--__", "++//")
            if calls and seal not in self.thoughts.values():
                request.lost_thinking = request.thinking
                if (
                    rules.levels
                ):  # not before Gemini 3: https://github.com/nanbingxyz/5ire/issues/405
                    raise error("Corrupted thought signature." if seal else UNSIGNED)

    def whole(self, request, out):  # GenerateContentResponse in google/genai/types.py
        if out.odd == "error in 200" and not request.stream:  # which only a stream can carry
            request.status = 503
            raise ERRORS["overloaded"]
        shown = request.settings.get("thinkingConfig", {}).get("includeThoughts")
        parts = [{"text": out.thinking, "thought": True}] if out.thinking and shown else []
        parts += [{"text": out.text}] if out.text else []
        recent = bool(MODELS[request.model].levels)
        for n, (name, arguments, id) in enumerate(out.calls):
            call = {"name": name, "args": arguments} | ({"id": id} if recent else {})
            parts.append({"functionCall": call})
            if n == 0 and (out.thinking or recent):
                parts[-1]["thoughtSignature"] = self.thoughts[id] = out.seal
        candidate = {"content": {"role": "model"} | ({"parts": parts} if parts else {})}
        candidate["finishReason"] = "MAX_TOKENS" if out.cut_off else "STOP"
        prompt, completion, thinking, cached = out.usage.values()
        usage = {"promptTokenCount": prompt, "cachedContentTokenCount": cached}
        usage |= {"candidatesTokenCount": completion - thinking, "thoughtsTokenCount": thinking}
        usage["totalTokenCount"] = prompt + completion
        reply = {"modelVersion": request.model}
        if out.odd != "no usage":
            reply["usageMetadata"] = {key: count for key, count in usage.items() if count}
        if out.odd == "blocked":
            return reply | {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
        return reply | {"candidates": [candidate]}

    def events(self, request, out):
        reply = self.whole(request, out)
        for candidate in reply.get("candidates", ()):
            for part in candidate["content"].get("parts", ()):
                for piece in [part | {"text": h} for h in halves(part.get("text", ""))] or [part]:
                    yield sse({"candidates": [{"content": {"role": "model", "parts": [piece]}}]})
            candidate["content"]["parts"] = [{"text": ""}]
        if out.odd == "error in 200":  # bare JSON, as google/genai/_api_client.py expects
            yield json.dumps(ERRORS["overloaded"].body, indent=2) + "\n"
        else:
            yield sse(reply)
