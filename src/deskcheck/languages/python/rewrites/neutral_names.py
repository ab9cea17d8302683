"""Gives variables and inner functions names that say nothing: `v1`, `v2`, `func1`."""

import itertools
from random import Random

from deskcheck.languages.python.rewrites.renaming import is_function, renamable, renamed
from deskcheck.languages.python.rewrites.rewrite import Rewrite
from deskcheck.languages.python.rewrites.source import RewriteTarget


def apply(source: RewriteTarget, random: Random) -> str:
    numbers = {"v": itertools.count(1), "func": itertools.count(1)}
    names = {}
    for old, variables in renamable(source).items():
        stem = "func" if is_function(variables) else "v"
        candidates = (f"{stem}{number}" for number in numbers[stem])
        names[old] = next(name for name in candidates if name not in source.spellings)
    return renamed(source, names)


REWRITE = Rewrite(apply, structural=False)
