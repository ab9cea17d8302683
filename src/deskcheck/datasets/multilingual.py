"""The public sets that come in several languages, each in a file of its own.

CRUXEval-X (Xu et al. 2024) translates CRUXEval, and HumanEval-X (Zheng et al. 2023) HumanEval. A
problem's `family` is that of its Python original, so the `languages` view can pair them.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from deskcheck.datasets.files import files_in
from deskcheck.datasets.format import Download, Format, Item
from deskcheck.datasets.native_programs import native_language
from deskcheck.datasets.reading import each_row
from deskcheck.datasets.rows import SUFFIXES, FileRow
from deskcheck.errors import BadInput, suggestion
from deskcheck.languages import Unreadable, language_in_name
from deskcheck.languages.native.example_calls import split_examples
from deskcheck.records import Example, Problem, Program
from deskcheck.sandbox.protocol import Limits

_CRUXEVAL_X = (
    "https://raw.githubusercontent.com/CRUXEVAL-X/cruxeval-x/"
    "5c005eb77e88b593ffe8c81b89850dcb59249da4/datasets/cruxeval_preprocessed"
)
_HUMANEVAL_X = (
    "https://raw.githubusercontent.com/THUDM/CodeGeeX/"
    "2838420b7b4492cf3d16bce5320e26e65960c9e2/codegeex/benchmark/humaneval-x"
)
_CRUXEVAL_X_FILES = {
    "javascript": ("js", "5c4fa32ac9c639ff6d630e0dcb3aba899016428bcd660520c9913e21a5c20daa"),
    "java": ("java", "5702d947aaac055885ff219e759a83b1459bf6494e6efa24e7841dc299a61420"),
    "cpp": ("cpp", "3c38b8d77e2f832d81bf696f441ada4f4b45edbbae9496934c317ef8d1d9c86c"),
    "rust": ("rs", "23a25d91609e93af19e626b69bb5fedf33a90432bef8e446f3ad753fd3a293b3"),
}
_HUMANEVAL_X_FILES = {
    "javascript": ("js", "fe5d467f2c1a027b3f6f18d3729aca01f6458c1de2e2d1292a019c5aa9bed424"),
    "java": ("java", "276f36db2eb7aeb864f36a19a2f4e1bb2460fb6e22ff100f0b5bedabe3799967"),
    "cpp": ("cpp", "dcf2e280a1e91bbc3c5f90edb41397e8a9ac1ccc9f5d2b70082f0b0fbfb6dbb0"),
    "rust": ("rust", "ae5cabbbfc8fe25244a608b04f09ac3b324c645ac969dfc033756c12f0f9924c"),
}
# Every program imports these libraries, and few use them: the import, and the signs of a use.
_LIBRARIES = {
    "import org.javatuples.*;": r"\b(?:Unit|Pair|Triplet|Quartet|Quintet|Sextet)\b",
    "use rand::Rng;": r"\brand::(?!Rng;)",
    "use regex::Regex;": r"\bRegex::",
    "use md5;": r"\bmd5::",
}
_UNION = re.compile(r"(?ms)^union (Union_\w+)\{(.*?)^\};")

_Rows = Callable[[str, Path], Iterator[Item]]  # reads one file, in a language


def _cruxeval_x_rows(language: str, file: Path) -> Iterator[Item]:
    used = ("input_reasoning", "output_reasoning")
    return each_row(file, ("id", "code"), partial(_cruxeval_x, language), _sample, used)


def _cruxeval_x(language: str, row: FileRow) -> Iterator[Problem]:
    name, code = _sample(row), row.text("code")
    if not re.search(r"\.f\d\b", code):  # nothing tells which member of a raw union is set
        code = _UNION.sub(_as_variant, code)
    yield _problem(language, name, name, code.replace("candidate(", "f("), "f")


def _sample(row: FileRow) -> str:
    return row.label("id") and f"sample_{row.label('id').removeprefix('sample_')}"


def _as_variant(union: re.Match[str]) -> str:
    members = re.findall(r"(?m)^\s*(.+?) f\d+;", union[2])
    return f"using {union[1]} = std::variant<{', '.join(members)}>;"


def _humaneval_x_rows(language: str, file: Path) -> Iterator[Item]:
    columns = ("task_id", "prompt", "declaration", "canonical_solution", "test")
    return each_row(file, columns, partial(_humaneval_x, language), used=("example_test", "text"))


def _humaneval_x(language: str, row: FileRow) -> Iterator[Problem]:
    name, syntax = row.label("task_id"), native_language(language).syntax
    head = syntax.parse(row.text("declaration"))
    code = f"{head.without(head['comment'])}\n{row.text('canonical_solution').lstrip(chr(10))}"
    family = f"HumanEval/{name.rpartition('/')[2]}"
    problem = _problem(language, name, family, code, "", row.text("test"))
    prompt = syntax.parse(row.text("prompt"))
    yield replace(problem, statement="\n\n".join(map(prompt.text, prompt["comment"])))


def _problem(
    language: str, name: str, family: str, text: str, entry_point: str, tests: str = ""
) -> Problem:
    """Its inputs are respelt, since these sets wrap every value in casts and brackets."""
    native = native_language(language)
    for line, used in _LIBRARIES.items():
        text = text if re.search(used, text) else text.replace(f"{line}\n", "")
    code, entry_point, examples = split_examples(native, text, entry_point, tests)
    program = Program(name, code, entry_point, family, language=language)
    takes_data, kept = native.data_types(program) is not None, []
    for example in examples:
        given = None if tests else example.input  # HumanEval-X also makes calls on its variables
        with suppress(Unreadable):
            respelt = native.checked_input(program, example.input)
            given = respelt if takes_data else example.input
        if given is not None:
            stated = (
                example.output
                if not tests or native.read_prediction(example.output or "", code)
                else None
            )
            kept.append(Example(given, stated))
    return Problem(program, tuple(kept))


def _read(rows: _Rows, language: str, path: Path, limits: Limits) -> Iterator[Item]:
    """Of a folder, the one file that is in that language."""
    files = [f for f in files_in(path, SUFFIXES) if f == path or language_in_name(f) == language]
    if not files:
        raise BadInput(f"{path}: no file there is named for {language}")
    file = min(files, key=lambda file: len(file.name))  # published answers may lie beside it
    return rows(language, file)


def _format(description: str, rows: _Rows, origins: dict[str, Download]) -> Format:
    def in_language(language: str) -> Format:
        if language not in origins:
            raise BadInput(f"it does not come in {language}; {suggestion(language, origins)}")
        return Format(description, partial(_read, rows, language), origins[language], language)

    return replace(in_language(next(iter(origins))), language="", in_language=in_language)


CRUXEVAL_X = _format(
    "CRUXEval-X: CRUXEval in JavaScript, Java, C++ or Rust",
    _cruxeval_x_rows,
    {
        name: Download(_CRUXEVAL_X, {f"{short}.jsonl": sha})
        for name, (short, sha) in _CRUXEVAL_X_FILES.items()
    },
)
HUMANEVAL_X = _format(
    "HumanEval-X: HumanEval in JavaScript, Java, C++ or Rust",
    _humaneval_x_rows,
    {
        name: Download(f"{_HUMANEVAL_X}/{short}/data", {f"humaneval_{short}.jsonl.gz": sha})
        for name, (short, sha) in _HUMANEVAL_X_FILES.items()
    },
)
