"""The general traits of a reasoning and its findings from which a category is inferred.

None depends on which problem it is, or on which model wrote the text. Each is from 0 to 1.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import groupby

from deskcheck.diagnosis.python.checking.run import Execution
from deskcheck.diagnosis.python.evidence.findings import MISCOUNTED_FROM
from deskcheck.diagnosis.python.evidence.inquiry import Inquiry
from deskcheck.diagnosis.python.likeness import NO_VALUE, likeness, value_of
from deskcheck.diagnosis.python.reading.answers import StatedValue, shown
from deskcheck.diagnosis.records import Category

CUES: dict[Category, tuple[str, ...]] = {
    "computation": (
        *("answer_near", "answer_very_near", "wrong_sum", "list_miscounted"),
        "repeating_input_uncounted",
    ),
    "indexing": (
        *("talk_of_positions", "talk_of_positions_at_the_fault", "wrong_element"),
        *("answer_of_the_right_length", "all_iterations_told"),
    ),
    "control_flow": (
        *("talk_of_conditions_at_end", "talk_of_conditions_at_the_fault", "wrong_test"),
        *("yes_or_no_result", "small_result", "ran_past_the_exit", "right_until_late"),
    ),
    "skipping": (
        *("talk_of_leaping", "talk_of_leaping_at_end", "iterations_broken_off"),
        *("ran_past_the_exit", "while_loop"),
    ),
    "misreporting": ("near_copy", "no_finding"),
    "input_misread": ("input_miscounted", "text_miscounted", "item_miscounted"),
    "native_api": (),
    "hallucination": ("result_out_of_reach", "talk_of_errors_at_end"),
    "lack_of_verification": ("long_run_untold", "far_off_with_no_false_claim", "talk_of_strategy"),
}
"""What may count for each category, besides findings and counterfactuals of that category.

Labelled problems are few. A model free to use any trait for any category learns their accidents,
and so does one that is told what the program is made of.
"""

_TALK = {
    topic: re.compile(words, re.IGNORECASE)
    for topic, words in {
        "leaping": r"skip(?:ping)? ahead|continu\w+ (?:this|the|like|in|with|through)|and so on"
        r"|jump\w* (?:ahead|to iter)|fast.forward|(?:many|several|several more) iterations"
        r"|eventually|tedious",
        "strategy": r"optimal|strateg|greed|insight|intuiti|based on|formula|the problem",
        "positions": r"\bindex\b|\bindices\b|\bpositions?\b|range\(|window",
        "conditions": r"\bcondition|\btrue\b|\bfalse\b",
        "errors": r"error|\bbug|exception|crash",
    }.items()
}
_OF_A_SIZE = frozenset({"input", "input_length", "input_count"})
_OF_A_TEST = frozenset({"test", "branch", "overrun", "comparison", "computed_test"})
_ENDING_CHARS = 1500
_LEAD_CHARS = 400
_COMPARED_ITEMS = 300


class _Traits(dict[str, float]):
    def __missing__(self, name: str) -> float:
        return 0.0


def cues_of(category: Category) -> tuple[str, ...]:
    own = (f"{source}_{category}" for source in ("first_finding", "finding", "counterfactual"))
    return (*own, *CUES[category])


def features(inquiry: Inquiry) -> dict[str, float]:
    """Those that are 0 are left out."""
    traits = _Traits(_findings(inquiry) | _coverage(inquiry) | _talk(inquiry))
    if inquiry.answer:
        traits |= _answer(inquiry.run, inquiry.answer)
    traits |= _combined(traits, inquiry.run)
    return {cue: float(traits[cue]) for one in CUES for cue in cues_of(one) if traits[cue]}


def _combined(has: _Traits, run: Execution) -> dict[str, float]:
    given, miscounted = run.longest_input, has["input_miscounted"]
    repeating = len(given) >= MISCOUNTED_FROM and len(set(map(repr, given))) < len(given) / 4
    untold = _scaled(len(run.steps), 10_000) * (1 - has["true_claims_in_loops"])
    return {
        "text_miscounted": miscounted * isinstance(given, str),
        "list_miscounted": miscounted * (not isinstance(given, str)),
        "repeating_input_uncounted": repeating * (1 - has["size_right"]),
        "far_off_with_no_false_claim": has["no_finding"] * has["answer_far"],
        "long_run_untold": untold * (1 - miscounted) * (1 - has["wrong_sum"]),
        # To pass over the rest of a repeating input is sound, and the fault is then the count.
        "talk_of_leaping": has["talk_of_leaping"] * (1 - miscounted) * (not repeating),
        "while_loop": any(one.loop.kind == "while" for one in run.passes),
    }


def _scaled(count: float, most: float) -> float:
    return min(math.log1p(count) / math.log1p(most), 1.0)


def _findings(inquiry: Inquiry) -> dict[str, float]:
    first, hits = inquiry.first, inquiry.hits
    kinds = {finding.kind for finding in inquiry.findings}
    resized = any(hit.input and hit.subcategory == "counting" for hit in hits)
    return {
        f"first_finding_{first.category}" if first else "no_finding": 1,
        **{f"finding_{finding.category}": 1 for finding in inquiry.findings},
        **{
            f"counterfactual_{category}": count / len(hits)
            for category, count in Counter(hit.category for hit in hits).items()
        },
        "input_miscounted": resized or bool(kinds & _OF_A_SIZE),
        "item_miscounted": "input_count" in kinds,
        "wrong_sum": "sum" in kinds,
        "wrong_element": "element" in kinds,
        "wrong_test": bool(kinds & _OF_A_TEST),
        "ran_past_the_exit": bool(kinds & {"overrun", "missed_exit"}),
    }


def _answer(run: Execution, answer: StatedValue) -> dict[str, float]:
    true, given = value_of(run.outcome.value or ""), answer.value
    if type(true) is int and type(given) is int:
        near = likeness(true, given)
        return {
            "small_result": abs(true) < 1000,
            "result_out_of_reach": abs(true) > 10**15 and near <= 0.99,
            "answer_very_near": near > 0.99,
            "answer_near": near > 0.85,
            "answer_far": near <= 0.85,
            "yes_or_no_result": (true in (-1, 0)) != (given in (-1, 0)),
        }
    found: dict[str, float] = {
        "yes_or_no_result": isinstance(true, bool),
        "result_out_of_reach": given is NO_VALUE and isinstance(true, int | float),
    }
    if isinstance(true, list | tuple) and isinstance(given, list | tuple):
        return found | _items([*map(repr, true)], [*map(repr, given)])
    if isinstance(true, Sequence):
        return found | _items(shown(run.outcome), given if isinstance(given, str) else answer.text)
    return found


def _items(true: Sequence[str], given: Sequence[str]) -> dict[str, float]:
    """An answer that differs only in how often its items repeat is a miscount, not a bad copy."""
    alike = SequenceMatcher(None, true[:_COMPARED_ITEMS], given[:_COMPARED_ITEMS], autojunk=False)
    miscount = [item for item, _ in groupby(true)] == [item for item, _ in groupby(given)]
    return {
        "answer_of_the_right_length": len(true) == len(given),
        "near_copy": not miscount and alike.ratio() > 0.9,
    }


def _coverage(inquiry: Inquiry) -> dict[str, float]:
    """How much of the run the model tells, and tells truly."""
    checker = inquiry.checker
    visited = checker.focus.visited
    outer = [one for one in inquiry.run.passes if one.parent is None]
    right = [check for check in checker.checks if check.holds]
    named = [check for check in right if check.claim.names]
    last = max((check.claim.end for check in named), default=0)
    return {
        "all_iterations_told": sum(one in visited for one in outer) > 0.9 * len(outer),
        "iterations_broken_off": any(
            one.previous in visited and one in visited and one.next and one.next not in visited
            for one in outer
        ),
        "true_claims_in_loops": _scaled(sum(bool(check.placed.passes) for check in named), 100),
        "right_until_late": last / (len(checker.prose.text) + 1),
        "size_right": any(
            check.claim.kind in ("length", "count") or check.claim.subject.startswith("len")
            for check in right
        ),
    }


def _talk(inquiry: Inquiry) -> dict[str, float]:
    """With no false claim, the fault is taken to lie just before the answer."""
    text, first, answer = inquiry.checker.prose.text, inquiry.first, inquiry.answer
    fault = first.span[1] if first and first.span else answer.start if answer else len(text)
    found = {}
    for topic, words in _TALK.items():
        starts = [word.start() for word in words.finditer(text)]
        found[f"talk_of_{topic}"] = _scaled(len(starts) * 3000 / (len(text) + 1000), 20)
        late = sum(start >= len(text) - _ENDING_CHARS for start in starts)
        found[f"talk_of_{topic}_at_end"] = _scaled(late, 5)
        close = sum(fault - _LEAD_CHARS <= start <= fault for start in starts)
        found[f"talk_of_{topic}_at_the_fault"] = _scaled(close, 3)
    return found
