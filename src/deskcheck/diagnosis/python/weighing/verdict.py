"""Turns the evidence into one diagnosis, and says plainly whether it is verified or inferred."""

from dataclasses import replace

from deskcheck.diagnosis.python.evidence.ending import result_fact
from deskcheck.diagnosis.python.evidence.findings import Finding
from deskcheck.diagnosis.python.evidence.inquiry import Inquiry
from deskcheck.diagnosis.python.reading.claims import shortened
from deskcheck.diagnosis.python.weighing.features import features
from deskcheck.diagnosis.python.weighing.inference import fitted_weights, probabilities, reasons
from deskcheck.diagnosis.records import Diagnosis, Method, unknown

_CONFIDENCE: dict[Method, float] = {"alignment": 0.9, "claim": 0.7, "counterfactual": 0.6}
_MOST_IF_INFERRED = 0.5
_LEAST_REASONING_CHARS = 200


def verdict(inquiry: Inquiry) -> Diagnosis:
    if settled := without_weights(inquiry):
        return settled
    traits, weights, first = features(inquiry), fitted_weights(), inquiry.first
    chances = probabilities(traits, weights)
    category = max(chances, key=chances.__getitem__)
    if first and first.category == category:
        return replace(_verified(first), confidence=round(max(chances[category], 0.5), 2))
    grounds = ", ".join(reasons(category, traits, weights)).replace("_", " ") or "base rates"
    caveat = f"The category is inferred, not verified, from: {grounds}."
    confidence = round(min(chances[category], _MOST_IF_INFERRED), 2)
    if first is None:
        assert inquiry.answer is not None
        said = (
            f"The model answered {shortened(inquiry.answer.text)}, but {result_fact(inquiry.run)}."
        )
        evidence = f"{said} No claim that could be checked is wrong. {caveat}"
        return Diagnosis(category, evidence, method="inferred", confidence=confidence)
    later = next((one for one in inquiry.findings if one.firm and one.category == category), None)
    return replace(
        _verified(first),
        category=category,
        subcategory=later.subcategory if later else None,
        evidence=" ".join([first.evidence, *([later.evidence] if later else []), caveat]),
        method="inferred",
        confidence=confidence,
    )


def without_weights(inquiry: Inquiry) -> Diagnosis | None:
    """The diagnosis where one finding settles it, or where there is nothing to go on."""
    first, answer = inquiry.first, inquiry.answer
    if first is not None:
        return _verified(first) if answer is None or _is_conclusive(inquiry, first) else None
    if answer is None:
        return unknown("No answer was found, and no claim that could be checked is wrong.")
    told = inquiry.checker.prose.text[: answer.start]
    about_the_code = any(name in told for name in inquiry.run.source.names if len(name) > 2)
    if len(told) < _LEAST_REASONING_CHARS or not (inquiry.checker.checks or about_the_code):
        said = f"The model answered {shortened(answer.text)}, but {result_fact(inquiry.run)}."
        return unknown(
            f"{said} No claim that could be checked is wrong, and no small change explains it."
        )
    return None


def _is_conclusive(inquiry: Inquiry, first: Finding) -> bool:
    """In a long run told loosely, the first false claim is often not the one that mattered."""
    if first.method == "alignment" or first.kind in ("exception", "misreport"):
        return True
    if first.kind == "sum" and any(one.kind == "missed_exit" for one in inquiry.findings):
        return False  # with the sum right, it would still have passed over the last iteration
    return inquiry.run.is_short


def _verified(finding: Finding) -> Diagnosis:
    statement = finding.statement
    kind = statement.kind if statement else None
    return Diagnosis(
        finding.category,
        finding.evidence,
        finding.subcategory,
        statement.line if statement else None,
        "print" if finding.category == "misreporting" else kind,
        finding.method,
        _CONFIDENCE[finding.method],
        finding.span,
        finding.step,
        finding.correction,
        finding.true_value,
    )
