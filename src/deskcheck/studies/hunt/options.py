"""What a sweep can set for the hunt."""

from pydantic import Field

from deskcheck.studies.output.prompts import StyleOptions
from deskcheck.studies.rewrite_names import RewriteNames


class Options(StyleOptions):
    budget: int = Field(default=40, ge=5, le=1000)
    rewrites: RewriteNames = ("misleading_names", "misleading_comments", "dead_code", "mix")
