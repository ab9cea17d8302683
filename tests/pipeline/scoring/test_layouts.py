"""Each layout of answers gives the right responses. No sandbox or store is needed for that."""

import csv
import io
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from deskcheck.datasets import DatasetEntry, load
from deskcheck.errors import BadInput
from deskcheck.pipeline.scoring.answers import AnswerFile
from deskcheck.pipeline.scoring.finder import Finder

SAME = "def f(x):\n    return x"
PROGRAMS = [
    {"id": "0", "code": SAME, "input": "1"},
    {"id": "1", "code": SAME, "input": "2"},
    {"id": "2", "code": f"{SAME} + x", "input": "'ab'"},
]
INSPECT = Path(__file__).with_name("inspect")


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    (tmp_path / "ours.jsonl").write_text(lines(PROGRAMS))
    data = load(DatasetEntry(format="programs", path=tmp_path / "ours.jsonl"))

    def read(content, name="a.jsonl", model="m", encoding=None):
        path = content if isinstance(content, Path) else tmp_path / name
        if path is not content:
            path.write_text(content if isinstance(content, str) else lines(content), encoding)
        read.finder = Finder(path, data)
        return AnswerFile(path, model, encoding, read.finder.find)

    return read


def said(answers):
    return [(a.target.id, a.response.text, a.response.finish) for _, a in answers]


def responses(answers):
    return [answer.response for _, answer in answers]


@pytest.mark.parametrize("name", ["log.eval", "log.json"])
def test_inspects_own_numbering_is_not_taken_for_the_ids(read, name):
    answers = read(INSPECT / name, model=None)
    once = [("0", "1", "length"), ("1", "3", "stop"), ("2", "'abab'", "stop")]
    assert sorted(said(answers)) == sorted(
        (id_, f"[ANSWER]{text}[/ANSWER]", finish) for id_, text, finish in once * 2
    )
    kept = {
        (r.turns[0].reasoning, r.prompt_tokens, r.completion_tokens) for r in responses(answers)
    }
    assert kept == {("Hm.", 11, 5)}
    assert answers.sheets == {"mockllm/model": read(INSPECT / "log.json").sheets["m"]}


def test_a_sample_that_inspect_could_not_run_is_failed(read, tmp_path):
    log = json.loads((INSPECT / "log.json").read_text())
    log["samples"][0] |= {"error": {"message": "outage"}, "output": {"model": "m", "choices": []}}
    assert responses(read(json.dumps(log), "a.json"))[0].error == "outage"
    (tmp_path / "cut.eval").write_bytes((INSPECT / "log.eval").read_bytes()[:-99])
    with pytest.raises(BadInput, match="no whole log"):
        read(tmp_path / "cut.eval")


def test_a_shard_of_opencompass_is_matched_by_its_prompts(read):
    example = f"{SAME}\nassert f(17) == 17\n"
    shard = {
        "0": {"origin_prompt": f"{example}{SAME}\nassert f(2) ==", "prediction": ["a", "b"]},
        "1": {"origin_prompt": f'{example}{SAME} + x\nassert f("ab") ==', "prediction": "c"},
    }
    found = [("1", "a", "stop"), ("1", "b", "stop"), ("2", "c", "stop")]
    assert said(read(json.dumps(shard), "a.json")) == found
    shard["1"]["origin_prompt"] = "def g(): pass"
    with pytest.raises(BadInput, match="item 1 shows no program"):
        read(json.dumps(shard), "a.json")


def test_lm_evals_filters_do_not_repeat_its_answers_and_other_code_is_noticed(read):
    row = {"doc": {"id": "2", "code": "def f(): pass"}, "resps": [["a"]]}
    assert said(read([row | {"filter": "strict"}, row | {"filter": "loose"}])) == [
        ("2", "a", "stop")
    ]
    assert list(read.finder.unseen) == ["2"]


def test_a_batchs_failures_are_not_answers(read):
    def openai(body, status=200):
        return {"response": {"status_code": status, "body": body}, "error": None}

    def chat(*choices):
        return openai({"model": "served", "choices": list(choices)})

    out = {"error": {"message": "Could not finish the message because max_tokens was reached"}}
    output = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "message", "content": [{"type": "output_text", "text": "c"}]},
    ]
    rows = [
        chat({"message": {"content": "a"}}, {"text": "b", "finish_reason": "length"}),
        openai({"object": "response", "status": "completed", "output": output, "error": None}),
        openai(out, 400),
        chat({"message": {"content": ""}, "finish_reason": None}),
        openai(None, 400) | {"error": {"error": {"message": "too long"}}},
        {"response": None, "error": {"code": "batch_expired", "message": "expired"}},
        {"result": {"type": "errored", "error": {"error": {"message": "overloaded"}}}},
        {"result": {"type": "canceled"}},
        {"result": {"type": "succeeded", "message": {"content": [], "stop_reason": "refusal"}}},
    ]
    answers = read([{"id": "batch", "custom_id": "0", **row} for row in rows], model=None)
    found = [("a", "stop"), ("b", "length"), ("c", "stop"), ("", "length"), *[("", "failed")] * 6]
    assert [row[1:] for row in said(answers)] == found
    assert responses(answers)[2].turns[0].reasoning == "Hm."
    assert [r.error for r in responses(answers)[5:9]] == [
        "too long",
        "expired",
        "overloaded",
        "canceled",
    ]
    assert list(answers.sheets) == ["served"]


USER, WORKED = {"role": "user", "content": "?"}, {"role": "assistant", "content": "an example"}
FINAL = {"role": "assistant", "content": "a"}


@pytest.mark.parametrize(
    ("response", "texts"),
    [
        ([USER, WORKED, USER, FINAL], ["a"]),
        ([USER, WORKED, USER], [""]),
        ([FINAL], ["a"]),
        ([[USER, FINAL], [USER, FINAL]], ["a", "a"]),
        ([{"type": "thinking", "thinking": "b"}, {"type": "text", "text": "a"}], ["a"]),
        ({"choices": [{"message": FINAL}]}, ["a"]),
        (["a", None, "b"], ["a", "", "b"]),
    ],
)
def test_a_response_may_be_a_chat_or_a_list_of_samples(read, tmp_path, response, texts):
    rows = [{"id": "0", "response": response}]
    assert [r.text for r in responses(read(rows))] == texts
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    assert [r.text for r in responses(read(tmp_path / "a.parquet"))] == texts


def test_token_counts_and_endings_are_kept_for_each_sample(read):
    row = {"id": "0", "response": ["a", "b"], "finish_reason": ["stop", {"type": "length"}]}
    listed = responses(read([row | {"input_tokens": 7, "output_tokens": [1, 2]}]))
    table = "id,response,Prompt Tokens,completion_tokens,thinking\n0,a,7.0,,True\n"
    nested = [{"id": "0", "response": "a", "usage": {"prompt_tokens": 7, "completion_tokens": 3}}]
    found = [*listed, *responses(read(table, "a.csv")), *responses(read(nested))]
    assert [(r.prompt_tokens, r.completion_tokens, r.finish) for r in found] == [
        (7, 1, "stop"),
        (7, 2, "length"),
        (7, None, "stop"),
        (7, 3, "stop"),
    ]
    assert not found[2].turns[0].reasoning


def test_models_are_never_pooled(read):
    rows = [{"id": "0", "model": name, "response": name} for name in "aab"]
    counts = {name: sheet.samples.total() for name, sheet in read(rows, model=None).sheets.items()}
    assert counts == {"a": 2, "b": 1}
    assert said(read(rows, model="b")) == [("0", "b", "stop")]
    assert list(read(rows[:2]).sheets) == ["m"]
    with pytest.raises(BadInput, match="column holds a, b; name one"):
        read(rows)
    with pytest.raises(BadInput, match="say whose it is with --model"):
        read([{"id": "0", "response": "a"}], model=None)


@pytest.mark.parametrize(
    "texts",
    [['"ab is it', "3", 'so "x"'], ['"ab" is it', "3", '"x"'], ['"a', "b", 'c"'], ['""', '"', "é"]],
)
def test_a_quote_in_tsv_swallows_no_rows(read, tmp_path, texts):
    plain = "id\tresponse\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts))
    assert [r.text for r in responses(read(plain, "a.tsv"))] == texts
    for more in ([], ["two\nlines"], ["a\ttab"]):
        with (tmp_path / "b.tsv").open("w", newline="") as file:
            csv.writer(file, "excel-tab").writerows([("id", "response"), *enumerate(texts + more)])
        assert [r.text for r in responses(read(tmp_path / "b.tsv"))] == texts + more


def test_a_spreadsheets_words_and_code_page_are_read(read):
    answers = read("id;response\n0;TRUE\n1;'łza'\n", "a.csv", encoding="cp1250")
    assert [r.text for r in responses(answers)] == ["True", "'łza'"]


def chat(key, asker, answerer, text="content"):
    return [{text: "[ANSWER]0[/ANSWER]", key: asker}, {text: "1", key: answerer}]


def as_csv(*rows):
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize(
    "response",
    [
        chat("role", "user", "model"),
        chat("role", "HUMAN", "BOT"),
        chat("type", "human", "ai"),
        chat("from", "human", "gpt", "value"),
        [{"role": "assistant", "channel": c, "content": "1"} for c in ("analysis", "final")],
        [
            {"type": "reasoning", "summary": []},
            {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "1"}]},
        ],
        {"model": "m", "choices": [{"message": {"content": "1"}}]},
    ],
)
def test_a_chat_is_one_sample_whoever_wrote_it_and_however_it_is_saved(read, response):
    once = [("0", "1", "stop")]
    assert said(read([{"id": "0", "response": response}])) == once
    for spelt in (json.dumps(response), repr(response)):
        assert said(read([{"id": "0", "response": spelt}])) == once
        assert said(read(as_csv(["id", "response"], ["0", spelt]), "a.csv")) == once


def test_a_list_in_a_cell_is_samples_only_if_it_holds_a_marked_answer(read):
    texts = ["[ANSWER]1[/ANSWER]", "no idea"]
    table = as_csv(["id", "response"], ["0", texts], ["1", ["a", "b"]], ["2", [{"role": 1}]])
    found = [response.text for response in responses(read(table, "a.csv"))]
    assert found == [*texts, "['a', 'b']", "[{'role': 1}]"]


def test_models_are_kept_apart_wherever_a_row_names_them(read):
    in_column = [{"id": "0", "response": "1", "model_name": name} for name in "ab"]
    in_reply = [{"id": "0", "response": {"model": name, "content": "1"}} for name in "ab"]
    for rows in (in_column, in_reply):
        assert list(read(rows, model=None).sheets) == ["a", "b"]


@pytest.mark.parametrize(
    "counts",
    [
        {"usage": {"prompt_tokens": 3, "completion_tokens": 4}},
        {"usage.prompt_tokens": 3, "usage.completion_tokens": 4},
        {"prompt_eval_count": 3, "eval_count": 4},
    ],
)
def test_token_counts_are_kept_from_a_flat_table(read, counts):
    table = as_csv(["id", "response", *counts], ["0", "1", *counts.values()])
    [response] = responses(read(table, "a.csv"))
    assert (response.prompt_tokens, response.completion_tokens) == (3, 4)


def test_an_export_tells_the_models_own_true_from_a_spreadsheets(read):
    rows = [["r", "q", "0", verdict, "TRUE"] for verdict in ("unparsed", "correct")]
    table = as_csv(["id", "question_id", "problem", "verdict", "response"], *rows)
    assert [response.text for response in responses(read(table, "a.csv"))] == ["TRUE", "True"]
