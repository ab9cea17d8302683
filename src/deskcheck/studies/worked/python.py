"""A Python call's true trace as text: in sentences, or in the lines of the style `coc`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from deskcheck.errors import Unusable
from deskcheck.languages import outcome_text
from deskcheck.languages.python.running import detailed_traces
from deskcheck.records import Question
from deskcheck.sandbox.protocol import PRINTED, SCRIPT, Execute, Outcome, Step

TOO_LONG = "the worked answer is too long"
_UNSTEADY = "the steps depend on the order of a set, or on chance"
_UNTRACED = "the run cannot be traced to its end"

_MANY_STEPS = 1000
_LONGEST_PART = 300  # a longer one is not mentioned
_SUSPENDS = re.compile(r"\b(?:yield|await|async)\b")
_HANDLER = re.compile(r"except\b.* as (\w+)", re.DOTALL)
_PLAIN_YIELD = re.compile(r"yield\b(?! from\b)")


@dataclass(frozen=True)
class _Moment:
    """A step, at the time that it is told. A statement is told when it has ended, and also before
    each call that it makes."""

    step: Step
    interrupted: bool = False  # told before a call
    resumed: bool = False  # told again after its calls; or a step of a generator that has yielded
    ending: Step | None = None  # the `return` or `exception` that it led to


def working(question: Question, by_line: bool, execute: Execute) -> str:
    case = question.case
    outcome, *repeats = detailed_traces(case.program, case.input, execute)
    steps = _steady_steps(outcome, repeats)
    if question.task != "state" and outcome_text(outcome) != outcome_text(case.outcome):
        raise Unusable("the traced run has another result")
    moments = list(_moments(steps))
    if by_line:
        return "\n".join(_coc_lines(moments))
    told = "\n".join(filter(None, map(_sentence, moments)))
    return "\n\n".join(filter(None, [_opening(question), told, _closing(question, outcome)]))


def _steady_steps(outcome: Outcome, repeats: Sequence[Outcome]) -> list[Step]:
    traces = [one.trace for one in (outcome, *repeats)]
    runs = [trace.steps for trace in traces if trace and trace.complete]
    if len(runs) < len(traces):
        long = outcome.trace and len(outcome.trace.steps) > _MANY_STEPS
        raise Unusable(TOO_LONG if long else _UNTRACED)
    if len({len(run) for run in runs}) > 1:
        raise Unusable(_UNSTEADY)
    steps = []
    for step, *others in zip(*runs, strict=True):
        if any(replace(other, parts=()) != replace(step, parts=()) for other in others):
            raise Unusable(_UNSTEADY)
        if any(_is_hidden(text) and "too large" in text for text in _values(step)):
            raise Unusable(TOO_LONG)
        if _SUSPENDS.search(step.statement) and not _PLAIN_YIELD.match(step.statement):
            raise Unusable("the run awaits or delegates, and its steps do not tell where it stands")
        steady = [part for part in step.parts if all(part in other.parts for other in others)]
        steps.append(replace(step, parts=steady))
    if not any(step.event == "line" for step in steps):
        raise Unusable("the call runs no statement of the program")
    return _bound_by_their_handlers(steps)


def _bound_by_their_handlers(steps: list[Step]) -> list[Step]:
    """A trace gives the `e` of `except ... as e` to the statement before it, which raised."""
    latest: dict[int, int] = {}  # of each frame, the place of its last statement
    for at, step in enumerate(steps):
        if step.event != "line":
            continue
        before, latest[step.frame] = latest.get(step.frame, at), at
        handler = _HANDLER.fullmatch(step.statement)
        if handler and handler[1] in (changed := dict(steps[before].changed)):
            steps[at] = replace(step, changed={handler[1]: changed.pop(handler[1]), **step.changed})
            steps[before] = replace(steps[before], changed=changed)
    return steps


def _values(step: Step) -> list[str]:
    return [*step.changed.values(), step.value or ""]


def _is_hidden(text: str) -> bool:
    return text.startswith("<")


def _moments(steps: Sequence[Step]) -> Iterator[_Moment]:
    """A trace has a statement before its calls, but with the values that it left after them."""
    under_way: dict[int, _Moment] = {}  # by depth
    suspended: set[int] = set()  # frames
    for step in steps:
        if step.event == "call":
            if caller := under_way.get(step.depth - 1):
                so_far = replace(caller.step, parts=step.parts, changed={}, branch=None)
                yield replace(caller, step=so_far, interrupted=True)
                under_way[step.depth - 1] = replace(caller, resumed=True)
            yield _Moment(step, resumed=step.frame in suspended)
            continue
        earlier = under_way.pop(step.depth, None)
        if earlier and _PLAIN_YIELD.match(earlier.step.statement):
            suspended.add(step.frame)
        if earlier and _leads_to(earlier.step, step):
            yield replace(earlier, ending=step)
            continue
        if earlier:
            yield earlier
        if step.event == "line":
            under_way[step.depth] = _Moment(step)
        else:
            yield _Moment(step, resumed=step.frame in suspended)
    if under_way:
        raise Unusable(_UNTRACED)


def _leads_to(statement: Step, step: Step) -> bool:
    gives = re.match(r"(return|yield)\b", statement.statement)
    return step.event == "exception" or (step.event == "return" and bool(gives))


def _coc_lines(moments: Sequence[_Moment]) -> Iterator[str]:
    for moment in moments:
        step, ending = moment.step, moment.ending
        said = _assignments(step)
        if step.event == "call" and step.depth and said and not moment.resumed:
            yield f"line {step.line}: {said}"
        if step.event != "line" or moment.interrupted:
            continue
        if step.branch is not None and step.kind != "for":
            said = ", ".join(filter(None, [f"condition {step.branch}", said]))
        elif step.branch is False:
            said = ", ".join(filter(None, [said, "the loop ends"]))
        if ending:
            said = ", ".join(filter(None, [said, _ending(step, ending)]))
        yield f"line {step.line}: {said}".rstrip()


def _sentence(moment: _Moment) -> str:
    step, name = moment.step, _code(moment.step.function)
    indent = "  " * min(step.depth, 8)
    if step.event == "line":
        return indent + _statement(moment)
    if step.function == "<module>":
        return ""
    given = _assignments(step)
    if step.event == "call":
        opening = f"Line {step.line}: " * bool(step.depth) + f"{name} runs"
        opening = f"{name} resumes" if moment.resumed else opening
        return f"{indent}{opening}{f' with {given}' * bool(given)}."
    if step.event == "return" and moment.resumed:
        return f"{indent}{name} has no more to yield."
    if step.event == "return":
        return f"{indent}{name} returns {_shown(step.value or '')}."
    return f"{indent}{step.value} is raised in {name}."


def _statement(moment: _Moment) -> str:
    step = moment.step
    heading = f"Line {step.line}, {_code(step.statement)}"
    if moment.resumed:
        heading = f"Back to line {step.line}"
    tested = step.statement.partition(" ")[2] if step.kind in ("if", "while") else None
    worked_out = [
        f"{_code(source)} is {text}"
        for source, text in dict.fromkeys(map(tuple, step.parts))
        if len(text) <= _LONGEST_PART
        and not _is_hidden(text)
        and source != text
        and not (source == tested and text in ("True", "False"))
    ]
    effects = _effects(step)
    if moment.interrupted:
        effects.append("it makes a call")
    if moment.ending:
        effects.append(f"it {_ending(step, moment.ending)}")
    said = "; ".join([*worked_out, *effects])
    return f"{heading}{f': {said}' * bool(said)}."


def _effects(step: Step) -> list[str]:
    changes = _assignments(step)
    if step.kind == "for" and step.branch:
        return [f"iteration {step.iteration}{f', with {changes}' * bool(changes)}"]
    effects = [changes] if changes else []
    if step.branch is not None:
        test = "no item is left" if step.kind == "for" else f"the condition is {step.branch}"
        ends = step.kind != "if" and not step.branch
        effects.append(test + ", so the loop ends" * ends)
    return effects


def _ending(statement: Step, ending: Step) -> str:
    if ending.event == "exception":
        return f"raises {ending.value}"
    verb = "yields" if statement.statement.startswith("yield") else "returns"
    return f"{verb} {_shown(ending.value or '')}"


def _assignments(step: Step) -> str:
    return ", ".join(f"{name} = {_shown(text)}" for name, text in step.changed.items())


def _shown(text: str) -> str:
    """An iterator or an object has no text of its own, and must not look as if it had."""
    return f"{text[:-1]} object>" if _is_hidden(text) else text


def _code(text: str) -> str:
    return f"`` {text} ``" if "`" in text else f"`{text}`"


def _opening(question: Question) -> str:
    if question.task != "input":
        return ""
    what = "the input" if question.case.program.entry_point == SCRIPT else "the call"
    return f"Try {what} {_code(question.expected)}."


def _closing(question: Question, outcome: Outcome) -> str:
    script = question.case.program.entry_point == SCRIPT
    if question.task == "input":
        return f"That {'prints the text' if script else 'is the value'} that was asked for."
    if question.task == "state":
        subject = question.details["subject"]
        if subject == PRINTED:
            return f"In all, the call has printed {question.expected}."
        passed = _code(subject) if subject.isidentifier() else subject
        return f"The object that was passed as {passed} is now {question.expected}."
    if question.task == "probe":
        return f"So the answer to the question is {question.expected}."
    if outcome.raises:
        return f"Nothing catches it, so the {'program' if script else 'call'} {question.expected}."
    return f"In all, the program has printed {question.expected}." if script else ""
