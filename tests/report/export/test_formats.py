import csv
import html
import io
import json
import os
import re
import shutil
import subprocess
import threading

import duckdb
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from deskcheck.report.export.markup import markdown_lines
from deskcheck.report.export.records import Csv
from deskcheck.terminal import printable
from tests.support import problem, run_study

FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1+1", "\t=1+1", "\n=1+1", "＝1+1", "-A1"]
HOSTILE = [
    *FORMULAS,
    "<script>alert(1)</script> &amp; <b>bold</b>",
    "![x](y.png) [x](y) **b** _i_ `c` ~~s~~ a|b \\| $x$",
    "\x1b[2J\x1b]0;title\x07 \x9b31m \u202egnp.exe \x00",
    "one\r=1+1",
    'two\r\nlines, "quoted"; and\n\na gap',
    r"\input{absent} \end{tabular} ^^5cundefined 100% a_b #1 & ~ {",
    "[1pt]",
    "* -- `` '' é þ 語 🙂",
]
SORTED = "SELECT response AS text FROM results ORDER BY response"


@pytest.fixture(scope="module")
def store(tmp_path_factory, execute):
    """Each sample is one of the hostile texts."""
    folder = tmp_path_factory.mktemp("store")
    doubling = [problem("p", "def f(n):\n    return n * 2\n", "-3")]
    models = {"m": lambda asked: HOSTILE[asked.sample_index]}
    run_study(folder, execute, "output", doubling, models, samples=len(HOSTILE)).close()
    return folder


@pytest.fixture
def export(command, store):
    return lambda *arguments, **more: command("export", *arguments, "--store", store, **more)


def csv_column(text):
    return [row[0] for row in csv.reader(io.StringIO(text, newline=""))][1:]


def test_parquet_json_lines_and_verbatim_csv_are_exact(export, tmp_path):
    for name in ("a.parquet", "a.jsonl"):
        assert f"Wrote {len(HOSTILE)} rows" in export(SORTED, "--out", tmp_path / name).err
    export(SORTED, "--out", tmp_path / "a.csv", "--verbatim")
    lines = (tmp_path / "a.jsonl").read_bytes().decode()
    assert pq.read_table(tmp_path / "a.parquet")["text"].to_pylist() == sorted(HOSTILE)
    assert [json.loads(line)["text"] for line in lines.splitlines()] == sorted(HOSTILE)
    assert csv_column((tmp_path / "a.csv").read_bytes().decode()) == sorted(HOSTILE)
    assert printable(lines) == lines


@pytest.mark.parametrize("name", ["export", "sql"])
def test_csv_holds_no_formula_or_terminal_escape_and_says_what_it_changed(command, store, name):
    done = command(name, SORTED, "--format", "csv", "--store", store)
    cells = dict(zip(sorted(HOSTILE), csv_column(done.out), strict=True))
    assert [cells[text] for text in FORMULAS] == [f"'{text}" for text in FORMULAS]
    assert cells["one\r=1+1"] == "one\\r=1+1"
    assert not re.search("[\x00\x07\x1b\x9b\u202e]", done.out)
    changed = sum(cell != text for text, cell in cells.items())
    assert changed == len(FORMULAS) + 2
    assert f"terminal: {changed}." in done.err


def test_csv_leaves_numbers_alone_and_tells_null_from_empty_text(export):
    done = export("""SELECT expected, -0.5::DOUBLE AS "=d", '' AS e, raises FROM results LIMIT 1""")
    assert done.out == 'expected,\'=d,e,raises\n-6,-0.5,"",\n'


@given(st.lists(st.text(st.sampled_from("a=,;\"'\r\n\t \\\x1b")), min_size=1, max_size=3))
def test_verbatim_csv_reads_back_as_it_was(row):
    text = "\n".join(Csv(verbatim=True).lines(row, [row]))
    assert list(csv.reader(io.StringIO(text, newline=""))) == [row, row]


def rendered_cells(markdown):
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    assert set(re.findall(r"<(\w+)", page)) <= {"table", "thead", "tbody", "tr", "th", "td", "br"}
    cells = re.findall("<td>(.*?)</td>", page, re.DOTALL)
    return [html.unescape(cell.replace("<br>", "\n")).strip() for cell in cells]


def test_markdown_renders_as_the_text_itself(export):
    cells = rendered_cells(export(SORTED, "--format", "markdown").out)
    assert cells == [printable(text).strip() for text in sorted(HOSTILE)]


@given(st.lists(st.text(st.sampled_from("aé_*`\\|[]()<>&;#!~ \n")), min_size=1, max_size=3))
def test_no_text_leaves_its_markdown_cell(row):
    markdown = "\n".join(markdown_lines(row, [False] * len(row), [row]))
    assert rendered_cells(markdown) == [text.strip() for text in row]


def test_latex_is_a_booktabs_table_with_its_text_escaped(export):
    query = r"SELECT '[a]_\b--&%語' AS model_name, -0.123456::DOUBLE AS delta, 7 AS n, NULL::TEXT t"
    assert export(query, "--format", "latex").out.splitlines()[1:] == [
        r"\begin{tabular}{lrrl}",
        r"\toprule",
        r"model\_name & delta & n & t \\",
        r"\midrule",
        r"{[}a]\_\textbackslash{}b-{}-\&\%\textbackslash{}u8a9e & $-$0.1235 & 7 &  \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_whatever_the_cells_hold(export, tmp_path):
    export(SORTED, "--out", tmp_path / "names.tex")
    alphabet = "SELECT string_agg(chr(i::INT), '') FROM range(1, 400) t(i) GROUP BY i // 40"
    export(alphabet, "--out", tmp_path / "alphabet.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        r"\input{names}\par\input{alphabet}\end{document}"
    )
    latex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper"]
    done = subprocess.run(latex, cwd=tmp_path, capture_output=True, timeout=60)
    assert done.returncode == 0, done.stdout[-800:]


@pytest.mark.parametrize("format_", ["parquet", "csv", "jsonl", "markdown", "latex"])
def test_lists_structs_times_and_empty_results_export(export, tmp_path, format_):
    def written(query):
        export(query, "--format", format_, "--out", tmp_path / "out")
        if format_ == "parquet":
            return str(pq.read_table(tmp_path / "out").to_pylist())
        return (tmp_path / "out").read_text()

    odd = "MAP {'k': 'nan'::DOUBLE} AS m, 1.5 AS d, 2::HUGEINT AS h"
    assert "scripted" in written(f"SELECT *, {odd} FROM runs")
    assert "scripted" not in written("FROM runs WHERE false")


def test_a_query_that_fails_late_leaves_the_old_file_and_prints_nothing(export, tmp_path):
    late = "SELECT CASE WHEN i < 300000 THEN i ELSE error('planted') END n FROM range(300001) t(i)"
    for name in ("a.csv", "a.parquet"):
        (tmp_path / name).write_text("as it was")
        assert "planted" in export(late, "--out", tmp_path / name, status=2).err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "a.csv": "as it was",
        "a.parquet": "as it was",
    }
    assert export(late, status=2).out == ""


def test_a_pipe_or_a_link_is_written_through_and_not_replaced(export, tmp_path):
    pipe, link, read = tmp_path / "pipe.csv", tmp_path / "link.csv", []
    os.mkfifo(pipe)
    link.symlink_to(tmp_path / "real.csv")
    reader = threading.Thread(target=lambda: read.append(pipe.read_text()), daemon=True)
    reader.start()
    for out in (pipe, link):
        export("SELECT 1 AS n", "--out", out)
    reader.join(10)
    assert [*read, (tmp_path / "real.csv").read_text()] == ["n\n1\n"] * 2
    assert pipe.is_fifo() and link.is_symlink()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["acuracy"], 'did you mean "accuracy"'),
        (["SELECT nothing FROM accuracy"], "nothing"),
        ([""], "is empty"),
        (["accuracy", "--out", "a.xlsx"], "or give --format"),
        (["accuracy", "--out", "."], "is a folder"),
        (["accuracy", "--out", "s3://bucket/a.csv"], "on this machine"),
        (["accuracy", "--out", "a.md", "--verbatim"], "is for CSV"),
        (["accuracy", "--run", "zz"], 'no run begins with "zz"'),
        (["accuracy", "--format", "dataset", "--out", "set"], 'no "question_id"'),
        (["questions", "--format", "dataset"], "needs --out"),
        (["FROM questions WHERE false", "--format", "dataset", "--out", "set"], "no question"),
        (["SELECT 1 AS a, 2 AS a", "--out", "a.jsonl"], 'two columns are named "a"'),
        (["SELECT union_value(a := 1) AS u", "--out", "a.parquet"], "cast it"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(export, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert cause in export(*arguments, status=2).err
    assert not list(tmp_path.iterdir())


def test_the_store_is_never_written_over(export, store):
    out = store / "tables" / "grades" / "mine.parquet"
    assert "part of the store" in export("accuracy", "--out", out, status=2).err


def test_an_exported_file_has_its_views_rows(export, tmp_path):
    export("ACCURACY", "--out", tmp_path / "new" / "a.parquet")
    found = duckdb.read_parquet(str(tmp_path / "new" / "a.parquet")).aggregate("sum(n)")
    assert found.fetchall() == [(len(HOSTILE),)]


def test_a_pivot_exports(export):
    pivot = "PIVOT (SELECT model, style, n FROM accuracy) ON style USING sum(n)"
    assert export(pivot).out == f"model,direct\nm,{len(HOSTILE)}\n"
