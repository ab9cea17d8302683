"""Python values as text: reading them without running anything, and comparing them."""

from deskcheck.languages.python.values.comparing import same_value
from deskcheck.languages.python.values.outcomes import agrees_with_claim, same_outcome
from deskcheck.languages.python.values.reading import read_value
from deskcheck.languages.python.values.writing import write_value

__all__ = [
    "agrees_with_claim",
    "read_value",
    "same_outcome",
    "same_value",
    "write_value",
]
