"""The rules that hold for every study's answers."""

import re
from dataclasses import replace
from typing import Any

from deskcheck.grading import run_on
from deskcheck.grading.predictions import Call
from deskcheck.grading.reader import tagged
from deskcheck.grading.restating import was_said
from deskcheck.grading.thinking import split_thinking
from deskcheck.records import USUAL, Grade, Question, Reading, Response, Turn, Verdict
from deskcheck.sandbox.protocol import Execute
from deskcheck.studies.study import Study
from deskcheck.studies.tools import without_calls, without_tools
from deskcheck.studies.tools.measures import use_of_tools

READER_VERSION = 8
"""Raise it when the shared reader or comparison changes: stored responses are graded again."""


def grader_version(study: Study[Any]) -> int:
    return READER_VERSION + study.judge_version


def grade(
    study: Study[Any],
    question: Question,
    response: Response,
    execute: Execute,
    reading: Reading = USUAL,
) -> Grade:
    if response.finish == "failed":
        return Grade(Verdict.FAILED)
    if question.tools:
        plain, said = without_tools(question), without_calls(response)
        given = grade(study, plain, said, execute, reading)

        def is_right(answer: str) -> bool:
            turn = Turn("", "", f"[ANSWER]{answer}[/ANSWER]")
            return study.judge(plain, Response((turn,)), execute).verdict is Verdict.CORRECT

        used = use_of_tools(question, response, given, is_right)
        return replace(given, details={**given.details, "tools": used})
    if response.finish == "length":
        if question.interactive and len(response.turns) > 1:
            # What the earlier turns showed still stands.
            earlier = replace(response, turns=response.turns[:-1], finish="stop")
            return Grade(Verdict.TRUNCATED, details=study.judge(question, earlier, execute).details)
        return Grade(Verdict.TRUNCATED)

    def graded(text: str, rule: str | None = None) -> Grade:
        turns = (*response.turns[:-1], replace(response.turns[-1], text=text))
        found = study.judge(question, replace(response, turns=turns), execute)
        if found.verdict is Verdict.UNPARSED:
            return replace(found, read_by=None)
        # A study with a reader of its own names no rule.
        rule = rule or found.read_by or ("bare" if tagged(text) is None else "tags")
        return replace(found, read_by=rule)

    # A stored response may hold thinking whose markers were not known when it was stored.
    text = split_thinking(response.text)[1]
    held = _matched(reading.answer_pattern, text, question) if reading.answer_pattern else None
    if held is not None:
        # As GLM's box: every study reads it as it does the tags, and a string needs no quotes.
        first = graded(f"<|begin_of_box|>{held}<|end_of_box|>", "pattern")
    else:
        first = graded(text)
    if first.verdict is not Verdict.UNPARSED or not reading.restate:
        return first
    if response.restatement is None:
        return Grade(Verdict.FAILED) if response.error else first
    again = graded(response.restatement, "restate")
    if not (again.read_by and was_said(again.answer or "", text, question.case.program)):
        again = first
    return replace(again, details={**again.details, "restatement": response.restatement})


def _matched(pattern: str, text: str, question: Question) -> str | None:
    """What the last match holds, short of any question that the model goes on to make up."""
    matches = list(re.finditer(pattern, text))
    if len(matches) > 1:
        signs = run_on.signs(text, Call.of(question.case))
        # A script may print what looks like a sign, and an echoed prompt has some of its own.
        for sign in signs:
            if sign.kind == "hint" or sign.start < matches[0].end():
                continue
            if sign.echo_ends > sign.end:
                break
            if not any(match.start() <= sign.start < match.end() for match in matches):
                matches = [match for match in matches if match.start() < sign.start]
                break
    if not matches:
        return None
    return next((group for group in matches[-1].groups() if group is not None), "")
