import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from deskcheck.datasets import DatasetEntry, load
from deskcheck.errors import BadInput
from deskcheck.records import Example

ROWS = [
    {"id": "a", "code": 'def f(s, n):\n    return s * n + "é;"', "input": '"x", 2'},
    {"id": "b", "code": "def g(xs):\n    return xs[0]", "input": "[1, 2]"},
    {"id": "a", "code": 'def f(s, n):\n    return s * n + "é;"', "input": "'y', 0"},
]
ONE, TWO = "def f(x): return x", "def f(x, y): return x"


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def table(delimiter=",", header=("id", "code", "input")):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([header, *(row.values() for row in ROWS)])
    return text.getvalue()


def parquet():
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(ROWS), sink)
    return sink.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="ours.jsonl", run_limit=None, seed=0, **keys):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(DatasetEntry(format="programs", path=path, **keys), seed, run_limit)

    return read


def ids(dataset):
    return [problem.program.problem for problem in dataset.problems]


def test_rows_that_share_an_id_are_one_problem(read):
    dataset = read(lines(ROWS))
    assert (dataset.name, ids(dataset), len(dataset.problems)) == ("ours", ["a", "b"], 2)
    assert next(iter(dataset.problems)).examples == (Example('"x", 2'), Example("'y', 0"))


SAVED = {
    "a.jsonl.gz": gzip.compress(lines(ROWS).encode()),
    "array.json": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}),
    "columns.json": json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]}),
    "mark.csv": table().encode("utf-8-sig"),
    "windows.csv": table(";").encode("cp1252"),
    "titled.csv": "Our programs,,\n\n" + table(header=("ID", " Code", "Input ")) + ",,\n",
    "aligned.csv": table().replace("id,code", "id,  code").replace(',"def', ',   "def'),
    "ragged.csv": table().replace('2]"', '2]",,'),
    "unicode.txt": table("\t").encode("utf-16"),
    "a.parquet": parquet(),
    "a.parquet.gz": gzip.compress(parquet()),
}


@pytest.mark.parametrize("name", SAVED)
def test_the_digest_does_not_depend_on_how_the_file_was_saved(read, name):
    dataset = read(SAVED[name], name)
    assert not dataset.exclusions
    assert dataset.digest == read(lines(ROWS)).digest != read(lines(ROWS[:2])).digest


def test_quotes_in_plain_tsv_are_pythons(read):
    [problem] = read(f'id\tcode\tinput\na\t{ONE}\t"12"\n', "a.tsv").problems
    assert problem.examples[0].input == '"12"'


@pytest.mark.parametrize(
    ("code", "given", "meant"),
    [
        (TWO, [1, "a"], "1, 'a'"),
        (ONE, [[1, 2]], "[1, 2]"),
        (TWO, {"y": 1, "x": None}, "y=1, x=None"),
        (ONE, 5, "5"),
        (ONE, "TRUE", "True"),
        (ONE, "[true, null]", "[True, None]"),
        (TWO, "f(1, 2)", "1, 2"),
        (ONE, "3  # odd", "3"),
    ],
)
def test_an_input_has_one_meaning(read, code, given, meant):
    [problem] = read(lines([{"id": 1, "code": code, "input": given}])).problems
    assert problem.examples[0].input == meant


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"input": [1, 2]}, "the input is ambiguous"),
        ({"input": {"k": 2}}, "the input is ambiguous"),
        ({"input": "1) + (2"}, "the input is not an argument list"),
        ({"input": None}, "the row has no input"),
        ({"code": "def f(:"}, "the code is not valid Python"),
        ({"code": "#" * 300_000}, "the program is too large"),
        ({"code": ONE + "\ndef g(): pass"}, "the entry point is not clear"),
        ({"entry_point": "h"}, "the entry point is not in the code"),
        ({"familly": "x"}, "a column is misspelt"),
        ({"id": "a"}, "the id names another program"),
        ({"id": None}, "the row has no id"),
    ],
)
def test_an_unusable_row_is_excluded_with_its_place(read, change, reason):
    dataset = read(lines([*ROWS, {"id": "c", "code": ONE, "input": "1"} | change]))
    [exclusion] = dataset.exclusions
    assert (ids(dataset), exclusion.reason) == (["a", "b"], reason)
    assert exclusion.detail.startswith("ours.jsonl, line 4")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "id,source,input\n1,2,3\n", 'no "code" column'),
        ("a.csv", "id,code,input\na,def f(x): pass,1,2\n", "more cells than the header"),
        ("a.csv", b"PK\x03\x04\x14\0\x06\0\x08\0\xa4\x9b", "workbook"),
        ("a.csv", f'id,code,input\na,{ONE},"1\nb,{ONE},2\n', "row 2 is never closed"),
        ("a.csv", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.json", '[{"id": 1', "not valid JSON"),
        ("a.jsonl.gz", gzip.compress(lines(ROWS).encode())[:-20], "cut short"),
        ("a.parquet", parquet()[:-20], "cut short"),
    ],
    ids=range(9),
)
def test_a_file_with_nothing_usable_is_refused(read, name, content, cause):
    with pytest.raises(BadInput, match=f"{name}.*{cause}"):
        read(content, name)


def test_example_calls_leave_the_code_of_python_files(tmp_path):
    (tmp_path / "doc.py").write_text(
        'def f(x):\n    """\n    >>> f(1)\n    2\n    """\n    return 2\n'
    )
    main = "if __name__ == '__main__':\n    print(f(4))\n"
    (tmp_path / "tests.py").write_text(f"{ONE}\nassert f(3) == 3\n{main}")
    (tmp_path / "none.py").write_text(ONE)
    dataset = load(DatasetEntry(format="programs", path=tmp_path))
    assert [(p.program.code, p.examples) for p in dataset.problems] == [
        ("def f(x):\n    return 2", (Example("1", "2"),)),
        (ONE, (Example("3", "3"), Example("4"))),
    ]
    assert [exclusion.problem for exclusion in dataset.exclusions] == ["none"]


MANY = lines({"id": n, "code": ONE, "input": "1"} for n in range(450))


def test_a_subset_keeps_its_members_as_it_grows(read):
    small, large = ids(read(MANY, limit=9, run_limit=5)), ids(read(MANY, limit=300, run_limit=400))
    assert (len(small), len(large)) == (5, 300)
    assert set(small) < set(large)
    assert small != ids(read(MANY, limit=5, seed=1))


def test_ids_pick_problems_and_must_exist(read):
    assert ids(read(MANY, ids=[7, "3"])) == ["3", "7"]
    with pytest.raises(BadInput, match='no problem has the id "x", "y"'):
        read(MANY, ids=["3", "x", "y"])


def test_padding_before_the_code_leaves_its_strings_alone(read):
    code = 'def f():\n    return """a\n    b"""'
    [problem] = read(lines([{"id": 1, "code": f" {code}", "input": ""}])).problems
    assert problem.program.code == code


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ("1,234", "the input is ambiguous"),
        ("2,5", "the input is ambiguous"),
        ("#DIV/0!", "the row has no input"),
        ("f(1" + "+1" * 700 + ")", "the row is more than Python can process"),
        ("f(0x" + "f" * 5000 + ")", "the row is more than Python can process"),
    ],
    ids=["thousands", "decimal comma", "error cell", "long chain", "huge number"],
)
def test_an_input_that_would_be_misread_or_crash_is_excluded(read, given, reason):
    rows = [{"id": "a", "code": ONE, "input": given}, {"id": "b", "code": TWO, "input": "2,5"}]
    dataset = read(lines(rows))
    assert (ids(dataset), [e.reason for e in dataset.exclusions]) == (["b"], [reason])


def test_one_extreme_file_does_not_stop_a_folder(tmp_path):
    (tmp_path / "chain.py").write_text(f"{ONE}\nprint(f(1{'+1' * 700}))")
    (tmp_path / "fine.py").write_text(f"{ONE}\nprint(f(1))")
    dataset = load(DatasetEntry(format="programs", path=tmp_path))
    assert (ids(dataset), [e.problem for e in dataset.exclusions]) == (["fine"], ["chain"])


def test_comments_beside_example_calls_are_not_shown(read):
    kept = f"# Gives it back.\n{ONE}"
    [problem] = read(f"{kept}\n\n# Should be 3:\nprint(f(3))\n# Output: 3", "a.py").problems
    assert problem.program.code == kept


def inputs(dataset):
    return [example.input for problem in dataset.problems for example in problem.examples]


def test_text_that_is_not_unicode_is_announced_and_the_encoding_key_settles_it(read, capsys):
    content = f"id,code,input\na,{ONE},'łza'\n"
    for unicode in ("utf-8", "utf-16", "utf-16-le"):
        assert inputs(read(content.encode(unicode), "a.csv")) == ["'łza'"]
    assert inputs(read(content.encode("cp1250"), "a.csv", encoding="cp1250")) == ["'łza'"]
    assert not capsys.readouterr().err
    [guessed] = inputs(read(content.encode("cp1250"), "a.csv"))
    [said] = capsys.readouterr().err.splitlines()
    assert guessed in said and "`encoding`" in said
    with pytest.raises(ValueError, match="is no encoding"):
        read(content, encoding="base64")


@pytest.mark.parametrize("word", ["mañana", "Größe", "£5", "São João", "it’s", "smørrebrød"])
def test_western_text_from_excel_keeps_its_letters(read, word):
    content = f"id;code;input\na;{ONE};'{word}'\n".encode("cp1252")
    assert inputs(read(content, "a.csv")) == [f"'{word}'"]


def test_a_bad_row_of_a_table_costs_only_itself(read):
    rows = [f"a,{ONE},1,2", f'b,{ONE},"x" + "y"', f"c,{ONE},3", "d,def f(:,4", f"e,{ONE},'\xff'"]
    content = "\n".join(["id,code,input", *rows]).encode("latin-1")
    dataset = read(content, "a[1].csv", encoding="utf-8")
    assert inputs(dataset) == ["3"]
    assert sorted((e.problem, e.detail[:15], e.reason) for e in dataset.exclusions) == [
        ("a", "a[1].csv, row 2", "the row has more cells than the header"),
        ("b", "a[1].csv, row 3", "the row's quotes do not match"),
        ("d", "a[1].csv, row 5", "the code is not valid Python"),
        ("e", "a[1].csv, row 6", "the row is not UTF-8 text"),
    ]


def test_a_parquet_struct_gains_no_keys_from_other_rows(read):
    given = [
        (ONE, {"x": {"a": 1}}, {"a": 1}),
        ("def f(x, y=5): return x", {"x": {"b": 2}}, {"b": 2}),
        (TWO, {"x": None, "y": 3}, None),
    ]
    rows = [{"id": n, "code": c, "input": i, "output": o} for n, (c, i, o) in enumerate(given)]
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), sink)
    assert read(sink.getvalue(), "a.parquet").digest == read(lines(rows)).digest
