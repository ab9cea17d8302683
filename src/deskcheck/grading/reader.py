"""Finds the final answer in a response, by the ranked rules of docs/grading.md.

The reader never sees the truth, so it cannot pick whichever candidate happens to be right. Each
rule tries a fixed number of passages, which keeps the time linear in the text.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from deskcheck.grading import prose
from deskcheck.grading.marks import TRIES, Asked, Passage, boxes, labels, tags
from deskcheck.grading.quoting import first_statement, unquoted
from deskcheck.grading.wrapping import unfenced, unwrapped, without_chat_tokens
from deskcheck.parsing import squeezed

T = TypeVar("T")

_RANK = {"label": 0, "box": 1, "tags": 2}
_NEW_QUESTION = re.compile(
    r"<\|(?:im_end|eot_id|endoftext|user)\|>|\[INST\]|^(?:#++ )?(?:User|Human|Instruction):"
    r"|^ *+(?P<blank>assert [^\n]*?\?\?.*+)"
    r"|^(?P<maybe>(?P<function>def .*+\n[^\n#]*+)|[#* ]*+(?:Q|Question|Problem)(?: \d++)?:)",
    re.MULTILINE,
)
_DECORATION = re.compile(r"""[\s'"`()\[\]{},]""")


@dataclass(frozen=True)
class Found(Generic[T]):
    passage: Passage
    answer: T | None  # None where the model marked an answer that is no value


def tagged(text: str) -> str | None:
    """The text of the last answer block, unwrapped; for answers that are not Python values."""
    if not (found := tags(text)):
        return None
    inner = next((p for p in reversed(found) if p.binding), found[-1]).text.strip()
    return (unfenced(inner) or inner).strip()


def final_answer(text: str, asked: Asked[T]) -> Found[T] | None:
    """A model may run on to a question of its own. What it answered before that comes first."""
    for sign in unquoted(_NEW_QUESTION, text)[:TRIES]:
        copied = sign["function"] and squeezed(sign["function"]) in squeezed(asked.code)
        if copied or (sign["blank"] and any(prose.calls_asked(sign["blank"], asked))):
            continue
        own = without_chat_tokens(text[: sign.start()])
        found = _ranked(own, asked)
        if found and (found.answer or found.passage.rule == "tags"):
            firm = found.passage.rule != "sentence" and not prose.REGRET.search(own)
            if firm or not sign["maybe"]:
                return found
        if not sign["maybe"]:
            break  # the response echoes its prompt, examples and all
    return _ranked(without_chat_tokens(text), asked)


def _ranked(text: str, asked: Asked[T], within: str | None = None) -> Found[T] | None:
    """`within` is the rule of the mark that holds the text, where only a lower mark can count."""
    marks = ([] if within else tags(text)) + ([] if within == "box" else boxes(text))
    whole = first_statement(text) == text.strip()
    if whole and not marks and (bare := _first([Passage(text, "bare", 0, len(text))], asked)):
        return bare
    best, spare, reached = None, None, 0
    marks += labels(text, asked) if within in (None, "tags") else []
    for passage in sorted(marks, key=lambda passage: passage.start):
        if passage.start >= reached:  # or else it is inside the mark before it
            found = _marked(passage, asked)
            if found.answer is None and not passage.binding:
                spare = found
            elif best is None or _replaces(found, best, text, asked):
                best = found
            reached = passage.end if passage.binding and passage.rule != "label" else 0
    best = best or _first(prose.claims(text, asked), asked)
    if best is None and (within or (whole and text.lstrip("` \n").startswith("assert"))):
        best = _first(prose.of_calls(text, asked), asked)  # models miscopy long arguments
    return _corrected(best, text, asked) if best else spare


def _marked(passage: Passage, asked: Asked[T]) -> Found[T]:
    """What a mark holds: a value, or some words with a value among them."""
    if (answer := asked.read(passage)) is not None:
        return Found(passage, answer)
    values = prose.values_at(passage.text, 0) if passage.rule == "label" else ()
    inner = _first((replace(passage, text=value) for value, _ in values), asked)
    inner = inner or _ranked(passage.text, asked, within=passage.rule)
    if inner and not inner.answer and inner.passage.rule == "box":  # a string, with no quotes
        passage = replace(passage, text=inner.passage.text, rule="box")
    return Found(passage, inner.answer if inner else None)


def _replaces(new: Found[T], old: Found[T], text: str, asked: Asked[T]) -> bool:
    """The last mark counts, if it is an answer to the same question."""
    before, after = old.passage, new.passage
    if prose.is_aside(text, after.start) or after.mention:
        return False
    if old.answer is None:
        return True
    if new.answer is None:
        in_passing = after.rule == "tags" and not after.explicit
        return _RANK[after.rule] >= _RANK[before.rule] and not in_passing
    lead = text[max(before.end, after.start - 200) : after.start] if before.rule == "tags" else ""
    subject = after.text if prose.REGRET.search(lead) else f"{lead}\n{after.text}"
    if prose.is_elsewhere(subject, asked) and not prose.is_elsewhere(before.text, asked):
        return False
    if _RANK[after.rule] < _RANK[before.rule]:
        return (after.explicit or before.rule != "tags") and not _repeats(after, before)
    return True


def _corrected(found: Found[T], text: str, asked: Asked[T]) -> Found[T]:
    """Plain words replace an answer only where the model says that it erred."""
    rest = text[found.passage.end :]
    step = found.passage.rule == "label" and not found.passage.explicit  # "Output:", in a trace
    turn = prose.REGRET.search(rest) or (prose.CONCLUDES.search(rest) if step else None)
    later = _first(prose.claims(rest[turn.start() :], asked), asked) if turn else None
    if later and later.passage.explicit and not _repeats(later.passage, found.passage):
        return replace(later, passage=replace(later.passage, rule="correction"))
    return found


def _first(passages: Iterable[Passage], asked: Asked[T]) -> Found[T] | None:
    return next((Found(p, answer) for p in passages if (answer := asked.read(p))), None)


def _repeats(later: Passage, earlier: Passage) -> bool:
    """An answer is often said again without its quotes or brackets."""
    again, first = (_DECORATION.sub("", unwrapped(p.text)) for p in (later, earlier))
    return first == again or first.endswith(f"=={again}")
