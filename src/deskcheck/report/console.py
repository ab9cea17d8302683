"""One answer beside the real execution, as text for a terminal."""

from collections.abc import Iterator

from rich.syntax import Syntax
from rich.text import Text

from deskcheck.languages.python.listings import place_of
from deskcheck.report.answers import ShownAnswer, ShownPassage
from deskcheck.report.wording import lines_of, shortened, trace_caveat, what_happened
from deskcheck.sandbox.protocol import Outcome, Step
from deskcheck.studies.vm.side_by_side import side_by_side
from deskcheck.terminal import printable

_STEPS = 60  # around the first wrong one
_FAULT = "bold red"


def shown(answer: ShownAnswer, traced: Outcome | str, full: bool) -> Iterator[Text]:
    """`traced` is the traced call, or why there is none. Marks survive without colour."""
    names, found = answer.names, answer.diagnosis or {}
    yield _text(f"{names['verdict']}: {names['model']} on {names['problem']}", "bold")
    yield _text(", ".join(f"{k} {names[k]}" for k in ("dataset", "study", "task", "style", "run")))
    yield from _section("Code", _code(answer, found.get("line")))
    yield from _section("Answer", _labelled(answer.facts()))
    yield from _section("Diagnosis", _labelled(answer.findings()))
    # Only the prompt says what a probe or a plugin's study asks.
    evident = answer.on_vm or names["task"] in ("output", "input")
    for passage in answer.passages():
        if full or passage.role != "prompt" or not evident:
            yield from _section(passage.role.capitalize(), [_marked(passage)])
    if answer.on_vm:
        both = side_by_side(answer.question, answer.response).text().split("\n")
        lines = [_text(line, _FAULT if line.startswith(">>") else "") for line in both]
        yield from _section("The machine and the model", lines)
    elif isinstance(traced, str):
        yield from _section("True trace", [_text(f"There is none: {traced}")])
    else:
        yield from _section("True trace", list(_trace(answer, traced, found.get("step"), full)))


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _section(title: str, lines: list[Text]) -> list[Text]:
    return [Text(), Text(title, "bold underline"), *lines] if lines else []


def _labelled(facts: list[tuple[str, str]]) -> list[Text]:
    width = max((len(label) for label, _ in facts), default=0) + 2
    return [
        Text.assemble(
            (label.ljust(width), "dim"),
            _text(text.replace("\n", "\n" + " " * width * (label == "Set-up"))),
        )
        for label, text in facts
    ]


def _code(answer: ShownAnswer, fault: int | None) -> list[Text]:
    code = printable("\n".join(lines_of(answer.question.case.program.code)))
    syntax = Syntax(code, answer.lexer, theme="ansi_dark")
    return [
        Text.assemble(_gutter(number == fault), (f"{number:>3}  ", "dim"), line)
        for number, line in enumerate(syntax.highlight(code).split(), 1)
    ]


def _gutter(at_fault: bool) -> Text:
    return Text(">>", _FAULT) if at_fault else Text("  ")


def _marked(passage: ShownPassage) -> Text:
    if not passage.marked:
        return _text(passage.text)
    text, (start, end) = passage.text, passage.marked
    claim = _text(f">>{text[start:end]}<<", _FAULT)
    return Text.assemble(_text(text[:start]), claim, _text(text[end:]))


def _trace(answer: ShownAnswer, traced: Outcome, fault: int | None, full: bool) -> Iterator[Text]:
    case = answer.question.case
    steps = list(enumerate(traced.trace.steps if traced.trace else ()))
    start = 0 if full else max(0, min((fault or 0) - _STEPS // 2, len(steps) - _STEPS))
    window = steps if full else steps[start : start + _STEPS]
    source = dict(enumerate(lines_of(case.program.code), 1))
    statements = [_statement(source.get(step.line, ""), step) for _, step in window]
    width = max([9, *map(len, statements)])
    if window:
        yield Text(f"   step  line  {'statement':<{width}}  effect", "dim")
    file = None
    for (index, step), statement in zip(window, statements, strict=True):
        if (place := place_of(case.program.code, step.line)) and place[0] != file:
            yield _text(f"{'':15}in {(file := place[0])}", "dim")
        effects = [what_happened(step), *(f"{k} = {v}" for k, v in step.changed.items())]
        effect = ", ".join(e if full else shortened(e, 80) for e in effects if e)
        row = f"{index + 1:>5}  {step.line:>4}  {statement:<{width}}  {effect}".rstrip()
        yield Text.assemble(_gutter(index == fault), _text(row, _FAULT if index == fault else ""))
    if len(window) < len(steps):
        yield Text(f"Shown: {len(window)} of {len(steps):,} steps; --full shows them all.")
    if caveat := trace_caveat(traced, len(steps), case.outcome):
        yield _text(caveat)


def _statement(line: str, step: Step) -> str:
    text = " " * min(step.depth, 8) + printable(line.strip())
    return text if len(text) <= 44 else text[:43] + "…"
