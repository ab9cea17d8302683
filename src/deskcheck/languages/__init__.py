"""What is known of each programming language: its syntax and values, and how a call is run."""

import re
from pathlib import Path

from deskcheck.languages.language import Language, Prediction, Unreadable, outcome_text
from deskcheck.records import Program
from deskcheck.registry import Registry

__all__ = [
    "LANGUAGES",
    "Language",
    "Prediction",
    "Unreadable",
    "language_called",
    "language_in_name",
    "language_of",
    "outcome_text",
]

LANGUAGES: Registry[Language] = Registry(
    "language",
    "deskcheck.languages",
    "LANGUAGE",
    {
        "python": "deskcheck.languages.python.language:LANGUAGE",
        "javascript": "deskcheck.languages.javascript:LANGUAGE",
        "java": "deskcheck.languages.java:LANGUAGE",
        "cpp": "deskcheck.languages.cpp:LANGUAGE",
        "rust": "deskcheck.languages.rust:LANGUAGE",
        "vm": "deskcheck.languages.vm.language:LANGUAGE",
    },
    Language,
)


def language_of(program: Program) -> Language:
    return LANGUAGES[program.language]


def language_called(word: str) -> str | None:
    """The language that a data set means by a word such as `C++`, `js` or `Python 3`."""
    word = re.sub(r"\A\.|[ \d.]+\Z", "", word.strip().lower())
    if word in LANGUAGES.built_in:
        return word
    return next((name for name in LANGUAGES.built_in if word in LANGUAGES[name].also_called), None)


def language_in_name(path: Path) -> str | None:
    """The language that a file such as `humaneval_js.jsonl.gz` is named for."""
    named = {language_called(word) for word in re.findall(r"[a-zA-Z+]+", path.name)} - {None}
    return named.pop() if len(named) == 1 else None
