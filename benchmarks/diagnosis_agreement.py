"""Agreement with the labels of "Demystifying the Reasoning Errors of LLMs".

    python -m benchmarks.diagnosis_agreement fit       cross-validate, and write weights.json
    python -m benchmarks.diagnosis_agreement held-out  time `deskcheck diagnose`, and score it

A third of the problems is held out, by a hash of the called function's name. `fit` never sees it.
"""

import argparse
import gzip
import hashlib
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import mean

import numpy as np

from deskcheck.diagnosis.python import weighing
from deskcheck.diagnosis.python.evidence.inquiry import Inquiry
from deskcheck.diagnosis.python.scripts import examine_script
from deskcheck.diagnosis.python.weighing.features import CUES, cues_of, features
from deskcheck.diagnosis.python.weighing.inference import BIAS, Features, Weights, probabilities
from deskcheck.diagnosis.python.weighing.verdict import without_weights
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import Execute

TRACES = Path(__file__).resolve().parents[2] / "shared/data/reasoning-errors/labelled_dev.jsonl.gz"
CATEGORIES = tuple(CUES)
_EVIDENCE = ("first_finding_", "finding_", "counterfactual_")


@dataclass(frozen=True)
class Example:
    problem: str
    label: str
    features: Features  # empty where there was nothing to examine
    settled: str | None  # the category, where no weights are consulted


@dataclass(frozen=True)
class Fitting:
    ridge: float = 0.03
    first_finding: float = 1.5  # where its weight starts, and is drawn back to
    other_evidence: float = 0.375  # likewise for later findings and counterfactuals
    trait: float = 1.0
    rare_categories: float = 0.6  # 0 weighs each trace alike, and 1 each category
    rare_problems: float = 0.5  # likewise, so that a problem with 59 traces does not rule
    any_cue: bool = False  # lets each cue count for any category, which undoes our pairing them


def problem_of(row: dict[str, str]) -> str:
    return str(re.findall(r"print\s*\(\s*([\w.]+)", row["code"])[-1])


def split() -> tuple[list[dict[str, str]], list[dict[str, str]]]:
    """The working rows and the held-out rows."""
    with gzip.open(TRACES, "rt") as file:
        rows = [json.loads(line) for line in file]
    problems = sorted({*map(problem_of, rows)}, key=lambda p: hashlib.sha256(p.encode()).digest())
    held = set(problems[: round(len(problems) / 3)])
    return [r for r in rows if problem_of(r) not in held], [
        r for r in rows if problem_of(r) in held
    ]


def example(row: dict[str, str], execute: Execute) -> Example:
    examined = examine_script(row["code"], row["trace"], execute)
    if not isinstance(examined, Inquiry):
        return Example(problem_of(row), row["category"], {}, "unknown")
    settled = without_weights(examined)
    return Example(
        problem_of(row), row["category"], features(examined), settled and settled.category
    )


def fit(examples: Sequence[Example], how: Fitting) -> Weights:
    """Multinomial logistic regression. A cue counts only for its own categories."""
    examples = [one for one in examples if one.features]
    names = sorted({cue for category in CATEGORIES for cue in cues_of(category)})
    allowed = np.array([[name in cues_of(category) for category in CATEGORIES] for name in names])
    prior = allowed * np.array([[_prior(name, how)] for name in names])
    if how.any_cue:
        prior *= [[name.startswith(_EVIDENCE)] for name in names]
        allowed = np.ones_like(allowed)
    x = np.array([[one.features.get(name, 0) for name in names] for one in examples])
    y = np.array([[one.label == category for category in CATEGORIES] for one in examples])
    labels, problems = Counter(e.label for e in examples), Counter(e.problem for e in examples)
    share = np.array([labels[e.label] ** -how.rare_categories for e in examples])
    share *= [problems[e.problem] ** -how.rare_problems for e in examples]
    share /= share.sum()
    centre = share @ x
    x -= centre
    weights, biases = prior, np.zeros(len(CATEGORIES))
    for _ in range(150):
        chances = np.exp(x @ weights + biases)
        errors = (chances / chances.sum(axis=1, keepdims=True) - y) * share[:, None]
        slope = x.T @ errors + how.ridge * (weights - prior)
        weights = np.maximum(weights - 4 * slope, 0) * allowed
        biases -= 3 * errors.sum(axis=0)
    biases -= centre @ weights
    return {
        category: {BIAS: round(float(biases[k]), 2)}
        | {cue: round(float(weights[n, k]), 2) for n, cue in enumerate(names) if allowed[n, k]}
        for k, category in enumerate(CATEGORIES)
    }


def _prior(cue: str, how: Fitting) -> float:
    if cue.startswith("first_finding_"):
        return how.first_finding
    return how.other_evidence if cue.startswith(_EVIDENCE) else how.trait


def predict(one: Example, weights: Weights) -> str:
    chances = probabilities(one.features, weights)
    return one.settled or max(chances, key=chances.__getitem__)


def cross_validated(examples: Sequence[Example], how: Fitting, seed: int) -> list[str]:
    """Each trace's category, from weights that were fitted to other problems."""
    problems = sorted({one.problem for one in examples})
    fold = {
        problem: n % 10 for n, problem in enumerate(Random(seed).sample(problems, len(problems)))
    }
    fitted = [fit([one for one in examples if fold[one.problem] != n], how) for n in range(10)]
    return [predict(one, fitted[fold[one.problem]]) for one in examples]


def kappa(labels: Sequence[str], found: Sequence[str]) -> float:
    agreed = mean(a == b for a, b in zip(labels, found, strict=True))
    theirs, ours = Counter(labels), Counter(found)
    chance = sum(theirs[category] * ours[category] for category in theirs) / len(labels) ** 2
    return (agreed - chance) / (1 - chance)


def macro_f1(labels: Sequence[str], found: Sequence[str]) -> float:
    """Over all nine categories: one that is neither labelled nor found scores 0."""
    pairs, uses = Counter(zip(labels, found, strict=True)), Counter([*labels, *found])
    return mean(2 * pairs[c, c] / max(uses[c], 1) for c in CATEGORIES)


def report_spread(problems: Sequence[str], labels: Sequence[str], found: Sequence[str]) -> None:
    """Traces of one problem are alike, so it is the problems that are drawn again."""
    random, distinct = Random(0), sorted({*problems})
    rows = {name: [n for n, one in enumerate(problems) if one == name] for name in distinct}
    draws = [
        [n for name in random.choices(distinct, k=len(distinct)) for n in rows[name]]
        for _ in range(1000)
    ]
    for measure in (kappa, macro_f1):
        figures = [measure([labels[n] for n in one], [found[n] for n in one]) for one in draws]
        low, high = np.percentile(figures, [2.5, 97.5])
        print(f"95% interval of {measure.__name__}: {low:.2f} to {high:.2f}")


def report(title: str, labels: Sequence[str], found: Sequence[str]) -> None:
    figures = f"kappa {kappa(labels, found):.3f}, macro-F1 {macro_f1(labels, found):.3f}"
    print(f"{title}: {len(labels)} traces, {figures}")
    pairs, columns = Counter(zip(labels, found, strict=True)), (*CATEGORIES, "unknown")
    print("| label, and as found | " + " | ".join(column[:5] for column in columns) + " |")
    for label in CATEGORIES:
        print(f"| `{label}` | " + " | ".join(str(pairs[label, c]) for c in columns) + " |")


def fit_and_write(examples: Sequence[Example]) -> None:
    labels = [one.label for one in examples]
    for title, how in (("our pairing", Fitting()), ("any cue", Fitting(any_cue=True))):
        runs = [cross_validated(examples, how, seed) for seed in range(5)]
        report(f"Cross-validated, {title}, first shuffle", labels, runs[0])
        kappas, f1s = ([measure(labels, run) for run in runs] for measure in (kappa, macro_f1))
        print(f"Mean of 5 shuffles: kappa {mean(kappas):.3f}, macro-F1 {mean(f1s):.3f}")
    path = Path(weighing.__file__).with_name("weights.json")
    path.write_text(json.dumps(fit(examples, Fitting()), indent=1) + "\n")


def held_out() -> None:
    working, held = split()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "traces.jsonl")
        rows = (
            {"id": n, "code": r["code"], "trace": r["trace"]} for n, r in enumerate(held + working)
        )
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        command = [
            Path(sys.executable).with_name("deskcheck"),
            "diagnose",
            path,
            "--sandbox",
            "local",
        ]
        began = time.monotonic()
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    found = [json.loads(line) for line in output.splitlines()]
    seconds = time.monotonic() - began
    print(f"{len(found)} traces in {seconds:.0f} s, {used.ru_utime + used.ru_stime:.0f} CPU-s")
    labels, categories = [r["category"] for r in held + working], [one["category"] for one in found]
    report("Held out", labels[: len(held)], categories[: len(held)])
    report_spread([*map(problem_of, held)], labels, categories)
    reasons = (one["evidence"][:60] for one in found[: len(held)] if one["method"] == "none")
    print("Held out, unknown:", dict(Counter(reasons)))
    report("All, of which the working part was fitted to", labels, categories)
    for method in ("alignment", "claim", "counterfactual", "inferred", "none"):
        own = [
            (one, label)
            for one, label in zip(found, labels[: len(held)], strict=False)
            if one["method"] == method
        ]
        agreed, placed = (
            sum(o["category"] == label for o, label in own),
            sum(bool(o["line"]) for o, _ in own),
        )
        print(
            f"Held out, by {method}: {len(own)} traces, {agreed} as labelled, {placed} with a line"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["fit", "held-out"])
    if parser.parse_args().action == "held-out":
        held_out()
        return
    with open_sandbox("local") as sandbox:
        fit_and_write([example(row, sandbox.execute) for row in split()[0]])


if __name__ == "__main__":
    main()
