"""How often diagnosis finds a planted fault's line, and how often a fault that is not there.

python -m benchmarks.diagnosis_planted [--each 72] [--seed 0] [--misses]
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from random import Random

from benchmarks.diagnosis_faults import PLANTERS, Fault, TracedCase, traced_case
from benchmarks.diagnosis_manners import LINE_BY_LINE, PROSE
from deskcheck.diagnosis import Diagnosis, diagnose
from deskcheck.records import Program
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import Execute

SHARED = Path(__file__).resolve().parents[2] / "shared"
MANNERS = LINE_BY_LINE | PROSE


@dataclass(frozen=True)
class Planted:
    traced_case: TracedCase
    manner: str
    category: str | None  # None for a trace with no fault
    line: int | None
    reasoning: str

    def diagnosis(self) -> Diagnosis:
        one = self.traced_case
        return diagnose(one.program, one.run.input, self.reasoning, None, one.execute)


def traced_cases(
    shared: Path, execute: Execute, seed: int, limit: int | None = None
) -> list[TracedCase]:
    lines = (shared / "data/cruxeval/cruxeval.jsonl").read_text().splitlines()
    rows = [json.loads(line) for line in Random(seed).sample(lines, len(lines))]
    found = (
        traced_case(Program(r["id"], r["code"], "f", r["id"]), r["input"], execute) for r in rows
    )
    return list(islice(filter(None, found), limit))


def _written(manner: str, fault: Fault, random: Random) -> str:
    answer = f"[ANSWER]{fault.answer}[/ANSWER]" if fault.answer else ""
    return "\n".join([*MANNERS[manner](fault.story, random), fault.closing, answer])


def faulty(pool: list[TracedCase], each: int, seed: int) -> Iterator[Planted]:
    """`each` traces for each category, spread evenly over the manners."""
    for category, plant in PLANTERS.items():
        random, manners = Random(f"{seed} {category}"), cycle(MANNERS)
        tries = (
            (one, next(filter(None, islice(plant(one, random), 4)), None))
            for one in random.sample(pool * 3, 3 * len(pool))
        )
        for one, fault in islice(((one, fault) for one, fault in tries if fault), each):
            manner = next(manners)
            yield Planted(one, manner, category, fault.line, _written(manner, fault, random))


def faultless(pool: list[TracedCase], count: int, seed: int) -> Iterator[Planted]:
    """The answer is left off: a right one would end the diagnosis before any claim is checked."""
    random = Random(f"{seed} faultless")
    for one, manner in islice(zip(cycle(pool), cycle(MANNERS)), count):
        yield Planted(one, manner, None, None, _written(manner, Fault(one.story(), "", 0), random))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", type=int, default=72, help="traces for each category")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--misses", action="store_true", help="show each trace that is missed")
    arguments = parser.parse_args()
    counts: Counter[tuple[str, str]] = Counter()
    with open_sandbox("local") as sandbox:
        pool = traced_cases(SHARED, sandbox.execute, arguments.seed)
        clean = faultless(pool, 7 * arguments.each, arguments.seed)
        for planted in (*faulty(pool, arguments.each, arguments.seed), *clean):
            found = planted.diagnosis()
            style = "line by line" if planted.manner in LINE_BY_LINE else "prose"
            groups = (
                (style, planted.manner, planted.category) if planted.category else ("no fault",)
            )
            right = found.line == planted.line, found.category == (planted.category or "unknown")
            for group in groups:
                counts.update(
                    {(group, "n"): 1, (group, "line"): right[0], (group, "kind"): right[1]}
                )
            if arguments.misses and not all(right):
                print(f"=== {planted.manner} {planted.category} line {planted.line} {right}")
                print(planted.traced_case.program.code, planted.reasoning, found, sep="\n")
    print(f"{'':22}{'traces':>7}{'right line':>12}{'right category':>16}")
    for group in ("line by line", "prose", *MANNERS, *PLANTERS):
        n, line, kind = (counts[group, column] for column in ("n", "line", "kind"))
        print(f"{group:22}{n:7}{line / n:12.1%}{kind / n:16.1%}")
    n = counts["no fault", "n"]
    print(f"false findings in traces with no fault: {n - counts['no fault', 'kind']} of {n}")


if __name__ == "__main__":
    main()
