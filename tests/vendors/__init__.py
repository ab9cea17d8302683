"""Loopback imitations of the vendors' APIs, which refuse and ignore what the vendors do.

    with VENDORS["anthropic"](lambda request: "[ANSWER]1[/ANSWER]") as vendor:
        ...  # point a client at vendor.env, ask vendor.model, then look at vendor.requests

They follow the vendors' documents, their SDKs' types and users' reports: no live API was called.
In the comments, "quoted" is wording found in public repositories but in no page that we can cite,
and "unconfirmed" has no source. A token is a word.
"""

from tests.vendors.anthropic_api import Anthropic
from tests.vendors.base import Call, Odd, Say
from tests.vendors.deepseek_api import DeepSeek
from tests.vendors.google_api import Google
from tests.vendors.ollama_api import Ollama
from tests.vendors.openai_api import Azure, OpenAI
from tests.vendors.openrouter_api import OpenRouter

__all__ = ["VENDORS", "Call", "Odd", "Say"]

VENDORS = {
    vendor.__name__.lower(): vendor
    for vendor in (OpenAI, Azure, Anthropic, Google, DeepSeek, OpenRouter, Ollama)
}
