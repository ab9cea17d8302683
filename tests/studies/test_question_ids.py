"""A study's questions may change only with its version, or stored plans would go stale unseen."""

import pytest

from deskcheck.identity import digest
from deskcheck.pipeline.rows import question_row
from deskcheck.records import Question
from deskcheck.settings import parse
from deskcheck.studies import STUDIES
from deskcheck.studies.output.prompts import Style
from tests.support import problem

CODE = """\
def f(words, limit):
    kept = []
    for word in words:
        if len(word) > limit:
            kept.append(word.upper())
        else:
            kept.append(word[0])
    return kept
"""
PROBLEMS = [problem("words", CODE, "['ab', 'cde', 'f'], 2")]
OPTIONS = {"output": {"styles": list(Style.built_in)}, "vm": {"per_tier": 1}}

# When one of these fails, raise the study's `version` and pin the new ids under it.
PINNED = {
    ("output", 1): (7, "6de2d51179d6"),
    ("input", 1): (1, "db579e17aeda"),
    ("tiers", 2): (12, "44292036f572"),
    ("robustness", 3): (19, "a2de8d281aec"),
    ("exceptions", 3): (12, "93e513cb70eb"),
    ("consistency", 2): (16, "4a5687a58aaf"),
    ("vm", 1): (32, "724938672d65"),
}


@pytest.mark.parametrize("name", sorted({name for name, _ in PINNED}))
def test_a_version_always_makes_the_same_questions(context, name):
    study = STUDIES[name]
    options = parse(study.options, OPTIONS.get(name, {}), name)
    made = study.questions([] if study.generates else PROBLEMS, options, context)
    ids = [question_row(q, "ours", name)["question_id"] for q in made if isinstance(q, Question)]
    assert (len(ids), digest(ids)[:12]) == PINNED.get((name, study.version))
