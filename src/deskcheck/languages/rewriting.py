"""What the rewrites of every language share: their proof, and the words that they plant."""

from collections.abc import Collection, Sequence

from deskcheck.languages.language import outcome_text
from deskcheck.records import Case, Exclusion, Program
from deskcheck.sandbox.protocol import Outcome

UNCHANGED = "the rewrite changes nothing"
DIFFERS = "the rewrite changes an outcome"
UNFINISHED = "the rewritten program gives no outcome"
UNPROVABLE = "there is no input to prove the rewrite on"

FLAGS = ("strict", "normalise", "use_fallback", "legacy_mode", "needs_reset")
JOBS = ("sort_descending", "remove_duplicates", "is_palindrome", "count_vowels", "parse_date")
_SUGGESTING = {
    "int": ("max_length", "word_count", "last_index", "running_total", "offset", "smallest"),
    "str": ("prefix", "reversed_text", "separator", "upper_name", "first_char", "file_name"),
    "list": ("sorted_values", "unique_items", "even_numbers", "empty_list", "digits", "pairs"),
    "dict": ("lookup_table", "counts_by_key", "cache", "frequencies", "index_of", "settings"),
    "bool": ("is_sorted", "is_empty", "has_duplicates", "found", "is_valid", "should_stop"),
}
_ALIKE = {"float": "int", "tuple": "list", "string": "str", "char": "str", "map": "dict"}


def misleading_names(kinds: Collection[str]) -> Sequence[str]:
    """Names for a variable that suggest none of its kinds of value."""
    fitting = {_ALIKE.get(kind, kind) for kind in kinds}
    wrong = [name for kind, some in _SUGGESTING.items() if kind not in fitting for name in some]
    return wrong or _SUGGESTING["bool"]


def checked(
    draft: Program, cases: Sequence[Case], outcomes: Sequence[Outcome]
) -> Program | Exclusion:
    """The rewritten program, if its `outcomes` are those of the original's cases."""
    for case, outcome in zip(cases, outcomes, strict=True):
        if outcome.excluded:
            return Exclusion(draft.problem, UNFINISHED, outcome.excluded, draft.variant, case.input)
        if not _same(outcome, case.outcome):
            got, wanted = outcome_text(outcome), outcome_text(case.outcome)
            detail = f"it gives {got:.200}; the original gives {wanted:.200}"
            return Exclusion(draft.problem, DIFFERS, detail, draft.variant, case.input)
    return draft


def _same(ours: Outcome, theirs: Outcome) -> bool:
    # By text, not by `==`: 1 for True, or a float within the tolerance, is another program.
    return (ours.value, ours.raises, ours.phase) == (theirs.value, theirs.raises, theirs.phase)
