"""How often does `deskcheck compare` cry wolf, and how often does it catch a drop? A seeded
simulation, through a real store and the command's own code.

python -m benchmarks.gate [--trials N]

Each trial is a data set of its own in the store. A checkpoint keeps the baseline's outcome on most
questions, and draws the others anew, which flips one in ten. A drop turns further right answers
wrong, in whole families. It fails if false alarms are significantly above 2.5%, if the drop called
detectable is caught less than 72% of the time, or if late checkpoints are judged less sharply.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa
from scipy import stats

from deskcheck import terminal
from deskcheck.pipeline.plans import Plan
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.report.comparing import compare
from deskcheck.report.gate import PairedSlice, judged
from deskcheck.report.reader import Reader
from deskcheck.sandbox.protocol import Environment
from deskcheck.store.files import Store, completed

ACCURACY, REDRAWN, MARGIN = 0.5, 0.2, 0.02
DROPS = (0.0, 0.02, 0.04, 0.06)
SLICES = 5


@dataclass(frozen=True)
class Design:
    families: int
    size: int = 1  # questions in a family, which mostly succeed and fail together

    def __str__(self):
        return f"{self.families * self.size:,}" + f" in {self.families} families" * (self.size > 1)


class Trials:
    """A store of one series, whose step 0 is the baseline."""

    def __init__(self, folder, design, count, seed):
        self.store, self._random = Store(folder), np.random.default_rng(seed)
        self._shape = count, design.families, design.size
        self._baseline = self._draw()
        trial, family, _ = (axis.ravel() for axis in np.indices(self._shape))
        self._ids = pa.array(np.arange(trial.size)).cast(pa.string())
        self._plans = [Plan(f"plan{n}", f"{n:05}", "output") for n in range(count)]
        same = {"task": "output", "style": "direct", "variant": "original", "input_kind": "regular"}
        self._write(
            "questions",
            "all",
            same,
            plan=pa.array([plan.id for plan in self._plans]).take(trial),
            family=pa.array(family).cast(pa.string()),
        )

    def evaluate(self, drops):
        """One run of the baseline and of a checkpoint for each of `drops`, by step."""
        models = {
            step: RunModel(f"ours@{step}", {"revision": str(step)}, step=step)
            for step in (0, *drops)
        }
        run = Run(self.store, "gate", [], models.values(), {}, Environment("local", ""))
        run.start()
        plans = [{"dataset": p.dataset, "study": p.study, "plan": p.id} for p in self._plans]
        run.append("run_plans", plans)
        for step, model in models.items():
            right = self._checkpoint(drops[step]) if step else self._baseline
            verdicts = pa.array(["wrong", "correct"]).take(right.ravel().astype(int))
            same = {"model_id": model.id, "sample_index": 0, "serial": 1, "grader": 1}
            self._write("grades", f"0-{step}", same, verdict=verdicts)
        run.mark("finished")

    def measured(self, step):
        """A row for each trial."""
        with Reader(self.store.location) as reader:
            found = compare(reader, f"ours@{step}", "ours@0", with_flips=False).differences
        return [
            PairedSlice(*(getattr(one, key.name) for key in fields(PairedSlice))) for one in found
        ]

    def _by_family(self, share):
        return self._random.random((*self._shape[:2], 1)) < share

    def _draw(self):
        own = self._random.random(self._shape) < ACCURACY
        return np.where(self._random.random(self._shape) < 0.7, self._by_family(ACCURACY), own)

    def _checkpoint(self, drop):
        right = np.where(self._by_family(REDRAWN), self._draw(), self._baseline)
        return right & ~self._by_family(drop / ACCURACY)

    def _write(self, table, stem, same, **columns):
        columns |= {key: pa.repeat(value, len(self._ids)) for key, value in same.items()}
        rows = pa.table({"question_id": self._ids, **columns})
        self.store.write(table, stem, [completed(table, rows)])


def flagged(trials, max_drop=0.0):
    """The share of comparisons, each a list of slices, that would exit 3."""
    return np.mean([any(d.verdict == "regression" for d in judged(t, max_drop)) for t in trials])


def singly(rows):
    return [[row] for row in rows]


def rare(false_alarms, count):
    return stats.binom.sf(round(false_alarms * count) - 1, count, 0.025) > 0.01


def several_slices(count):
    """False alarms, with no margin."""
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(folder, Design(200), SLICES * count, seed=99)
        trials.evaluate({1: 0.0})
        rows = trials.measured(1)
    return flagged([rows[at : at + SLICES] for at in range(0, len(rows), SLICES)])


def power(design, count, seed):
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(folder, design, count, seed)
        trials.evaluate(dict(enumerate(DROPS, 1)))
        same, *worse = (trials.measured(step) for step in range(1, len(DROPS) + 1))
        said = float(np.median([judged([row], MARGIN)[0].detectable for row in same]))
        trials.evaluate({9: said})
        caught = flagged(singly(trials.measured(9)), MARGIN)
    rates = [flagged(singly(same))]
    rates += [flagged(singly(rows), MARGIN) for rows in (same, *worse)]
    sound = rare(rates[0], count) and caught >= 0.72
    return [str(design), *(f"{rate:.1%}" for rate in rates), f"{said:.3f}", f"{caught:.1%}"], sound


def by_age(count, drop=0.04):
    """The second checkpoint in a store of two, and the fiftieth in a store of fifty."""
    rows = []
    for last, size in (1, count), (49, count // 10):
        found = []
        for seed in range(count // size):
            with tempfile.TemporaryDirectory() as folder:
                trials = Trials(folder, Design(800), size, 100 * last + seed)
                trials.evaluate(dict.fromkeys(range(1, last), 0.0) | {last: drop})
                found += trials.measured(last)
        rows.append([last + 1, flagged(singly(found), MARGIN)])
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    count = parser.parse_args().trials
    designs = [Design(100), Design(400), Design(800), Design(100, 8)]
    found = [power(design, count, seed) for seed, design in enumerate(designs)]
    names = ["questions", "no drop, no margin", "no drop"]
    names += [*(f"drop {drop}" for drop in DROPS[1:]), "detectable", "caught"]
    print(f"Comparisons that exit 3, of {count:,}, with --max-drop {MARGIN} unless it says not:")
    print(terminal.table(names, [row for row, _ in found]), flush=True)
    several = several_slices(count)
    print(f"\nWith {SLICES} slices of 200 questions, no drop and no margin: {several:.1%}")
    ages = by_age(count // 2)
    print(f"\nA drop of 0.04 in the last checkpoint, on 800 questions, in {count // 2} trials:")
    print(terminal.table(["checkpoints", "caught"], [(n, f"{s:.1%}") for n, s in ages]))
    as_sharp = ages[1][1] > ages[0][1] - 3 * (1 / count) ** 0.5
    return 0 if as_sharp and rare(several, count) and all(sound for _, sound in found) else 1


if __name__ == "__main__":
    sys.exit(main())
