"""The layouts that answers come in: a plain table, and what each evaluation tool writes."""

import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from deskcheck.datasets.files import encoded_as, first_bytes
from deskcheck.datasets.reading import read_rows
from deskcheck.datasets.rows import FileRow, column_name
from deskcheck.errors import BadInput, Unusable
from deskcheck.pipeline.replies import (
    REASONING_KEYS,
    Reply,
    ending_of,
    error_message,
    first_text,
    read_replies,
    reason_in,
    token_counts,
)
from deskcheck.pipeline.scoring.samples import decoded, from_text, samples
from deskcheck.store.spreadsheets import SPREADSHEET_WORDS, as_written

_MODEL_COLUMNS = ("model", "model_name", "model_id")
_UNSENT = ("canceled", "expired")
_SWITCH = {"true", "false", "on", "off"}  # a `thinking` column may hold the setting


@dataclass(frozen=True)
class AnswerRecord:
    """One row of any layout: a model's samples for one question."""

    id: str
    replies: list[Reply]
    input: str = ""
    model: str = ""
    shown: str = ""  # the prompt or the program, where a tool logs it
    position: int | None = None  # in the data set, where a tool logs no id


def read_entries(
    path: Path, id_column: str, encoding: str | None
) -> Iterator[tuple[FileRow, AnswerRecord]]:
    if first_bytes(path, 2) == b"PK" and path.suffix.lower() != ".xlsx":
        rows = _inspect_archive(path)
    else:
        with encoded_as(encoding):  # a reader has opened its files when it gives its first row
            rows = read_rows(path, (id_column, "response"), lambda d: _unpack(path, d, id_column))
            rows = chain(list(islice(rows, 1)), rows)
    first_filter = None
    for row in rows:
        keys = row.fields.keys()
        if "resps" in keys:  # lm-evaluation-harness logs each answer again for every filter
            first_filter = first_filter or row.label("filter")
            if row.label("filter") != first_filter:
                continue
        plain = {id_column, "response"} <= keys and "custom_id" not in keys
        read = _plain if plain else next((r for need, r in _LAYOUTS if need <= keys), _plain)
        try:
            if row.damage:
                raise row.damage
            yield row, read(row, id_column)
        except Unusable as fault:
            raise BadInput(": ".join(filter(None, [row.where, *fault.args]))) from None
        except (TypeError, LookupError, AttributeError, ValueError, RecursionError) as error:
            raise BadInput(f"{row.where}: the response has an unknown shape ({error!r})") from None


def is_exported(row: FileRow) -> bool:
    """Whether it is a row of our own `results`."""
    return row.fields.keys() >= {"question_id", "problem", "verdict"}


def _plain(row: FileRow, id_column: str) -> AnswerRecord:
    fields = row.fields
    exported = is_exported(row)
    name = row.label("problem" if exported and id_column == "id" else id_column)
    if not name or "response" not in fields:
        lacking = "response" if name else id_column
        raise Unusable(f"the row has no {lacking}", "it has " + ", ".join(fields))
    said, given = fields["response"], row.label("input")
    if not row.typed:
        if exported:
            said, given = as_written(said), as_written(given)
        given = SPREADSHEET_WORDS.get(given, given)
        if not (exported and row.label("verdict") == "unparsed"):  # there the model wrote `TRUE`
            said = SPREADSHEET_WORDS.get(said.strip(), said)
    if not exported:
        said = from_text(said)
    replies = samples(said)
    if fields.keys() - {id_column, "response"}:
        replies = [_with_columns(reply, fields, n) for n, reply in enumerate(replies)]
    if exported:  # its verdict says how it ended, also where the server's word did not
        [reply], verdict = replies, row.label("verdict")
        ended = verdict if verdict in ("truncated", "failed") else "stop"
        agrees = (ending_of(reply.reason or "") or "stop") == ending_of(ended)
        error = reply.error if ended == "failed" else None
        replies = [replace(reply, reason=reply.reason if agrees else ended, error=error)]
    served = replies[0].model if replies else None
    model = next(filter(None, map(row.label, _MODEL_COLUMNS)), served or "")
    return AnswerRecord(name, replies, given, model)


def _with_columns(reply: Reply, fields: Mapping[str, Any], sample: int) -> Reply:
    """Beside a list of samples, a column may hold a list too."""
    own = {
        key: (value[sample:] or [None])[0] if isinstance(value, list) else value
        for key, value in fields.items()
    }
    usage = decoded(own.get("usage"))
    if not isinstance(usage, dict):  # a data frame spreads it, as `usage.prompt_tokens`
        usage = {key.removeprefix("usage_"): value for key, value in own.items()}
    prompt_tokens, completion_tokens = token_counts(usage)
    thought = first_text(own, *REASONING_KEYS) or ""
    return Reply(
        reply.content,
        reply.thought or ("" if thought.lower() in _SWITCH else thought),
        reply.reason or reason_in(own),
        reply.prompt_tokens or prompt_tokens,
        reply.completion_tokens or completion_tokens,
        reply.model or first_text(own, "served_model"),
        reply.error or (None if reply.content else first_text(own, "error")),
    )


def _lm_eval(row: FileRow, id_column: str) -> AnswerRecord:
    doc = FileRow(row.where, {column_name(key): value for key, value in row.fields["doc"].items()})
    [texts] = row.fields["resps"]  # `filtered_resps` holds what that tool's own reader made of them
    if not all(isinstance(text, str) for text in texts):
        raise Unusable("the log holds likelihoods", "only generated text can be scored")
    name = doc.label(id_column) or doc.label("task_id")
    return AnswerRecord(name, samples(texts), doc.label("input"), shown=doc.label("code"))


def _livecodebench(row: FileRow, id_column: str) -> AnswerRecord:
    name = row.label(id_column) or row.label("question_id")
    shown = f"{row.text('code')}\n{row.label('input')}"
    return AnswerRecord(name, samples(row.fields["output_list"]), shown=shown)


def _opencompass(row: FileRow, id_column: str) -> AnswerRecord:
    said, fields = row.fields["prediction"], row.fields
    counts = {
        "prompt_tokens": fields.get("all_input_length"),
        "completion_tokens": fields.get("res_length"),
    }
    given = samples(said.get("prediction", said) if isinstance(said, dict) else said)
    replies = [_with_columns(reply, counts, n) for n, reply in enumerate(given)]
    position = int(row.label("idx") or row.label(id_column))
    return AnswerRecord("", replies, shown=_prompt(fields["origin_prompt"]), position=position)


def _batch(row: FileRow, id_column: str) -> AnswerRecord:
    """OpenAI's and vLLM's results have a `response`, and Anthropic's a `result`."""
    name, fields = row.label("custom_id"), row.fields
    outer = fields.get("response", fields.get("result", "")) or {}
    if not isinstance(outer, dict) or not (outer or isinstance(fields.get("error"), dict | str)):
        return _plain(replace(row, fields={id_column: name} | fields), id_column)
    body = outer.get("body") or outer.get("message") or outer
    error = fields.get("error") or body.get("error")
    if error or outer.get("status_code", 200) != 200 or outer.get("type") in _UNSENT:
        return AnswerRecord(name, [Reply(error=error_message(error or outer.get("type") or body))])
    # As in a sweep, an empty reply that gives no reason for ending is no answer.
    replies = [r if r.reason else replace(r, content=r.content or None) for r in read_replies(body)]
    return AnswerRecord(name, replies or [Reply()], model=body.get("model") or "")


def _inspect(row: FileRow, id_column: str) -> AnswerRecord:
    fields = row.fields
    about = FileRow(row.where, fields.get("metadata") or {})
    limit = (fields.get("limit") or {}).get("type")
    error = fields.get("error") or fields["output"].get("error")
    unanswered = Reply(error=error and error_message(error))
    if limit in ("token", "context") and not error:
        unanswered = Reply(reason="token_limit")
    return AnswerRecord(
        about.label(id_column) or row.label("id"),
        read_replies(fields["output"]) or [unanswered],
        about.label("input"),
        row.label("model"),
        _prompt(fields["input"]),
    )


_LAYOUTS = [
    ({"doc", "resps"}, _lm_eval),
    ({"output_list", "code"}, _livecodebench),
    ({"origin_prompt", "prediction"}, _opencompass),
    ({"custom_id"}, _batch),
    ({"epoch", "input", "output"}, _inspect),
]


def _prompt(given: Any) -> str:
    if isinstance(given, list):
        return "\n".join(map(_prompt, given))
    if isinstance(given, dict):
        return _prompt(given.get("prompt") or given.get("content") or given.get("text"))
    return given or ""


def _unpack(path: Path, document: Any, id_column: str) -> list[Any] | None:
    """The rows of a JSON document of Inspect's or CRUXEval's. None for any other."""
    if not isinstance(document, dict) or not document:
        return None
    if isinstance(document.get("eval"), dict) and "task" in document["eval"]:
        if not document.get("samples"):
            raise BadInput(f"{path}: this log of Inspect's holds no samples")
        samples = sorted(document["samples"], key=lambda sample: sample["epoch"])
        return [sample | {"model": document["eval"].get("model")} for sample in samples]
    lists = document.get("raw_generations", document)
    first = next(iter(lists.values()), None) if isinstance(lists, dict) else None
    if not isinstance(first, list) or (first and isinstance(first[0], dict)):
        return None
    if {id_column, "response"} <= set(map(column_name, lists)):
        return None  # a table by columns
    for name, answers in lists.items():
        if not isinstance(answers, list) or not all(isinstance(a, str) for a in answers):
            raise BadInput(
                f'{path}: "{name}" should have a list of answers, each a string, '
                f"not {json.dumps(answers):.60}"
            )
    return [{id_column: name, "response": answers} for name, answers in lists.items() if answers]


def _inspect_archive(path: Path) -> Iterator[FileRow]:
    """An `.eval` file is a zip of JSON files, one for each sample and epoch."""
    from backports.zstd import ZstdError, zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            names = set(archive.namelist())  # a sample that was retried is there twice
            header = "header.json" if "header.json" in names else "_journal/start.json"
            model = json.loads(archive.read(header))["eval"].get("model")
            samples = (n for n in names if n.startswith("samples/") and n.endswith(".json"))
            for name in sorted(samples, key=lambda name: (len(name), name)):  # by epoch
                yield FileRow(
                    f"{path.name}, {name}", json.loads(archive.read(name)) | {"model": model}
                )
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, KeyError, ValueError) as error:
        raise BadInput(f"{path}: this zip file is no whole log of Inspect's ({error})") from None
