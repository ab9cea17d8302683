"""Recognises answers that release 0.1.0 spoiled between the tokenizer and the store."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

# Mistral's earliest repositories hold no tokenizer in its own format.
_MISTRAL = re.compile(r"mistralai/(?!Mi[sx]tral-(8x)?7B-.*v0\.[12]$)", re.IGNORECASE)


def garbled_by_release(identity: Mapping[str, Any], replies: Iterable[str]) -> str | None:
    """Why this model's answers from release 0.1.0 cannot be trusted, or None if nothing shows.

    `replies` is a sample of them, each with its thinking. Later releases store a `finish_reason`
    with every answer of these engines. A Tekken tokenizer in a local folder, or under another
    owner's name, leaves no sign.
    """
    if identity.get("engine") not in ("vllm", "transformers"):
        return None
    replies = list(replies)
    text = "".join(replies)
    if " " not in text and re.search("[ĠĊ]", text):
        return "its tokenizer dropped the spaces from every prompt"
    if " " not in text and "▁" in text:
        return "its Mistral tokenizer garbled the prompts or replies"
    if sum(reply.startswith("thought\n") for reply in replies) * 2 > len(replies):
        return "its thinking was graded as part of its answer"
    arguments = identity.get("engine_args", {})
    mode = arguments.get("tokenizer_mode", "auto")
    source = arguments.get("tokenizer") or identity.get("model", "")
    by_name = identity["engine"] == "vllm" and mode == "auto" and _MISTRAL.match(source)
    if (mode == "mistral" or by_name) and not identity.get("raw"):
        return "its Mistral tokenizer read the prompt's control tokens as plain text"
    return None
