"""What is known of each programming language: its syntax and values, and how a call is run."""

from deskcheck.languages.language import Language, Prediction, Unreadable, outcome_text
from deskcheck.records import Program
from deskcheck.registry import Registry

__all__ = ["LANGUAGES", "Language", "Prediction", "Unreadable", "language_of", "outcome_text"]

LANGUAGES: Registry[Language] = Registry(
    "language",
    "deskcheck.languages",
    "LANGUAGE",
    {
        "python": "deskcheck.languages.python.language:LANGUAGE",
        "vm": "deskcheck.languages.vm.language:LANGUAGE",
    },
    Language,
)


def language_of(program: Program) -> Language:
    return LANGUAGES[program.language]
