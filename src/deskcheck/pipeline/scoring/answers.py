"""A file of answers made elsewhere, as each model's responses to each question."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from deskcheck.datasets.rows import FileRow
from deskcheck.errors import BadInput
from deskcheck.grading.thinking import split_thinking
from deskcheck.identity import digest
from deskcheck.pipeline.replies import OUT_OF_TOKENS, Reply, ending_of
from deskcheck.pipeline.scoring.layouts import AnswerRecord, is_exported, read_entries
from deskcheck.records import Finish, Response, ToolUse, Turn

_KEPT_BYTES, _BYTES_AN_ANSWER = 32 << 20, 1000


@dataclass(frozen=True)
class Target:
    """What an answer is to: a problem's id or a question's, and which of a problem's inputs."""

    id: str
    input: str | None = None


@dataclass(frozen=True)
class ImportedAnswer:
    target: Target
    sample_index: int
    response: Response


@dataclass
class Sheet:
    """What one model of the file answered."""

    samples: Counter[Target] = field(default_factory=Counter)
    failed: int = 0
    checksum: int = 0  # a sum, and so the same however the file is saved or its ids ordered


class AnswerFile:
    """Checked whole when it is opened, and read again as a stream to be stored.

    `find` says which problem an entry is about. With none, the ids are stored questions'.
    """

    def __init__(
        self,
        path: Path,
        model: str | None,
        encoding: str | None = None,
        find: Callable[[AnswerRecord], Target] | None = None,
    ) -> None:
        if not path.is_file():
            raise BadInput(f"{path}: no such file")
        self.path, self._encoding, self._find = path, encoding, find
        self.has_turns = False  # whether it has an `earlier_turns` column
        self.tasks: set[str] = set()  # which an export of ours names
        sheets: dict[str, Sheet] = defaultdict(Sheet)
        self._sole_label = ""
        self._count(sheets)
        if "" in sheets and len(sheets) == 2:  # a failed request of a batch names no model
            self._sole_label = max(sheets)
            self._count(sheets)
        if not sheets:
            raise BadInput(f"{path}: it holds no answers")
        self._names = self._name(sheets, model)
        self.sheets = {name: sheets[label] for label, name in self._names.items()}
        self.other_models = sorted(filter(None, sheets.keys() - self._names))
        self.targets = list({t: None for sheet in self.sheets.values() for t in sheet.samples})

    def __iter__(self) -> Iterator[tuple[str, ImportedAnswer]]:
        """Each answer with its model's name."""
        answers = self._kept or self._answers()
        return ((self._names[label], a) for label, a in answers if label in self._names)

    def _count(self, sheets: dict[str, Sheet]) -> None:
        sheets.clear()
        self._kept: list[tuple[str, ImportedAnswer]] = []  # so that a small file is read once
        room = _KEPT_BYTES
        for label, answer in self._answers():
            sheet, response = sheets[label], answer.response
            sheet.samples[answer.target] += 1
            sheet.failed += response.finish == "failed"
            turns = [(turn.reasoning, turn.text) for turn in response.turns]
            facts = (vars(answer.target), answer.sample_index, turns, response.finish)
            sheet.checksum += int(digest(*facts, *filter(None, [response.restatement])), 16)
            room -= _BYTES_AN_ANSWER + sum(len(text) for turn in turns for text in turn)
            if room > 0:
                self._kept.append((label, answer))
            else:
                self._kept.clear()

    def _name(self, sheets: dict[str, Sheet], model: str | None) -> dict[str, str]:
        """The name under which each of the file's labels is scored. Two are never pooled."""
        if len(sheets) == 1:
            [label] = sheets
            if not (model or label):
                raise BadInput(f"{self.path}: it names no model; say whose it is with --model")
            return {label: model or label}
        labels = sorted(filter(None, sheets))
        held = f"{self.path}: its `model` column holds {', '.join(labels):.200}"
        if "" in sheets and sheets[""].failed < sheets[""].samples.total():
            raise BadInput(f"{held}, and is empty in some rows; fill those in")
        if model and model not in labels:
            raise BadInput(f"{held}; name one of them, or leave out --model to score each")
        return {label: label for label in labels if model in (None, label)}

    def _answers(self) -> Iterator[tuple[str, ImportedAnswer]]:
        seen: Counter[tuple[str, Target]] = Counter()
        exported = _Exported(self.path)
        id_column = "id" if self._find else "question_id"
        for row, entry in read_entries(self.path, id_column, self._encoding):
            target = self._find(entry) if self._find else Target(entry.id)
            if not target.id:
                raise BadInput(f"{row.where}: nothing in it says which question it answers")
            label = entry.model or self._sole_label
            if is_exported(row):
                self.tasks.add(row.label("task"))
                if exported.repeats(label, target, row):
                    continue
            self.has_turns |= "earlier_turns" in row.fields
            for reply in entry.replies:
                yield label, ImportedAnswer(target, seen[label, target], _response(reply, row))
                seen[label, target] += 1


class _Exported:
    """An export of `results` has a row for each run that shares an answer, and may mix styles."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._first: dict[tuple[str, Target], str] = {}
        self._texts: dict[tuple[str, Target, str], int] = {}

    def repeats(self, model: str, target: Target, row: FileRow) -> bool:
        question = row.label("question_id")
        if self._first.setdefault((model, target), question) != question:
            raise BadInput(
                f'{self._path}: it holds several questions about "{target.id}"; leave out '
                "--dataset and --task to score each by its question_id"
            )
        if "sample_index" not in row.fields:
            return False
        key, text = (model, target, row.label("sample_index")), hash(row.label("response"))
        known = key in self._texts
        if self._texts.setdefault(key, text) != text:
            raise BadInput(f'{row.where}: two runs of "{model}" answer it; export one, with --run')
        return known


def _response(reply: Reply, row: FileRow) -> Response:
    ending = ending_of(reply.reason) if reply.reason else None
    cut_off = ending == "length" or OUT_OF_TOKENS.search(reply.error or "")
    finish: Finish = "length" if cut_off else "stop"
    absent = reply.content is None and not reply.thought
    turns, error = [], None
    if not cut_off and (ending in ("refused", "failed") or reply.error or absent):
        cause = f"it ended as {reply.reason}" if reply.reason else "the file has no response to it"
        finish, error = "failed", reply.error or cause
    else:
        thinking, text = split_thinking(reply.content or "")
        reasoning = "\n\n".join(filter(None, [reply.thought, thinking]))
        turns = [*_earlier_turns(row), Turn("", reasoning, text)]
    return Response(
        tuple(turns),
        finish,
        reply.prompt_tokens,
        reply.completion_tokens,
        error=error,
        finish_reason=reply.reason,
        served_model=reply.model,
        restatement=_restatement(row),
    )


def _restatement(row: FileRow) -> str | None:
    """An export of `results` has the reply to `restate`'s further turn among a grade's details."""
    with suppress(ValueError, TypeError, KeyError):
        return str(json.loads(row.fields["grade_details"])["restatement"])
    return None


def _earlier_turns(row: FileRow) -> list[Turn]:
    given = row.fields.get("earlier_turns") or []
    try:
        turns = json.loads(given) if isinstance(given, str) else given
        return [_turn(turn) for turn in turns]
    except (ValueError, TypeError, KeyError, AttributeError):
        cause = "earlier_turns is not a JSON list of objects with a text"
        raise BadInput(f"{row.where}: {cause}") from None


def _turn(given: dict[str, Any]) -> Turn:
    thinking, text = split_thinking(given["text"] + "")
    calls = tuple(
        ToolUse(c["tool"] + "", c["input"] + "", c["result"] + "") for c in given.get("calls") or ()
    )
    return Turn(
        str(given.get("prompt") or ""), str(given.get("reasoning") or thinking), text, calls
    )
