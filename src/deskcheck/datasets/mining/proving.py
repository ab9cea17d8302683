"""Makes a problem of a call, if running exactly what would be shown gives what was recorded."""

import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from deskcheck.datasets.mining.calls import MinedCall
from deskcheck.datasets.mining.modules import Modules, SourceStatement
from deskcheck.datasets.mining.showing import files_of
from deskcheck.datasets.mining.slicing import Slice, TooLarge
from deskcheck.errors import Unusable
from deskcheck.languages import language_of, outcome_text
from deskcheck.languages.python.effects import Effect, effects
from deskcheck.languages.python.listings import listing
from deskcheck.languages.python.parsing import parse_module
from deskcheck.languages.python.references import references
from deskcheck.records import Example, Exclusion, Program
from deskcheck.sandbox.protocol import Execute

_SPARE_LINES = 40  # for the bodies of functions that the call could run, but does not
FREE_MARK = "it would be a free mark"
_DIFFERS = "the code shown gives another result"


@dataclass(frozen=True)
class Proved:
    call: MinedCall
    files: dict[str, str]
    natural: str  # the repr that is accepted for its result, if any
    packages: frozenset[str]  # that it needs beside the standard library
    effects: tuple[str, ...]  # the subjects that `state` can ask about


@dataclass(frozen=True)
class Prover:
    modules: Modules
    # What each statement runs as it loads.
    loading: Mapping[SourceStatement, Collection[SourceStatement]]
    environment: str
    most_lines: int

    def prove(self, call: MinedCall, execute: Execute) -> Proved:
        """Raises Unusable."""
        fault = Unusable("the code that it needs is too long")
        for chosen in self._slices(call):
            try:
                return self._tried(call, chosen, execute)
            except Unusable as found:
                fault = found
                if fault.reason != _DIFFERS:
                    break
        raise fault

    def _slices(self, call: MinedCall) -> Iterator[Slice]:
        script = references([parse_module(f"{call.setup}\n{call.text}")], False)
        ran = sorted(call.ran, key=lambda one: (one.module.path, one.lines[0]))

        def made(most_lines: int, **how: bool) -> Slice:
            return Slice(self.modules, self.loading, most_lines, **how).of(ran, script)

        with suppress(TooLarge):
            lean = made(self.most_lines)
            with suppress(TooLarge):
                if lean.stubs:
                    yield made(min(self.most_lines, lean.lines + _SPARE_LINES), bodies=True)
            yield lean
            yield made(self.most_lines, thorough=True)

    def _tried(self, call: MinedCall, chosen: Slice, execute: Execute) -> Proved:
        files = files_of(chosen, call.function.module)
        program = Program("", listing(files), call.entry_point, "", setup=call.setup)
        program = replace(program, environment=self.environment, rounded=True)
        [case] = language_of(program).settle(program, [Example(call.input, call.result)], execute)
        if isinstance(case, Exclusion):
            of_the_call = case.reason.endswith((" limit", "between runs", "forbids"))
            if case.reason == "the sandbox lacks a module":
                raise Unusable("it tries to import what is not installed", case.detail)
            if of_the_call:
                raise Unusable(case.reason, case.detail)
            raise Unusable(_DIFFERS, f"{case.reason}: {case.detail}")
        if (got := outcome_text(case.outcome)) != call.result:
            raise Unusable(_DIFFERS, f"{got:.80}, and not {call.result:.80}")
        found = (
            effects(program, call.input, execute)
            if call.effects and not case.outcome.raises
            else []
        )
        changed = {e.subject: e.after.value for e in found if isinstance(e, Effect) and e.changed}
        if any(call.effects.get(name, text) != text for name, text in changed.items()):
            raise Unusable(_DIFFERS, "it leaves its arguments in another state")
        if call.only_effects and not changed:
            raise Unusable("what it changes cannot be asked")
        # It returns what it changed, and `state` has found that the repr hides the change.
        hidden = (e for e in found if isinstance(e, Effect) and e.changed and not e.after.repr)
        if case.outcome.repr and any(e.after.value == call.result for e in hidden):
            raise Unusable(FREE_MARK, f"its repr, {case.outcome.repr:.80}, is as before the call")
        packages = frozenset(chosen.packages - sys.stdlib_module_names)
        return Proved(
            call, files, case.outcome.repr, packages, tuple(name.strip("`") for name in changed)
        )
