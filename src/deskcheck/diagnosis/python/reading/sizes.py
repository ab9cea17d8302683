"""Reads what a model says of the size of an input: its length, and how often something is in it.

Such words seldom name a variable. So a number counts as a claim only if it is a true size of an
input, or is near one and is no size of anything else in the run.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import groupby

from deskcheck.diagnosis.claims import Claim
from deskcheck.diagnosis.python.reading.phrases import number_of, pattern
from deskcheck.diagnosis.python.run import Execution
from deskcheck.grading.numerals import UNITS

_LONG_ITEMS = 12  # in a shorter input, nobody counts runs and repeats
_LONGEST_PATTERN = 30
_NEAR = 2.0
_DIGITS = UNITS[:10]
_ITEM = (
    r"(?P<item>['\"‘“][^'\"\n]{1,30}['\"’”]|[-−–]?\d{1,20}(?![,.]?\d)"
    rf"|(?:{'|'.join(_DIGITS)})(?=e?s\b)|[a-z](?=['’]s\b)|(?-i:[A-Z](?=s\b)))"
)
_ITEMS = r"(?:elements|characters|chars|items|entries|numbers|letters|values|integers|digits|NAMES)"
_LENGTHS = (
    rf"<n>(?:-(?:element|character|digit)\b| (?:total )?{_ITEMS}\b"
    r"(?! (?:that|which|with|left|from|are|were|remain\w*|each|per|at|before|after|apart)\b))",
    r"\b(?:length|size)(?: of(?: [a-z_]\w{0,20}){1,7}?)?(?: is|:| =| of| be)? <just><n>",
)
_COUNTS = (
    rf"<n> (?:copies|occurrences|repetitions|instances|times|of) (?:of )?(?:the \w+ )?{_ITEM}",
    rf"<n> (?:consecutive )?{_ITEM}(?:[`'’]{{0,2}}e?s\b| characters)",
    rf"{_ITEM} (?:appears|occurs|(?:is )?(?:repeat(?:ed|s)|written)|\() ?<just><n> times",
    rf"\[{_ITEM}\](?: )?[*×](?: )?(?P<n>\d{{1,9}})\b",
    rf"\b(?:number|count) of {_ITEM}['’]?s?(?: in (?:the )?\w+)? (?:is|=) <n>",
)
_REPEATS = (
    r"\b(?:repeat(?:ed|s|ing)|appears|occurs) <just><n> times",
    r"<n> (?:such |full |complete )?(?:pairs|repetitions|repeats|copies|blocks|cycles|of them)\b",
)
_OF_A_PART = re.compile(
    r"\b(?:first|last|next|other|remaining|previous|every|each|least|most|than|about|around|up to"
    r"|these|those|half|new|over|within|after|sub\w+|groups?|windows?|chunks?|segments?|result\w*|output)\b[^.,:;]{0,24}$",
    re.IGNORECASE,
)

Sizes = dict[str, int]  # by the expression that measures it


def size_claims(text: str, run: Execution) -> Iterator[Claim]:
    inputs = _sequences(run)
    lengths = {f"len({name})": len(value) for name, value in inputs.items()}
    repeats = {k: v for name, value in inputs.items() for k, v in _repeats(name, value).items()}
    known = _sizes_in(run, list(inputs.values())) | {*lengths.values(), *repeats.values()}
    names = "|".join([*(name for name in run.inputs if len(name) > 3), "queries"])
    taken: set[int] = set()
    for templates in (_COUNTS, _LENGTHS, _REPEATS) if inputs else ():
        patterns = [pattern(template.replace("NAMES", names)) for template in templates]
        for match in (match for one in patterns for match in one.finditer(text)):
            lead = text[max(match.start() - 60, 0) : match.start()].rpartition("\n")[2]
            sizes = lengths if templates is _LENGTHS else repeats
            if templates is _COUNTS:
                sizes = _counts(match["item"], inputs)
            named = [key for key in sizes if _is_named(key, lead + match[0])]
            sizes = {key: sizes[key] for key in named or sizes}
            if not sizes or match.start("n") in taken or _OF_A_PART.search(lead):
                continue
            if re.split(r"\W", match[0])[0] in run.source.variables:
                continue  # such as `length = 5`, which is that variable's value
            taken.add(match.start("n"))
            size = number_of(match["n"])
            nearest = min(sizes, key=lambda key: abs(sizes[key] - size))
            true = sizes[nearest]
            near = true / _NEAR <= size <= true * _NEAR or (min(size, true) >= 100)
            counted = templates is _COUNTS
            elsewhere = size in (_runs(inputs.values(), match["item"]) if counted else known)
            if size == true or (near and not elsewhere):
                yield Claim("size", nearest, str(size), match.start(), match.end())


def period(items: Sequence[object]) -> int | None:
    """The length of the pattern that the items repeat, if they do so three times or more."""
    sizes = range(1, min(len(items) // 3, _LONGEST_PATTERN) + 1)
    return next((size for size in sizes if items[size:] == items[:-size]), None)


def _is_named(measure: str, words: str) -> bool:
    name = re.findall(r"\w+", measure.removeprefix("len(").removeprefix("str("))[0]
    return bool(re.search(rf"(?<![\w'’]){name}\b", words))


def _sequences(run: Execution) -> dict[str, Sequence[object]]:
    """By an expression for each. A long number counts as its digits."""
    found: dict[str, Sequence[object]] = {}
    for name, value in run.input_values.items():
        if isinstance(value, int) and 10**_LONG_ITEMS < abs(value) < 10**4000:
            found[f"str(abs({name}))"] = str(abs(value))
        elif isinstance(value, str | list | tuple):
            found[name] = value
            if len(value) == 1 and isinstance(inner := value[0], str | list) and inner != value:
                found[f"{name}[0]"] = inner
    return found


def _repeats(name: str, value: Sequence[object]) -> Sizes:
    if len(value) < _LONG_ITEMS:
        return {}
    if size := period(value):
        return {f"len({name}) // {size}": len(value) // size}
    commonest = Counter(map(repr, value)).most_common(3)
    often = [(item, n) for item, n in commonest if n >= _LONG_ITEMS and len(item) < 40]
    return {f"{name}.count({item})": n for item, n in often}


def _item(word: str) -> str:
    text = re.sub("[−–]", "-", word[1:-1] if word[0] in "'\"‘“" else word)
    return str(_DIGITS.index(text.lower())) if text.lower() in _DIGITS else text


def _counts(word: str, inputs: dict[str, Sequence[object]]) -> Sizes:
    text = _item(word)
    found = {}
    for name, value in inputs.items():
        number = re.fullmatch(r"-?\d+", text) and not isinstance(value, str) and text not in value
        item = int(text) if number else text
        if len(value) >= _LONG_ITEMS and item in value:
            found[f"{name}.count({item!r})"] = value.count(item)
    return found


def _runs(inputs: Iterable[Sequence[object]], word: str = "") -> set[int]:
    """How often the item, or any, stands in a row."""
    runs = (pair for value in inputs for pair in groupby(value))
    return {len(list(run)) for item, run in runs if not word or str(item) == _item(word)}


def _sizes_in(run: Execution, inputs: list[Sequence[object]]) -> set[int]:
    """What else a number could be the size of."""
    ends = [run.value(text) for text in run.first_and_last_texts] + [run.value(run.outcome.value)]
    inner = [item for one in (*inputs, *ends) if isinstance(one, list) for item in one]
    sizes = {len(one) for one in (*ends, *inner) if isinstance(one, Sized)}
    for value in inputs:
        sizes |= {len(set(map(repr, value))), *Counter(map(repr, value)).values()}
        sizes |= {-(-len(value) // size)} if (size := period(value)) else set()
    return sizes | _runs(inputs) | {v for v in run.input_values.values() if type(v) is int}
