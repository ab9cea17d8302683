import json

import pytest

from deskcheck.datasets import DatasetEntry, load
from deskcheck.errors import BadInput
from deskcheck.languages import LANGUAGES
from deskcheck.records import Case, Example
from deskcheck.sandbox.protocol import SCRIPT
from deskcheck.settings import parse
from tests.toolchains import NATIVE, require

FILES = {
    "twice.js": "function twice(n) {\n  return 2 * n;\n}\n\nconsole.assert(twice(4) === 8);\n",
    "twice.java": "public class Twice {\n  static int twice(int n) {\n    return 2 * n;\n  }\n"
    "  public static void main(String[] a) {\n    assert twice(4) == 8;\n  }\n}\n",
    "twice.cpp": "int twice(int n) {\n  return 2 * n;\n}\n\n"
    "int main() {\n  // it is 8\n  assert(twice(4) == 8);\n}\n",
    "twice.rs": "fn twice(n: i32) -> i32 {\n    2 * n\n}\n\n"
    "#[test]\nfn doubles() {\n    assert_eq!(twice(4), 8);\n}\n",
    "twice.py": "def twice(n):\n    return 2 * n\n\nassert twice(4) == 8\n",
}
SUM = "fn sum(items: &[i32], name: String) -> i32 { items.iter().sum() }"


@pytest.fixture
def read(tmp_path):
    def read(*rows, **keys):
        (path := tmp_path / "ours.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return load(DatasetEntry(format="programs", path=path, **keys))

    return read


def test_a_folder_is_read_by_file_ending_and_its_examples_are_cut_out(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    data = load(DatasetEntry(format="programs", path=tmp_path))
    assert sorted(data.languages) == sorted([*NATIVE, "python"])
    for problem in data.problems:
        assert (problem.program.family, problem.examples) == ("twice", (Example("4", "8"),))
        assert "8" not in problem.program.code and "\r" not in problem.program.code


AS_PEOPLE_WRITE = {
    "a.rs": "/// Halves it.\n/// assert_eq!(Solution::half(&[8]), 4);\n"
    "impl Solution { fn half(n: &[i32]) -> i32 { n[0] / 2 } }\n"
    'fn main() { let given = vec![8]; println!("{}", Solution::half(&given)); }',
    "a.cpp": "class Solution { public: int half(vector<int>& n) { return n[0] / 2; } };\n"
    "int main() { Solution s; vector<int> given = {8}; cout << s.half(given); }",
    "a.java": "class A { static int half(int[] n) { return IntStream.of(n).sum() / 2; }\n"
    "public static void main(String[] a) { int[] given = {8}; System.out.print(half(given)); } }",
    "a.mjs": 'import { ok } from "node:assert";\n/** @example half([8]) // 4 */\n'
    "class Solution { half(n) { return n[0] / 2; } }\nexport { Solution };\n"
    "console.log(new Solution().half([8]));",
}


@pytest.mark.parametrize("name", AS_PEOPLE_WRITE)
def test_a_file_as_people_write_it_runs_and_gives_nothing_away(tmp_path, execute, name):
    (tmp_path / name).write_text(AS_PEOPLE_WRITE[name])
    [problem] = load(DatasetEntry(format="programs", path=tmp_path)).problems
    program = problem.program
    require(program.language, execute)
    [case] = LANGUAGES[program.language].settle(program, problem.examples, execute)
    assert case.outcome.value == "4" and "8" not in program.code


def test_a_helper_is_not_taken_for_the_entry_point(read):
    code = "fn one() -> i32 { 1 }\nfn next(n: i32) -> i32 { n + one() }"
    [problem] = read({"id": "a", "language": "rust", "code": code, "input": "1"}).problems
    assert problem.program.entry_point == "next"


@pytest.mark.parametrize("given", ['[1, 2], "a"', [[1, 2], "a"], 'sum([1, 2], "a")'])
def test_a_rows_input_may_be_plain_json(read, given):
    [problem] = read({"id": "a", "language": "Rust", "code": SUM, "input": given}).problems
    assert problem.examples == (Example('&[1, 2], String::from("a")'),)


def test_the_data_set_names_the_language_of_rows_that_do_not(read):
    script = {"id": "b", "language": "C++", "code": "int main() { getchar(); }", "input": "1\n"}
    a, b = read({"id": "a", "code": SUM, "input": [[], ""]}, script, language="rs").problems
    assert (a.program.language, b.program.language) == ("rust", "cpp")
    assert (b.program.entry_point, b.examples) == (SCRIPT, (Example('"1\\n"'),))


@pytest.mark.parametrize(
    ("row", "reason", "said"),
    [
        ({"language": "rsut"}, "the language is not known", 'did you mean "rust"'),
        ({"entry_point": "summ"}, "the entry point is not in the code", 'did you mean "sum"'),
        ({"code": f"{SUM}\nfn other() {{}}"}, "the entry point is not clear", "sum, other"),
        ({"input": [[2**40], ""]}, "the input does not fit the function", "does not fit in i32"),
        ({"input": ""}, "the row has no input", "sum needs arguments"),
    ],
)
def test_a_bad_row_is_named_with_its_cause_and_the_rest_are_kept(read, row, reason, said):
    good = {"id": "a", "language": "rust", "code": SUM, "input": [[], ""]}
    data = read(good, good | row | {"id": "b"})
    [excluded] = data.exclusions
    assert (len(data.problems), excluded.problem, excluded.reason) == (1, "b", reason)
    assert said in excluded.detail and "ours.jsonl" in excluded.detail


def test_a_format_of_several_languages_asks_which():
    with pytest.raises(BadInput, match="needs a language"):
        parse(DatasetEntry, {"format": "cruxeval-x"}, "sweep")


@pytest.mark.parametrize("language", NATIVE)
@pytest.mark.parametrize("format", ["cruxeval-x", "humaneval-x"])
def test_the_public_sets_state_what_we_execute(shared, execute, format, language):
    require(language, execute)
    data = load(DatasetEntry(format=format, path=shared / "data" / format, language=language))
    assert len(data.exclusions) <= 1 and len(data.problems) > 160
    [problem] = [p for p in data.problems if p.program.family in ("sample_0", "HumanEval/13")]
    assert "assert" not in problem.program.code.replace("assert.h", "")
    [case] = LANGUAGES[language].settle(problem.program, problem.examples[:1], execute)
    assert isinstance(case, Case) and problem.examples[0].output
