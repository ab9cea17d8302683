"""Gives variables names that suggest another type or role, and inner functions another job."""

from random import Random

from deskcheck.languages.python.rewrites.renaming import is_function, renamable, renamed
from deskcheck.languages.python.rewrites.rewrite import Rewrite
from deskcheck.languages.python.rewrites.source import FreshNames, RewriteTarget

_SUGGESTING = {
    "int": ("max_length", "word_count", "last_index", "running_total", "offset", "smallest"),
    "str": ("prefix", "reversed_text", "separator", "upper_name", "first_char", "file_name"),
    "list": ("sorted_values", "unique_items", "even_numbers", "empty_list", "digits", "pairs"),
    "dict": ("lookup_table", "counts_by_key", "cache", "frequencies", "index_of", "settings"),
    "bool": ("is_sorted", "is_empty", "has_duplicates", "found", "is_valid", "should_stop"),
}
_ALIKE = {"float": "int", "tuple": "list"}
_JOBS = ("sort_descending", "remove_duplicates", "is_palindrome", "count_vowels", "parse_date")


def apply(source: RewriteTarget, random: Random) -> str:
    fresh = FreshNames(source)
    names = {}
    for old, variables in renamable(source).items():
        known = [source.types.of_variable(variable) or "" for variable in variables]
        fitting = {_ALIKE.get(kind, kind) for kind in known}
        wrong = [name for kind, some in _SUGGESTING.items() if kind not in fitting for name in some]
        wishes = _JOBS if is_function(variables) else wrong or _SUGGESTING["bool"]
        names[old] = fresh.take(*random.sample(wishes, len(wishes)))
    return renamed(source, names)


REWRITE = Rewrite(apply, structural=False)
