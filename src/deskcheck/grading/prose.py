"""Answers given in plain words, and the words that show a value to be no answer."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from deskcheck.grading.marks import TRIES, Asked, Passage
from deskcheck.grading.quoting import FENCED, QUOTED_IN_LINE, bracket_end, first_statement, unquoted
from deskcheck.values.literals import PREFIX, STRING

# What leads up to a value.
_MODAL = r"(?:(?:will|would|should|must) )?(?:(?:\w+ly|then|therefore|thus|just) )?"
_IS = rf" {_MODAL}(?:is|be|equals?|remains?)\b(?: (?:\w+ly|therefore|just|still)\b)?"
_GIVES = (
    rf"{_MODAL}(?:(?:return|evaluates? to|print|output|yield|give|produce|results? in)s?\b"
    r"|(?=raises? |throws? ))"
)
_CODE = r"(?:the|this|your) (?:(?:Python|given|provided|above) )?(?:function|code|call|program|script)"
_PIECE = rf"(?>{QUOTED_IN_LINE}|`[^`\n]*+`|[^\n.]|\.(?!\s|\Z))"  # of a sentence
_OF_IT_IS = (
    rf"(?:[ *]*+[:：]|{_IS}| (?:of|for|to|from|when|after|with|returned by) (?:\w+ing )?"
    rf"(?:{_CODE}|(?:th\w++|your) (?:given )?(?:input|question)|`?\w\b|`\w++\(){_PIECE}{{0,300}}?(?:{_IS}|:(?=\s*[\n`])))"
)
_CUE = re.compile(
    rf"\b(?=[aceforitvwys])(?:(?P<answer>(?:answer|final (?:output|result|return value)){_OF_IT_IS}"
    r"|I meant|(?:wrong|incorrect|sorry|wait)[.,] it(?: is|'s| should be))"
    rf"|(?P<function>(?:{_CODE}(?: `[^`\n]*+`| \w\b)?|f`?) {_GIVES}"
    rf"|(?:calling|running|executing) (?:{_CODE}|`?f\b){_PIECE}{{0,200}}? {_GIVES}"
    rf"|(?:output|return(?:ed)? value|value returned){_OF_IT_IS})"
    rf"|(?P<result>(?:result|final(?: [\w`]++){{1,2}}?){_OF_IT_IS}"
    r"|input (?:is|\w++ be)(?=[\s:`]*+\w++\())"
    rf"|(?:it|and|then) {_GIVES}|returns:|(?:we|you|I) {_MODAL}(?:get|obtain|end up with|are left with)\b)"
    r"|(?P<blank>\?\?\W{0,3}(?:is|with|should be(?: replaced (?:with|by))?))"
    r"|(?P<chinese>(?:答案|输出|返回值?|结果)(?:结果)?\**+[是为]?)",
    re.IGNORECASE,
)
_OF_CALL = re.compile(
    rf"[`*$]*+ ?(?:==?|->|=>|→|\)? *+#(?: ?Output:| ?[-=]>)?|\n(?!>>>))|[`*$,]*+(?:{_IS}| {_GIVES})"
)
_AGAIN = re.compile(
    rf"{QUOTED_IN_LINE}|`[^`\n]*+`|\{{[^}}]*+"
    r"|(?P<link>\b(?:which (?:is|equals|gives)|resulting in|i\.e\.,?|namely)|:| =(?= ))"
)
_APART = re.compile(rf"^ *+(?P<fence>{FENCED})|(?<=[\n:]\n)(?=.++(?:\n\n|\Z))", re.MULTILINE)

# A value, and what follows one that is whole.
_EMPTY = {"list": "[]", "array": "[]", "string": "''", "dict": "{}", "tuple": "()", "set": "set()"}
_VALUE = re.compile(
    r"[\s:：>]*+(?:\*\*\s++|`[^`'\"\n]*[^=!<>] = )?"
    r"(?:(?:the|an?) (?:\w++ ){0,2}?(?:value(?: of)?|number|integer|float"
    rf"|boolean|dictionary|{'|'.join(_EMPTY)})\b,?[\s:]*+|an? (?=\W?[A-Z]))?"
    rf"(?P<value>(?:an|the) empty (?P<empty>{'|'.join(_EMPTY)})\w*+(?=,| [a-z(]|\.|\s*+$)"
    rf"|{FENCED}|`[^`\n]++`|\*\*.+?\*\*|\$\$?[^$]++\$\$?|\\\(.+?\\\)|{PREFIX}{STRING}|[“‘].*?[”’]"
    r"|(?:raises?|throws?) (?:an? |the )?[`*]*+[\w.]*\w[`*]*+|(?P<opens>[\w.]*+[\[({])"
    r"|[-−]?\d++(?:,\d{3})*+(?:\.\d++)?(?:e[-+]?\d++)?|(?!(?:the|an?) )\w++)"
)
_WHOLE = re.compile(
    r"(?:[*`$)]|\\[)\]])*+(?:[ \r]*+(?:\n|\Z|[.!;:](?![\w.])|</|#|[^\x00-\u2013\w])| \((?!or\b)| - [a-z]"
    r"|,? (?:and (?=[a-z]{2})|with no|[A-Z][a-z]*+\b|(?:because|since|as|which|so|for|in|without"
    r"|after|when|here|unchanged|instead|rather|due|given|error|exception)\b)|, (?!or\b|if\b)[a-z]{2})"
)
_THEN_TALK = re.compile(r"[.,!]? (?:because|since|as|\(|[A-Z][a-z]*+\b)|\s*\n\W*+[^\W\da-z_]")
_MESSAGE = re.compile(rf", ?{STRING}\Z")  # of an assertion
_ITEM = re.compile(r"(?:\n|(?<=\n) ) *+\d++\. ++\S")  # of a numbered list

# What shows a value to be a step, a supposition or a mistake.
_STARTS = r"(?:\A\W*+|(?<=[.!?:\]\n])[\s*#>-]*+)"
_WRONG = r"(?:that|this)(?: is| was|'s) (?:wrong|incorrect)"
REGRET = re.compile(
    rf"{_STARTS}(?:(?:but|oh|hmm|no),? )?(?:wait|actually|no,|correction|oops|sorry|on reflection"
    rf"|I (?:made a mistake|was wrong)|{_WRONG})(?!\w)",
    re.IGNORECASE,
)
CONCLUDES = re.compile(rf"(?i){_STARTS}(?:so|therefore|thus|hence|finally)\b")
_WITHDRAWN = re.compile(
    rf"(?i)\W*+(?:(?:but )?(?:wait|no|oops),? (?:that|this|I)\b|{_WRONG})(?!.*\b(?:yes|right|correct)\b)"
)
_ELSE = r"(?:for|with|on|given) (?:an? )?(?:empty|negative|different|another|other|any)\b"
_UNLESS = re.compile(rf"[*`,]*+ (?:when(?! \w+ed\b| (?:you|we|given|the input is)\b)|{_ELSE})")
_ASIDE = re.compile(rf"(?i)\b(?:(?:if|had) .{{0,80}}\b(?:were|was|been)|{_ELSE}|to think)\b")
_DOUBTS = re.compile(
    r"(?<![`\w])(?:if(?! (?:you|we) (?:run|call|execute|evaluate)| statement| block| condition)"
    rf"|unless|whether|suppose|otherwise|had|to think|{_ELSE})\b"
    # A denial or a reason reaches only to the end of its clause.
    r"|(?:\b(?:never|not|might|could|may|because|since|initial\w*+|at first)|n't)\b"
    r"(?:(?!,| so | and |therefore).)*+\Z",
    re.IGNORECASE,
)
_GIVEN = re.compile(r"(?i)\b(?:input|arguments?|given|starts? with)(?: \w++){0,2}\W*+\Z")
_WORKS_ON = re.compile(
    rf"(?i){_STARTS}(?:then|next|now,? we|after th\w++|finally|we then|step \d|\d++\. )"
    r"|\b(?:now \w++|becomes) (?:\w++ ){0,2}[`\[({'\"]"
)
_NEXT = re.compile(r"(?i)\W*+(?:then|next|we then)\b")
_EXPLAINS = re.compile(r"(?i)\W*+(?:this|that|because|explanation|note|here)\b")
_SENTENCE = re.compile(r"(?s:.*)(?:[.!?]\s|[\n。])")
_REST = re.compile(rf"{_PIECE}{{0,400}}+")


def claims(text: str, asked: Asked[Any]) -> Iterator[Passage]:
    """What a response with no mark gives as its answer, the likeliest first."""
    said = [*of_calls(text, asked), *_sentences(text, asked), *_set_apart(text, asked)]
    said = sorted((p for p in said if not _WITHDRAWN.match(text, p.end)), key=lambda p: -p.end)
    for rule, passages in (("statement", said), ("bare", _opening(text)), ("sentence", said)):
        for passage in passages:
            if passage.rule == rule and not is_elsewhere(text[passage.start : passage.end], asked):
                yield passage


def of_calls(text: str, asked: Asked[Any]) -> Iterator[Passage]:
    """From `assert f(1) == 2`, "f(1) raises KeyError" and their like, the last first."""
    for start, close, values in _calls(text, asked):
        if not _DOUBTS.search(_sentence_before(text, start)):
            for value, end in values:
                held = text[start:close] if asked.wanted == "input" else value
                yield Passage(held, "statement", start, end)


def calls_asked(text: str, asked: Asked[Any]) -> list[bool]:
    """For each call of the function that it speaks of, whether that is the one asked about."""
    return [
        asked.is_asked(text[text.index("(", start) + 1 : close - 1], value)
        for start, close, values in _calls(text, asked)
        for value in [value for value, _ in values] or [None]
    ]


def is_elsewhere(text: str, asked: Asked[Any]) -> bool:
    return max(calls_asked(text, asked), default=True) is False


def is_aside(text: str, position: int) -> bool:
    """Whether this is said of some other run, as in "if x were 0, the answer would be 0"."""
    return bool(_ASIDE.search(_sentence_before(text, position)))


def values_at(text: str, position: int) -> Iterator[tuple[str, int]]:
    """The value that stands here, or that the sentence goes on to spell out; and where it ends."""
    again = _AGAIN.finditer(text, position, _sentence_end(text, position))
    for start in [position, *[link.end() for link in again if link.lastgroup][-1:]]:
        found = _VALUE.match(text, start)
        if found is None or _ITEM.match(text, found.start("value") - 1):
            continue
        end = bracket_end(text, found.end() - 1) if found["opens"] else found.end()
        if _WHOLE.match(text, end) and not _UNLESS.match(text, end):
            empty = found["empty"] and _EMPTY[found["empty"]]
            yield empty or text[found.start("value") : end], end


def _calls(text: str, asked: Asked[Any]) -> Iterator[tuple[int, int, list[tuple[str, int]]]]:
    """Where each call starts and ends, the last first, with what may be said to be its result."""
    name = re.escape(asked.entry_point.rpartition(".")[2])
    for call in unquoted(re.compile(rf"(?<!\w)(?<!def ){name}\("), text)[: -2 * TRIES : -1]:
        start, close = call.start(), bracket_end(text, call.end() - 1)
        line = text[text.rfind("\n", 0, start) + 1 : start].strip()
        link, values = _OF_CALL.match(text, close), []
        if link and (link[0] != "\n" or line == ">>>"):
            said = first_statement(text[link.end() :])
            end = text.find(said, link.end()) + len(said)
            if line in ("", ">>>", "assert", "print(") and not _ITEM.match(f"\n{said}"):
                values = [(_MESSAGE.sub("", said) if line == "assert" else said, end)]
            values += values_at(text, link.end())
        elif line.startswith("assert ") and line.endswith("=="):
            values = [(line[len("assert ") : -len("==")], close)]
        yield start, close, values


def _sentences(text: str, asked: Asked[Any]) -> Iterator[Passage]:
    concluded = False
    for cue in list(_CUE.finditer(text))[: -2 * TRIES : -1]:
        before = _sentence_before(text, cue.start())
        if _DOUBTS.search(before):
            continue
        start, weak = cue.start() - len(before), cue.lastgroup in ("result", None)
        rule = "statement" if cue.lastgroup == "answer" else "sentence"
        for value, end in values_at(text, cue.end()):
            is_name = value[0] == "'" and f"return {value[1:-1]}\n" in f"{asked.code}\n"
            # A response that opens with its answer may go on to explain it step by step.
            goes_on = concluded or _works_on(text, end) if start else _NEXT.match(text, end)
            if not (is_name or (weak and goes_on)):
                stop = _sentence_end(text, end) if text.startswith((" when", " for"), end) else end
                yield Passage(value, rule, start, stop, explicit=bool(cue.lastgroup))
        concluded |= not weak and bool(CONCLUDES.match(before))


def _set_apart(text: str, asked: Asked[Any]) -> Iterator[Passage]:
    """A code fence, or a line by itself."""
    for block in list(_APART.finditer(text.rstrip()))[-TRIES:]:
        start, held = block.start(), block["fence"] or first_statement(text[block.start() :])
        end = text.find(held, start) + len(held)
        lead = _sentence_before(text, len(text[:start].rstrip()))
        if asked.wanted == "input" and block["fence"] and any(_calls(held, asked)):
            yield Passage(held, "statement", start, end)  # with the lines that lead up to the call
        elif not (_GIVEN.search(lead) or _DOUBTS.search(lead) or _works_on(text, end)):
            yield Passage(held, "sentence", start, end, explicit=False)


def _opening(text: str) -> Iterator[Passage]:
    """A response that is a value, and then only talk."""
    line = first_statement(text)
    for value, end in [(line, text.find(line) + len(line)), *islice(values_at(text, 0), 1)]:
        alone = text[:end].strip(": \n") == value and not _WITHDRAWN.match(text, end)
        if alone and _THEN_TALK.match(text, end) and not (value == "1" and "\n2. " in text):
            yield Passage(value, "bare", 0, end, explicit=False)


def _works_on(text: str, end: int) -> bool:
    return not _EXPLAINS.match(text, end) and bool(_WORKS_ON.search(text, end))


def _sentence_before(text: str, position: int) -> str:
    earlier = _SENTENCE.match(text, max(0, position - 300), position)
    return text[earlier.end() if earlier else max(0, position - 300) : position]


def _sentence_end(text: str, position: int) -> int:
    return rest.end() if (rest := _REST.match(text, position)) else position
