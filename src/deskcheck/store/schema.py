"""The tables. A new table or column needs only its line here: a file that lacks a column reads as
NULL, or as the column's default. Any other change needs a new `location.FORMAT` and a migration.

A plan is the questions that one study makes of one data set. It is one file of `questions`, named
by the plan's id, so it is there whole or not at all. A run lists plans and models. Responses and
grades belong to no run: any run that holds the same question for the same model shares them.
"""

import pyarrow as pa

_TEXT = pa.string()
_JSON = pa.string()
_TIME = pa.timestamp("us", tz="UTC")

# By column, in every table. It also stands for a NULL that a writer gives.
DEFAULTS = {"reading": "", "language": "python"}

# What a reply took. A response holds the sums over its turns.
USAGE = {
    "prompt_tokens": pa.int64(),
    "completion_tokens": pa.int64(),
    "seconds": pa.float64(),
    "thinking_tokens": pa.int64(),  # among the completion's
    "cached_tokens": pa.int64(),  # among the prompt's
    "estimated": pa.bool_(),
    "batched": pa.bool_(),
    "cost": pa.float64(),  # as the vendor reported it, or listed it on that day
    "omitted": pa.list_(_TEXT),  # defaults of ours that the model did not take
}
# A request of a dialogue: the first `kept` messages so far, and then `messages`.
_REQUEST = {
    "model_id": _TEXT,
    "prompt_id": _TEXT,
    "sample_index": pa.int32(),
    "serial": pa.int64(),
    "attempt": _TEXT,
    "after": pa.int64(),  # the serial of the turn before
    "kept": pa.int32(),
    "messages": _JSON,
    "by_tags": pa.bool_(),  # tools were offered through text tags
    "restates": pa.bool_(),
}

TABLES: dict[str, pa.Schema] = {
    "questions": pa.schema(
        {
            "plan": _TEXT,
            "position": pa.int64(),
            "question_id": _TEXT,
            "prompt_id": _TEXT,  # shared by questions that send the model the same thing
            "task": _TEXT,
            "style": _TEXT,
            "problem": _TEXT,
            "family": _TEXT,
            "variant": _TEXT,
            "code": _TEXT,
            "entry_point": _TEXT,
            "input": _TEXT,
            "input_kind": _TEXT,
            "prompt": _TEXT,
            "expected": _TEXT,
            "raises": _TEXT,
            "value": _TEXT,
            "parents": pa.list_(_TEXT),
            "atol": pa.float64(),
            "details": _JSON,
            "dialogue": _JSON,  # the messages before `prompt`, and how it goes on; NULL if neither
            "language": _TEXT,
            "setup": _TEXT,
            "environment": _TEXT,
            "metadata": _JSON,
            "call_id": _TEXT,  # the same for a call with the same values in any language
            "echoes": pa.list_(pa.int32()),  # the positions of the arguments that equal the answer
        }
    ),
    "exclusions": pa.schema(
        {
            "plan": _TEXT,
            "problem": _TEXT,
            "variant": _TEXT,
            "input": _TEXT,
            "reason": _TEXT,
            "detail": _TEXT,
        }
    ),
    "responses": pa.schema(
        {
            "model_id": _TEXT,
            "prompt_id": _TEXT,
            "sample_index": pa.int32(),
            "serial": pa.int64(),  # names this row; of two answers to one prompt, the later counts
            "attempt": _TEXT,
            "reasoning": _TEXT,
            "response": _TEXT,
            "last_prompt": _TEXT,  # NULL unless there were several turns
            "earlier_turns": _JSON,
            "finish": _TEXT,
            "error": _TEXT,
            "finish_reason": _TEXT,  # the server's own word
            "served_model": _TEXT,  # the name that the server reported
            "restatement": _TEXT,  # the reply to `restate`'s further turn
            **USAGE,
        }
    ),
    # Each paid reply that did not complete a response. `messages` ends with it or, for a reply that
    # broke off or was of no use, is NULL. A dialogue with no later response goes on from its turns.
    "turns": pa.schema(
        {**_REQUEST, "finish": _TEXT, "finish_reason": _TEXT, "served_model": _TEXT, **USAGE}
    ),
    # A file for each batch, named by it and written before the vendor hears of it.
    "batch_lines": pa.schema({"batch": _TEXT, **_REQUEST, "characters": pa.int64()}),
    # A row before a batch is submitted, one once the vendor has named it, and one at its end.
    "batches": pa.schema(
        {
            "run": _TEXT,
            "time": _TIME,
            "batch": _TEXT,
            "model_id": _TEXT,
            "state": _TEXT,  # prepared, submitted, missed (by the vendor) or collected
            "lines": pa.int32(),
            "most_cost": pa.float64(),
            "vendor_id": _TEXT,
        }
    ),
    # Under a `cost_budget`, what an attempt is to be charged if this is its last row.
    "spending": pa.schema({"run": _TEXT, "time": _TIME, "attempt": _TEXT, "cost": pa.float64()}),
    "grades": pa.schema(
        {
            "model_id": _TEXT,
            "question_id": _TEXT,
            "sample_index": pa.int32(),
            "serial": pa.int64(),  # of the response
            "grader": pa.int32(),
            "verdict": _TEXT,
            "answer": _TEXT,
            "exact": pa.bool_(),
            "details": _JSON,
            "reading": _TEXT,  # names the settings that it was read with; empty for the defaults
            "read_by": _TEXT,  # the rule that read the answer
            "strict": pa.bool_(),  # correct, marked and evaluated
            "met_limits": _TEXT,  # names the sandbox's limits, if one of them was met
            # Copied from the response, so that no metric has to read the largest table.
            "prompt_tokens": pa.int64(),
            "completion_tokens": pa.int64(),
            "reasoning_chars": pa.int64(),
            "seconds": pa.float64(),
            "thinking_tokens": pa.int64(),
            "estimated": pa.bool_(),
        }
    ),
    # The responses that a run was told to ask again. Each counts until a later one is there.
    "retakes": pa.schema({"run": _TEXT, "time": _TIME, "model_id": _TEXT, "serial": pa.int64()}),
    "diagnoses": pa.schema(
        {
            "model_id": _TEXT,
            "question_id": _TEXT,
            "sample_index": pa.int32(),
            "serial": pa.int64(),
            "answer": _TEXT,
            "diagnoser": pa.int32(),
            "category": _TEXT,
            "subcategory": _TEXT,
            "line": pa.int32(),
            "statement_kind": _TEXT,
            "evidence": _TEXT,
            "method": _TEXT,
            "confidence": pa.float64(),
            "span_start": pa.int64(),
            "span_end": pa.int64(),
            "step": pa.int64(),
            "correction": _TEXT,
            "true_value": _TEXT,
            "met_limits": _TEXT,  # as in `grades`
            "explains": pa.bool_(),
            "reader_id": _TEXT,  # the model whose claims were checked; NULL for our rules alone
            "reader_serial": pa.int64(),  # of the latest of its replies
        }
    ),
    # What a person says of a wrong answer. Of the category and of the line, the last word counts.
    "reviews": pa.schema(
        {
            "model_id": _TEXT,
            "question_id": _TEXT,
            "sample_index": pa.int32(),
            "serial": pa.int64(),
            "reviewer": _TEXT,
            "time": _TIME,
            "category": _TEXT,  # NULL if they gave no word on it
            "placed": pa.bool_(),  # whether they gave one on the line, if only `none`
            "line": pa.int32(),
            "statement_kind": _TEXT,
            "note": _TEXT,
        }
    ),
    # A row for each step. Like responses, traces belong to no run.
    "traces": pa.schema(
        {
            "case_id": _TEXT,
            "step_limit": pa.int64(),
            "complete": pa.bool_(),
            "step": pa.int32(),  # NULL in the one row of a trace that has no steps
            "event": _TEXT,
            "line": pa.int32(),
            "statement_kind": _TEXT,
            "function": _TEXT,
            "frame": pa.int32(),
            "depth": pa.int32(),
            "branch": pa.bool_(),
            "iteration": pa.int32(),
            "value": _TEXT,
            "changed": pa.list_(_TEXT),
            "variables": pa.map_(_TEXT, _TEXT),
        }
    ),
    # What can be measured of a program without running it. NULL where radon cannot read it.
    "programs": pa.schema(
        {
            "program_id": _TEXT,  # the MD5 of its code
            "lines": pa.int32(),
            "cyclomatic_complexity": pa.int32(),
            "halstead_volume": pa.float64(),
            "halstead_difficulty": pa.float64(),
            "halstead_effort": pa.float64(),
            "maintainability_index": pa.float64(),
            "files": pa.int32(),
        }
    ),
    "case_steps": pa.schema({"case_id": _TEXT, "steps": pa.int64(), "call_depth": pa.int32()}),
    # A row when an attempt at a run starts, and another when it ends.
    "runs": pa.schema(
        {
            "run": _TEXT,
            "attempt": _TEXT,
            "name": _TEXT,
            "status": _TEXT,
            "time": _TIME,
            "sweep": _JSON,
            "deskcheck_version": _TEXT,
            "python_version": _TEXT,
            "sandbox": _TEXT,
            "plans": pa.int32(),  # how many it is to list, without those of later stages
        }
    ),
    "run_models": pa.schema(
        {
            "run": _TEXT,
            "time": _TIME,
            "model": _TEXT,
            "model_id": _TEXT,
            "samples": pa.int32(),
            "identity": _JSON,
            "engine": _TEXT,
            "engine_version": _TEXT,
            "revision": _TEXT,
            "prompt_price": pa.float64(),
            "completion_price": pa.float64(),
            "cached_price": pa.float64(),
            "reading": _TEXT,  # the run counts only the grades of this reading
            "reader_id": _TEXT,  # of its diagnoses: empty for none, NULL if the attempt made none
            "step": pa.int64(),  # of training. With one, `model` is NAME@STEP
            "tags": pa.list_(_TEXT),
            "baseline": _TEXT,  # the `model` that `history` pairs its series with
        }
    ),
    "run_plans": pa.schema(
        {
            "run": _TEXT,
            "time": _TIME,
            "dataset": _TEXT,
            "study": _TEXT,
            "plan": _TEXT,
            "about": _TEXT,  # NULL, or the model whose answers a later stage's plan follows up
        }
    ),
    # A row for each model, now and then while a driver lives. Its figures count from `since`.
    "progress": pa.schema(
        {
            "run": _TEXT,
            "time": _TIME,
            "attempt": _TEXT,
            "since": _TIME,
            "host": _TEXT,
            "pid": pa.int64(),
            "model": _TEXT,
            "done": pa.int64(),  # requests, with those that earlier attempts stored
            "failed": pa.int64(),
            "known": pa.int64(),
            "plans_left": pa.int32(),
            "seconds_left": pa.float64(),  # of the whole run
            "replicas": pa.int32(),
            "loads": pa.int32(),
            "loading_seconds": pa.float64(),
            "working_seconds": pa.float64(),
            "idle_seconds": pa.float64(),
        }
    ),
}

# What a plan lacks through an error of ours or a plugin's. A plan with such a file is not reused.
TABLES["faults"] = TABLES["exclusions"]

# The rest is derived from the tables above, to make the views fast; `settling.py` writes it.
TABLES["settled"] = pa.schema(
    {
        "copy": _TEXT,  # the file's name
        "number": pa.int64(),  # names this row among all copies
        "id": _TEXT,  # in the run for which the copy was made
        **{
            field.name: field.type
            for field in [*TABLES["questions"], *TABLES["grades"]]
            if field.name not in ("details", "met_limits", "echoes")
        },
        **dict.fromkeys(("reasoning", "response", "last_prompt", "earlier_turns", "error"), _TEXT),
        **dict.fromkeys(("finish_reason", "served_model"), _TEXT),
        "question_details": _JSON,
        "grade_details": _JSON,
        "perturbed": pa.bool_(),
        "correct": pa.bool_(),
        "weight": pa.float64(),
    }
)
TABLES["settled_ids"] = pa.schema({"ids": _TEXT, "plan": _TEXT, "number": pa.int64(), "id": _TEXT})
TABLES["settlements"] = pa.schema(
    {
        **dict.fromkeys(("run", "model", "stamp", "copy", "ids"), _TEXT),
        "plans": pa.list_(_TEXT),  # that the run had listed by then
    }
)
