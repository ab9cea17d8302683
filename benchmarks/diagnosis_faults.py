"""Plants one fault in an execution, and carries it through to the wrong answer that follows.

A fault is made by really running a changed program, so all that comes after it is consistent.
"""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from random import Random

from benchmarks.diagnosis_manners import Event, Story
from deskcheck.diagnosis.python.likeness import value_of
from deskcheck.diagnosis.python.outline import Outline, Statement
from deskcheck.diagnosis.python.run import Execution
from deskcheck.languages.python.values import write_value
from deskcheck.records import Program
from deskcheck.sandbox.protocol import Execute, Outcome, Request

_NOW = "(next(globals().setdefault('_n', iter(range(1, 10**9)))) == {})"
_MISTAKEN_CALLS = {
    "upper": "lower",
    "lower": "upper",
    "strip": "lstrip",
    "lstrip": "rstrip",
    "min": "max",
    "rstrip": "lstrip",
    "split": "rsplit",
    "rsplit": "split",
    "find": "rfind",
    "max": "min",
    "rfind": "find",
    "title": "capitalize",
    "capitalize": "upper",
    "append": "extend",
    "extend": "append",
    "ljust": "rjust",
    "rjust": "center",
    "center": "ljust",
    "partition": "rpartition",
    "rpartition": "partition",
    "sorted": "list",
    "sort": "reverse",
    "swapcase": "lower",
    "reverse": "sort",
    "removeprefix": "strip",
    "index": "count",
}


@dataclass(frozen=True)
class Fault:
    story: Story
    answer: str
    line: int
    closing: str = ""  # what the writer says after the last event


@dataclass(frozen=True)
class TracedCase:
    program: Program
    run: Execution
    execute: Execute

    def story(self, outcome: Outcome | None = None) -> Story:
        """The steps of a run, told as steps of the unchanged program."""
        run = Execution(self.run.source, self.run.input, outcome) if outcome else self.run
        events, state = [], dict(run.inputs)
        for index, step in enumerate(run.steps):
            statement = run.at(index)
            if step.event != "line" or statement is None or statement.kind != step.kind:
                continue
            after = state | step.changed
            shown = statement.writes if step.branch is not False else ()
            changed = {
                name: text for name, text in after.items() if name in step.changed or name in shown
            }
            returned = run.outcome.value if isinstance(statement.node, ast.Return) else None
            events.append(
                Event(statement, state, after, changed, step.branch, step.iteration, returned)
            )
            state = after
        return Story(run.inputs, events)

    def rerun(self, line: int, code: str | None = None, input: str | None = None) -> Fault | None:
        code, input = code or self.program.code, input or self.run.input
        (outcome,) = self.execute(
            [Request(code, self.program.entry_point, input, "trace", max_steps=400)]
        )
        if outcome.value in (None, self.run.outcome.value) or not _is_tellable(outcome):
            return None
        return Fault(self.story(outcome), str(outcome.value), line)

    def visits(self, random: Random) -> Iterator[tuple[int, Statement, str]]:
        """The executed statements in random order, each with a test that is true only then."""
        steps = [index for index, step in enumerate(self.run.steps) if step.event == "line"]
        for step in random.sample(steps, len(steps)):
            if statement := self.run.at(step):
                yield step, statement, _NOW.format(self.run.visit_at(step))

    def swapped(self, statement: Statement, node: ast.expr, text: str, now: str) -> Fault | None:
        source = self.run.source
        code = source.with_replaced(node, f"(({text}) if {now} else ({source.text_of(node)}))")
        return self.rerun(statement.line, code)


def _is_tellable(outcome: Outcome) -> bool:
    steps = outcome.trace.steps if outcome.trace and outcome.trace.complete else ()
    texts = [text for step in steps for text in step.changed.values()]
    plain = all(len(text) < 200 and text[0] != "<" and "|" not in text for text in texts)
    return 4 < len(steps) < 80 and plain and all(step.frame == 0 for step in steps)


def traced_case(program: Program, input: str, execute: Execute) -> TracedCase | None:
    """None for a run that is too long or too odd to tell step by step."""
    source = Outline(program.code)
    lines = [statement.line for statement in source.statements]
    if len(set(lines)) < len(lines) or any("\n" in one.text for one in source.statements):
        return None
    (outcome,) = execute([Request(program.code, program.entry_point, input, "trace")])
    usable = outcome.value is not None and _is_tellable(outcome)
    return TracedCase(program, Execution(source, input, outcome), execute) if usable else None


def _nodes(statement: Statement) -> list[ast.AST]:
    plain = statement.kind == "basic" and statement.expression
    return list(ast.walk(statement.expression)) if plain and statement.expression else []


def computation(one: TracedCase, random: Random) -> Iterator[Fault | None]:
    for step, statement, now in one.visits(random):
        value, changed = statement.expression, one.run.steps[step].changed.values()
        sums = isinstance(statement.node, ast.AugAssign) or isinstance(value, ast.BinOp)
        if value and sums and changed and all(type(value_of(text)) is int for text in changed):
            slip = random.choice((1, -1, 2, -2, 10))
            yield one.swapped(statement, value, f"({one.run.source.text_of(value)}) + {slip}", now)


def indexing(one: TracedCase, random: Random) -> Iterator[Fault | None]:
    for _, statement, now in one.visits(random):
        for node in _nodes(statement):
            if isinstance(node, ast.Subscript):
                index = node.slice
                bound = index.lower or index.upper if isinstance(index, ast.Slice) else index
                if bound:
                    text = f"({one.run.source.text_of(bound)}) + {random.choice((1, -1, 1, -1, 2))}"
                    yield one.swapped(statement, bound, text, now)


def control_flow(one: TracedCase, random: Random) -> Iterator[Fault | None]:
    for _, statement, now in one.visits(random):
        if statement.kind in ("if", "while") and (test := statement.expression):
            yield one.swapped(statement, test, f"not ({one.run.source.text_of(test)})", now)


def skipping(one: TracedCase, random: Random) -> Iterator[Fault | None]:
    source = one.run.source
    for step, statement, now in one.visits(random):
        if isinstance(statement.node, ast.For) and one.run.steps[step].branch:
            items = f"[_i for _i in {source.text_of(statement.node.iter)} if not {now}]"
            yield one.rerun(statement.line, source.with_replaced(statement.node.iter, items))
        elif statement.kind == "basic" and one.run.steps[step].changed:
            code = source.with_replaced(statement.node, f"if not {now}: {statement.text}")
            yield one.rerun(statement.line, code)


def native_api(one: TracedCase, random: Random) -> Iterator[Fault | None]:
    source = one.run.source
    for _, statement, _ in one.visits(random):
        for node in _nodes(statement):
            if isinstance(node, ast.Call):
                owner, dot, name = source.text_of(node.func).rpartition(".")
                if name in _MISTAKEN_CALLS:
                    code = source.with_replaced(node.func, owner + dot + _MISTAKEN_CALLS[name])
                    yield one.rerun(statement.line, code)


def garbled(text: str, random: Random) -> str | None:
    """A value miscopied."""
    value = value_of(text)
    if type(value) is int:
        return str(value + random.choice((1, -1, 10)))
    if isinstance(value, str | list | tuple) and len(value) > 2:
        at = random.randrange(len(value))
        return write_value(value[:at] + value[at + 1 :])
    return None


def input_misread(one: TracedCase, random: Random) -> Iterator[Fault | None]:
    texts = list(one.run.inputs.values())
    for place in random.sample(range(len(texts)), len(texts)):
        if misread := garbled(texts[place], random):
            input = ", ".join([*texts[:place], misread, *texts[place + 1 :]])
            yield one.rerun(one.run.steps[0].line, input=input)


def misreporting(one: TracedCase, random: Random) -> Iterator[Fault | None]:
    story = one.story()
    if answer := garbled(str(one.run.outcome.value), random):
        yield Fault(story, answer, story.events[-1].statement.line)


def hallucination(one: TracedCase, random: Random) -> Iterator[Fault | None]:
    story = one.story()
    for place in random.sample(range(len(story.events)), len(story.events)):
        statement = story.events[place].statement
        if any(isinstance(node, ast.Call | ast.Subscript) for node in _nodes(statement)):
            error = random.choice(("IndexError", "ValueError", "TypeError", "KeyError"))
            closing = f"Next comes `{statement.text}`, and Python raises {error} there."
            cut = replace(story, events=story.events[:place])
            yield Fault(cut, f"raises {error}", statement.line, closing)


def lack_of_verification(one: TracedCase, random: Random) -> Iterator[Fault | None]:
    story = one.story()
    thirds = [n for n, e in enumerate(story.events) if e.statement.is_loop and e.iteration == 3]
    result = story.events[-1].statement.expression
    answer = garbled(str(one.run.outcome.value), random)
    if len(thirds) == 1 and isinstance(result, ast.Name) and answer:
        closing = f"The pattern is clear, so in the end {result.id} must be {answer}."
        cut = replace(story, events=story.events[: thirds[0]])
        yield Fault(cut, answer, story.events[thirds[0]].statement.line, closing)


PLANTERS: dict[str, Callable[[TracedCase, Random], Iterator[Fault | None]]] = {
    planter.__name__: planter
    for planter in (
        *(computation, indexing, control_flow, skipping, misreporting),
        *(input_misread, native_api, hallucination, lack_of_verification),
    )
}
