"""Makes a data set of the calls that a repository's own tests make."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from deskcheck.datasets import mined
from deskcheck.datasets.mining.calls import Choice, MinedCall, check, quota
from deskcheck.datasets.mining.funnel import Funnel
from deskcheck.datasets.mining.history import History
from deskcheck.datasets.mining.modules import Modules, SourceStatement, is_function
from deskcheck.datasets.mining.proving import FREE_MARK, Proved, Prover
from deskcheck.datasets.mining.repository import Repository, survey
from deskcheck.errors import BadInput, Unusable
from deskcheck.languages.faults import is_beyond_python
from deskcheck.records import Row
from deskcheck.sandbox.protocol import UNSTABLE, Execute, Map
from deskcheck.store.atomic import replacing

Record = Callable[[Mapping[str, Path], Mapping[str, str], Sequence[str]], Mapping[str, Any]]
"""Runs the tests, given a repository's files, its modules' names and its roots."""

_DROPPED = "dropped.jsonl"
_TRIES = 5  # if so many calls of a function fail their proof and none passes, the rest would too
_ENOUGH = "the function has enough calls, or ones like it"


@dataclass(frozen=True)
class Options:
    environment: str
    since: date | None
    most_lines: int


def mine(folder: Path, out: Path, options: Options, record: Record, map: Map) -> Funnel:
    """Writes nothing if no call is kept."""
    if out.exists() and not (out.is_dir() and _holds_only_ours(out)):
        raise BadInput(f"{out}: it holds other things than a mined data set; name a new folder")
    repository, history = survey(folder, out), History(folder)
    if options.since and not history.commit:
        raise BadInput(f"{folder}: --since needs its Git history, and Git finds none; mine a clone")
    recorded = record(repository.files, repository.modules, repository.roots)
    # The tests may know a module by another name than we expect, as `src.app`.
    loaded = [(row["path"], row["name"]) for row in recorded["modules"]]
    expected = {path: name for path, name in loaded if repository.modules.get(path) == name}
    names = {path: name for path, name in loaded if path in repository.modules}
    present = [name for row in recorded["loading"] for name in row["present"]]
    modules = Modules(repository.files, repository.modules | names | expected, present)
    funnel = _after_tests(recorded, repository, history, modules)
    prover = Prover(modules, _loading(recorded, modules), options.environment, options.most_lines)
    rows: list[Row] = []
    packages: set[str] = set()
    functions = _by_function(recorded, modules, funnel)
    work = partial(_chosen, prover, history, options.since, quota(len(functions)))
    for function, proved, dropped in map(work, functions.items()):
        name = _name(function)
        if cause := _one_sided(proved, (name, UNSTABLE) in funnel.dropped):
            proved, dropped = [], dropped + [Unusable(FREE_MARK, cause)] * len(proved)
        for fault in dropped:
            funnel.drop(name, fault.reason, fault.cause)
        for one in proved:
            funnel.called.add(name)
            funnel.kept[name] += 1
            funnel.results[one.call.result] += 1
            packages |= one.packages
            rows.append(_row(f"{name}#{funnel.kept[name]}", one, repository, history))
    if rows:
        about = {"repository": repository.folder.name, "commit": history.commit}
        _write(out, rows, funnel, {**about, **_needs(packages, options.environment)})
    return funnel


def _holds_only_ours(out: Path) -> bool:
    names = {file.name for file in out.iterdir() if not file.name.startswith(".")}
    return not names or {mined.PROBLEMS, mined.MANIFEST} <= names


def _after_tests(
    recorded: Mapping[str, Any], repository: Repository, history: History, modules: Modules
) -> Funnel:
    funnel = Funnel(sum(row["count"] for row in recorded["passed"]))
    funnel.failures = list({row["test"]: row["cause"] for row in recorded["failures"]}.items())
    funnel.test_seconds, funnel.warnings = recorded["test_seconds"], list(recorded["troubles"])
    if repository.too_large:
        funnel.warnings.append(f"too large to copy: {', '.join(repository.too_large):.200}")
    if not history.commit:
        funnel.warnings.append(
            "there is no Git history, so the problems have no commit and no date"
        )
    elif history.shallow:
        funnel.warnings.append("the clone is shallow, so its oldest code has no date")
    for path in modules.names:
        with suppress(Unusable):
            functions = filter(is_function, modules.at(path).statements)
            funnel.defined += len({function.name for function in functions})
    return funnel


def _loading(
    recorded: Mapping[str, Any], modules: Modules
) -> dict[SourceStatement, list[SourceStatement]]:
    found = defaultdict(list)
    for path, line, other, start in recorded["loading"][0]["ran"] if recorded["loading"] else ():
        with suppress(Unusable):
            statement, function = modules.at(path).at(line), modules.at(other).at(start)
            if statement and function:
                found[statement].append(function)
    return found


def _by_function(
    recorded: Mapping[str, Any], modules: Modules, funnel: Funnel
) -> dict[SourceStatement, list[Row]]:
    found = defaultdict(list)
    rows = [*recorded["dropped"], *recorded["replayed"]]
    for row in sorted(rows, key=lambda row: (row["path"], row["line"], str(row.get("input")))):
        try:
            function = modules.at(row["path"]).at(row["line"])
        except Unusable as fault:
            funnel.drop(f"{row['path']}:{row['line']}", fault.reason, fault.cause)
            continue
        if function is None or not is_function(function):
            funnel.drop(f"{row['path']}:{row['line']}", "it is defined in a loop or a `with`")
        elif "reason" in row:
            funnel.drop(_name(function), row["reason"], row.get("detail", ""))
        else:
            found[function].append(row)
    return found


def _chosen(
    prover: Prover,
    history: History,
    since: date | None,
    calls_wanted: int,
    item: tuple[SourceStatement, list[Row]],
    execute: Execute,
) -> tuple[SourceStatement, list[Proved], list[Unusable]]:
    function, rows = item
    calls: dict[tuple[str, str], MinedCall] = {}
    proved: list[Proved] = []
    dropped: list[Unusable] = []

    def attempt(step: Callable[[], None]) -> None:
        try:
            step()
        except Unusable as fault:
            dropped.append(fault)
        except Exception as error:
            if not is_beyond_python(error):
                raise
            dropped.append(Unusable("it is more than Python can process", f"{error!r:.100}"))

    def consider(row: Row) -> None:
        call = MinedCall.of(row, function, prover.modules)
        check(call, prover.modules)
        if since and (_changed(call, history) or date.min) < since:
            raise Unusable("its code is older than --since")
        if calls.setdefault((call.setup, call.text), call) is not call:
            raise Unusable(_ENOUGH)

    def prove(call: MinedCall) -> None:
        proved.append(prover.prove(call, execute))
        choice.kept.append(call)

    for row in rows:
        attempt(partial(consider, row))
    choice = Choice(list(calls.values()), calls_wanted)
    hopeless = len(dropped) + _TRIES
    for call in choice:
        attempt(partial(prove, call))
        if not proved and len(dropped) == hopeless:
            return function, proved, dropped + dropped[-1:] * len(choice.left)
    return function, proved, dropped + [Unusable(_ENOUGH)] * len(choice.left)


def _one_sided(proved: Sequence[Proved], others_lost: bool) -> str | None:
    """Why one answer would do for all of a function's calls, though their results differ."""
    results = {one.call.result for one in proved}
    if others_lost and len(results) == 1 and results <= {"True", "False"}:
        return f"its other results have no text, so all that are left are {min(results)}"
    reprs = {one.natural for one in proved}
    if len(results) > 1 and len(reprs) == 1 and "" not in reprs:
        return f"all its results have the repr {min(reprs):.80}"
    return None


def _changed(call: MinedCall, history: History) -> date | None:
    """The last change to any function that the call itself runs. Comments do not count."""
    run = {(path, line) for path, _, line in call.arcs}
    dates = (
        history.dates(one.module.path)[line - 1]
        for one in call.ran
        if any((one.module.path, line) in run for line in one.lines)
        for line in one.lines
        if one.module.text[line]
    )
    return max(filter(None, dates), default=None)


def _name(function: SourceStatement) -> str:
    return f"{function.module.name}.{function.name}"


def _row(id: str, proved: Proved, repository: Repository, history: History) -> Row:
    call, function = proved.call, proved.call.function
    changed = _changed(call, history)
    hidden = (part.startswith("_") and not part.endswith("__") for part in function.name.split("."))
    return {
        "id": id,
        "family": _name(function),
        "files": proved.files,
        "setup": call.setup,
        "entry_point": call.entry_point,
        "input": call.input,
        "output": call.result,
        "only_effects": call.only_effects,
        "repository": repository.folder.name,
        "commit": history.commit,
        "file": function.module.path,
        "line": function.node.lineno,
        "changed": changed and changed.isoformat(),
        "function": function.name,
        "kind": "method" if function.owner else "function",
        "public": not any(hidden),
        "effects": proved.effects,
    }


def _needs(packages: set[str], environment: str) -> Row:
    """With no package to import, the programs run in any sandbox."""
    key, _, name = environment.partition(":")
    return {"packages": sorted(packages), "image": None, "python": None} | (
        {key: name} if packages else {}
    )


def _write(out: Path, rows: Iterable[Row], funnel: Funnel, about: Row) -> None:
    failures = [{"test": test, "cause": cause} for test, cause in funnel.failures]
    counts = {"problems": funnel.kept.total(), "functions": len(funnel.kept)}
    tests = {"tests_passed": funnel.passed, "tests_failed": failures, "warnings": funnel.warnings}
    manifest = {"version": mined.VERSION, **about, **counts, "dropped": funnel.reasons(), **tests}
    out.mkdir(parents=True, exist_ok=True)
    for name, lines in (
        (_DROPPED, map(json.dumps, funnel.rows())),
        (mined.MANIFEST, [json.dumps(manifest, indent=2)]),
        (mined.PROBLEMS, map(json.dumps, rows)),
    ):
        with replacing(out / name) as temporary:
            temporary.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
