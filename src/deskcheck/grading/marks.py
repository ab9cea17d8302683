"""The marks that a model puts on its answer: tags, a box or a label."""

import json
import re
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Protocol, TypeVar

from deskcheck.grading.quoting import QUOTED, QUOTED_IN_LINE, first_statement, unquoted
from deskcheck.grading.wrapping import EMOJI, boxed, unfenced

T_co = TypeVar("T_co", covariant=True)
TRIES = 12  # of each kind of passage


@dataclass(frozen=True)
class Passage:
    """A stretch of a response that may be its answer."""

    text: str
    rule: str
    start: int = 0
    end: int = 0
    binding: bool = True  # if it is no value, nothing else is read in its place
    explicit: bool = True  # it is clearly meant as the answer, and not as a step towards it
    mention: bool = False  # it only shows the form, as in "[ANSWER]value[/ANSWER]"


class Likeness(IntEnum):
    """How a call in a response compares with the one that was asked about."""

    OTHER = 0
    MISCOPIED = 1  # it differs only in the spaces inside a string, or as 1 does from 1.0
    SAME = 2


class Asked(Protocol[T_co]):
    """What the model was shown, which is all that reading its answer may depend on."""

    code: str
    entry_point: str
    input: str  # empty where it is what is asked for
    wanted: str  # "output" or "input"

    def read(self, passage: Passage) -> T_co | None: ...
    def likeness(self, arguments: str, result: str | None) -> Likeness: ...


_WORD = r"(?i:(?:final[ _])?answer)"
# Models escape the brackets as Markdown, and typeset them as LaTeX.
_GLM_BOX = "<|begin_of_box|>"
_OPENER = (
    rf"\\text\{{\[ANSWER\]\}}|\\\[ANSWER\\\]|[\[【［] ?{_WORD} ?[\]】］]|<{_WORD}>"
    r"|<\|begin_of_box\|>"
)
_CLOSER = (
    rf"\\text\{{\[/ANSWER\]\}}|\\\[/ANSWER\\\]|[\[【［] ?(?:[/\\／] ?|END ){_WORD} ?(?:[\]】］]|\Z)"
    rf"|\[ANSWER/\]|</{_WORD}>|<\|end_of_box\|>"
)
_TAG = rf"(?=[\\\[<【［])(?:(?P<opener>{_OPENER})|(?P<closer>{_CLOSER}))"
_OPENERS = re.compile(_OPENER)
_LAST_OPENER = re.compile(rf"(?:{_OPENER})\Z")
_ANY_TAG = re.compile(_TAG)
_OUTSIDE = re.compile(rf"{QUOTED_IN_LINE}|{_TAG}")
_INSIDE = re.compile(rf"{QUOTED}|{_TAG}")
# `'...'` and `' and '` are values, unless those quotes belong to the tags.
_BETWEEN = re.compile(r"""(?:(?<=['"]\[ANSWER\])|(?!\s*+['"]))[\s`*"']*+(?:and|\.\.\.|…)\W*+""")
_PLACEHOLDER = re.compile(
    r"[\s<{.]*+(?:\w++[ _]){0,3}(?:value|answer|result|output|literal|call|here|x)"
    r"(?: as a [\w ]++)?[\s>}.]*+",
    re.I,
)
# Two marked answers with this between them are one hedge, and not a change of mind.
_OR = re.compile(
    rf"(?:{_CLOSER})?[\s`*$,]*+(?:\\\))? ?or(?: maybe| perhaps| possibly)?[\s`*$]*+(?:\\\( ?)?"
    rf"(?:{_OPENER})?"
)
_GOES_ON = re.compile(" [a-z]")
_SENTENCE_ENDS = re.compile(r"(?:[ *$]|\\[)\]])*+(?:[.!。\r\n]|\Z)")
_NAMES = re.compile(
    r"(?i)\bthe (?:(?!answer|output|result|final|correct|return)\w++ ){1,2}(?:is|was) [$\\(\[]*+\Z"
)
_OF_TARGET = re.compile(r"(?:(?:result|output) is|returns|gives) [$\\(\[]*+\Z")
_ANSWER = "answer|(?:最终)?答案|答え?|回答|정답|ответ|respuesta|resposta|risposta|réponse|antwort"
_OUTPUT = "output|输出|出力|출력|вывод|salida|saída|sortie|ausgabe"
_LABEL = re.compile(
    rf"(?:^|(?=[f<]))(?:(?:^(?:[ \t#*`>【{EMOJI}]++|- (?=\*\*))*+(?:the |my )?"
    r"(?:(?P<last>correct |final )|predicted |expected |actual )*+"
    rf"(?:(?P<answer>{_ANSWER})|(?P<output>{_OUTPUT})|(?P<input>input|输入))"
    r"|\b(?P<final>final answer))"
    r"(?:[ *]*+(?P<link>[:：】→—]|=>|-(?= )|=(?!=))\**+"
    r"|(?(final) (?:is|would be|will be|should be)\b\**+:?|(?!))"
    r"|\**+[ \r]*+$)(?:\s*\n[-*] (?=\S)(?!.*+\n[-*] ))?"
    r"|(?=<(?P<name>output|result|solution|final)>(?:(?!</?(?P=name)>)[\s\S])*+</\w++>\s*+\Z))",
    re.IGNORECASE | re.MULTILINE,
)
_LABEL_WORDS = (*_ANSWER.split("|"), *_OUTPUT.split("|"), "input", "</")
_TALK = re.compile(r"(?i:\b(?:the|this|that|is|are|of|as|you|me|we)\b)|^\W*+[A-Z][a-z]++\**+:|```")


def out_of_json(text: str) -> str:
    """In JSON mode, the tags are in one of the reply's strings, and what they hold is escaped."""
    body = unfenced(text.strip()) or text
    if not (body.lstrip().startswith("{") and _ANY_TAG.search(body)):
        return text
    try:
        fields = json.loads(body, strict=False).values()
    except (ValueError, RecursionError):
        return text
    tagged = [field for field in fields if isinstance(field, str) and _ANY_TAG.search(field)]
    return "\n\n".join(tagged) or text


def tags(text: str, asked: Asked[Any]) -> list[Passage]:
    return blocks(text)


def blocks(text: str) -> list[Passage]:
    """Whatever the strings inside them hold. Tags in quotes count if there are no others."""
    if "answer" not in text.lower() and "_of_box|>" not in text:
        return []
    for outside, inside in ((_OUTSIDE, _INSIDE), (_OUTSIDE, _ANY_TAG), (_ANY_TAG, _INSIDE)):
        found = _scan(text, outside, inside)
        if found := [p for p in found if not _BETWEEN.fullmatch(text, p.start, p.end)]:
            break
    return _hedged(found[:1] + found[1:][-TRIES:], text)


def boxes(text: str, asked: Asked[Any]) -> list[Passage]:
    found = [
        Passage(held, "box", start, end, explicit=_is_final(text, start, end))
        for start, end, held in boxed(text)[-TRIES:]
        if not _OPENERS.search(text, start, end)
        and not (asked.wanted == "input" and _OF_TARGET.search(text, max(0, start - 60), start))
    ]
    return _hedged(found, text)


def labels(text: str, asked: Asked[Any]) -> list[Passage]:
    """Each with the lines that follow it, up to a blank one or to talk."""
    found, other = [], "input" if asked.wanted == "output" else "output"
    lowered = text.lower()  # a search for plain words is many times as fast as for the pattern
    may_have = not text.isascii() or any(word in lowered for word in _LABEL_WORDS)
    for label in unquoted(_LABEL, text)[-TRIES:] if may_have else ():
        start = label.end()
        if label[other] or text.endswith(" or ", 0, start) or _is_assignment(label, asked.code):
            continue
        said = first_statement(text[start:])
        end = text.find(said, start) + len(said)
        for line in text[end : end + 100_000].split("\n")[1:] if "```" not in said else ():
            if not line.strip() or _TALK.search(line):
                break
            end += len(line) + 1
        binding = label["link"] == "=" or bool(label["link"] and said and not _TALK.search(said))
        explicit = bool(label["final"] or label["answer"] or label["last"])
        found.append(Passage(text[start:end].strip(), "label", start, end, binding, explicit))
    return found


def around(text: str, first: Passage, last: Passage) -> tuple[str, str]:
    """What stands before one mark and after another, without their tags."""
    before, after = text[: first.start], text[last.end :]
    opener = _LAST_OPENER.search(before, max(0, len(before) - 30))
    closer = _ANY_TAG.match(after)
    return before[: opener.start()] if opener else before, after[closer.end() if closer else 0 :]


def _is_assignment(label: re.Match[str], code: str) -> bool:
    """Whether `output = []` is a line of the program, or a step of its run, with more to come."""
    name = label[0].strip(" \t=")
    assigned = label[0].endswith(" =") and re.search(rf"\b{re.escape(name)} ?=", code)
    return bool(assigned) and "\n" in label.string[label.end() :].strip()


def _is_final(text: str, start: int, end: int) -> bool:
    """A box that ends its sentence, unless that is about something else: "The base is ..."."""
    named = _NAMES.search(text, max(0, start - 60), start)
    return bool(_SENTENCE_ENDS.match(text, end)) and not named


def _scan(text: str, outside: re.Pattern[str], inside: re.Pattern[str]) -> list[Passage]:
    found: list[Passage] = []
    opener: re.Match[str] | None = None
    position = settled = 0  # `settled` is the end of the last closing tag

    def add(start: int, end: int, closed: bool) -> None:
        held, rule = text[start:end], "box" if text.endswith(_GLM_BOX, 0, start) else "tags"
        mention = not held.strip() or bool(_PLACEHOLDER.fullmatch(held))
        found.append(
            Passage(held, rule, start, end, closed, not _GOES_ON.match(text, position), mention)
        )

    while tag := (inside if opener else outside).search(text, position):
        position = tag.end()
        if tag.lastgroup == "opener":
            if opener and opener[0].isupper():
                add(opener.end(), tag.start(), closed=False)
            opener = tag
        elif tag.lastgroup == "closer":
            # With no opener, a stray quote hid it, or the prompt itself ended in one.
            hidden = [opener] if opener else list(_OPENERS.finditer(text, settled, tag.start()))
            if hidden or not (settled or outside is _ANY_TAG):
                add(hidden[-1].end() if hidden else 0, tag.start(), closed=True)
            opener, settled = None, position
    # `[answer]` is as likely to be `seen[answer]`.
    if opener and opener[0] != "[answer]" and outside is not _ANY_TAG:
        add(opener.end(), len(text), closed=False)
    return found


def _hedged(found: list[Passage], text: str) -> list[Passage]:
    if len(found) > 1 and _OR.fullmatch(text, found[-2].end, found[-1].start):
        first, last = found[-2:]
        found[-2:] = [replace(first, text=f"{first.text} or {last.text}", end=last.end)]
    return found
