"""Rust, as a debug build, in which an overflow panics. A panic's class is told by its message."""

import re
from collections.abc import Sequence
from dataclasses import replace

from deskcheck.languages.native.dialect import beside
from deskcheck.languages.native.errors import class_of
from deskcheck.languages.native.language import NativeLanguage
from deskcheck.languages.rust.notation import RustNotation
from deskcheck.languages.rust.syntax import RustSyntax
from deskcheck.records import Program
from deskcheck.sandbox.protocol import SCRIPT, Outcome, Toolchain

# With no /proc, rustc can start only a linker that is named in full, and not its own.
_COMPILE = (
    "rustc --edition=2021 --cap-lints=allow -Cstrip=symbols -Ccodegen-units=1 "
    '-Clinker="$(command -v gcc)" -Clink-arg=-fuse-ld=bfd program.rs -o result'
)
_PANICS = {
    "Unwrap": r"called `\w+::unwrap|no entry found for key",
    "Overflow": r"attempt to [\w ]+ with overflow|capacity overflow",
    "DivisionByZero": r"attempt to (?:divide by zero|calculate the remainder with a divisor of)",
    "CharBoundary": r"(?:\w+ )?byte index \d+ is not a char|assertion failed: self.is_char_bound",
    "OutOfBounds": r"index out of bounds: the len|Out of bounds access|slice index starts at"
    r"|range (?:start|end) index \d|(?:\w+ )?byte index \d+ is out of|byte range starts at"
    r"|(?:\w+|`at` split) index \(is \d|begin (?:<=|>) end \(|mid > len|cannot remove a char"
    r"|assertion failed: \w+ <= self\.len\(\)",
    "Panic": "",
}


class Rust(NativeLanguage):
    title, fence = "Rust", "rust"
    endings, also_called = (".rs",), ("rs",)
    remarks = "It is a debug build for a 64-bit machine."
    on_errors = (
        "A panic counts as an exception. Its class is Overflow, DivisionByZero, OutOfBounds, "
        "CharBoundary, Unwrap (from `unwrap` or a missing key) or else Panic."
    )
    notation, syntax = RustNotation(), RustSyntax()
    toolchain = Toolchain(
        name="rust",
        programs=("rustc", "gcc"),
        needs="Rust 1.63 or later, and gcc to link with",
        version=("rustc", "--version"),
        source="program.rs",
        files=beside(__name__, "deskcheck.rs"),
        compile=("sh", "-c", _COMPILE),
        run=("./program",),
        locate=("rustc", "--print", "sysroot"),
    )
    outside = re.compile(
        r"\b(?:SystemTime|Instant|File|OpenOptions|Command|TcpStream|UdpSocket)::|\b(?:fs|env)::\w+\("
    )
    lacks = re.compile(r"unresolved import|undeclared crate|unlinked crate|can't find crate")
    crashes = {
        r"has overflowed its stack": "stack limit",
        r"memory allocation of \d+ bytes failed": "memory limit",
    }
    error_classes = _PANICS
    specimen = "fn f() -> i32 { 6 * 7 }"
    step = "crate::deskcheck::step({});"
    dead_branch = "let {flag} = false;\nif {flag} {{\n    {action}\n}}"
    failure = 'panic!("unsupported input");'

    def runs(self, text: str) -> int:
        """A hash table has another order in each run, and two members fall alike half the time."""
        return 20 if re.search(r"\bHash(?:Map|Set)\b|\bthread\b|\{:p\}", text) else 1

    def raised(self, program: Program, outcome: Outcome) -> Outcome:
        in_call = (outcome.line or 0) <= program.code.count("\n") + 1
        name = class_of(outcome.message, _PANICS) or "Panic"
        parents = () if name == "Panic" else ("Panic",)
        return replace(
            outcome, raises=name, parents=parents, phase="call" if in_call else "arguments"
        )

    def driver(self, program: Program, sources: Sequence[str | None]) -> str:
        source = self.syntax.parse(program.code)
        mains = (one.node.child_by_field_name("name") for one in self.syntax.named(source, "main"))
        code = source.edited((*name.byte_range, "program_main") for name in mains if name)
        data = ", ".join("deskcheck::read()" for _ in self.parameters(program) or ())
        cases = "".join(
            f"{number} => deskcheck::returned({program.entry_point}"
            f"({data if text is None else text}\n)),"
            for number, text in enumerate(sources)
        )
        body = f"use std::collections::*; match deskcheck::read::<i32>() {{ {cases} _ => () }}"
        body = "deskcheck::exited(program_main())" if program.entry_point == SCRIPT else body
        if re.search(r"\bimpl Solution\b", code) and not re.search(r"\bstruct Solution\b", code):
            code += "\nstruct Solution;"  # LeetCode supplies it
        return f"{code}\nmod deskcheck; fn main() {{ deskcheck::run(|| {{ {body} }}) }}\n"


LANGUAGE = Rust()
