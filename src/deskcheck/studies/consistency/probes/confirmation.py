"""Finds a probe's answer a second time, with no tracer: by running the source with taps put in.

The two ways share the program and nothing else. Where a moment can be counted in two orders, as
in recursion, the trace counts by starts and a tap by ends, so only a probe with one answer passes.
"""

import ast
import copy
from dataclasses import replace

from deskcheck.languages import outcome_text
from deskcheck.languages.python.listings import listing
from deskcheck.languages.python.parsing import parse_module
from deskcheck.languages.python.syntax import parse
from deskcheck.records import Case, Example, Exclusion, Program
from deskcheck.sandbox.protocol import SCRIPT, Execute, Request, sections
from deskcheck.studies.consistency.probes.probe import Probe, Tap
from deskcheck.truth import settle

UNCONFIRMED = "a probe is not confirmed"

# All of these run in the sandbox.
_TAP = """
_probe_seen = vars(__builtins__).setdefault("_probe_seen", [])  # one list for all its files
def _probe_tap(look):
    from copy import deepcopy
    _probe_seen.append(deepcopy(look()) if len(_probe_seen) + 1 == {visit} else None)
"""
_FUNCTION = """
def _probe_run(*given, **named):
    _probe_seen.clear()  # the trace begins with the call
    {entry_point}(*given, **named)
    return {report}
"""
# The sandbox reads an iterator to write it, and only then comes to the report.
_LAZY_FUNCTION = """
def _probe_run(*given, **named):
    _probe_seen.clear()
    yield {entry_point}(*given, **named)
    yield {report}
"""
_SCRIPT = """
def _probe_run(text):
    import io, sys
    sys.stdin = io.TextIOWrapper(io.BytesIO(text.encode()))
    try:
        exec({code!r}, dict(__name__="__main__", _probe_tap=_probe_tap))
    except SystemExit:
        pass
    return {report}
"""


def evaluated(probe: Probe, execute: Execute) -> Probe | None:
    """With its answer, worked out from the variables that the trace shows at its moment."""
    if probe.answer is not None:
        return probe
    names = {
        name: f"_{index}" if "." in name else name for index, name in enumerate(probe.variables)
    }
    subject = probe.subject
    for name, parameter in names.items():
        subject = subject.replace(name, parameter)
    code = f"def _probe_run({', '.join(names.values())}):\n    return ({subject})"
    [outcome] = execute([Request(code, "_probe_run", ", ".join(probe.variables.values()))])
    return replace(probe, answer=outcome.value) if outcome.value else None


def objection(probe: Probe, execute: Execute) -> Exclusion | None:
    """None if the tapped program gives the same answer and count, under each hash seed tried."""
    program, arguments = probe.case.program, probe.case.input
    tapped = replace(_tapped(probe), entry_point="_probe_run")
    [found] = settle(tapped, [Example(arguments)], execute)
    wanted = f"({probe.visits}, {probe.answer if probe.visit else None})"
    if _is_lazy(probe):
        wanted = f"iter([{probe.case.outcome.value}, {wanted}])"
    got = outcome_text(found.outcome) if isinstance(found, Case) else found.reason
    if got == wanted:
        return None
    detail = f"{probe.text} Visits and value by the trace: {wanted}; by the taps: {got:.200}"
    return Exclusion(program.problem, UNCONFIRMED, detail, program.variant, arguments)


def _is_lazy(probe: Probe) -> bool:
    return "iterator" in probe.case.outcome.forms


def _tapped(probe: Probe) -> Program:
    program = probe.case.program
    tree = copy.deepcopy(parse(program.code))
    places = [(tap, *_find(tree, tap.line)) for tap in probe.taps]
    for tap, block, statement in places:
        call = ast.copy_location(_call(tap), statement)
        if tap.place in ("before", "after"):
            block.insert(block.index(statement) + (tap.place == "after"), call)
        else:
            getattr(statement, tap.place).insert(0, call)
    recorder = _TAP.format(visit=probe.visit)
    seen = f"_probe_seen[{probe.visit - 1}]" if probe.visit else "None"
    report = f"len(_probe_seen), {seen}"
    files = sections(program.code) or [("", 0, "")]
    bodies: list[list[ast.stmt]] = [[] for _ in files]
    for statement in tree.body:
        bodies[sum(line < statement.lineno for _, line, _ in files) - 1].append(statement)
    texts = [_with_recorder(body, recorder) for body in bodies]
    run = _LAZY_FUNCTION if _is_lazy(probe) else _FUNCTION
    setup = program.setup + run.format(entry_point=program.entry_point, report=report)
    if program.entry_point == SCRIPT:
        main = ast.unparse(ast.Module(bodies[-1], []))
        texts[-1], setup = recorder + _SCRIPT.format(code=main, report=report), ""
    paths = [path for path, _, _ in files]
    code = listing(dict(zip(paths, texts, strict=True))) if paths[0] else texts[0]
    return replace(program, code=code, setup=setup)


def _with_recorder(body: list[ast.stmt], recorder: str) -> str:
    futures = [s for s in body if isinstance(s, ast.ImportFrom) and s.module == "__future__"]
    start = body.index(futures[-1]) + 1 if futures else 0
    return ast.unparse(ast.Module([*body[:start], *parse_module(recorder).body, *body[start:]], []))


def _call(tap: Tap) -> ast.stmt:
    [call] = parse_module(f"_probe_tap(lambda: ({tap.expression}))").body
    return call


def _find(tree: ast.Module, line: int) -> tuple[list[ast.stmt], ast.stmt]:
    """The outermost statement that starts on the line, and the block that holds it."""
    return next(
        (block, statement)
        for node in ast.walk(tree)
        for _, block in ast.iter_fields(node)
        if isinstance(block, list)
        for statement in block
        if isinstance(statement, ast.stmt) and statement.lineno == line
    )
