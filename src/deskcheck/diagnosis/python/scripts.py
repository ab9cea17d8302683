"""Diagnoses reasoning about what a script prints, with lines counted in the script as given."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace

from deskcheck.diagnosis.python.diagnoser import examine, settle
from deskcheck.diagnosis.python.evidence.inquiry import Inquiry
from deskcheck.diagnosis.python.outline import Outline
from deskcheck.diagnosis.records import Diagnosis, unknown
from deskcheck.languages.python.imports import missing_imports
from deskcheck.languages.python.parsing import PARSE_ERRORS
from deskcheck.records import Program
from deskcheck.sandbox.protocol import SCRIPT, Execute, Outcome, Request, Trace

_FUTURE = re.compile(r"^from __future__ import [\w, ]+$", re.MULTILINE)
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


def diagnose_script(code: str, reasoning: str, execute: Execute) -> Diagnosis:
    return settle_script(code, examine_script(code, reasoning, execute))


def examine_script(code: str, reasoning: str, execute: Execute) -> Inquiry | Diagnosis:
    try:
        source = Outline(code)
    except PARSE_ERRORS as error:
        return unknown(f"The code is not valid Python: {error or 'it is nested too deeply'}.")
    entry_point, input = SCRIPT, "''"
    execute = _with_imports(missing_imports(code), execute)
    if call := _printed_call(source):
        entry_point = source.text_of(call.func)
        input = ", ".join(ast.unparse(node) for node in (*call.args, *call.keywords))
        code = source.with_replaced(source.tree.body[-1], "")
    return examine(
        Program("script", code, entry_point, "script"), input, reasoning, None, execute, True
    )


def settle_script(code: str, examined: Inquiry | Diagnosis) -> Diagnosis:
    diagnosis = settle(examined)
    if (
        diagnosis.statement_kind == "print"
        and isinstance(examined, Inquiry)
        and not examined.run.is_script
    ):
        return replace(diagnosis, line=Outline(code).tree.body[-1].lineno)
    return diagnosis


def _printed_call(source: Outline) -> ast.Call | None:
    """The call in a closing `print(f(...))`, if the script does nothing else but define."""
    match source.tree.body:
        case [*before, ast.Expr(ast.Call(ast.Name("print"), [ast.Call() as call], []))]:
            own = ast.unparse(call.func).rpartition(".")[2] in source.functions
            if own and all(isinstance(node, _DEFINITIONS) for node in before):
                return call
    return None


def _with_imports(imports: Sequence[str], execute: Execute) -> Execute:
    """Runs each program under one more line, and takes that line off all that comes back."""
    if not imports:
        return execute
    # Annotations are never evaluated, which is all that a script's own future import could ask.
    first_line = "; ".join(["from __future__ import annotations", *imports]) + "\n"

    def shifted(outcome: Outcome) -> Outcome:
        trace = outcome.trace
        if trace:
            steps = (step for step in trace.steps if step.line > 1 or step.event != "line")
            trace = Trace(tuple(replace(s, line=max(s.line - 1, 1)) for s in steps), trace.complete)
        return replace(outcome, trace=trace, line=outcome.line and outcome.line - 1)

    def execute_with_imports(requests: Sequence[Request]) -> list[Outcome]:
        whole = [replace(one, code=first_line + _FUTURE.sub("", one.code)) for one in requests]
        return [shifted(outcome) for outcome in execute(whole)]

    return execute_with_imports
