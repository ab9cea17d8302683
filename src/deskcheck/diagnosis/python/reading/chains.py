"""Reads claims written as equations: `total = 5 + 7 = 12`, `x becomes 3`, `4 > 9 is false`."""

import ast
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import pairwise

from deskcheck.diagnosis.claims import Claim
from deskcheck.diagnosis.python.reading.terms import COMPARATORS, Scanner, Term
from deskcheck.diagnosis.python.reading.tokens import Token, tokenize

# These match a few tokens joined by spaces, each with a space after it.
_VERB = re.compile(
    r"(?:(?:, )?(?:which|that|this) )?(?:(?:now|then|also|still|therefore|thus) )?"
    r"(?:(?:is|are|was|gets|will be|should be|must be|has to be|has been) "
    r"(?:(?:now|then|still|also|just|indeed|currently"
    r"|probably|likely|clearly) )?"
    r"(?:equal to |(?:re)?set to |assigned (?:to |the value )?|left at |(?:initiali[sz]ed|updated"
    r"|incremented|decremented|increased|decreased|reduced|changed|raised|bumped) to )?"
    r"|(?:will )?(?:becomes?|became|equals?|remains?|stays?|holds?|gives?|yields?|returns?"
    r"|produces?|contains|reaches|makes) (?:us |at |now |the value )?"
    r"|(?:evaluates|increases|decreases|increments|decrements|updates|changes|grows|drops|rises"
    r"|falls|goes(?: up| down)?|comes(?: out)?|works out|simplifies|resets|moves|advances) to "
    r"|(?:starts|begins|ends|stands)(?: out| off| up)? (?:at|as) |results in |ends up (?:being )?"
    r"|(?:has|takes|gets) (?:on )?(?:the |a )?value (?:of )?"
    r"|(?:goes|changes|moves|increases|decreases|is updated) from \S+ to "
    r"|: (?:- )?\S+ -> )(?:: )?(?:\n )*"
)
_GIVING = re.compile(r",? ?(?:giving|yielding|to get|(?:and |so )?we get|leaving) (?:us )?")
_SETS = frozenset({"set", "sets", "setting", "update", "updates", "updating", "initialize"}) | {
    *("initializes", "bring", "brings", "bringing", "taking", "takes", "increment", "reset")
}
_MAKES = frozenset({"make", "makes", "making", "leaving", "leaves"})
_TRUTH = re.compile(
    r"(?:(?:[):?(,=-]|->|which|that|this|it|is|was|so|the|condition|test|check|evaluates|to"
    r"|gives|returns|now|still|also|again|comes|out) ){0,6}"
    r"(?:(?P<no>False|false|FALSE|No(?= [^a-z])|no(?= [^a-z])|fails|✗|❌|does not hold"
    r"|doesn . t hold|not (?:true|met|satisfied|taken))"
    r"|(?P<yes>True|true|TRUE|Yes|yes|holds|✓|✅|met|satisfied|passes|succeeds)) "
    r"(?!and (?:True|False)|or |for (?:all|any|every|some)|when|if |only|until|as long|\? )"
)
_BECAUSE = frozenset({"since", "Since", "because", "Because"})
# "the square of x is 25" says nothing of x.
_GOVERNS = frozenset(
    """of in by than to from into between over per on within through about times index position
    bit bits after before against digit digits Step Iteration Line indices Indices positions
    Positions""".split()  # noqa: SIM905
)
_QUALIFIES = frozenset(
    """to through thru times more less greater larger smaller or plus minus squared cubed choose
    factorial repeated followed … ... .. up down million billion mod modulo copies""".split()  # noqa: SIM905
)
_MAY_FOLLOW = frozenset(
    """and so which because since then after now in at on for as but when while again here this
    the we it with before from is""".split()  # noqa: SIM905
)
_MUTATORS = frozenset({"append", "add", "sort", "extend", "insert", "remove", "reverse", "update"})


@dataclass(frozen=True)
class _ChainLink:
    joint: str  # "=", an augmented assignment's sign, "->" or "verb"
    term: Term


def chain_claims(text: str, names: Set[str]) -> Iterator[Claim]:
    reader = _Reader(tokenize(text), names)
    at = 0
    while at < reader.size:
        head = reader.scanner.term_at(at)
        if head is None:
            at += 1
            continue
        links = reader.links(head)
        yield from reader.claims(head, links)
        at = links[-1].term.stop if links else head.stop
        if links and links[-1].term.names:
            at = links[-1].term.first if reader.starts_anew(links[-1].term) else at


class _Reader:
    def __init__(self, tokens: list[Token], names: Set[str]) -> None:
        self.size = len(tokens)
        self.scanner = Scanner(tokens, names)
        self.tokens = self.scanner.tokens

    def _ahead(self, at: int) -> str:
        return "".join(token.text[:24] + " " for token in self.tokens[at : at + 12])

    def _before(self, term: Term, back: int = 1) -> str:
        return self.tokens[term.first - back].text if term.first >= back else "\n"

    def starts_anew(self, term: Term) -> bool:
        return term.is_test and self._truth(term) is not None

    def _joint(self, term: Term, is_head: bool) -> tuple[str, int] | None:
        at = term.stop
        token = self.tokens[at]
        if token.text == "\n" and self.tokens[at + 1].text == "=":
            return "=", at + 2
        if token.text == "\n" and (resumed := self._resumed(term)):
            return "=", resumed
        if token.kind in ("equals", "arrow"):
            return token.text, at + 1 + (self.tokens[at + 1].text == "\n")
        if token.kind != "word" and token.text not in (",", ":"):
            return None
        if is_head and token.text == "to" and self._before(term).lower() in _SETS:
            return "verb", at + 1
        if is_head and token.text == "equal" and self.tokens[at + 1].text == "to":
            return "verb", at + 2
        ahead = self._ahead(at)
        if match := _VERB.match(ahead) or _GIVING.match(ahead):
            return "verb", at + match[0].count(" ")
        return None

    def _resumed(self, term: Term) -> int | None:
        """Where a sum that was left unworked goes on: under the same label, or as a bare number."""
        if term.node is None or term.names or not isinstance(term.node, ast.BinOp):
            return None
        label = self._before(term, 2)
        after = [token.text for token in self.tokens[term.stop + 1 : term.stop + 3]]
        if self._before(term) == "=" and label not in self.scanner.names:
            alone = self._before(term, 3) == "\n"
            return term.stop + 3 if alone and after == [label, "="] else None
        bare = self._before(term) == "\n" and after[0].isdigit() and after[1] == "\n"
        return term.stop + 1 if bare else None

    def links(self, head: Term) -> list[_ChainLink]:
        links: list[_ChainLink] = []
        last = head
        after = head.stop + (self.tokens[head.stop].text in ("at", "as"))
        if self._before(head) in _MAKES and (term := self.scanner.term_at(after, False)):
            return [_ChainLink("verb", term)]
        while not last.is_test and (found := self._joint(last, last is head)):
            joint, at = found
            term = self.scanner.term_at(min(at, self.size), tests=False)
            if term is None:
                break
            if self.tokens[term.stop].text in COMPARATORS and not term.literal:
                term = self.scanner.term_at(at) or term
            if joint != "=" and links and last.literal and not _augments(links[-1].joint):
                break  # "s[0] = 'b' -> 'a'": the arrow leads away from the subject
            if joint in ("->", "verb") and term.names and self._is_subject(term):
                break
            links.append(_ChainLink(joint, term))
            last = term
        return links

    def _is_subject(self, term: Term) -> bool:
        return isinstance(term.node, ast.Name | ast.Subscript) and bool(self._joint(term, False))

    def _truth(self, term: Term) -> tuple[bool, int] | None:
        """What the words after a test say of it, and the offset where they end."""
        at = term.stop
        while self.tokens[at].kind == "arrow" or self.tokens[at].text in (":", "(", "is"):
            restated = self.scanner.term_at(at + 1)
            if restated is None or not restated.is_test:
                break
            at = restated.stop
        if match := _TRUTH.match(self._ahead(at)):
            return bool(match["yes"]), self.tokens[at + match[0].count(" ") - 1].end
        return None

    def claims(self, head: Term, links: list[_ChainLink]) -> Iterator[Claim]:
        start = self.tokens[head.first].start
        if head.is_test:
            yield from self._test_claims(head, start)
            return
        if not links:
            return
        terms = [head, *(link.term for link in links)]
        if not self._ends_cleanly(links[-1]):
            terms.pop()
        if not self._starts_cleanly(head, links[0].joint):
            terms[0] = Term("?", None, frozenset(), head.first, head.stop)
        yield from self._sums(terms, links)
        if (value := terms[-1]).literal:
            yield from self._value_claims(terms, links[0].joint, self.tokens[value.stop - 1].end)

    def _test_claims(self, head: Term, start: int) -> Iterator[Claim]:
        if not self._starts_cleanly(head, "="):
            return
        truth = self._truth(head)
        if truth is None and self._before(head) in _BECAUSE and self.tokens[head.stop].text == ",":
            truth = True, self.tokens[head.stop - 1].end
        if truth and not (truth[0] or head.names) and self._names_the_condition(head, truth[1]):
            return  # "3 != 9, so the condition is false" denies the program's test, not this one
        if truth is not None:
            yield Claim("condition", head.source, str(truth[0]), start, truth[1])

    def _names_the_condition(self, head: Term, end: int) -> bool:
        following = self.tokens[head.stop : head.stop + 8]
        return any(token.text == "condition" and token.end <= end for token in following)

    def _starts_cleanly(self, head: Term, joint: str) -> bool:
        before = self.tokens[head.first - 1]
        if head.first and before.kind == "operator" and before.text != "|":
            return False
        if self.tokens[head.first].text == "+":
            return False  # the tail of a longer sum
        if before.text in ("and", "or") and head.is_test:
            return False  # the truth that follows may be that of the whole
        if before.text == "of" and self._before(head, 2) == "value":
            return True
        if before.text == "to" and joint == "=" and self.tokens[head.first - 2].kind == "word":
            return True
        if before.text == "index" and joint == "=" and head.names:
            return True
        if joint == "verb" and before.text in ("at", "with", "for") and head.names:
            return False
        return before.text not in _GOVERNS and before.kind != "number"

    def _ends_cleanly(self, link: _ChainLink) -> bool:
        after, further = self.tokens[link.term.stop : link.term.stop + 2]
        if after.text == "to" and further.text in ("get", "give", "obtain"):
            return True
        if after.text in _QUALIFIES or after.kind in ("string", "number"):
            return False
        in_units = after.kind == "word" and after.text not in _MAY_FOLLOW and further.text == "*"
        if in_units or further.text == "carry":
            return False
        if after.text in (",", "and") and further.kind in ("number", "string"):
            listed = self.scanner.term_at(link.term.stop + 1)
            return listed is not None and not listed.literal  # "i = 1, 2, 3" gives no one value
        return link.joint == "=" or after.kind != "word" or after.text in _MAY_FOLLOW

    def _sums(self, terms: list[Term], links: list[_ChainLink]) -> Iterator[Claim]:
        """Each step from one expression with no variables to the next."""
        for (left, right), link in zip(pairwise(terms), links, strict=False):
            if link.joint != "=" and not right.literal and len(left.source) > 2 * len(right.source):
                continue  # an arrow to one part of the sum, which is worked out first
            if _augments(links[0].joint) and right is terms[-1] and left is terms[1]:
                continue  # "total += 3 - 1 = 17" may give the new total
            if " % " in right.source and " % " not in left.source:
                continue  # equal only under the modulus
            if left.node and right.node and not (left.names or right.names or left.literal):
                start, end = self.tokens[left.first].start, self.tokens[right.stop - 1].end
                yield Claim("value", left.source, right.source, start, end)

    def _value_claims(self, terms: list[Term], joint: str, end: int) -> Iterator[Claim]:
        head, *middle, value = terms if len(terms) > 1 else terms * 2
        start = self.tokens[head.first].start
        if _augments(joint):
            # "total += x = 12" gives the new total, but "total += n - j = 6" what is added.
            if middle and head.node and head.names:
                others = (middle[0].source,) if middle[0].node and not middle[0].literal else ()
                yield Claim("value", head.source, value.source, start, end, others)
        elif head.node and head.names:
            yield Claim("value", _changed_by(head.node) or head.source, value.source, start, end)
        elif inner := next((term for term in middle if term.node and term.names), None):
            yield Claim("value", inner.source, value.source, self.tokens[inner.first].start, end)


def _augments(joint: str) -> bool:
    return joint.endswith("=") and joint != "="


def _changed_by(node: ast.expr) -> str | None:
    """`xs.append(3) gives [1, 3]` speaks of `xs`."""
    match node:
        case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _MUTATORS:
            return ast.unparse(owner)
    return None
