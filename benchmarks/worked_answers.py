"""Holds the worked answers of an `sft` folder against the grader and against other executions.

deskcheck questions --dataset cruxeval --set 'studies.output.styles=[cot,coc]' --layout sft --out D
python -m benchmarks.worked_answers D
"""

import argparse
import statistics
from collections import Counter, defaultdict
from pathlib import Path

import pyarrow.parquet as pq

import deskcheck
from deskcheck import terminal
from deskcheck.pipeline.answer_keys import read_answer_key
from deskcheck.sandbox.launch import open_sandbox
from tests.studies.worked import checks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="check the steps of every Nth only")
    arguments = parser.parse_args()
    rows = [r for f in arguments.folder.glob("*.parquet") for r in pq.read_table(f).to_pylist()]
    counts, lengths = defaultdict(Counter), defaultdict(list)
    with open_sandbox("local") as sandbox:
        for row in rows:
            text, kind = row["completion"][0]["content"], (row["task"], row["style"])
            lengths[kind].append(len(text))
            counts[kind]["answers"] += 1
            counts[kind]["strict"] += deskcheck.grade(text, row, sandbox="local").strict
            if (counts[kind]["answers"] - 1) % arguments.every or not checks.working(text):
                continue
            for method, found in _checked(row, text, sandbox.execute).items():
                if found is None:
                    counts[kind][f"{method}: not compared"] += 1
                    print(f"{row['problem']} {row['style']}, {method}: not compared")
                    continue
                held, false = found
                counts[kind].update({f"{method}: true": held, f"{method}: false": len(false)})
                for one in false[:2]:
                    print(terminal.printable(f"{row['problem']} {row['style']}, {method}: {one}"))
    names = list(dict.fromkeys(name for count in counts.values() for name in count))
    table = [
        [*kind, round(statistics.median(lengths[kind])), *(count[name] for name in names)]
        for kind, count in sorted(counts.items())
    ]
    print(terminal.table(["task", "style", "median characters", *names], table))


def _checked(row, text, execute):
    case = read_answer_key(row["answer_key"]).question.case
    if case.program.language == "vm":
        return {"interpreter": checks.by_a_second_interpreter(row["prompt"][-1]["content"], text)}
    return {
        "settrace": checks.by_plain_execution(case, text, execute),
        "claims": checks.by_the_claim_checker(case, text, execute),
    }


if __name__ == "__main__":
    main()
