"""The `python` tool: any code, in a fresh process that holds nothing of the question."""

from deskcheck.languages.python.values import read_value
from deskcheck.sandbox.protocol import Execute, Request
from deskcheck.studies.tools.tool import Tool

_LONGEST_RESULT = 4000
_RULES = (
    "You get what it prints, and the value of its last line if that is an expression. Each run "
    "starts afresh with nothing defined, and has no network, no input and a few seconds."
)
# This runs in the sandbox. Both ends of a long output are kept, as the result is often at its end.
_HOST = f"""
import ast, contextlib, io, sys

def run(source):
    printed, names = io.StringIO(), {{"__name__": "__main__"}}
    sys.stdin = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        try:
            tree = ast.parse(source, "<tool>")
            last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
            exec(compile(tree, "<tool>", "exec"), names)
            value = last and eval(compile(ast.Expression(last.value), "<tool>", "eval"), names)
            if value is not None:
                print(repr(value))
        except SystemExit:
            pass
        except BaseException as error:
            print(f"raises {{type(error).__name__}}: {{error}}")
    text, half = printed.getvalue().removesuffix("\\n"), {_LONGEST_RESULT // 2}
    if len(text) <= 2 * half:
        return text
    return text[:half] + "\\n... (cut short) ...\\n" + text[-half:]
"""


def _result(code: str, execute: Execute) -> str:
    [outcome] = execute([Request(_HOST, "run", ascii(code))])
    if outcome.value is None:
        return f"stopped: {outcome.excluded or outcome.raises}"
    return str(read_value(outcome.value)) or "(no output)"


PYTHON = Tool(
    name="python",
    argument="code",
    description=f"Runs Python code. {_RULES}",
    tag="RUN",
    offer=(
        "Before you answer, you may have Python code run for you. Write it between [RUN] and "
        f"[/RUN], and end your reply. {_RULES}"
    ),
    run=_result,
    told=lambda _, result: f"Output:\n{result}",
)
