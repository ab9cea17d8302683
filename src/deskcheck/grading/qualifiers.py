"""The words around a value that show it to be a supposition, a step or a mistake."""

import re

from deskcheck.grading.phrases import OTHER_INPUT, sentence_end
from deskcheck.languages.python.parsing import squeezed
from deskcheck.languages.python.predictions import are_literals

_STARTS = r"(?:\A\W*+|(?<=[.!?:;\]\n。])[ \t*#>-]*+)"
_WRONG = r"(?:that|this)(?: is| was|'s) (?:wrong|incorrect|not (?:right|correct))"
REGRET = re.compile(
    rf"{_STARTS}(?:(?:but|oh|hmm|no),? )?(?:wait|actually|no,|correction|oops"
    r"|(?:sorry|apologies)(?! for (?![^.!\n]{0,30}(?:confus|mis|err|oversight|wrong|incorrect)))"
    r"|hold on|scratch that|on (?:reflection|second thoughts?)|my (?:mistake|bad|apologies)"
    r"|I (?:made (?:a mistake|an error)|was wrong|mis\w++)|let me (?:correct|fix)"
    rf"|the (?:correct|right) (?:answer|output|result) is|{_WRONG})(?!\w|,? what if)",
    re.IGNORECASE,
)
_ADMITS = re.compile(
    r"(?i)\b(?:mis\w++|wrong|incorrect|an error|forgot|overlooked|oops|sorry|apolog|correction"
    r"|my bad|scratch that|second thought|reflection)"
)
_RECHECKS = re.compile(
    r"(?i)\b(?:let(?: me|'s| us) (?:re|double|check|verify)|hmm\b|(?:is that|am I) (?:right|sure))"
)
_CONCLUDES = re.compile(r"(?i)\W*+(?:so|therefore|thus|hence|finally|in the end|overall)\b(?! far)")
_WITHDRAWN = re.compile(
    rf"(?i)\W*+(?:(?:but )?(?:wait|no|oops),? (?:that|this|I)\b|{_WRONG})"
    r"(?!.*\b(?:yes|right|correct)\b)"
)
_ASIDE = re.compile(
    rf"(?i)\b(?:(?:if|had) .{{0,80}}\b(?:were|was|been|I would|I'd)|{OTHER_INPUT}|to think)\b"
)
_CONDITION = re.compile(
    r"(?i)(?:\A\W*+(?:actually, |but )?(?:with|without|for|on|given|passing|when|whenever)"
    r"|\bfor(?= an? ))"
    r" (?!(?:the )?(?:given|provided)|th(?:is|at|ese)\b|y?our\b|reflection|second thought"
    r"|.*\b(?:you|we) (?:run|call))"
    r"(?:(?!, the|, it).)*+"
)
_DOUBTS = re.compile(
    r"(?<![`\w])(?:if(?! (?:you|we) (?:run|call|execute|evaluate)| statement| block| condition)"
    rf"|unless|whether|suppose|otherwise|had|to think|{OTHER_INPUT})\b"
    r"|\b(?:wrong|incorrect|tempting|naive) \Z"
    # A denial or a reason reaches only to the end of its clause.
    r"|(?:\b(?:never|not|might|could|may|because|since|initial\w*+|at first)|n't)\b"
    r"(?:(?!,| so | and |therefore).)*+\Z",
    re.IGNORECASE,
)
_STEP = re.compile(
    r"(?i)\b(?:(?:in|after|on|during) (?:the )?(?:first|second|third|each|this|next|that) "
    r"(?:\w++ )?(?:iteration|pass|step|round|call)|so far|step 1|at this (?:point|stage)"
    r"|intermediate"
    r"|partial|current|temporary)\b"
    r"|\A\W*+first,? (?:the )?\Z"
    r"|(?<!value) (?:of|in) the (?:final )?\Z"  # "the length of the result is 3"
)
_WORKS_ON = re.compile(
    rf"(?i){_STARTS}(?:(?:then|next|finally|after th\w++)\b(?! time"
    r"|,? (?:note|the \w++ (?:ends|exits|stops)))"
    r"|the \w++ then (?!returns|prints|outputs|ends|exits|stops|passes|holds)"
    r"|now,? we|we then|(?:step|iteration) \d|\d++\. "
    r"|(?!call|runn|pass)\w+ing (?:one|two|th(?:at|is|ese|em)|it|by|\d++)\b)"
    r"|\b(?:now \w++|becomes) (?:\w++ ){0,2}[`\[({'\"\d]"
    r"|, (?:and )?then (?!(?:it |we )?(?:return|stop|exit|end))"
    r"|\b(?:is|are) (?:then (?!returned|printed)\w+ed|joined|converted)\b|`\.?join\b"
)
_EXPLAINS = re.compile(
    r"(?i)\W*+(?:th(?:is|at)(?! is then)|because|explanation|note|here|(?:step )?1)\b"
)
_GIVES_INPUT = re.compile(
    r"(?:\b(?:for|with|on|given) (?:(?:the |an? )?input(?: of)? |(?=`?\w++ ?= ?))|^\W*+input\W*?: )"
    r"`?(?P<arguments>[^\n`]{1,200}?)`?"
    r"(?:[:,]?\s*+|,? (?:we|it|the|you)\b[a-z ]*+:?\s*+|\s++\W*+(?:output|answer)\W*+)"
    r"(?:\[ANSWER\]|[$\\(\[]*+)\Z",
    re.IGNORECASE | re.MULTILINE,
)
_OURS = re.compile(r"\b(?:th(?:e|is|at|ese)|y?our|sure)\b|\b(?:is|be|returns?) ")
_MAX_REMARK_CHARS = 500
_SENTENCE = re.compile(r"(?s:.*)(?:[.!?]\s|[\n。])")


def sentence_before(text: str, position: int) -> str:
    earlier = _SENTENCE.match(text, max(0, position - 300), position)
    return text[earlier.end() if earlier else max(0, position - 300) : position]


def is_aside(text: str, position: int) -> bool:
    """Whether this is said of some other run, as in "if x were 0, the answer would be 0"."""
    return bool(_ASIDE.search(sentence_before(text, position)))


def is_conditional(text: str, position: int, input: str) -> bool:
    """Whether this is said under a condition, as in "with x = 3", that is not the given input."""
    sentence = sentence_before(text, position) + text[position : sentence_end(text, position)]
    condition = _CONDITION.search(sentence)
    return bool(condition and squeezed(input) not in squeezed(condition[0]))


def closing_input(lead: str) -> str | None:
    """The arguments that this ends on, as in "with input 3 we get" or "for n = 3:"."""
    given = _GIVES_INPUT.search(lead[-250:])
    return given["arguments"] if given and are_literals(given["arguments"]) else None


def is_limited(text: str, start: int, end: int, input: str) -> bool:
    """Whether this claim ends on some other case, as in "it returns 0 for zero"."""
    _, said, case = text[start:end].rpartition(" for ")
    ours = squeezed(input) in squeezed(case) or _OURS.search(case)
    return bool(said and not ours and not re.search(r"['\"`]\Z", case))


def is_doubted(text: str, position: int) -> bool:
    """Whether this stands in an "if", a denial or a reason."""
    joins = text.startswith("and ", position)  # and so opens a clause of its own
    return bool(_DOUBTS.search(sentence_before(text, position + 4 * joins)))


def is_step(text: str, position: int) -> bool:
    return bool(_STEP.search(sentence_before(text, position)))


def is_withdrawn(text: str, end: int) -> bool:
    return bool(_WITHDRAWN.match(text, end))


def concludes(text: str, position: int) -> bool:
    """Whether the sentence opens with "so" or the like, or follows the admission of a mistake."""
    before = sentence_before(text, position)
    lead = text[max(0, position - 100) : position]
    return bool(_CONCLUDES.match(before) or (len(before) < 20 and REGRET.search(lead)))


def works_on(text: str, end: int, opens: bool) -> bool:
    """Whether the working goes on. After an answer that `opens` a response, steps explain it."""
    if _explains(text, end):
        return False
    stop = sentence_end(text, sentence_end(text, end) + 2) if opens else len(text)
    return bool(_WORKS_ON.search(text, end, stop))


def is_far_back(text: str, end: int) -> bool:
    """Whether more follows than a closing remark, and it does not set out to explain."""
    return len(text) - end > _MAX_REMARK_CHARS and not _explains(text, end)


def _explains(text: str, end: int) -> bool:
    return bool(_EXPLAINS.match(text, end))


def admits(text: str) -> bool:
    """Whether the model says that it erred, and does not just stop to think."""
    return bool(_ADMITS.search(text))


def reopens(since: str) -> bool:
    """Whether the text since an answer comes back to it, to check it or to take it back."""
    return bool(REGRET.search(since) or _RECHECKS.search(since))
