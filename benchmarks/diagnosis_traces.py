"""The traces of "Demystifying the Reasoning Errors of LLMs", with labels and a reader's replies.

    python -m benchmarks.diagnosis_traces prompts FOLDER   write the reader's prompts, as NAME.txt
    python -m benchmarks.diagnosis_traces keep FOLDER      keep the replies in NAME.json

`diagnosis_labels.jsonl` is model-labelled: for a row of the data, the line of the first wrong
statement, others that are arguable (`also`), the span of the first wrong claim, and an expression
that refutes it when executed. In `diagnosis_replies.jsonl`, what a reader copied from a trace
stands as a span of it. A third of the problems is set apart, by a hash of the function's name.
"""

import argparse
import gzip
import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from deskcheck.diagnosis.reader.prompt import request, windows
from deskcheck.diagnosis.reader.replies import entries_in
from deskcheck.identity import digest

DATA = Path(__file__).resolve().parents[2] / "shared/data"
LABELS = Path(__file__).with_name("diagnosis_labels.jsonl")
REPLIES = Path(__file__).with_name("diagnosis_replies.jsonl")
_COPIED_CHARS = 24  # from this length on, a value or an expression is kept as a span too


@dataclass(frozen=True)
class Trace:
    row: int
    problem: str
    code: str
    text: str
    category: str  # the paper's
    label: dict | None
    held_out: bool

    def prompts(self):
        """By a name that changes with the prompt."""
        asked = {w: request(self.code, "", self.text, w)["content"] for w in windows(self.text)}
        return {f"{self.row}-{digest(text)[:8]}": (w, text) for w, text in asked.items()}

    def reply(self, entries):
        def whole(value):
            return self.text[slice(*value)] if isinstance(value, list) else value

        return json.dumps({"claims": [{k: whole(v) for k, v in e.items()} for e in entries]})


def traces():
    with gzip.open(DATA / "reasoning-errors/labelled_dev.jsonl.gz", "rt") as file:
        rows = [json.loads(line) for line in file]
    labels = {one["row"]: one for one in map(json.loads, LABELS.read_text().splitlines())}
    names = [re.findall(r"print\s*\(\s*([\w.]+)", row["code"])[-1] for row in rows]
    problems = sorted(set(names), key=lambda name: hashlib.sha256(name.encode()).digest())
    held = problems[: round(len(problems) / 3)]
    return [
        Trace(n, name, row["code"], row["trace"], row["category"], labels.get(n), name in held)
        for n, (name, row) in enumerate(zip(names, rows, strict=True))
    ]


def replies():
    lines = REPLIES.read_text().splitlines() if REPLIES.exists() else []
    return {one["prompt"]: one["claims"] for one in map(json.loads, lines)}


def _as_spans(entry, text):
    def kept(key, value):
        copied = isinstance(value, str) and (key == "quote" or len(value) >= _COPIED_CHARS)
        if copied and (start := text.find(value)) >= 0:
            return [start, start + len(value)]
        return json.dumps(value) if isinstance(value, list) else value

    return {key: kept(key, value) for key, value in entry.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["prompts", "keep"])
    parser.add_argument("folder", type=Path)
    given, known, kept = parser.parse_args(), replies(), []
    given.folder.mkdir(exist_ok=True)
    for trace in (one for one in traces() if one.label):
        for name, (_, prompt) in trace.prompts().items():
            if given.action == "prompts":
                (given.folder / f"{name}.txt").write_text(prompt)
            elif (path := given.folder / f"{name}.json").exists():
                known[name] = [_as_spans(one, trace.text) for one in entries_in(path.read_text())]
            kept += [{"prompt": name, "claims": known[name]}] if name in known else []
    if given.action == "keep":
        REPLIES.write_text("".join(json.dumps(one, separators=(",", ":")) + "\n" for one in kept))


if __name__ == "__main__":
    main()
