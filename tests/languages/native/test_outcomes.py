"""What differs between languages. Each right value is worked from the language's own rules."""

import pytest

from deskcheck.sandbox.protocol import NOT_COMPILED, SCRIPT, UNSTABLE, VARIES
from tests.toolchains import outcomes

UNDEFINED = "undefined behaviour"

JAVASCRIPT = """
class Overdrawn extends RangeError {}
function f(what, a, b) {
  switch (what) {
    case "divide": return [a / b, a % b];
    case "add": return a + b;
    case "wrap": return (a + b) | 0;
    case "length": return [a.length, a.slice(0, 1)];
    case "item": return a[b];
    case "sort": return a.sort();
    case "set": return new Set(a);
    case "own": throw new Overdrawn("no");
    case "plain": throw "no";
    case "function": return f;
  }
}
"""
JAVA = """
class Sums {
    static Object f(String what, int a, int b, String text) {
        switch (what) {
            case "divide": return List.of(a / b, a % b);
            case "add": return a + b;
            case "long": return (long) a + b;
            case "float": return a / (float) b;
            case "length": return new int[]{text.length(), text.charAt(a)};
            case "parse": return Integer.parseInt(text);
            case "set": return new HashSet<>(List.of(text.split(" ")));
            case "order": return new ArrayList<>(Set.of(text.split(" ")));
            case "object": return new Object();
            case "address": return new int[0].toString();
            default: return null;
        }
    }
}
"""
CPP = """
#include <cassert>
#include <string>
#include <vector>
long f(std::string what, int a, int b) {
    std::vector<int> items{1, 2, 3};
    if (what == "divide") return a / b * 10 + a % b;
    if (what == "add") return a + b;
    if (what == "unsigned") return unsigned(a) - unsigned(b);
    if (what == "shift") return a << b;
    if (what == "index") return items[a];
    if (what == "at") return items.at(a);
    if (what == "freed") { int* p = new int(a); delete p; return *p; }
    if (what == "unset") { int* p = new int; return *p; }
    if (what == "sum") { int sum, more[2]; return a ? sum + a : more[1]; }
    if (what == "number") throw a;
    if (what == "abort") abort();
    assert(what != "assert");
    if (what != "no return") return what.size();
}
"""
RUST = """
use std::collections::HashSet;
fn f(what: &str, a: i32, b: i32) -> Vec<i32> {
    match what {
        "divide" => vec![a / b, a % b],
        "add" => vec![a + b],
        "wrap" => vec![a.wrapping_add(b), a as u8 as i32],
        "index" => vec![vec![1, 2, 3][a as usize]],
        "slice" => vec![1, 2][a as usize..b as usize].to_vec(),
        "remove" => vec![vec![1].remove(a as usize)],
        "parse" => vec![what.parse().unwrap()],
        "order" => (a..b).collect::<HashSet<_>>().into_iter().collect(),
        "own" => panic!("value out of range"),
        _ => vec![what.len() as i32, what[..a as usize].chars().count() as i32],
    }
}
"""
CALLS = {
    "javascript": (
        JAVASCRIPT,
        {
            '"divide", -7, 2': "[-3.5, -1]",
            '"divide", 1, 0': "[Infinity, NaN]",
            '"divide", 7n, 0n': "raises RangeError",
            '"add", 2 ** 53, 1': "9007199254740992",
            '"add", "1", 2': '"12"',
            '"wrap", 2147483647, 1': "-2147483648",
            '"length", "\U0001f600"': '[2, "\\ud83d"]',
            '"item", [1], 5': "undefined",
            '"item", null, 0': "raises TypeError",
            '"sort", [10, 9, 1]': "[1, 10, 9]",
            '"set", [2, 1, 2]': "new Set([1, 2])",
            '"own"': "raises Overdrawn",
            '"plain"': "it throws something that has no class",
            '"function"': UNSTABLE,
            "missing": "the input is not an argument list that evaluates",
        },
    ),
    "java": (
        JAVA,
        {
            '"divide", -7, 2, ""': "Arrays.asList(-3, -1)",
            '"divide", 1, 0, ""': "raises ArithmeticException",
            '"add", Integer.MAX_VALUE, 1, ""': "-2147483648",
            '"long", 2147483647, 1, ""': "2147483648L",
            '"float", 1, 3, ""': "0.33333334f",
            '"length", 0, 0, "\U0001f600"': "new int[]{2, 55357}",
            '"length", 3, 0, "ab"': "raises StringIndexOutOfBoundsException",
            '"length", 0, 0, null': "raises NullPointerException",
            '"parse", 0, 0, " 1"': "raises NumberFormatException",
            '"set", 0, 0, "fir ash"': 'Set.of("ash", "fir")',
            '"order", 0, 0, "ash bay elm fir oak"': VARIES,
            '"object", 0, 0, ""': UNSTABLE,
            '"address", 0, 0, ""': VARIES,
            '"", 0, 0, ""': "null",
        },
    ),
    "cpp": (
        CPP,
        {
            '"divide", -7, 2': "-31",
            '"divide", 1, 0': UNDEFINED,
            '"add", 2147483647, 1': UNDEFINED,
            '"unsigned", 0, 1': "4294967295",
            '"shift", 1, 32': UNDEFINED,
            '"index", 3, 0': UNDEFINED,
            '"at", 3, 0': "raises out_of_range",
            '"freed", 1, 0': UNDEFINED,
            '"unset", 0, 0': VARIES,
            '"sum", 1, 0': VARIES,
            '"sum", 0, 0': VARIES,
            '"no return", 0, 0': UNDEFINED,
            '"abort", 0, 0': "process ended with no result",
            '"assert", 0, 0': "an assertion ends the process",
            '"number", 1, 0': "it throws something that has no class",
            '"\U0001f600", 0, 0': "4",
        },
    ),
    "rust": (
        RUST,
        {
            '"divide", -7, 2': "vec![-3, -1]",
            '"divide", 1, 0': "raises DivisionByZero",
            '"add", 2147483647, 1': "raises Overflow",
            '"wrap", 2147483647, 1': "vec![-2147483648, 255]",
            '"index", 3, 0': "raises OutOfBounds",
            '"slice", 1, 3': "raises OutOfBounds",
            '"slice", 2, 1': "raises OutOfBounds",
            '"remove", 1, 0': "raises OutOfBounds",
            '"text", 5, 0': "raises OutOfBounds",
            '"parse", 0, 0': "raises Unwrap",
            '"order", 0, 2': VARIES,
            '"own", 0, 0': "raises Panic",
            '"\U0001f600", 4, 0': "vec![4, 1]",
            '"\U0001f600", 1, 0': "raises CharBoundary",
        },
    ),
}
SCRIPTS = {
    "javascript": 'const n = +require("fs").readFileSync("/dev/stdin", "utf8");\n'
    "console.log(2 * n);",
    "java": "public class Twice { public static void main(String[] a) {\n"
    "System.out.println(2 * new java.util.Scanner(System.in).nextInt()); } }",
    "cpp": '#include <cstdio>\nint main() { int n; scanf("%d", &n); printf("%d\\n", 2 * n); }',
    "rust": "fn main() { let mut s = String::new(); std::io::stdin().read_line(&mut s).unwrap();\n"
    'println!("{}", 2 * s.trim().parse::<i32>().unwrap()); }',
}


@pytest.mark.parametrize("language", CALLS)
def test_a_call_does_what_its_language_says(confined, language):
    code, wanted = CALLS[language]
    assert dict(zip(wanted, outcomes(confined, language, code, *wanted), strict=True)) == wanted


@pytest.mark.parametrize("language", SCRIPTS)
def test_a_script_reads_standard_input_and_what_it_prints_is_its_result(execute, language):
    printed = outcomes(execute, language, SCRIPTS[language], '"21\\n"', entry_point=SCRIPT)
    assert printed == ['"42\\n"']


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("java", "static int f(int n) { return n + missing; }"),
        ("cpp", "int f(int n) { return n + missing; }"),
        ("rust", "fn f(n: i32) -> i32 { n + missing }"),
    ],
)
def test_a_program_that_does_not_compile_is_told_from_a_call_that_does_not(execute, language, code):
    assert outcomes(execute, language, code, "1") == [NOT_COMPILED]
    sound = code.replace("missing", "1")
    assert outcomes(execute, language, sound, "1", '"a"') == ["2", "the call does not compile"]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("javascript", "const f = () => Math.random() < 2;"),
        ("java", "static boolean f() { return System.nanoTime() > 0; }"),
        ("cpp", "#include <ctime>\nbool f() { return time(0) > 0; }"),
        ("rust", "fn f() -> bool { std::time::Instant::now().elapsed().is_zero() }"),
    ],
)
def test_a_program_that_uses_the_clock_or_chance_is_left_out(execute, language, code):
    assert outcomes(execute, language, code, "") == [VARIES]
