"""How many answers one process rewards in a second, beside starting a Python process for each.

python -m benchmarks.reward ../shared/data [SANDBOX]

The questions are CRUXEval's, the answers Code Llama's published ones, and the thinking is cut from
real reasoning. Each question is rewarded once in a round, so no answer key is read from the cache.
"""

import gzip
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.inputs import problems_in
from deskcheck.pipeline.answer_keys import read_answer_key
from deskcheck.rewards import trl_reward
from deskcheck.sandbox.launch import open_sandbox
from tests.support import run_study, tag

CHARACTERS = 4000
FORMS = {
    "no thinking": "{answer}",
    "a think block": "<think>{thinking}</think>\n\n{answer}",
    "a think block that the template opened": "{thinking}\n</think>\n\n{answer}",
    "the reasoning in the open": "{thinking}.\n\n{answer}",
}


def seconds(work, *arguments, **keywords):
    start = time.perf_counter()
    result = work(*arguments, **keywords)
    return time.perf_counter() - start, result


def main(data, sandbox="auto"):
    folder = Path(data, "cruxeval")
    with gzip.open(Path(data, "reasoning-errors/labelled_dev.jsonl.gz")) as file:
        reasoning = "\n".join(json.loads(line)["trace"] for line in file)
    reasoning = reasoning.replace("<think>", "").replace("</think>", "")
    empty = [sys.executable, "-S", "-c", "pass"]
    process = statistics.median(seconds(subprocess.run, empty)[0] for _ in range(20))
    print(f"an empty Python process: {1 / process:,.0f} a second")
    for task, forms in ("output", FORMS), ("input", ["a think block"]):
        problems = problems_in(f"cruxeval:{folder}/cruxeval.jsonl", None)
        with tempfile.TemporaryDirectory() as store, open_sandbox(sandbox) as box:
            views = run_study(store, box.execute, task, problems, {})
            keys = dict(views.sql("SELECT problem, answer_key FROM questions").fetchall())
        said = json.loads((folder / f"codellama-7b_{task}_generations.json").read_text())
        for form in forms:
            texts = [
                FORMS[form].format(thinking=reasoning[at:][:CHARACTERS], answer=tag(said[name][0]))
                for at, name in zip(range(0, len(reasoning), 500), keys, strict=False)
            ]
            rounds = []
            for _ in range(5):
                read_answer_key.cache_clear()
                rounds.append(seconds(trl_reward, texts, [*keys.values()], sandbox=sandbox))
            each = statistics.median(took for took, _ in rounds) / len(texts)
            print(
                f"{task}, {form}: {1 / each:,.0f} a second, {process / each:,.0f} times as many; "
                f"{sum(rounds[0][1]):.0f} of {len(texts)} paid"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
