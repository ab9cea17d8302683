"""Mines repositories, and checks every question that results.

    python -m benchmarks.mining --python ENV REPO...

Each is a folder, or NAME==VERSION for a source distribution from PyPI. ENV is a virtual environment
with what their tests need. The plain test run is timed in the same sandbox, with nothing recorded.
"""

import argparse
import json
import re
import tarfile
import tempfile
import time
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

from deskcheck import terminal
from deskcheck.cli import main
from deskcheck.datasets import DatasetEntry, load
from deskcheck.datasets.environments import environment_of
from deskcheck.datasets.mining.repository import survey
from deskcheck.records import Question, Response, Turn, Verdict
from deskcheck.sandbox.pool import SandboxPool
from deskcheck.sandbox.protocol import Limits, sections
from deskcheck.sandbox.repositories import record
from deskcheck.studies import STUDIES
from deskcheck.studies.grading import grade
from deskcheck.studies.study import Context
from tests.datasets.mining.plain_python import replayed

COLUMNS = [
    *("repository", "output", "state", "on methods", "across files", "public functions"),
    *("fail the replay", "refuse expected", "tests, s", "mining, s", "of 5 x tests + 60 s"),
]


def unpacked(given, scratch):
    """pip would run its build to learn its name, and that belongs in the sandbox."""
    name, _, version = given.partition("==")
    if not version:
        return Path(given)
    index = f"https://pypi.org/simple/{name}/"
    links = re.findall(r'href="([^"#]+)', urlopen(index).read().decode())
    link = next(link for link in links if link.endswith(f"-{version}.tar.gz"))
    with tarfile.open(fileobj=urlopen(urljoin(index, link)), mode="r|gz") as archive:
        archive.extractall(scratch / name, filter="data")
    return next((scratch / name).iterdir())


def is_public(name, modules):
    module = max((one for one in modules if name.startswith(f"{one}.")), key=len, default="")
    parts = name.removeprefix(f"{module}.").split(".")
    return not any(part.startswith("_") and not part.endswith("__") for part in parts)


def measure(folder, python, out, pool):
    environment, repository = environment_of(None, python), survey(folder, out)
    command = "python -m pytest -q --continue-on-collection-errors"
    plain = record("auto", environment, command, 3600, repository.files, {}, repository.roots)
    began = time.monotonic()
    with redirect_stdout(StringIO()):
        assert main(["mine", str(folder), "--out", str(out), "--python", str(python)]) == 0
    seconds = time.monotonic() - began

    problems = load(DatasetEntry(format="mined", path=out)).problems
    asked, refused = {}, 0
    for name in ("output", "state"):
        study = STUDIES[name]
        made = study.questions(problems, study.options(), Context(0, pool.map))
        asked[name] = [one for one in made if isinstance(one, Question)]
        for question in asked[name]:
            answer = Response((Turn("", "", f"[ANSWER]{question.expected}[/ANSWER]"),))
            refused += grade(study, question, answer, pool.execute).verdict != Verdict.CORRECT
    questions = asked["output"]
    replays = list(pool.map(partial(replayed, environment=environment), questions))
    for question, said in zip(questions, replays, strict=True):
        if said != "agrees":
            print(
                f"{question.case.program.problem}: {said:.200}; expected {question.expected:.200}"
            )

    rows = {row["id"]: row for row in map(json.loads, (out / "problems.jsonl").open())}
    kept = {q.case.program.family for some in asked.values() for q in some}
    called = kept | {json.loads(line)["function"] for line in (out / "dropped.jsonl").open()}
    public = {name for name in called if is_public(name, repository.modules.values())}
    return [
        folder.name,
        *map(len, asked.values()),
        sum(rows[q.case.program.problem]["kind"] == "method" for q in questions),
        sum(len(sections(q.case.program.code)) > 1 for q in questions),
        f"{len(public & kept)} of {len(public)}",
        sum(said != "agrees" for said in replays),
        refused,
        round(plain["test_seconds"]),
        round(seconds),
        f"{seconds / (5 * plain['test_seconds'] + 60):.0%}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+")
    parser.add_argument("--python", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="a folder to leave the data sets in")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, SandboxPool("local", Limits()) as pool:
        place = arguments.keep or Path(scratch)
        folders = [unpacked(given, Path(scratch)) for given in arguments.repositories]
        found = [measure(f, arguments.python, place / f"{f.name}-mined", pool) for f in folders]
    print(terminal.table(COLUMNS, found))
