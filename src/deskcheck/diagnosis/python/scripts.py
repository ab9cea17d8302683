"""Diagnoses reasoning about what a script prints, with lines counted in the script as given."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from deskcheck.diagnosis.claims import Claim
from deskcheck.diagnosis.python.diagnoser import Subject, diagnosed
from deskcheck.diagnosis.python.outline import Outline
from deskcheck.diagnosis.records import Diagnosis, unknown
from deskcheck.languages.python.imports import missing_imports
from deskcheck.languages.python.parsing import PARSE_ERRORS
from deskcheck.records import Program
from deskcheck.sandbox.protocol import SCRIPT, Execute, Outcome, Request

_DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


def diagnose_script(
    code: str, reasoning: str, execute: Execute, claims: Sequence[Claim] = ()
) -> Diagnosis:
    try:
        subject, execute = script_subject(code, reasoning, execute)
    except PARSE_ERRORS as error:
        cause = str(error) or "it is nested too deeply"
        return unknown(f"The code is not valid Python: {cause}.")
    found = diagnosed(subject, execute, claims)
    if found.category == "misreporting" and subject.program.entry_point != SCRIPT:
        return replace(found, line=Outline(code).tree.body[-1].lineno)
    return found


def script_subject(code: str, reasoning: str, execute: Execute) -> tuple[Subject, Execute]:
    """With an `execute` that supplies the imports that it lacks. Raises one of `PARSE_ERRORS`."""
    source, entry_point, input = Outline(code), SCRIPT, "''"
    imports = "\n".join(missing_imports(code))
    if call := _printed_call(source):
        entry_point = source.text_of(call.func)
        input = ", ".join(ast.unparse(node) for node in (*call.args, *call.keywords))
        code = source.with_replaced(source.tree.body[-1], "")

    def with_imports(requests: Sequence[Request]) -> list[Outcome]:
        return execute([replace(one, prelude=imports) for one in requests])

    program = Program("script", code, entry_point, "script")
    return Subject(program, input, reasoning, printed=True), with_imports


def _printed_call(source: Outline) -> ast.Call | None:
    """The call in a closing `print(f(...))`, if the script does nothing else but define."""
    match source.tree.body:
        case [*before, ast.Expr(ast.Call(ast.Name("print"), [ast.Call() as call], []))]:
            own = ast.unparse(call.func).rpartition(".")[2] in source.functions
            if own and all(isinstance(node, _DEFINITIONS) for node in before):
                return call
    return None
