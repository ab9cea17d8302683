"""Takes the claims from a reader's reply, and drops those that the text does not bear out."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, get_args

from deskcheck.diagnosis.claims import Claim, ClaimKind
from deskcheck.diagnosis.python.outline import parse
from deskcheck.diagnosis.python.reading.phrases import numbers_in
from deskcheck.diagnosis.python.reading.terms import is_literal
from deskcheck.diagnosis.python.telling import bare
from deskcheck.languages.python.parsing import names_in

Replies = Sequence[tuple[Sequence[int], str]]
"""The start and end of each window, with the reply to it."""

_OPENING = re.compile(r'\{\s*"(?!claims")\w+"\s*:')
_MOST_CLAIMS = 200
_NEARBY_CHARS = 400
_MARKUP = r"[\s`*$]*"
_IN_LITERALS = {"inf", "nan", "float", "set", "deque", "Counter"}
_VISITS = {"last": -1, "any": 0, "": 0, "None": 0}


def entries_in(reply: str) -> Iterator[dict[str, Any]]:
    """Each whole one, though the reply is cut off or has words around its JSON."""
    decoder = json.JSONDecoder(strict=False)
    for opening in list(_OPENING.finditer(reply))[:_MOST_CLAIMS]:
        with suppress(ValueError, RecursionError):
            if "quote" in (entry := decoder.raw_decode(reply, opening.start())[0]):
                yield entry


def is_in_form(reply: str) -> bool:
    return any(entries_in(reply)) or '"claims":[]' in "".join(reply.split())


def claims_in(replies: Replies, reasoning: str) -> list[Claim]:
    """In the order of the text. Where windows overlap, a claim may be given twice."""
    found = (claim for window, reply in replies for claim in _claims(reply, reasoning, window))
    return sorted(dict.fromkeys(found), key=lambda claim: claim.start)


def _claims(reply: str, reasoning: str, window: Sequence[int]) -> Iterator[Claim]:
    after = window[0]
    for entry in entries_in(reply):
        span = _found(str(entry.get("quote") or ""), reasoning, after, window)
        kind: Any = entry.get("kind")
        if not span or kind not in get_args(ClaimKind) or entry.get("taken_back") is True:
            continue
        after, said = span[0], str(entry.get("visit")).strip()
        visit = _VISITS[said] if said in _VISITS else _number(said) or said
        line, skips = (_number(entry.get(key)) for key in ("line", "skips"))
        subject = "" if kind == "result" else str(entry.get("expression") or "").strip()
        for expression, value in _pairs(subject, str(entry.get("value")).strip()):
            checkable = kind == "result" or ((node := parse(expression)) and not is_literal(node))
            placed = isinstance(visit, int) or parse(visit)
            about = expression and f"{expression} {said}"
            nearby = reasoning[max(0, span[0] - _NEARBY_CHARS) : span[1]]
            checkable = checkable and _has_operands(expression, nearby)
            if checkable and placed and _is_said(value, about, reasoning[slice(*span)]):
                yield Claim(kind, expression, value, *span, line=line, visit=visit, skips=skips)


def _pairs(expression: str, value: str) -> Iterable[tuple[str, str]]:
    """`(a, b)` with `(1, 2)` makes two claims."""
    left, right = parse(expression), parse(value)
    if isinstance(left, ast.Tuple) and isinstance(right, ast.Tuple):
        return zip(map(ast.unparse, left.elts), map(ast.unparse, right.elts), strict=False)
    return [(expression, value.capitalize() if value in ("true", "false") else value)]


def _found(quote: str, text: str, after: int, window: Sequence[int]) -> tuple[int, int] | None:
    """The first place since the claim before. Spaces and Markdown need not be the same."""
    pieces = re.findall(r"\w+|[^\s`*$]", quote)
    for words in (re.escape(quote.strip()), _MARKUP.join(map(re.escape, pieces))) if pieces else ():
        whole = re.compile(
            rf"(?!(?<=\w)\w){words}(?!(?<=\w)\w)(?!(?<=\d)[.,]\d{{3}}\b(?!,? *[],]))"
        )
        if match := whole.search(text, after, window[1]) or whole.search(
            text, window[0], window[1]
        ):
            return match.span()
    return None


def _is_said(value: str, about: str, quote: str) -> bool:
    """Whether the quote holds the value. `about` has the words of what it is the value of."""
    if re.search(r"≈|\\approx|\b(?:roughly|approximately)\b", quote) and "." in value:
        return False
    if not about and value.strip("'\"").endswith(("Error", "Exception")):
        return value.strip("'\"") in quote
    if (node := parse(value)) is None or names_in(node) - _IN_LITERALS:
        return False
    if value in ("True", "False"):  # a test's truth is often told by what follows from it
        said = {word.capitalize() for word in re.findall(r"(?i)\b(?:true|false)\b", quote)}
        denied = re.search(r"(?i)\bnot\W+(?:true|false)", quote)
        words = {*re.findall(r"\w+", about), "yes", "no", "not", "holds", "fails"}
        spoken_of = words & {*re.findall(r"\w+", quote), *re.findall(r"\w+", quote.lower())}
        return value in said or bool(denied or (spoken_of and not said))
    if re.fullmatch(r"-?\d+", value):
        return value in numbers_in(quote)
    if isinstance(node, ast.List) and len(node.elts) > 1:  # its brackets may go unwritten
        value = value[1:-1]
    return bare(value).removeprefix("0b") in bare(quote.replace("−", "-"))


def _has_operands(expression: str, text: str) -> bool:
    """A sum of plain numbers must be the model's own, and not one of the reader's."""
    plain = not re.search("[A-Za-z_]", expression)
    return not plain or set(re.findall(r"\d+", expression)) <= numbers_in(text)


def _number(given: object) -> int | None:
    return int(str(given)) if re.fullmatch(r"[1-9]\d{0,8}", str(given), re.ASCII) else None
