"""Vendors whose own API is OpenAI's chat protocol, with settings of their own."""

from typing import Any

from deskcheck.sweep.models import Model
from deskcheck.workers.engines.hosted.base import Hosted
from deskcheck.workers.engines.hosted.chat import Chat
from deskcheck.workers.engines.hosted.tries import Try


class _Vendor(Chat):
    needs_key = True
    takes_raw = effort_without_thinking = False
    ignored_cure = Hosted.ignored_cure


class DeepSeek(_Vendor):
    key_variables = ("DEEPSEEK_API_KEY",)
    url_variable, usual_url = "DEEPSEEK_BASE_URL", "https://api.deepseek.com"
    sampling = ("temperature", "top_p", "presence_penalty")

    @classmethod
    def check(cls, model: Model) -> None:
        """No reply would show it, so this rests on DeepSeek's guide to its thinking mode."""
        super().check(model)
        for key in cls.sampling:
            if getattr(model, key) is not None and model.thinking is not False:
                raise ValueError(
                    f'DeepSeek ignores "{key}" while it thinks, as it does by default; '
                    "remove it, or set thinking: false"
                )

    def _dialect(self, one: Try) -> dict[str, Any]:
        model = self.model
        switch = {"type": "enabled" if model.thinking else "disabled"}
        return {
            **one.sampling(),
            "max_tokens": one.max_tokens(),
            "thinking": None if model.thinking is None else switch,
            "reasoning_effort": model.reasoning_effort,
        }

    def _prompt(self, one: Try) -> dict[str, Any]:
        """Beside tools, each of its earlier turns must have this field, if only an empty one."""
        prompt = super()._prompt(one)
        for message in prompt["messages"] if one.tools and self.model.thinking is not False else ():
            if message["role"] == "assistant":
                message.setdefault("reasoning_content", "")
        return prompt


class OpenRouter(_Vendor):
    key_variables = ("OPENROUTER_API_KEY",)
    url_variable, usual_url = "OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1"
    always_thinks = False

    def _dialect(self, one: Try) -> dict[str, Any]:
        """Unless told otherwise, it drops what a provider lacks and cuts long prompts."""
        model, written = self.model, one.sampling()
        if model.reasoning_effort:
            written["reasoning"] = {"effort": model.reasoning_effort}
        elif model.thinking is not None:
            written["reasoning"] = {"enabled": model.thinking}
        return {
            **written,
            "max_tokens": one.max_tokens(),
            "provider": {"require_parameters": True} if written else None,
            "plugins": [{"id": "context-compression", "enabled": False}],
        }
