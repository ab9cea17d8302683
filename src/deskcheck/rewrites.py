"""A released import path. New code imports from `deskcheck.plugins`."""

from deskcheck.languages.python.rewrites import Rewrite

__all__ = ["Rewrite"]
