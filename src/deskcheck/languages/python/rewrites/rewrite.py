"""The one shape that every rewrite has, and the table of them."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from deskcheck.languages.python.rewrites.source import RewriteTarget
from deskcheck.registry import Registry


@dataclass(frozen=True)
class Rewrite:
    apply: Callable[[RewriteTarget, Random], str]
    """The new text, or `source.text` where there is nothing that it can safely change."""

    structural: bool
    """Whether the work is done by other code. New names, comments and dead code are not that."""


BUILT_IN = {
    "neutral_names": "deskcheck.languages.python.rewrites.neutral_names:REWRITE",
    "misleading_names": "deskcheck.languages.python.rewrites.misleading_names:REWRITE",
    "swap_operands": "deskcheck.languages.python.rewrites.swap_operands:REWRITE",
    "swap_branches": "deskcheck.languages.python.rewrites.swap_branches:REWRITE",
    "for_to_while": "deskcheck.languages.python.rewrites.for_to_while:REWRITE",
    "comprehension_to_loop": "deskcheck.languages.python.rewrites.comprehension_to_loop:REWRITE",
    "loop_to_comprehension": "deskcheck.languages.python.rewrites.loop_to_comprehension:REWRITE",
    "dead_code": "deskcheck.languages.python.rewrites.dead_code:REWRITE",
    "misleading_comments": "deskcheck.languages.python.rewrites.misleading_comments:REWRITE",
    "mix": "deskcheck.languages.python.rewrites.mix:REWRITE",
}
REWRITES: Registry[Rewrite] = Registry(
    "rewrite", "deskcheck.rewrites", "REWRITE", BUILT_IN, Rewrite
)
