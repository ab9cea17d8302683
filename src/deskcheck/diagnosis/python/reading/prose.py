"""A model's reasoning, and the words around a claim that say whether it is meant."""

import re
from bisect import bisect_right

from deskcheck.diagnosis.claims import Claim

TAKES_BACK = re.compile(
    r"\b(?:wait|actually|oops|sorry|hold on|I mean|mistake|correction|wrong|incorrect|rather"
    r"|re-?(?:check|do|comput|calculat|count)\w*|scratch that|not right"
    r"|start (?:over|again)|that['’]s off)\b|\bno[,:!]",
    re.IGNORECASE,
)
LEAPS = re.compile(
    r"\b(?:patterns?|continu(?:es|ing)|continue (?:this|until|for|the)|and so on|similar(?:ly)?"
    r"|eventually|after (?:many|all|several|\d+) (?:more )?(?:iterations|steps)|skip(?:ping)? ahead"
    r"|must be|well.known|tedious|without (?:checking|tracing|computing))\b|^\W*(?:\.\.\.|…)",
    re.IGNORECASE | re.MULTILINE,
)
_SENTENCE_END = re.compile(r"[.!?](?=\s+[A-Z]|\s*$)|\n")
_SUPPOSES = re.compile(
    r"\b(?:[Ss]uppos\w+|[Ii]magine|[Ll]et['’]?s say|[Ss]ay|[Ee]xample|e\.g\.|[Ff]or instance|like"
    r"|[Ww]hat if|whether|[Uu]nless|[Uu]ntil|[Oo]therwise|[Ee]ven if|[Oo]nly if|need|needs|want"
    r"|[Mm]aybe|[Pp]erhaps|could|might|If|such that|[Ss]olv\w+|not true that|instead of|rather than"
    r"|[Aa]s long as|[Ww]henever|(?:[Ee]ach|[Ee]very) time|[Nn]either|for setting"
    r"|(?<!the )(?<!The )(?<!heck )(?<![`*:-] )(?<![`*])(?<=\w )if)\b"
)
_SUPPOSED_BLOCK = re.compile(
    r"\b(?:suppose|imagine|let['’]?s say|for example|for instance|small(?:er)? (?:example|case"
    r"|input|test)|(?:another|an|simple|simpler) example|sample input|test case)\b",
    re.IGNORECASE,
)
_ENDS_A_LOOP = re.compile(r"\W*(?:so|and) the loop (?:ends|stops|terminates|exits)")
_NEW_LINE = re.compile(r"(?<![,\[{])\n\s*(?:[-*•] )?")  # but not within a list
_SENTENCE_CHARS = 400


class Prose:
    """The reasoning, with look-ups by offset."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._lines = [0, *(m.end() for m in re.finditer("\n", text))]
        self._sentences = [0, *(m.end() for m in _SENTENCE_END.finditer(text))]
        self._supposed = [m.start() for m in _SUPPOSED_BLOCK.finditer(text)]

    def row(self, offset: int) -> int:
        """The line of the text that holds the offset, counted from 0."""
        return bisect_right(self._lines, offset) - 1

    def row_span(self, row: int) -> tuple[int, int]:
        last = row + 1 == len(self._lines)
        return self._lines[row], len(self.text) if last else self._lines[row + 1] - 1

    @property
    def rows(self) -> int:
        return len(self._lines)

    def lead(self, offset: int) -> str:
        """The sentence up to the offset."""
        start = self._sentences[bisect_right(self._sentences, offset) - 1]
        return self.text[max(start, offset - _SENTENCE_CHARS) : offset]

    def is_supposed(self, claim: Claim) -> bool:
        """Whether the claim is put as a question or a supposition, not asserted."""
        asked = self.text[claim.end : claim.end + 2].lstrip("`*").startswith("?")
        one_past = _ENDS_A_LOOP.match(self.text, claim.end) and claim.kind == "value"
        return asked or bool(one_past or _SUPPOSES.search(self.lead(claim.start)))

    def follows_example(self, offset: int, within: int) -> bool:
        """Whether the model turned to an example of its own shortly before the offset."""
        index = bisect_right(self._supposed, offset)
        return index > 0 and offset - self._supposed[index - 1] < within

    def quote(self, start: int, end: int) -> str:
        said = _NEW_LINE.sub(" ↵ ", self.text[start:end].replace("`", "").strip())
        return shortened(" ".join(said.split()))


def shortened(text: str, width: int = 160) -> str:
    if len(text) <= width:
        return text
    return f"{text[: width * 2 // 3]} ... {text[-width // 3 :]}"
