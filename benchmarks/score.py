"""How much faster is `deskcheck score` than one process for each answer?

    python benchmarks/score.py ../shared/data/cruxeval [--sandbox local] [--sample 1000]

Both sides grade Code Llama's 8,000 output answers on every core. Ours is the whole command on an
empty store, ground truth included. The baseline starts a new Python process for each answer of a
seeded sample, and its time is scaled up. That process only compares two literals: it runs no
program, so it needs no sandbox, and a real scorer of that design has more to do.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deskcheck.sandbox.protocol import SANDBOX_KINDS

COMPARE = "import ast, sys; a, b = map(ast.literal_eval, sys.argv[1:]); sys.exit(a != b)"


def passes(pair: tuple[str, str]) -> bool:
    command = [sys.executable, "-I", "-c", COMPARE, *pair]
    return not subprocess.run(command, capture_output=True, check=False).returncode


def baseline_seconds(folder: Path, sample: int) -> float:
    lines = (folder / "cruxeval.jsonl").read_text().splitlines()
    outputs = {row["id"]: row["output"] for row in map(json.loads, lines)}
    scored = json.loads((folder / "codellama-7b_output_scored.json").read_text())
    checks = [
        ((outputs[name], answer), verdict)
        for name, answers in scored["raw_generations"].items()
        for answer, verdict in zip(answers, scored["raw_scored_generations"][name], strict=True)
    ]
    pairs, official = zip(*random.Random(0).sample(checks, min(sample, len(checks))), strict=True)
    started = time.perf_counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = tuple(pool.map(passes, pairs))
    seconds = time.perf_counter() - started
    if verdicts != official:
        sys.exit("the baseline's verdicts are not the official ones")
    return seconds * len(checks) / len(pairs)


def score_seconds(folder: Path, sandbox: str) -> float:
    with tempfile.TemporaryDirectory() as store:
        command = [
            *(Path(sys.executable).with_name("deskcheck"), "score"),
            folder / "codellama-7b_output_generations.json",
            *("--dataset", f"cruxeval:{folder / 'cruxeval.jsonl'}", "--task", "output"),
            *("--model", "codellama-7b", "--store", store, "--sandbox", sandbox),
        ]
        started = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        seconds = time.perf_counter() - started
    if "34.2%" not in done.stdout:
        sys.exit(f"the score is not the published one:\n{done.stdout}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sandbox", default="docker", choices=SANDBOX_KINDS)
    parser.add_argument("--sample", type=int, default=1000, help="answers that the baseline runs")
    arguments = parser.parse_args()
    runs = [score_seconds(arguments.folder, arguments.sandbox) for _ in range(3)]
    ours = statistics.median(runs)
    theirs = baseline_seconds(arguments.folder, arguments.sample)
    print(f"deskcheck score: {ours:.1f} s (median of {', '.join(f'{s:.1f}' for s in runs)})")
    print(f"a process for each answer: {theirs:.0f} s, so {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    main()
