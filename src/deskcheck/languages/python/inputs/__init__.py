"""Makes inputs for a program, seeded and with no model."""

from deskcheck.languages.python.inputs.mutated import mutated_cases
from deskcheck.languages.python.inputs.raising import Pair, raising_pairs
from deskcheck.languages.python.inputs.tiers import Tiers, edge_cases, regular_cases

__all__ = [
    "Pair",
    "Tiers",
    "edge_cases",
    "mutated_cases",
    "raising_pairs",
    "regular_cases",
]
