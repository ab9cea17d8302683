"""Grades a predicted value or exception."""

from dataclasses import replace

from deskcheck.grading.marks import Passage
from deskcheck.grading.predictions import Call
from deskcheck.grading.reader import Found, final_answer
from deskcheck.grading.wrapping import unfenced, unwrapped
from deskcheck.languages import Prediction, Unreadable, language_of, outcome_text
from deskcheck.languages.printed import same_printed
from deskcheck.languages.python.predictions import grouped_number
from deskcheck.languages.python.values.natural import is_natural
from deskcheck.records import Case, Grade, Question, Response, Verdict
from deskcheck.sandbox.protocol import SCRIPT, Execute

_NO_VALUE = object()


def grade_output(question: Question, response: Response, execute: Execute) -> Grade:
    """Compares with `question.expected`. A predicted exception's `answer` is `raises Class`."""
    case = question.case
    # A probe of a script asks for a value, like any other.
    script = case.program.entry_point == SCRIPT and question.expected == outcome_text(case.outcome)
    return grade_value(question, response, Call.of(case, script))


def grade_value(question: Question, response: Response, asked: Call) -> Grade:
    case, expected = question.case, question.expected
    program, script = case.program, asked.prints
    found = final_answer(response.text, asked)
    found = found or Found(Passage(response.text, "bare", binding=False), None)
    try:
        truth = language_of(program).read_value(expected)
    except Unreadable:
        truth = _NO_VALUE  # an exception, or a repr that only its own text can match
    if script and isinstance(truth, str):
        grade = _printed(found, truth)
    else:
        grade = _returned(found, expected, truth, case, script)
    natural, text = question.details.get("repr"), asked.words(found.passage)
    if grade.verdict is not Verdict.CORRECT and natural and is_natural(text, natural):
        grade = Grade(Verdict.CORRECT, text)  # not exact, as a repr may show less than the fields
    return replace(grade, read_by=found.passage.rule)


def _returned(
    found: Found[Prediction], expected: str, truth: object, case: Case, script: bool
) -> Grade:
    passage, prediction = found.passage, found.answer
    if prediction is None and passage.rule == "bare":
        return Grade(Verdict.UNPARSED)
    text = unwrapped(passage.text)
    if expected.strip() in (passage.text.strip(), text, prediction and prediction.text):
        return Grade(Verdict.CORRECT, expected, exact=True)
    if prediction is None:
        if script and text:
            return Grade(Verdict.WRONG, text)  # it prints, where the script raises
        # Between the tags a string needs its quotes. In a box or after a label it has none.
        if passage.rule != "tags" and text and truth in (text, passage.text.strip()):
            return Grade(Verdict.CORRECT, text)
        return Grade(Verdict.UNPARSED, text or None)
    if prediction.raises or truth is _NO_VALUE:
        return Grade(Verdict.WRONG, prediction.text)
    value, language = prediction.value, language_of(case.program)
    same_value = language.same_value
    if same_value(value, truth, case):
        exact = not prediction.computed and same_value(value, truth, case, exact=True)
        evaluated = not language.leaves_work(prediction, expected)
        return Grade(Verdict.CORRECT, prediction.text, exact, evaluated=evaluated)
    number = grouped_number(prediction.text)
    right = number is not None and same_value(number, truth, case)
    return Grade(Verdict.CORRECT if right else Verdict.WRONG, prediction.text)


def _printed(found: Found[Prediction], truth: str) -> Grade:
    """A script's text may come as it is printed, or as a string literal."""
    passage, prediction = found.passage, found.answer
    raw = passage.text
    fenced = unfenced(raw.strip())
    forms = [raw.lstrip("\r\n"), raw.strip(), unwrapped(raw) if fenced is None else fenced]
    if prediction and isinstance(prediction.value, str):
        forms.insert(0, prediction.value)
    elif prediction and not prediction.raises:
        forms.append(prediction.text)
    marked = passage.binding or prediction is not None
    for form in forms:
        if same_printed(form, truth) and (marked or form.strip()):
            evaluated = not (prediction and prediction.computed and form is prediction.value)
            answer = prediction.text if prediction else form
            return Grade(Verdict.CORRECT, answer, exact=evaluated, evaluated=evaluated)
    if not marked:
        return Grade(Verdict.UNPARSED)
    return Grade(Verdict.WRONG, prediction.text if prediction else forms[-1])
