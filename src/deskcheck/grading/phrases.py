"""A value as it stands in a sentence: where it begins, and whether the sentence leaves it whole."""

import re
from collections.abc import Iterator

from deskcheck.grading.quoting import FENCED, QUOTED_IN_LINE, bracket_end
from deskcheck.languages.python.values.literals import PREFIX, STRING

# The verbs that lead up to a value.
MODAL = r"(?:(?:will|would|should|must) )?(?:(?:\w+ly|then|therefore|thus|just) )?"
IS = rf" {MODAL}(?:is|be|equals?|remains?)\b(?: (?:\w+ly|therefore|just|still)\b)?"
GIVES = (
    rf"{MODAL}(?:(?:return|evaluates? to|print|output|yield|give|produce|results? in)s?\b(?: us\b)?"
    r"|fails? with\b|(?=raises? |throws? ))"
)
PIECE = rf"(?>{QUOTED_IN_LINE}|`[^`\n]*+`|[^\n.]|\.(?!\s|\Z))"  # of a sentence
ITEM = re.compile(r"(?:\n|(?<=\n) ) *+\d++\. ++\S")  # of a numbered list
OTHER_INPUT = r"(?:for|with|on|given) (?:an? )?(?:empty|negative|different|another|other|any)\b"

_EMPTY = {"list": "[]", "array": "[]", "string": "''", "dict": "{}", "tuple": "()", "set": "set()"}
_VALUE = re.compile(
    r"[\s:：>]*+(?:\*\*\s++|`[^`'\"\n]*[^=!<>] = )?"
    r"(?:(?:the|an?) (?!empty \w++(?:[,.]? [a-z]|[.!]"
    r"|\s*+$))(?:\w++ ){0,2}?(?:value(?: of)?|number|integer|float"
    rf"|boolean|dictionary|text|{'|'.join(_EMPTY)})\b,?[\s:]*+|an? (?=\W?[A-Z]))?"
    rf"(?P<value>(?:an|the) empty (?P<empty>{'|'.join(_EMPTY)})\w*+"
    r"|(?P<nothing>(?<=returns )nothing)"
    rf"|{FENCED}|`[^`\n]++`|\*\*.+?\*\*|\$\$?[^$]++\$\$?|\\\(.+?\\\)|{PREFIX}{STRING}"
    r"|[“‘「].*?[”’」]"
    r"|(?:raises?|throws?) (?:an? |the )?[`*]*+[\w.]*\w[`*]*+|(?P<opens>[\w.]*+[\[({])"
    r"|[-−]?\d++(?:,\d{3})*+(?:\.\d++)?(?:e[-+]?\d++)?|(?!(?:the|an?) )[A-Za-z_]\w*+)"
)
# What follows a value that is whole, as 49 is not in "49 plus one" or "49 as a string".
_WHOLE = re.compile(
    r"(?:[*`$)]|\\[)\]])*+(?:[ \r]*+(?:\n|\Z|[.!;:](?![\w.])|</|#|[^\x00-\u2013\w]|です|异常)"
    r"| \((?!or\b)| - [a-z]"
    r"|,? (?:and (?=[a-z]{2})|with no|(?:I|[A-Z][a-z]++)\b"
    r"|(?:because|since|(?:as|in)(?! an? )|which|so"
    r"|for|without|after|when|here|unchanged|itself|instead|rather|due|given|error|exception)\b)"
    r"|, (?!or\b|if\b|plus\b|minus\b|times\b)(?:[a-z]{2}|a [a-z]))"
)
_UNLESS = re.compile(
    rf"[*`,]*+ (?:when(?! \w+ed\b| (?:you|we|given|the input is)\b)|{OTHER_INPUT}"
    r"|(?:for|after|in) the (?:first|inner)\b)"
)
_SPELT_OUT = re.compile(
    rf"{QUOTED_IN_LINE}|`[^`\n]*+`|\{{[^}}]*+"
    r"|(?P<link>\b(?:which (?:in this case )?(?:is|are|will be|equals|gives"
    r"|results in)(?: now| still)?"
    r"|resulting in|i\.e\.,?|namely)|:|(?<=[\d)\]]) =(?= ))"
)
_REST = re.compile(rf"{PIECE}{{0,400}}+")


def values_at(text: str, position: int) -> Iterator[tuple[str, int]]:
    """The value that stands here, or that the sentence goes on to spell out; and where it ends."""
    links = _SPELT_OUT.finditer(text, position, sentence_end(text, position))
    for start in [position, *[link.end() for link in links if link.lastgroup][-1:]]:
        found = _VALUE.match(text, start)
        if found is None or ITEM.match(text, found.start("value") - 1):
            continue
        end = bracket_end(text, found.end() - 1) if found["opens"] else found.end()
        if _WHOLE.match(text, end) and not _UNLESS.match(text, end):
            named = "None" if found["nothing"] else found["empty"] and _EMPTY[found["empty"]]
            yield named or text[found.start("value") : end], end


def sentence_end(text: str, position: int) -> int:
    return rest.end() if (rest := _REST.match(text, position)) else position
