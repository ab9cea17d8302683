"""The rules for an answer that is given in plain words. Each yields its likeliest passage first."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from deskcheck.grading import calls, qualifiers
from deskcheck.grading.marks import TRIES, Asked, Likeness, Passage
from deskcheck.grading.phrases import GIVES, IS, MODAL, PIECE, sentence_end, values_at
from deskcheck.grading.quoting import FENCED, first_statement

_CODE = (
    r"(?:the|this|your) (?:(?:Python|given|provided|above) )?(?:function|code|call|program|script)"
)
_OF_IT_IS = (
    rf"(?:[ *]*+[:：]|{IS}| (?:of|for|to|from|when|after|with|returned by) (?:\w+ing )?"
    rf"(?:{_CODE}|(?:th\w++|your) (?:given )?(?:input|question)|`?\w\b|`\w++\()"
    rf"{PIECE}{{0,300}}?(?:{IS}|:(?=\s*[\n`])))"
)
_MEANT = r"I meant|(?:wrong|incorrect|sorry|wait)[.,] it(?: is|'s| should be)"
_ANSWER = {
    wanted: re.compile(rf"(?i)\b(?=[afisw])(?:(?:answer|{noun}){_OF_IT_IS}|{_MEANT})")
    for wanted, noun in (("output", "final (?:output|result|return value)"), ("input", "input"))
}
# A cue is `strong` where it can only speak of the call's own result.
_CUE = re.compile(
    rf"\b(?=[acefgimortvwy])(?:(?P<function>(?:{_CODE}(?: `[^`\n]*+`| \w\b)?|f`?) {GIVES}"
    rf"|(?:calling|running|executing) (?:{_CODE}|`?f\b){PIECE}{{0,200}}? {GIVES}"
    rf"|we {MODAL}end up with)"
    rf"|(?P<output>(?:output|return(?:ed)? value|value returned){_OF_IT_IS})"
    rf"|(?:result|resulting \w++|final(?: [\w`]++){{1,3}}?){_OF_IT_IS}"
    rf"|(?:it|and|then|this|that|which) {GIVES}|that leaves us with|returns?:|(?<=so )it(?: is|'s)"
    rf"|(?:we|you|I) {MODAL}(?:get|obtain|return|end up with|are left with)\b"
    r"|(?P<derived>giving(?: us)?|resulting in|to (?:get|give)|makes it|we have))"
    r"|(?P<blank>\?\?\W{0,3}(?:is|with|should be(?: replaced (?:with|by))?))"
    r"|(?P<chinese>(?:答案|答え|输出|返回值?|结果|結果|抛出)(?:结果)?\**+[是为は]?)",
    re.IGNORECASE,
)
_STRONG = ("function", "output", "blank", "chinese")
_NAMED = re.compile(
    r"(?i)(?:function|call|(?:of|by|from)(?: \w+ing)?(?= `[\w.]++\()) `(?:\w++\.)?(\w++)"
)
_PART = re.compile(
    r"(?i)\W*+(?:the (?:helper|inner|recursive|method|condition|test)\b|`(?:\w*+\.)?(\w++)\()"
)
_CODE_BEFORE = re.compile(r"`(?:\w*+\.)?(\w++)(?:\([^`]*+)?` ?\Z")
_VALUE_FIRST = re.compile(
    r"(?:^|(?<=[.,!] )|(?<= is )|\b(?i:so|thus|hence|therefore),? )(?:[Tt]he (?:\w++ ){1,2}?)?"
    r"(?P<value>(?:[^\sA-Za-z]|(?=True|False|None))[^\n]{0,200}?)"
    r"(?:, which)? (?:is|will be) (?:returned|the (?:final )?(?:answer|output|result))"
    r"[.!]?\s*+\Z",
    re.MULTILINE,
)
_ENDS = re.compile(r"[^\w\n]*+\s*+\Z")
_APART = re.compile(
    rf"^ *+(?P<fence>{FENCED})"
    r"|(?:(?<=[\n:.!?。]\n)|(?<=```\n))(?=(?![A-Z]\w*+[ ,:]|\d++\. |[-*] ).++(?:\n\n"
    r"|\n[A-Z]\w*+ |\Z))",
    re.MULTILINE,
)
_GIVEN = re.compile(r"(?i)\b(?:input|arguments?|given|starts? with)(?: \w++){0,2}\W*+\Z")
_ANNOUNCES = re.compile(r"(?i)answer|output|result|return")
_THEN_TALK = re.compile(
    r"[.,!]? (?:because|since|as|\(|[A-Z][a-z]*+\b)"
    r"|\s*\n(?:because |assert |def |\W*+(?:[^\W\da-z_]|\Z|1\. )|\s*+\([a-z]++ [a-z])"
)


def statements(text: str, asked: Asked[Any]) -> Iterator[Passage]:
    """`assert f(7) == 49`, "f(7) returns 49" and "the answer is 49"."""
    said = list(calls.results(text, asked))
    for cue in _last(_ANSWER[asked.wanted], text):
        if not qualifiers.is_step(text, cue.start()):
            said += _after_cue(text, cue, "statement", True, asked)
    if asked.wanted == "input":  # a fence holds the lines that lead up to the call, too
        fences = (block for block in _last(_APART, text) if block["fence"])
        said += (
            Passage(block["fence"], "statement", *block.span())
            for block in fences
            if any(calls.spoken_of(block["fence"], asked))
        )
    return _likeliest(said, text, asked)


def opening(text: str, asked: Asked[Any]) -> Iterator[Passage]:
    """A response that is a value, and then only talk."""
    line = first_statement(text)
    for value, end in [(line, text.find(line) + len(line)), *islice(values_at(text, 0), 1)]:
        alone = text[:end].strip(": \n") == value and not qualifiers.is_withdrawn(text, end)
        if alone and _THEN_TALK.match(text, end) and not (value == "1" and "\n2. " in text):
            yield Passage(value, "bare", 0, end, explicit=False)


def sentences(text: str, asked: Asked[Any]) -> Iterator[Passage]:
    """A sentence such as "the function returns 49", or a value that is set apart."""
    said = [*_cued(text, asked), *_set_apart(text)]
    closing = _VALUE_FIRST.search(text, max(0, len(text) - 300))
    if closing and not qualifiers.is_doubted(text, closing.start("value")):
        said.append(Passage(closing["value"], "sentence", *closing.span(), explicit=False))
    return _likeliest(said, text, asked)


def _likeliest(said: list[Passage], text: str, asked: Asked[Any]) -> Iterator[Passage]:
    """Those about the very call first, then the explicit ones, and among equals the last."""
    standing = [passage for passage in said if not qualifiers.is_withdrawn(text, passage.end)]
    near = {p: calls.likeness(text[p.start : p.end], asked) for p in standing}
    standing.sort(key=lambda p: (-near[p], not p.explicit, -p.end))
    return (passage for passage in standing if near[passage] is not Likeness.OTHER)


def _cued(text: str, asked: Asked[Any]) -> Iterator[Passage]:
    concluded = False  # a later sentence has summed up, though perhaps in no value
    for cue in _last(_CUE, text):
        at, strong = cue.start(), cue.lastgroup in _STRONG
        before = qualifiers.sentence_before(text, at)
        if _is_of_a_part(cue, before, asked):
            continue
        if cue.lastgroup != "function" and qualifiers.is_step(text, at):
            continue
        opens, concludes = at == len(before), qualifiers.concludes(text, at)
        explicit = strong or (cue.lastgroup is None and len(before) < 20 and (concludes or opens))
        for passage in _after_cue(text, cue, "sentence", explicit, asked):
            if cue.lastgroup == "derived" and not _ENDS.match(text, passage.end):
                continue
            if not (opens or concludes) and qualifiers.is_far_back(text, passage.end):
                continue
            if not qualifiers.works_on(text, passage.end, opens) and (
                strong or opens or not concluded
            ):
                yield passage
            elif strong:
                yield replace(passage, explicit=concludes)
        concluded |= strong and concludes


def _after_cue(
    text: str, cue: re.Match[str], rule: str, explicit: bool, asked: Asked[Any]
) -> Iterator[Passage]:
    if qualifiers.is_doubted(text, cue.start()):
        return
    start = cue.start() - len(qualifiers.sentence_before(text, cue.start()))
    explicit = explicit and not qualifiers.is_conditional(text, cue.start(), asked.input)
    for value, end in values_at(text, cue.end()):
        # In "the function returns 'total'", the quotes may be around a variable's name.
        if not (value[0] == "'" and f"return {value[1:-1]}\n" in f"{asked.code}\n"):
            stop = sentence_end(text, end) if text.startswith((" when", " for"), end) else end
            yield Passage(value, rule, start, stop, explicit=explicit)


def _is_of_a_part(cue: re.Match[str], before: str, asked: Asked[Any]) -> bool:
    """Whether the subject is a helper or a method, and not the function."""
    subject = _NAMED.search(cue[0])
    if cue.lastgroup == "chinese":
        subject = _CODE_BEFORE.search(before)
    elif cue.lastgroup not in _STRONG:
        subject = subject or _PART.match(before)
    return bool(subject and subject[1] != asked.entry_point.rpartition(".")[2])


def _set_apart(text: str) -> Iterator[Passage]:
    """A code fence, or a line by itself."""
    for block in _last(_APART, text.rstrip()):
        start, held = block.start(), block["fence"] or first_statement(text[block.start() :])
        end, lead_ends = text.find(held, start) + len(held), len(text[:start].rstrip())
        lead = qualifiers.sentence_before(text, lead_ends)
        led = not lead.endswith((".", "!", "?", "。", "```"))
        if led and (
            _GIVEN.search(lead)
            or qualifiers.is_doubted(text, lead_ends)
            or qualifiers.is_step(text, lead_ends)
        ):
            continue
        concludes = led and qualifiers.concludes(text, lead_ends)
        if qualifiers.works_on(text, end, opens=False) or (
            qualifiers.is_far_back(text, end) and not concludes
        ):
            continue
        explicit = bool(concludes or _ANNOUNCES.search(lead)) if led else not block["fence"]
        yield Passage(held, "sentence", start, end, explicit=explicit)


def _last(pattern: re.Pattern[str], text: str) -> Iterable[re.Match[str]]:
    return list(pattern.finditer(text))[: -2 * TRIES : -1]
