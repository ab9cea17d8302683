"""Makes inputs for a program in any language, seeded and with no model."""

from deskcheck.languages.inputs.mutated import mutated_cases
from deskcheck.languages.inputs.raising import Pair, best_match, raising_pairs
from deskcheck.languages.inputs.tiers import Tiers, edge_cases, regular_cases

__all__ = [
    "Pair",
    "Tiers",
    "best_match",
    "edge_cases",
    "mutated_cases",
    "raising_pairs",
    "regular_cases",
]
