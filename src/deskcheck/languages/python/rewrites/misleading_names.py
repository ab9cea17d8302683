"""Gives variables names that suggest another type or role, and inner functions another job."""

from random import Random

from deskcheck.languages.python.rewrites.renaming import is_function, renamable, renamed
from deskcheck.languages.python.rewrites.rewrite import Rewrite
from deskcheck.languages.python.rewrites.source import FreshNames, RewriteTarget
from deskcheck.languages.rewriting import JOBS, misleading_names


def apply(source: RewriteTarget, random: Random) -> str:
    fresh = FreshNames(source)
    names = {}
    for old, variables in renamable(source).items():
        known = [source.types.of_variable(variable) or "" for variable in variables]
        wishes = JOBS if is_function(variables) else misleading_names(known)
        names[old] = fresh.take(*random.sample(wishes, len(wishes)))
    return renamed(source, names)


REWRITE = Rewrite(apply, structural=False)
