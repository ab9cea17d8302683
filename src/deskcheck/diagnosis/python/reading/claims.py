"""What a model asserted, in a form that can be checked, and the sentence that it stands in."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from typing import Literal

ClaimKind = Literal[
    "value",  # the subject, an expression, has the stated value
    "test",  # likewise for a condition; with no subject it is "the condition" at hand
    "result",  # the call returns or prints the stated value
    "iteration",  # a heading: what follows is about this pass of a loop
    "passes",  # a loop runs this many times
    "length",  # the subject, or with none the input, has this many items
    "count",  # the subject, a literal, or with none its pattern, is this often in the input
    "element",  # some sequence holds the stated value at the subject, an index
]


@dataclass(frozen=True)
class Claim:
    kind: ClaimKind
    subject: str  # Python source
    stated: str  # Python source: a literal, or in a chain of sums the next link
    start: int
    end: int
    names: frozenset[str] = frozenset()  # the program's names in the subject
    others: tuple[str, ...] = ()  # further readings of the subject; any one may be meant
    working: tuple[str, ...] = ()  # the links between the subject and the value


_SENTENCE_END = re.compile(r"[.!?](?=\s+[A-Z]|\s*$)|\n")
_SUPPOSES = re.compile(
    r"\b(?:[Ss]uppos\w+|[Ii]magine|[Ll]et['’]?s say|[Ss]ay|[Ee]xample|e\.g\.|[Ff]or instance|like"
    r"|[Ww]hat if|whether|[Uu]nless|[Uu]ntil|[Oo]therwise|[Ee]ven if|[Oo]nly if|need|needs|want"
    r"|[Mm]aybe|[Pp]erhaps|could|might|If|such that|[Ss]olv\w+|not true that|instead of|rather than"
    r"|(?<!the )(?<!The )(?<!heck )(?<![`*:-] )(?<![`*])(?<=\w )if)\b"
)
_SUPPOSED_BLOCK = re.compile(
    r"\b(?:suppose|imagine|let['’]?s say|for example|for instance|small(?:er)? (?:example|case"
    r"|input|test)|(?:another|an|simple|simpler) example|sample input|test case)\b",
    re.IGNORECASE,
)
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
        return asked or bool(_SUPPOSES.search(self.lead(claim.start)))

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
