"""Finds the final answer in a response, by the ranked rules of docs/grading.md.

The reader never sees the truth, so it cannot pick whichever candidate happens to be right. Each
rule tries a fixed number of passages, which keeps the time linear in the text.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from deskcheck.grading import calls, marks, prose, qualifiers, run_on
from deskcheck.grading.marks import Asked, Likeness, Passage
from deskcheck.grading.phrases import values_at
from deskcheck.grading.quoting import first_statement
from deskcheck.grading.wrapping import retyped, unfenced, unwrapped, without_chat_tokens
from deskcheck.languages.python.parsing import squeezed
from deskcheck.languages.python.values.classes import parameters

T = TypeVar("T")

# The rules, the highest first. Words are read only where no mark gives an answer.
MARKS = {"tags": marks.tags, "box": marks.boxes, "label": marks.labels}
WORDS = {"statement": prose.statements, "bare": prose.opening, "sentence": prose.sentences}

_PRONOUN = re.compile(r"(?i)\W*+(?:it|this|that)\b(?! function| code| program)")
_RANK = {rule: -place for place, rule in enumerate([*MARKS, *WORDS])}
_DECORATION = re.compile(r"""[\s'"`()\[\]{},]""")
# Inside a mark, what may lead up to the value: "returns 49", "result = 49", "7 * 7 = 49".
_LEAD = re.compile(r"\A(?:[Rr]eturns?\b|(?i:result) ?=|The [a-z ]+? is |[\d\s+*/%().-]*+==?)(?!=)")


@dataclass(frozen=True)
class Found(Generic[T]):
    passage: Passage
    answer: T | None  # None where the model marked an answer that is no value


def tagged(text: str) -> str | None:
    """The text of the last answer block, unwrapped; for answers that are not Python values."""
    if not (found := marks.blocks(marks.out_of_json(text))):
        return None
    inner = next((p for p in reversed(found) if p.binding), found[-1]).text.strip()
    return (unfenced(inner) or inner).strip()


def final_answer(text: str, asked: Asked[T]) -> Found[T] | None:
    """The answer to the question that was asked, though the response may hold others."""
    text, start = marks.out_of_json(text), 0
    for sign in run_on.signs(text, asked):
        if sign.start < start:
            continue
        own = without_chat_tokens(text[start : sign.start])
        found = _read(own, asked)
        if found is None or not (found.answer or found.passage.binding):
            start = max(start, sign.echo_ends)
        elif _is_settled(found.passage, sign, text[start : sign.end + 200]):
            return found
    found = _read(without_chat_tokens(text[start:]), asked)
    return found or (_read(without_chat_tokens(text), asked) if start else None)


def _is_settled(passage: Passage, sign: run_on.Sign, text: str) -> bool:
    """The fainter the sign of another question, the firmer the answer before it must be."""
    if sign.kind != "hint":
        return sign.kind == "turn" or passage.explicit or passage.rule != "sentence"
    firm = passage.rule == "tags" or (passage.explicit and passage.rule != "sentence")
    return firm and not qualifiers.reopens(text[passage.end :])


def _read(text: str, asked: Asked[T]) -> Found[T] | None:
    found = _ranked(text, asked)
    return found if found or text.isascii() else _ranked(retyped(text), asked)


def _ranked(text: str, asked: Asked[T], within: str | None = None) -> Found[T] | None:
    """`within` is the rule of the mark that holds the text, where only a lower mark can count."""
    marked: list[Passage] = []
    for rule, find in MARKS.items():
        if within is None or _RANK[rule] < _RANK[within]:
            marked += find(text, asked)
        if marked and not marked[-1].mention and text[marked[-1].end :].strip() == "[/ANSWER]":
            break  # it ends as was asked, so no lower mark can have the last word
    if not marked and first_statement(text) == text.strip():
        whole: Iterable[Passage] = [Passage(text, "bare", 0, len(text))]
        if text.lstrip("` \n").startswith("assert "):  # of any call: long arguments get miscopied
            whole = calls.results(text, asked)
        if found := _first(whole, asked):
            return found
    best, unreadable = _last_standing(marked, text, asked)
    best = (_said_before(best.passage, text, asked) or best) if best else _in_words(text, asked)
    if best is None and within:
        best = _first(calls.results(text, asked), asked)
    return _corrected(best, text, asked) if best else unreadable


def _last_standing(
    marked: list[Passage], text: str, asked: Asked[T]
) -> tuple[Found[T] | None, Found[T] | None]:
    """The mark that counts; and the last that was passed over, since it may have been mere talk."""
    best, unreadable, reached = None, None, 0
    for passage in sorted(marked, key=lambda passage: passage.start):
        if passage.start < reached:  # it is inside the mark before it
            continue
        found = _held_by(passage, asked)
        if found.answer is None and not passage.binding:
            unreadable = found
        elif best is None or _replaces(found, best, text, asked):
            best = found
        reached = passage.end if passage.binding and passage.rule != "label" else 0
    return best, unreadable


def _held_by(mark: Passage, asked: Asked[T]) -> Found[T]:
    """What a mark holds: a value, or some words with a value among them."""
    if (answer := asked.read(mark)) is not None:
        return Found(mark, answer)
    values = [value for value, _ in values_at(mark.text, 0)] if mark.rule == "label" else []
    values += _LEAD.split(unwrapped(mark.text))[1:]
    inner = _first((replace(mark, text=value) for value in values), asked)
    if inner is None:
        # A tag that is never closed marks only what it opens with.
        closed = mark.binding or mark.rule != "tags"
        inner = _ranked(mark.text if closed else first_statement(mark.text), asked, mark.rule)
    if inner and not inner.answer and inner.passage.rule == "box":  # a string, with no quotes
        mark = replace(mark, text=inner.passage.text, rule="box")
    return Found(mark, inner.answer if inner else None)


def _replaces(new: Found[T], old: Found[T], text: str, asked: Asked[T]) -> bool:
    """A later mark counts if it is an explicit answer to the same question."""
    before, after = old.passage, new.passage
    if after.mention or qualifiers.is_aside(text, after.start):
        return False
    if old.answer is None:
        return True
    between = text[before.end : after.start]
    reopened = qualifiers.reopens(between)
    # A box or a label may be a step of the working, unless the response opens with it.
    given = before.rule == "tags" or _opens(before, text)
    lead = between[-200:] if given and not reopened else ""
    if _gives_other_input(lead, asked):
        return False
    about = calls.likeness(f"{lead}\n{after.text}", asked)
    if about < calls.likeness(before.text, asked, default=Likeness.MISCOPIED):
        return False
    if not reopened and _is_supposed(after, text, asked):
        return False
    lower = _RANK[after.rule] < _RANK[before.rule]
    closes = after.rule == "label" and not text[after.end :].strip("`* \r\n")
    if new.answer is None:
        meant = after.explicit or closes or after.rule == before.rule == "box"
        return meant and not lower and not _repeats(after, before)
    firm = before.rule == "tags" or (before.rule == "label" and before.explicit and not closes)
    if firm and not (after.explicit or after.rule == "tags" or qualifiers.REGRET.search(between)):
        return False
    return not (lower and _repeats(after, before))


def _opens(mark: Passage, text: str) -> bool:
    return mark.start < 20 and "\n" not in text[: mark.start].strip()


def _gives_other_input(lead: str, asked: Asked[T]) -> bool:
    """A name must be a parameter's: "for i = 3" is a step of a loop."""
    if asked.wanted != "output" or not (arguments := qualifiers.closing_input(lead)):
        return False
    name, named, _ = (part.strip() for part in arguments.partition("="))
    known = parameters(asked.code, asked.entry_point)
    if named and name.isidentifier() and name not in known:
        return False
    if len(known) > 1 and squeezed(arguments.rpartition("=")[2]) in squeezed(asked.input):
        return False  # it names only some of them
    return asked.likeness(arguments, None) is Likeness.OTHER


def _is_supposed(mark: Passage, text: str, asked: Asked[T]) -> bool:
    """As in "for 8, the answer would be ..."."""
    lead = qualifiers.sentence_before(text, mark.start)
    if asked.wanted == "output" and lead.lstrip().startswith("For example"):
        return True
    return " would " in lead and qualifiers.is_conditional(text, mark.start, asked.input)


def _said_before(mark: Passage, text: str, asked: Asked[T]) -> Found[T] | None:
    """The answer in words that precedes a mark, where the mark is for some other call."""
    if " " not in text[: mark.start]:
        return None
    supposed = qualifiers.is_aside(text, mark.start) or _is_supposed(mark, text, asked)
    if not supposed and calls.likeness(mark.text, asked) is not Likeness.OTHER:
        return None
    found = _in_words(text[: mark.start], asked)
    if found is None or not found.passage.explicit or _repeats(found.passage, mark):
        return None
    return found if supposed or found.passage.rule == "statement" else None


def _in_words(text: str, asked: Asked[T]) -> Found[T] | None:
    return _first((passage for rule in WORDS.values() for passage in rule(text, asked)), asked)


def _corrected(found: Found[T], text: str, asked: Asked[T]) -> Found[T]:
    """Words replace an answer where the model says that it erred, or a mark that is only a step."""
    passage, rest = found.passage, text[found.passage.end :]
    regret = qualifiers.REGRET.search(rest)
    if regret:
        later = _in_words(rest[regret.start() :], asked)
    elif passage.rule in ("box", "label") and not passage.explicit and rest.strip():
        later = _in_words(rest, asked)
    else:
        return found
    if later is None or not later.passage.explicit or _repeats(later.passage, passage):
        return found
    if regret and not _corrects(later.passage, passage, rest[regret.start() :], asked):
        return found
    if not regret and later.passage.rule == "sentence" and _opens(passage, text):
        lead = rest[: later.passage.start][-200:]
        if _gives_other_input(lead, asked) or calls.likeness(lead, asked) is Likeness.OTHER:
            return found
    rule = "correction" if regret else later.passage.rule
    end = passage.end + (regret.start() if regret else 0) + later.passage.end
    return replace(later, passage=replace(later.passage, rule=rule, start=passage.end, end=end))


def _corrects(later: Passage, earlier: Passage, text: str, asked: Asked[T]) -> bool:
    """Whether words that follow a "wait" or a "sorry" answer the same question again."""
    if later.rule != "sentence":
        return True
    if qualifiers.is_limited(text, later.start, later.end, asked.input):
        return False
    # "It returns False", with more to come, may be of any part of the check that is under way.
    vague = _PRONOUN.match(text, later.start) and not qualifiers.admits(text[: later.end])
    return not (earlier.rule == "tags" and vague and text[later.end :].strip(".!`* \r\n"))


def _first(passages: Iterable[Passage], asked: Asked[T]) -> Found[T] | None:
    return next((Found(p, answer) for p in passages if (answer := asked.read(p))), None)


def _repeats(later: Passage, earlier: Passage) -> bool:
    """An answer is often said again without its quotes or brackets."""
    again, first = (_DECORATION.sub("", unwrapped(p.text)) for p in (later, earlier))
    return first == again or first.endswith(f"=={again}")
