"""Has Inspect write the logs beside this file: `uv run --with inspect-ai python write_logs.py`."""

import shutil
import tempfile

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ContentReasoning, ContentText, ModelOutput, ModelUsage, get_model

# Each prompt, with the mock model's answer and why it stopped.
SCRIPT = {
    "def f(x):\n    return x + x\nWhat is f('ab')?": ("'abab'", "stop"),
    "def f(x):\n    return x\nWhat is f(2)?": ("3", "stop"),
    "def f(x):\n    return x\nWhat is f(1)?": ("1", "max_tokens"),
}


def reply(input, tools, tool_choice, config):
    answer, stop_reason = SCRIPT[input[-1].text]
    content = [ContentReasoning(reasoning="Hm."), ContentText(text=f"[ANSWER]{answer}[/ANSWER]")]
    output = ModelOutput.from_content("mockllm/model", content, stop_reason=stop_reason)
    output.usage = ModelUsage(input_tokens=9, output_tokens=5, input_tokens_cache_read=2)
    return output


for kind in ("eval", "json"):
    with tempfile.TemporaryDirectory() as folder:
        [log] = eval(
            Task([Sample(input=prompt) for prompt in SCRIPT], epochs=2),
            model=get_model("mockllm/model", custom_outputs=reply),
            log_format=kind,
            log_dir=folder,
            display="none",
        )
        shutil.copy(log.location, f"log.{kind}")
