"""Rewrites that keep a program's meaning, and the proof, by running, that they did."""

from deskcheck.languages.python.rewrites.proof import proved
from deskcheck.languages.python.rewrites.rewrite import BUILT_IN, REWRITES, Rewrite
from deskcheck.languages.python.rewrites.source import RewriteTarget

__all__ = ["BUILT_IN", "REWRITES", "Rewrite", "RewriteTarget", "proved"]
