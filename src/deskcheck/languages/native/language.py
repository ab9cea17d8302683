"""Makes a `Language` of a dialect."""

from collections.abc import Sequence
from contextlib import suppress

from deskcheck.languages.drafts import InputKit
from deskcheck.languages.language import Language, Prediction, Unreadable, Watch, outcome_text
from deskcheck.languages.native import errors, rewrites, running
from deskcheck.languages.native.dialect import Dialect
from deskcheck.languages.native.inputs import NativeKit
from deskcheck.languages.native.reading import ValueReader
from deskcheck.languages.native.values import (
    STRING,
    Type,
    Value,
    as_plain,
    same,
)
from deskcheck.languages.printed import same_printed
from deskcheck.records import Case, Example, Exclusion, Problem, Program
from deskcheck.sandbox.protocol import (
    SCRIPT,
    VERSION,
    Execute,
    Outcome,
    Request,
    SandboxError,
)


class NativeLanguage(Dialect, Language):
    has_inputs = True
    rewrites = tuple(rewrites.REWRITES)

    def checked_input(self, program: Program, text: str) -> str:
        return self.notation.write_all(self.arguments(program, text), argument=True)

    def quoted(self, text: str) -> str:
        return self.notation.quoted(text)

    def call(self, entry_point: str, input: str) -> str:
        return input if entry_point == SCRIPT else super().call(entry_point, input)

    def request(self, program: Program, input: str) -> Request:
        return running.request(self, program, [input], "0")

    def run(
        self, program: Program, examples: Sequence[Example], execute: Execute, watch: Watch
    ) -> list[Outcome]:
        return running.run(self, program, [example.input for example in examples], execute)

    def release(self, environment: str, execute: Execute) -> Outcome:
        request = Request("", VERSION, "", environment=environment, toolchain=self.toolchain)
        [release] = execute([request])
        # Or a missing linker would pass for programs that do not compile.
        program = Program("", self.specimen, "f", "", environment=environment)
        if (outcome := running.run(self, program, [""], execute, once=True)[0]).value != "42":
            raise SandboxError(
                f"the {self.toolchain.name} toolchain does not work in the {release.message} "
                f"sandbox ({outcome.excluded}: {outcome.message}); "
                f"it needs {self.toolchain.needs}"
            )
        return release

    def read_value(self, text: str) -> object:
        return _outward(ValueReader(text, self.notation).value())

    def read_prediction(self, text: str, code: str) -> Prediction | None:
        if named := errors.predicted(text, code, self.error_classes):
            return Prediction(f"raises {named}", raises=named)
        own = self.own_types(code)
        reader = own.reader(text)
        with suppress(Unreadable):
            if values := reader.values():
                value = values[0] if len(values) == 1 else Value(Type("group", "("), tuple(values))
                own.check(value)
                return Prediction(text, _outward(own.as_result(value)), computed=reader.computed)
        return None

    def read_arguments(self, text: str, code: str, entry_point: str) -> object:
        try:
            values = self.arguments(Program("", code, entry_point, ""), text)
        except Unreadable:
            return super().read_arguments(text, code, entry_point)
        return list(map(as_plain, values))

    def same_value(self, said: object, truth: object, case: Case, exact: bool = False) -> bool:
        values = [_inward(said), _inward(truth)]
        with suppress(Unreadable):  # C++ writes a result with no names for its fields
            values = list(map(self.own_types(case.program.code).as_result, values))
        return same(values[0], values[1], case.program.atol, exact, case.program.rounded)

    def how_to_write(self, outcome: Outcome) -> str:
        parts = _inward(self.read_value(outcome.value or "0")).walk()
        if any(part.kind == "record" and part.fields for part in parts):
            return f"Write an object with each of its fields by name: {self.object_form}."
        return ""

    def agrees_with_claim(self, outcome: Outcome, claim: str, case: Case) -> bool:
        said = self.read_prediction(claim.strip(), case.program.code)
        if outcome.raises or (said and said.raises):
            return said is not None and said.raises == outcome.raises
        truth = self.read_value(outcome_text(outcome))
        if case.program.entry_point == SCRIPT:
            forms = (claim, said and said.value)
            return any(isinstance(form, str) and same_printed(form, str(truth)) for form in forms)
        return said is not None and self.same_value(said.value, truth, case)

    def plain_call(self, case: Case) -> object:
        arguments = self.arguments(case.program, case.input)
        result = ValueReader(outcome_text(case.outcome), self.notation).value()
        return [list(map(as_plain, arguments)), as_plain(result)]

    def metrics(self, code: str) -> dict[str, float]:
        source = self.syntax.parse(code)
        lines = source.without(source["comment"]).split("\n")
        paths = 1 + len(source["branch"])
        return {"lines": sum(bool(line.strip()) for line in lines), "cyclomatic_complexity": paths}

    def input_kit(self, problem: Problem) -> InputKit:
        return NativeKit(self, problem.program)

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
        lacking = super().rewritten(program, cases, names, seed, execute)
        return [
            rewrites.proved(self, program, cases, name, seed, execute)
            if name in self.rewrites
            else excluded
            for name, excluded in zip(names, lacking, strict=True)
        ]


def _outward(value: Value) -> object:
    """Graders know a string by its being a `str`, as what a script prints is."""
    return value.data if value.kind == "string" else value


def _inward(value: object) -> Value:
    if isinstance(value, Value):
        return value
    return Value(
        STRING if isinstance(value, str) else Type("int" if type(value) is int else "float"), value
    )
