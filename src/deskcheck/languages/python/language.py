"""Python as a `Language`. The inputs, rewrites and metrics are slow to import, so they wait."""

from collections.abc import Sequence

from deskcheck.languages.drafts import InputKit
from deskcheck.languages.language import Language, Prediction, Watch
from deskcheck.languages.python import predictions, running, undone, values
from deskcheck.languages.python.values.objects import as_record
from deskcheck.records import Case, Example, Exclusion, Problem, Program
from deskcheck.sandbox.protocol import SCRIPT, Execute, Outcome, Request


class Python(Language):
    title, fence = "Python", "python"
    endings, also_called = (".py",), ("py",)
    has_inputs = True

    def call(self, entry_point: str, input: str) -> str:
        return input if entry_point == SCRIPT else super().call(entry_point, input)

    def request(self, program: Program, input: str) -> Request:
        return program.request(input)

    def run(
        self, program: Program, examples: Sequence[Example], execute: Execute, watch: Watch
    ) -> list[Outcome]:
        return running.run(program, examples, execute, watch)

    def read_value(self, text: str) -> object:
        return values.read_value(text, other=as_record)

    def read_prediction(self, text: str, code: str) -> Prediction | None:
        return predictions.read_prediction(text, code)

    def read_arguments(self, text: str, code: str, entry_point: str) -> object:
        return predictions.read_arguments(text, code, entry_point)

    def same_value(self, said: object, truth: object, case: Case, exact: bool = False) -> bool:
        ordered = "OrderedDict" in case.program.code or "OrderedDict" in case.input
        atol, rounded = case.program.atol, case.program.rounded
        return values.same_value(said, truth, atol, exact=exact, ordered=ordered, rounded=rounded)

    def leaves_work(self, said: Prediction, expected: str) -> bool:
        return said.computed or undone.divides(said.text, expected)

    def agrees_with_claim(self, outcome: Outcome, claim: str, case: Case) -> bool:
        return values.agrees_with_claim(outcome, claim, case.program.atol)

    def same_outcome(self, outcome: Outcome, case: Case, exact: bool = False) -> bool:
        printed = case.program.entry_point == SCRIPT
        return values.same_outcome(outcome, case.outcome, case.program.atol, printed=printed)

    def plain_call(self, case: Case) -> object:
        return [values.read_value(f"[{case.input}\n]"), values.read_value(case.outcome.value or "")]

    def trace_request(self, program: Program, input: str) -> Request:
        return program.request(input, watch="trace")

    def metrics(self, code: str) -> dict[str, float]:
        from deskcheck.languages.python.metrics import program_metrics

        return program_metrics(code)

    def input_kit(self, problem: Problem) -> InputKit:
        from deskcheck.languages.python.inputs import PythonKit

        return PythonKit(problem)

    def mutated_cases(
        self, problem: Problem, case: Case, count: int, seed: int, execute: Execute
    ) -> list[Case]:
        from deskcheck.languages.inputs import mutated_cases

        return mutated_cases(problem, case, count, seed, execute)

    def rewritten(
        self,
        program: Program,
        cases: Sequence[Case],
        names: Sequence[str],
        seed: int,
        execute: Execute,
    ) -> list[Program | Exclusion]:
        from deskcheck.languages.python.rewrites import proved

        return proved(program, cases, names, seed, execute)


LANGUAGE = Python()
