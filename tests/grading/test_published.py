"""CodeMind's 1,600 real responses, beside the verdicts that were published for them."""

import gzip
import json
import re

import pytest

from tests.grading.support import graded

MARKER = "<<<Output>>>"
PATTERN = rf"{MARKER}\s*(.*)"


@pytest.fixture(scope="module")
def responses(shared):
    lines = (shared / "data/cruxeval/cruxeval.jsonl").read_text().splitlines()
    problems = {row["id"]: row for row in map(json.loads, lines)}
    with gzip.open(shared / "data/codemind/responses.jsonl.gz") as file:
        rows = [problems[row["id"]] | row for row in map(json.loads, file)]
    for row in rows:
        call = {"code": row["code"], "input": row["input"]}
        row["grade"] = graded(row["response"], row["output"], pattern=PATTERN, **call)
    return rows


def test_nearly_all_verdicts_are_the_published_ones_and_the_rest_have_a_reason(responses):
    differ = [r for r in responses if (r["grade"].verdict == "correct") != r["published_correct"]]
    assert len(responses) == 1600
    assert len(differ) <= 0.04 * len(responses)

    def loosely(text):  # as the published verdicts compare
        return re.sub(r"""[\s'"]""", "", text)

    for row in differ:
        said = re.findall(PATTERN, row["response"])[-1].replace("[END-OF-RESPONSE]", "")
        alike = loosely(said) == loosely(row["output"])
        assert alike == row["published_correct"], row["id"]


def test_with_its_marked_answer_cut_off_a_response_is_read_from_its_words(responses):
    verdicts = []
    for row in responses:
        if row["grade"].read_by == "pattern":
            words, marked = row["response"].rpartition(MARKER)[0], row["grade"].answer
            verdicts.append(graded(words, marked, code=row["code"], input=row["input"]).verdict)
    assert verdicts.count("correct") > 0.8 * len(verdicts)
    assert verdicts.count("wrong") < 0.02 * len(verdicts)


def test_real_working_never_hides_the_tagged_answer_that_follows_it(shared, responses):
    with gzip.open(shared / "data/reasoning-errors/labelled_dev.jsonl.gz") as file:
        workings = [(row["trace"], {"code": row["code"]}) for row in map(json.loads, file)]
    workings += [(r["response"], {"code": r["code"], "input": r["input"]}) for r in responses]
    for working, call in workings:
        grade = graded(f"{working}\n\n[ANSWER]'last'[/ANSWER]", "'last'", **call)
        assert grade.strict, working[-300:]
