"""Several rewrites at once: up to three structural ones, a renaming, and dead code or comments.

It names its parts, so that another package's rewrites cannot change it, and it leaves alone a
program that no structural rewrite fits, so that it is always structural.
"""

from random import Random

from deskcheck.languages.python.rewrites.rewrite import REWRITES, Rewrite
from deskcheck.languages.python.rewrites.source import RewriteTarget

_MOST_STRUCTURAL = 3
# Of each group at most one is used, since the second would undo the first.
_STRUCTURAL = (
    ("swap_operands",),
    ("swap_branches",),
    ("for_to_while",),
    ("comprehension_to_loop", "loop_to_comprehension"),
)
_SUPERFICIAL = (("neutral_names", "misleading_names"), ("dead_code", "misleading_comments"))


def apply(source: RewriteTarget, random: Random) -> str:
    applied = 0
    for group in random.sample(_STRUCTURAL, len(_STRUCTURAL)):
        if applied < _MOST_STRUCTURAL and (changed := _one_of(group, source, random)):
            source, applied = changed, applied + 1
    if applied:
        for names in _SUPERFICIAL:
            source = _one_of(names, source, random) or source
    return source.text


def _one_of(names: tuple[str, ...], source: RewriteTarget, random: Random) -> RewriteTarget | None:
    for name in random.sample(names, len(names)):
        if (text := REWRITES[name].apply(source, random)) != source.text:
            return RewriteTarget(text, source.calls)
    return None


REWRITE = Rewrite(apply, structural=True)
