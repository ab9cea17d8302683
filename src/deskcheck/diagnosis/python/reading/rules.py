"""Gathers the claims that the rules find, and places each in the run."""

from deskcheck.diagnosis.claims import Claim
from deskcheck.diagnosis.python.reading.chains import chain_claims
from deskcheck.diagnosis.python.reading.entries import place_by_line
from deskcheck.diagnosis.python.reading.focus import place_by_iteration
from deskcheck.diagnosis.python.reading.phrases import phrase_claims
from deskcheck.diagnosis.python.reading.prose import Prose
from deskcheck.diagnosis.python.reading.sizes import size_claims
from deskcheck.diagnosis.python.run import Execution


def read_claims(run: Execution, prose: Prose) -> tuple[list[Claim], bool]:
    """The claims in the order of the text, and whether it goes line by line."""
    found = [
        *chain_claims(prose.text, run.source.names),
        *phrase_claims(prose, run),
        *size_claims(prose.text, run),
    ]
    claims = sorted(set(found), key=lambda one: (one.start, one.end, one.expression, one.kind))
    by_line = place_by_line(run, prose, claims)
    return by_line or place_by_iteration(run, prose, claims), bool(by_line)
