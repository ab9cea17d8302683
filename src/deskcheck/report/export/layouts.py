"""The rows of the `questions` view, in the columns that each trainer reads."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from deskcheck.errors import Unusable
from deskcheck.pipeline.answer_keys import read_answer_key
from deskcheck.records import Row
from deskcheck.sandbox.protocol import Execute, Map
from deskcheck.studies.worked import worked_answer

_TEXT = pa.string()
_CHAT = pa.list_(pa.struct({"role": _TEXT, "content": _TEXT}))
_DIFFICULTY = {"steps": pa.int64(), "depth": pa.int32(), "tier": _TEXT}
# TRL hands every column to the reward function as a keyword, and gives a meaning to `messages`,
# `completion`, `label`, `tools`, `image` and `environment`. So we name each column that we keep.
_FACTS = {
    **dict.fromkeys(("question_id", "dataset", "study", "task", "style"), _TEXT),
    **dict.fromkeys(("problem", "family", "variant", "expected"), _TEXT),
    **_DIFFICULTY,
}


@dataclass(frozen=True)
class RowLayout:
    use: str  # for the card
    columns: Mapping[str, pa.DataType] | None = None  # None for those of the view
    shaped: Callable[[Row, int], Row] = lambda row, position: row
    meanings: Mapping[str, str] | None = None  # of the columns that the view lacks


def _prompted(row: Row, position: int) -> Row:
    return {**row, "prompt": row["messages"]}


def _for_verl(row: Row, position: int) -> Row:
    return {
        **_prompted(row, position),
        "data_source": f"deskcheck/{row['dataset']}/{row['task']}",
        "ability": "code_reasoning",
        "reward_model": {"style": "rule", "ground_truth": row["answer_key"]},
        "extra_info": {"index": position, **{name: row[name] for name in _FACTS}},
    }


_PROMPT = {"prompt": "The request, as chat messages."}
LAYOUTS = {
    "hf": RowLayout(
        "Send a model `messages`, and then each of `follow_ups`. `deskcheck.grade(response, row)` "
        "grades one response. `deskcheck score` takes rows of `question_id` and `response` into a "
        "store that holds these questions."
    ),
    "trl": RowLayout(
        "For TRL's `GRPOTrainer`, with `deskcheck.rewards.trl_reward` as the reward function.",
        {"prompt": _CHAT, "answer_key": _TEXT, **_FACTS},
        _prompted,
        _PROMPT,
    ),
    "verl": RowLayout(
        "For verl, with `deskcheck.rewards.compute_score` as the reward function.",
        {
            "data_source": _TEXT,
            "prompt": _CHAT,
            "ability": _TEXT,
            "reward_model": pa.struct({"style": _TEXT, "ground_truth": _TEXT}),
            "extra_info": pa.struct({"index": pa.int64(), **_FACTS}),
            **_DIFFICULTY,
        },
        _for_verl,
        {
            **_PROMPT,
            "data_source": "The data set and the task, by which verl groups its metrics.",
            "ability": "Always code_reasoning.",
            "reward_model": "Its ground_truth is all that the reward function needs.",
            "extra_info": "The row's index, and what names the question.",
        },
    ),
    "sft": RowLayout(
        "For TRL's `SFTTrainer`. Each `completion` was written by rule from the true run.",
        {"prompt": _CHAT, "completion": _CHAT, "answer_key": _TEXT, **_FACTS},
        _prompted,
        {**_PROMPT, "completion": "The worked answer, as one chat message."},
    ),
}


def _why_left_out(row: Row) -> str | None:
    """Why a trainer that sends one request and takes one reply cannot ask it."""
    if row["follow_ups"] or row["interactive"]:
        return "it takes several turns"
    if read_answer_key(row["answer_key"]).question.tools:
        return "it offers tools"
    return None


Wordings = Mapping[str, Mapping[str, str | None]]  # by study and style


def for_trainer(rows: Iterable[Row]) -> Iterator[Row]:
    """Each that a trainer cannot ask gets `left_out`, which is the reason."""
    return ({**row, "left_out": _why_left_out(row)} for row in rows)


def with_completions(
    rows: Iterable[Row], wordings: Wordings, most_characters: int, map: Map
) -> Iterator[Row]:
    return map(partial(_completed, wordings, most_characters), rows)


def _completed(wordings: Wordings, most_characters: int, row: Row, execute: Execute) -> Row:
    if row["left_out"]:
        return row
    question = read_answer_key(row["answer_key"]).question
    wording = wordings[row["study"]].get(row["style"])
    more: dict[str, Any]
    try:
        text = worked_answer(row["study"], question, wording, most_characters, execute)
        more = {"completion": [{"role": "assistant", "content": text}]}
    except Unusable as fault:
        more = {"left_out": fault.reason}
    return {**row, **more}
