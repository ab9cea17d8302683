"""How often diagnosis names the labelled line in real traces, and finds a fault in right ones.

    python -m benchmarks.diagnosis_agreement lines [--held-out]   with no model, and with a reader
    python -m benchmarks.diagnosis_agreement right-answers        print every finding, to be read
    python -m benchmarks.diagnosis_agreement live MODEL [--limit N] [--set KEY=VALUE]

`lines` replays the reader's replies from `diagnosis_replies.jsonl`. `live` has a model read the
shortest traces.
"""

import argparse
import gzip
import json
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from random import Random
from statistics import mean, quantiles

from benchmarks.diagnosis_traces import DATA, replies, traces
from deskcheck.cli.reader import reader_from
from deskcheck.diagnosis import diagnose_script
from deskcheck.diagnosis.python.diagnoser import Inquiry, Subject
from deskcheck.diagnosis.python.scripts import script_subject
from deskcheck.diagnosis.reader.prompt import request, windows
from deskcheck.diagnosis.reader.replies import claims_in, entries_in
from deskcheck.records import Program
from deskcheck.sandbox.launch import open_sandbox


def kappa(pairs):
    theirs, ours = (Counter(side) for side in zip(*pairs, strict=True))
    chance = sum(theirs[category] * ours[category] for category in theirs) / len(pairs) ** 2
    return (mean(a == b for a, b in pairs) - chance) / (1 - chance)


def with_interval(measure, rows, form):
    """`rows` are (problem, item). Traces of one problem are alike, so problems are drawn again."""
    groups, random = defaultdict(list), Random(0)
    for problem, item in rows:
        groups[problem].append(item)
    draws = (random.choices(list(groups.values()), k=len(groups)) for _ in range(2000))
    low, *_, high = quantiles([measure([*chain(*draw)]) for draw in draws], n=40)
    return f"{measure([item for _, item in rows]):{form}} ({low:{form}} to {high:{form}})"


def rate(title, rows):
    right = sum(item for _, item in rows)
    print(f"  {title}: {right} of {len(rows)}, {with_interval(mean, rows, '.1%')}")


def report(title, found):
    print(title)
    lined = [(t, d) for t, d in found if t.label["line"]]
    named = [(t, d) for t, d in found if d.line]
    for words, some in ("right line", lined), ("right, of lines named", named):
        rate(words, [(t.problem, d.line == t.label["line"]) for t, d in some])
    arguable = [(t.problem, d.line in (t.label["line"], *t.label["also"])) for t, d in named]
    rate("right or arguable, of lines named", arguable)
    for words, wanted in ("explains", True), ("does not", False), ("untried", None):
        some = [d.line == t.label["line"] for t, d in named if d.explains is wanted]
        print(f"  right, where the slip {words}: {sum(some)} of {len(some)}")
    print("  by method:", dict(Counter(d.method for _, d in found)))
    print("  unknown:", sum(d.category == "unknown" for _, d in found))
    pairs = [(t.problem, (t.category, d.category)) for t, d in found]
    print(f"  kappa with the paper's categories: {with_interval(kappa, pairs, '.2f')}")


def misplaced(trace, claims, execute):
    """By the label, all that stands before the first error is true. So a claim there that is false
    at its visit, and true at another, was tied to the wrong one."""
    inquiry = Inquiry.into(*script_subject(trace.code, trace.text, execute))
    if not (isinstance(inquiry, Inquiry) and trace.label["span"]):
        return []
    early = [c for c in claims if c.line and c.visit and c.end <= trace.label["span"][0]]
    looped = [c for c in early if len(inquiry.run.visits[c.line]) > 1 and c.kind == "value"]
    return [(trace.problem, one.elsewhere) for one in inquiry.checks(looped) if one.names]


def lines(held_out, execute):
    some, kept = [t for t in traces() if t.label and t.held_out == held_out], replies()
    print(f"{len(some)} traces of {len({t.problem for t in some})} problems")
    report("With no model", [(t, diagnose_script(t.code, t.text, execute)) for t in some])
    read = [
        (t, claims_in([(w, t.reply(kept[name])) for name, (w, _) in t.prompts().items()], t.text))
        for t in some
    ]
    report("With the reader", [(t, diagnose_script(t.code, t.text, execute, c)) for t, c in read])
    visits = [row for trace, claims in read for row in misplaced(trace, claims, execute)]
    rate("true claims in a loop that it tied to the wrong visit", visits)


def live(model, settings, limit, execute):
    some = sorted((t for t in traces() if t.label), key=lambda t: len(t.text + t.code))[:limit]
    counts = Counter()
    with reader_from(model, None, settings) as reader, ThreadPoolExecutor(reader.slots) as threads:

        def read(trace):
            asked = {w: request(trace.code, "", trace.text, w) for w in windows(trace.text)}
            return [(w, reader.complete([message], 0).text) for w, message in asked.items()]

        for trace, given in zip(some, threads.map(read, some), strict=True):
            claims = claims_in(given, trace.text)
            found = diagnose_script(trace.code, trace.text, execute, claims)
            own = found.method == "reader"
            counts.update(traces=1, kept=len(claims), findings=own)
            counts["entries"] += sum(len([*entries_in(reply)]) for _, reply in given)
            counts["right"] += own and found.line == trace.label["line"]
            print(trace.row, found.evidence if own else "", dict(counts), flush=True)


def right_answers():
    """CodeMind's, with the final answer left off, so that every claim is checked."""
    rows = map(json.loads, (DATA / "cruxeval/cruxeval.jsonl").read_text().splitlines())
    problems = {row["id"]: row for row in rows}
    with gzip.open(DATA / "codemind/responses.jsonl.gz", "rt") as file:
        for row in map(json.loads, file):
            if row["published_correct"]:
                said = row["response"].rpartition("@@ Response")[2].partition("<<<Output>>>")[0]
                problem, name = problems[row["id"]], f"{row['model']} {row['id']}"
                yield Program(name, problem["code"], "f", name), problem["input"], said


def findings(execute):
    counts = Counter()
    for program, arguments, said in right_answers():
        # Many also state their answer in passing, which would end the inquiry before it began.
        inquiry = Inquiry.into(Subject(program, arguments, said, answer="?"), execute)
        found = replace(inquiry, answer=None).diagnosis()
        counts["traces"] += 1
        if found.method != "none":
            counts["findings"] += 1
            start, end = found.span or (len(said), len(said))
            around = f"{said[max(0, start - 200) : start]}>>{said[start:end]}<<{said[end:][:100]}"
            print(
                f"=== {program.problem}: {found.category}, line {found.line}",
                program.code,
                sep="\n",
            )
            print(arguments, around, found.evidence, sep="\n--\n")
    print(dict(counts))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["lines", "right-answers", "live"])
    parser.add_argument("model", nargs="?")
    parser.add_argument("--limit", type=int, default=40)
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--held-out", action="store_true")
    given = parser.parse_args()
    with open_sandbox("local") as sandbox:
        if given.action == "lines":
            lines(given.held_out, sandbox.execute)
        elif given.action == "live":
            live(given.model, given.set, given.limit, sandbox.execute)
        else:
            findings(sandbox.execute)


if __name__ == "__main__":
    main()
