"""Reads claims written in words or in tables: bits, conditions, results, iterations."""

import re
from collections.abc import Iterator, Set
from functools import cache

from deskcheck.diagnosis.claims import Claim, ClaimKind
from deskcheck.diagnosis.python.reading.prose import Prose
from deskcheck.diagnosis.python.reading.terms import Scanner
from deskcheck.diagnosis.python.reading.tokens import tokenize
from deskcheck.diagnosis.python.run import Execution
from deskcheck.grading.numerals import TENS, UNITS

ITERATION = "<iteration>"
"""The expression of a heading that numbers an iteration. Placing the claims uses it up."""

_SMALL = UNITS[:13]
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth""".split()  # noqa: SIM905
_WORDS = rf"(?:{'|'.join(TENS)})(?:-(?:{'|'.join(_SMALL[1:10])}))?|{'|'.join(_SMALL[2:])}"
_PIECES = {
    "<n>": r"(?<![\w.,^*/+−-])(?<![-+*/×%^] )(?P<n>\d{1,3}(?:,\d{3}){1,12}|\d{1,60}|" + _WORDS + ")"
    r"(?![\w]|[.,]\d| ?[-+*/×%^] ?\d)",
    "<m>": r"(?<![\w.,^*/+−-])(?<![-+*/×%^&] )(?P<m>\d{1,3}(?:,\d{3}){1,12}|\d{1,60})(?!\w|[.,]\d)",
    "<name>": r"(?P<name>[A-Za-z_]\w{0,40})",
    "<bits>": r"['\"]?(?:0b)?(?P<bits>[01]{2,200}(?:[ _][01]{4,8}){0,20})\b(?![.…]{2}|…)",
    "<just>": r"(?:(?:exactly|a total of|only|actually|indeed) )?",
    " ": r"[ `*$]{1,6}",
}


@cache
def pattern(template: str) -> re.Pattern[str]:
    """Fills in the pieces. A space in the template also takes the Markdown around it."""
    pieces = re.compile(r"(?<!\?P)<\w+>| ")
    return re.compile(pieces.sub(lambda piece: _PIECES[piece[0]], template), re.IGNORECASE)


_BINARIES = [
    pattern(template)
    for template in (
        r"<m> in binary(?: is)?:? <bits>",
        r"\bbinary (?:representation |form )?(?:of|for) <m>(?: is:?|:| =) <bits>",
        r"(?=\d[\d,])<m> \((?:binary:? |(?=0b))<bits>",  # "it has 2 (binary 11)" counts bits
        r"<m> (?:is|=) <bits>(?:₂| in binary)",
    )
]
_SET_BITS = pattern(r"<m> (?:has|contains) <n> (?:set bits|bits set|1-bits|one-bits|ones|1s|1's)\b")
_PRIME = pattern(r"(?<!if.)<m> is (?P<no>not )?(?:a )?prime\b(?! factor)")
_DIVISIBLE = pattern(r"(?<!if.)<m> is (?P<no>not )?(?:divisible by|a multiple of) <n>")
_PARITY = pattern(r"(?<!if.)<m> is (?P<no>not )?(?P<parity>even|odd)(?=[.,;)\n]| so| and)")
_ORDER = pattern(
    r"(?:<m>|\b<name>) is (?P<no>not )?(?P<order>greater|larger|bigger|less|smaller) than "
    r"(?P<equal>or equal to )?<n>"
)
_ITERATIONS = [
    pattern(r"\b(?:iteration|pass|round|loop)(?: #?|#)<n>(?! (?:to|through|and|times)\b|[-–]\d)"),
    pattern(
        r"\b(?P<ordinal>" + "|".join(_ORDINALS) + r"|\d{1,4}(?:st|nd|rd|th))"
        r" (?:iteration|pass|round|time (?:through|round|around))"
    ),
]
_CONDITION = pattern(
    r"\b(?:condition|test|check|branch)(?: is| was| evaluates to|:| =| ->| →)? "
    r"(?:(?P<no>false|fails|does not hold|not (?:met|satisfied|taken|true))"
    r"|(?P<yes>true|holds|met|satisfied|taken))\b(?! (?:for|when|if|only)\b)"
)
_RESULT = pattern(
    r"\b(?:return(?:s|ed|ing)?(?: value)?|prints?|printed|outputs?|result|answer"
    r"|(?:final|resulting) \w+)"
    r"(?: (?:is|will be|would be|should be|becomes|the (?:value|string|list)))?[`*]*:?[\s`*]{1,12}"
)
_ELEMENT = pattern(
    r"\b(?:(?:element|character|item|value|letter) at (?:index|position) (?P<index>-?\d{1,6})"
    r"|(?P<end>first|last) (?:element|character|item|letter))(?: (?:of|in) <name>)? is "
)
_INPUT = pattern(r"\b(?:input|argument)(?: list| string| array)?(?: is:?|:) ")
_VALUE_CHARS = 10_000
_MAX_VALUES = 100  # each may take that many characters to read
_GOES_ON = frozenset({"if", "or", "=", "repeated", "followed"})


def phrase_claims(prose: Prose, run: Execution) -> Iterator[Claim]:
    text, names = prose.text, run.source.names
    yield from _number_facts(text, names)
    yield from _table_cells(prose, names)
    for match in (match for one in _ITERATIONS for match in one.finditer(text)):
        yield _claim("value", ITERATION, number_of(match.groupdict().get("n") or match[1]), match)
    for match in _CONDITION.finditer(text):
        yield _claim("condition", "", bool(match["yes"]), match)
    for match in list(_RESULT.finditer(text))[-_MAX_VALUES:]:
        if found := literal_at(text, match.end(), names):
            yield Claim("result", "", found[0], match.start(), found[1])
    for match in list(_ELEMENT.finditer(text))[:_MAX_VALUES]:
        if match["name"] in names and (found := literal_at(text, match.end(), names)):
            index = match["index"] or ("0" if match["end"].lower() == "first" else "-1")
            yield Claim("value", f"{match['name']}[{index}]", found[0], match.start(), found[1])
    # `The input is [1, 2]` is about the one argument of that kind, if there is just one.
    if (said := _INPUT.search(text)) and (found := literal_at(text, said.end(), names)):
        opener = found[0][0].replace('"', "'")
        alike = [name for name, given in run.inputs.items() if given[0] == opener in "[('{"]
        if len(alike) == 1:
            yield Claim("value", alike[0], found[0], said.start(), found[1])


def literal_at(
    text: str, start: int, names: Set[str], end: int | None = None
) -> tuple[str, int] | None:
    """The literal that starts at the offset, with the offset where it ends."""
    if not re.match(r"[-−\d'\"“\[({]|True|False|None|set\(|inf|deque\(", text[start : start + 6]):
        return None
    if end is None:
        end = text.find("\n", start, start + _VALUE_CHARS)
        end = min(len(text), start + _VALUE_CHARS) if end < 0 else end
        end = end if text[start] in "'\"“[({d" else min(end, start + 400)
    scanner = Scanner(tokenize(text, start, end), names)
    term = scanner.term_at(0)
    if term is None or not term.literal or scanner.tokens[term.stop].text in _GOES_ON:
        return None
    return term.source, scanner.tokens[term.stop - 1].end


def _claim(kind: ClaimKind, subject: str, stated: object, match: re.Match[str]) -> Claim:
    return Claim(kind, subject, repr(stated), match.start(), match.end())


def number_of(text: str) -> int:
    word = text.lower()
    tens, _, units = word.partition("-")
    if tens in TENS:
        return 20 + 10 * TENS.index(tens) + _SMALL.index(units or "zero")
    if word in _SMALL:
        return _SMALL.index(word)
    return _ORDINALS.index(word) + 1 if word in _ORDINALS else int(re.sub(r"\D", "", text))


def numbers_in(text: str) -> set[str]:
    """Every whole number that the text can be read to hold, in digits."""
    text = re.sub(r"[−–]", "-", text)
    joined = re.sub(r"(?<=\d)(?:[,_ \u00a0\u2009\u202f]|\{,\}|\\,)(?=\d{3}(?!\d))", "", text)
    signed = re.findall(r"-?\d+", f"{text} {joined}")
    words = re.findall(rf"\b(?:{_WORDS}|zero|one)\b", text.lower())
    return {*signed, *(one.lstrip("-") for one in signed), *(str(number_of(w)) for w in words)}


def _number_facts(text: str, names: Set[str]) -> Iterator[Claim]:
    for pattern in _BINARIES:
        for match in pattern.finditer(text):
            bits = re.sub("[ _]", "", match["bits"]).lstrip("0") or "0"
            yield _claim("value", f"bin({number_of(match['m'])})", f"0b{bits}", match)
    for match in _SET_BITS.finditer(text):
        if not set(match["m"]) <= {"0", "1"}:
            yield _claim(
                "value", f"bin({number_of(match['m'])}).count('1')", number_of(match["n"]), match
            )
    for match in _PRIME.finditer(text):
        yield _claim("condition", f"is_prime({number_of(match['m'])})", not match["no"], match)
    for match in _DIVISIBLE.finditer(text):
        subject = f"{number_of(match['m'])} % {number_of(match['n'])} == 0"
        yield _claim("condition", subject, not match["no"], match)
    for match in _PARITY.finditer(text):
        subject = f"{number_of(match['m'])} % 2 == {int(match['parity'].lower() == 'odd')}"
        yield _claim("condition", subject, not match["no"], match)
    for match in _ORDER.finditer(text):
        if match["m"] or match["name"] in names:
            sign = "<" if match["order"].lower() in ("less", "smaller") else ">"
            left = match["name"] or number_of(match["m"])
            subject = f"{left} {sign}{'=' if match['equal'] else ''} {number_of(match['n'])}"
            yield _claim("condition", subject, not match["no"], match)


def table_rows(prose: Prose) -> Iterator[list[tuple[str, int, int]]]:
    """For each row of each Markdown table: its column's title, start and end, cell by cell."""
    titles: list[str] = []
    for row in range(prose.rows):
        start, end = prose.row_span(row)
        line = prose.text[start:end]
        if line.count("|") < 2 and not (titles and line.count("|") == len(titles) - 1 > 0):
            titles = []
            continue
        if re.fullmatch(r"[\s|:+-]*", line):
            continue
        inner = re.fullmatch(r"\s*\|?(.*?)\|?", line.rstrip())
        cells, at = [], start + (inner.start(1) if inner else 0)
        for cell in (inner[1] if inner else line).split("|"):
            padding = len(cell) - len(cell.lstrip(" `*"))
            cells.append((at + padding, at + padding + len(cell.strip(" `*"))))
            at += len(cell) + 1
        if not titles:
            titles = [prose.text[first:last] for first, last in cells]
        elif len(cells) == len(titles):
            yield [(title, *cell) for title, cell in zip(titles, cells, strict=True)]


def _table_cells(prose: Prose, names: Set[str]) -> Iterator[Claim]:
    for cells in table_rows(prose):
        for title, start, end in cells:
            found = literal_at(prose.text, start, names, end)
            if found is None or found[1] < end:
                continue
            title = (
                title
                if title in names
                else re.sub(r"^new |\s*\(?\b(?:after|before)\b.*|[`?]", "", title)
            )
            subject = Scanner(tokens := tokenize(title), names).term_at(0)
            if subject and subject.node and subject.names and subject.stop == len(tokens):
                kind: ClaimKind = "condition" if subject.is_test else "value"
                yield Claim(kind, subject.source, found[0], start, end)
            elif title.lower() in ("iteration", "iter", "pass") and found[0].isdigit():
                yield Claim("value", ITERATION, found[0], start, end)
            elif title.lower() in ("condition", "test") and found[0] in ("True", "False"):
                yield Claim("condition", "", found[0], start, end)
