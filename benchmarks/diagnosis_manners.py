"""Scripted writers that tell an execution in the manners that models use."""

import ast
import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

from deskcheck.diagnosis.python.outline import Statement


@dataclass(frozen=True)
class Event:
    """One executed statement, as the writer believes it to go."""

    statement: Statement
    before: dict[str, str]
    after: dict[str, str]
    changed: dict[str, str]
    branch: bool | None
    iteration: int | None
    returned: str | None

    @property
    def test(self) -> str:
        return self.statement.text.partition(" ")[2]

    @property
    def assignments(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.changed.items())


@dataclass(frozen=True)
class Story:
    arguments: dict[str, str]
    events: list[Event]


Writer = Callable[[Story, Random], Iterator[str]]


def _given(story: Story) -> str:
    return ", ".join(f"{name} = {value}" for name, value in story.arguments.items())


def _effect(event: Event) -> str:
    if event.returned is not None:
        return f"returns {event.returned}"
    if event.statement.kind == "for":
        return event.assignments if event.branch else "loop ends"
    return event.assignments if event.branch is None else f"condition {event.branch}"


def numbered(story: Story, random: Random) -> Iterator[str]:
    """Our own `coc` style."""
    yield _given(story)
    for event in story.events:
        if effect := _effect(event):
            yield f"line {event.statement.line}: {effect}"


def whole_states(story: Story, random: Random) -> Iterator[str]:
    yield f"Called with {_given(story)}."
    for event in story.events:
        state = ", ".join(f"{name}={value}" for name, value in event.after.items())
        verdict = "" if event.branch is None or event.statement.kind == "for" else event.branch
        yield f"Line {event.statement.line}: `{event.statement.text}` {verdict}".rstrip()
        yield f"    state: {state}" if event.returned is None else f"    returns {event.returned}"


def quoted_steps(story: Story, random: Random) -> Iterator[str]:
    yield f"We start with {_given(story)}.\n"
    for number, event in enumerate(story.events, 1):
        effect = _effect(event).removeprefix("condition ")
        yield f"Step {number}: `{event.statement.text}`" + (f" → {effect}" if effect else "")


def comments(story: Story, random: Random) -> Iterator[str]:
    yield f"```python\n# {_given(story)}"
    for event in story.events:
        colon = ":" if event.branch is not None else ""
        effect = _effect(event).removeprefix("condition ")
        yield f"{event.statement.text}{colon}" + (f"  # {effect}" if effect else "")
    yield "```"


def table(story: Story, random: Random) -> Iterator[str]:
    names = list(dict.fromkeys(name for event in story.events for name in event.after))
    yield f"Input: {_given(story)}\n"
    yield "| Line | " + " | ".join(names) + " | Note |"
    yield "|---" * (len(names) + 2) + "|"
    for event in story.events:
        note = "" if event.changed else _effect(event)
        cells = " | ".join(event.after.get(name, "") for name in names)
        yield f"| {event.statement.line} | {cells} | {note} |"


class _Substitute(ast.NodeTransformer):
    def __init__(self, state: dict[str, str]) -> None:
        self.state = state

    def visit_Name(self, node: ast.Name) -> ast.expr:
        text = self.state.get(node.id, "")
        return ast.parse(text, mode="eval").body if text.lstrip("-").isdigit() else node


def _substituted(node: ast.expr, state: dict[str, str]) -> str | None:
    """The expression with its integers filled in, if it holds no scope of its own."""
    if any(isinstance(inner, ast.comprehension | ast.Lambda) for inner in ast.walk(node)):
        return None
    text = ast.unparse(_Substitute(state).visit(copy.deepcopy(node)))
    return text if text != ast.unparse(node) else None


def _working(event: Event, name: str) -> str | None:
    match event.statement.node:
        case ast.AugAssign(target=ast.Name() as target, op=op, value=value) if target.id == name:
            return _substituted(ast.BinOp(ast.Name(name), op, value), event.before)
        case ast.Assign(targets=[ast.Name() as target], value=ast.BinOp() as value):
            return _substituted(value, event.before) if target.id == name else None
    return None


def bullets(story: Story, random: Random) -> Iterator[str]:
    yield f"Let me trace through this with `{_given(story)}`.\n\n**Setup:**"
    for event in story.events:
        kind = event.statement.kind
        if kind in ("for", "while") and event.branch:
            values = f" ({event.assignments})" if event.changed else ""
            yield f"\n**Iteration {event.iteration}{values}:**"
        elif kind in ("for", "while"):
            yield "\n**After the loop:**"
        elif kind == "if" and event.statement.expression:
            shown = _substituted(event.statement.expression, event.before) or event.test
            yield random.choice(
                (
                    f"- Is `{shown}`? {'Yes' if event.branch else 'No'}",
                    f"- `{shown}` is {event.branch}",
                )
            )
        elif event.returned is not None:
            yield f"\nThe function returns `{event.returned}`."
        else:
            for name, value in event.changed.items():
                working = _working(event, name)
                yield f"- `{name} = {working} = {value}`" if working else f"- `{name} = {value}`"


_CHANGES = (
    "{name} becomes {value}.",
    "Now {name} is {value}.",
    "That makes {name} {value}.",
    "We set {name} to {value}.",
    "So {name} = {value}.",
    "After this, {name} holds {value}.",
    "The value of {name} is now {value}.",
    "This leaves {name} at {value}.",
)
_TESTS = (
    "The test {test} is {truth}.",
    "Here {test} evaluates to {Truth}.",
    "We check {test}, which is {truth}.",
    "The condition {holds}.",
)
_PASSES = (
    "On the next pass, {values}.",
    "The loop moves on to {values}.",
    "In iteration {number} we have {values}.",
    "Then with {values}:",
)


def _sentences(event: Event, random: Random) -> Iterator[str]:
    kind = event.statement.kind
    if kind == "for" and event.branch:
        choices = _PASSES if event.iteration != 1 else ("The loop starts with {values}.",)
        values = event.assignments or "the same item"
        yield "\n" + random.choice(choices).format(values=values, number=event.iteration)
    elif kind in ("for", "while") and not event.branch:
        yield "\nThe loop ends."
    elif kind == "while":
        yield f"\nThe loop runs for iteration {event.iteration}."
    elif kind == "if":
        truth, holds = str(event.branch), "holds" if event.branch else "fails"
        template = random.choice(_TESTS)
        yield template.format(test=event.test, truth=truth.lower(), Truth=truth, holds=holds)
    elif event.returned is not None:
        yield f"The function returns {event.returned}."
    else:
        for name, value in event.changed.items():
            yield random.choice(_CHANGES).format(name=name, value=value)


def narrative(story: Story, random: Random) -> Iterator[str]:
    """Plain sentences, with no code quoted but the tests."""
    opening = f"The function is called with {_given(story)}."
    yield " ".join([opening, *(s for event in story.events for s in _sentences(event, random))])


def thinking_aloud(story: Story, random: Random) -> Iterator[str]:
    """The narrative, with suppositions, and slips that are taken back."""
    words = [f"<think>\nOkay, so we have {_given(story)}. Let me go through it."]
    for event in story.events:
        numbers = {n: int(v) for n, v in event.changed.items() if v.lstrip("-").isdigit()}
        if numbers and event.statement.kind == "basic" and random.random() < 0.3:
            name, value = min(numbers.items())
            words.append(
                random.choice(
                    (
                        f"So {name} = {value + 3}. Wait, no, that is wrong.",
                        f"I get {name} = {value + 2}... hold on, let me redo that.",
                        f"Could it be that {name} = {value + 7}? Let me see.",
                        f"If {name} = {value + 9}, things would go differently.",
                    )
                )
            )
        words += _sentences(event, random)
    yield " ".join(words) + "\n</think>"


LINE_BY_LINE: dict[str, Writer] = {
    writer.__name__: writer for writer in (numbered, whole_states, quoted_steps, comments, table)
}
PROSE: dict[str, Writer] = {
    writer.__name__: writer for writer in (bullets, narrative, thinking_aloud)
}
