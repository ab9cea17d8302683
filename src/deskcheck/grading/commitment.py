"""Whether a response stands by one answer, which a reward demands and a score does not.

The reader settles a hedge by fixed rules, so a second guess never earns anything. But a model in
training should not find that hedging is free, so here it forfeits the reward.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from deskcheck.grading import marks, qualifiers
from deskcheck.grading.marks import Asked, Passage
from deskcheck.grading.predictions import Call
from deskcheck.grading.quoting import QUOTED, first_statement, statements, unquoted
from deskcheck.grading.wrapping import EMOJI, unwrapped, without_chat_tokens
from deskcheck.languages import outcome_text
from deskcheck.languages.python.parsing import squeezed
from deskcheck.records import Question

_DECORATION = re.compile(r"""[\s'"`*$]""")
_TOKEN = re.compile(rf"{QUOTED}|\w++|\S")
_WORD = re.compile(r"\b[A-Za-z]{2,}[ ,)]")
_ANOTHER_VALUE = re.compile(r"[\d'\[{]|True|False|None|Error|raises")
_OUTCOME = re.compile(r"\w*(?:Error|Exception)\b|\breturns\b")
_COMMENT = re.compile("#")
_HEDGE_BEFORE = re.compile(r"(?i)\bor(?: maybe| perhaps| possibly)?[\s`*$\\(]*+\Z")
_HEDGE_AFTER = re.compile(
    r"(?i)\A\W*+(?:or|else|otherwise)\b|\?|\b(?:maybe|perhaps|possibly|alternatively|unless"
    r"|not sure|let me (?!know)|(?:might|could|may) (?:also )?(?:be|return))"
)
_ENDED = re.compile(rf"(?:\A|[.!。{EMOJI}]|```|\n-{{3,}})[\s`*$\"')\]\\]*+\Z")

HoldsAnother = Callable[[str, str, Question], bool]
"""Given the text of a mark and an answer in it: whether the mark holds a second answer too."""


def stands_by_one_answer(
    text: str, question: Question, answer: str, holds_another: HoldsAnother
) -> bool:
    """`text` is without its thinking, and `answer` is what the grader read in it."""
    text = without_chat_tokens(marks.out_of_json(text))
    blocks = marks.blocks(text)
    if len(blocks) > marks.TRIES or (blocks and not blocks[-1].binding):
        return False  # too many to look at, or the last one was cut off before its closing tag
    guesses = _guesses(text, blocks, Call.of(question.case)) or blocks[-1:]
    agreeing = (_agrees(one, guesses[-1], question, holds_another) for one in guesses[:-1])
    if not guesses or not all(agreeing):
        return False
    before, after = marks.around(text, guesses[0], guesses[-1])
    return not (
        holds_another(unwrapped(guesses[-1].text), answer, question)
        or _HEDGE_BEFORE.search(before[-40:])
        or hedges(after)
        or qualifiers.reopens(after)
        or not _ENDED.search(after[-40:])  # trainers do not say that they cut a response off
    )


def hedges(text: str) -> bool:
    return bool(_HEDGE_AFTER.search(text))


def _agrees(
    earlier: Passage, last: Passage, question: Question, holds_another: HoldsAnother
) -> bool:
    """Only between the tags does a string have its quotes. A label may be over a sentence."""
    one, other = unwrapped(earlier.text), unwrapped(last.text)
    if earlier.rule == last.rule == "tags":
        return _tokens(one) == _tokens(other)
    if _DECORATION.sub("", one) == _DECORATION.sub("", other):
        return True
    around = one.replace(other, " ", 1)
    is_sentence = earlier.rule == "label" and around != one and _WORD.search(around)
    return bool(is_sentence) and not holds_another(one, other, question)


def _tokens(text: str) -> list[str]:
    return [token.replace('"', "'") for token in _TOKEN.findall(text)]


def holds_another_value(held: str, answer: str, question: Question) -> bool:
    """Whether a mark holds a value besides the answer and the call, as in `assert f(6) == 36`."""
    if answer.startswith("raises "):
        return len(set(_OUTCOME.findall(held))) > 1
    if "#" not in question.expected and (comments := unquoted(_COMMENT, answer)):
        answer = answer[: comments[0].start()]
    parts = [answer] if answer in held else statements(answer)
    if not all(part in held for part in parts):
        return False  # the grader has put it in its own words
    for part in parts:
        held = held.replace(part, " ", 1)
    case, rest = question.case, squeezed(held)
    name = case.program.entry_point
    for shown in f"{name}({case.input})", f"=={outcome_text(case.outcome)}", name:
        rest = rest.replace(squeezed(shown), "", 1)
    return bool(_ANOTHER_VALUE.search(rest))


def _guesses(text: str, blocks: list[Passage], asked: Asked[Any]) -> list[Passage]:
    """Every marked answer, in order. Of marks that hold one another, the higher counts."""
    found = [block for block in blocks if not block.mention]
    for lower in marks.boxes(text, asked), _labelled(text, asked):
        found += [new for new in lower if not any(_overlap(new, old) for old in found)]
    return sorted(found, key=lambda passage: passage.start)


def _labelled(text: str, asked: Asked[Any]) -> Iterator[Passage]:
    """`Output: 5` may be a step of the working, unless nothing follows it."""
    for label in marks.labels(text, asked):
        said = first_statement(label.text)
        end = text.index(said, label.start) + len(said)
        if label.binding and (label.explicit or not text[end:].strip()):
            yield replace(label, text=said, end=end)


def _overlap(one: Passage, other: Passage) -> bool:
    return one.start < other.end and other.start < one.end
