"""C++, by g++ with sanitizers. A call with undefined behaviour has no truth, and is excluded."""

import re
from collections.abc import Sequence
from dataclasses import replace

from deskcheck.languages.cpp.notation import CppNotation
from deskcheck.languages.cpp.syntax import CppSyntax
from deskcheck.languages.native.dialect import beside
from deskcheck.languages.native.language import NativeLanguage
from deskcheck.languages.native.syntax import Source
from deskcheck.languages.native.values import SCALARS, Type, Value
from deskcheck.records import Program
from deskcheck.sandbox.protocol import SCRIPT, Outcome, Toolchain

_UNDEFINED = "undefined behaviour"
_LIBRARY = "#include <bits/stdc++.h>\nusing namespace std; "  # as LeetCode supplies it
_KEPT = re.compile(r"\b(?:static|extern|thread_local|register|struct|class|enum|union)\b")


class Cpp(NativeLanguage):
    title, fence = "C++", "cpp"
    endings, also_called = (".cpp", ".cc", ".cxx"), ("c++", "cxx")
    remarks = "An int has 32 bits and a long has 64."
    notation, syntax = CppNotation(), CppSyntax()
    toolchain = Toolchain(
        name="cpp",
        programs=("g++",),
        needs="g++ 10 or later, with its sanitizers",
        version=("sh", "-c", "g++ -dumpfullversion && g++ -dumpmachine"),
        source="program.cpp",
        files=beside(__name__, "harness.h", "start.cpp", "compile.sh"),
        compile=("sh", "compile.sh"),
        run=("./program", "$REPEAT"),
    )
    outside = re.compile(
        r"(?<![\w.>])(?:time\(\s*(?:0|NULL|nullptr|&\w+)?\s*\)|clock\(\s*\)|(?:s?rand|getenv|getpid|fopen|freopen|system)\s*\()"
        r"|\b(?:random_device|random_shuffle|[io]?fstream(?!>)|filesystem(?!>))\b|::now\("
    )
    lacks = re.compile(r"fatal error: \S+: No such file")
    crashes = {
        r"AddressSanitizer: stack-overflow": "stack limit",
        r"Sanitizer: (?:requested allocation|out of memory|allocator is out)": "memory limit",
        r"Sanitizer failed to allocate": "memory limit",
        r"(?m:^Error: .*)|Assertion '.*' failed": _UNDEFINED,  # the library's own checks
        r"Assertion `.*' failed": "an assertion ends the process",
        r"runtime error: .*|AddressSanitizer: [\w-]+": _UNDEFINED,
    }
    specimen = "int f() { return 6 * 7; }"
    step = "deskcheck::step({});"
    dead_branch = "bool {flag} = false;\nif ({flag}) {{\n    {action}\n}}"
    failure = "throw 0;"

    def runs(self, text: str) -> int:
        """Memory that was never set is filled otherwise in the second."""
        return 8 if re.search(r"\b(?:j?thread|async)\b", text) else 2

    def typed(self, program: Program, values: Sequence[Value]) -> list[Value]:
        """The comma is an operator, so `f(("a", "b"))` passes "b" to a function of a string."""
        types = self.parameters(program) or ()
        plain = {at for at, type_ in enumerate(types) if type_.kind in SCALARS}
        passed = [
            one.data[-1] if at in plain and one.type == Type("group", "(") and one.data[1:] else one
            for at, one in enumerate(values)
        ]
        return super().typed(program, passed)

    def raised(self, program: Program, outcome: Outcome) -> Outcome:
        if outcome.raises == "bad_alloc":
            return Outcome(excluded="memory limit")
        if not re.fullmatch(r"\w+", outcome.raises or "") or outcome.raises in self.notation.types:
            return Outcome(excluded="it throws something that has no class")
        return replace(outcome, phase="call")

    def driver(self, program: Program, sources: Sequence[str | None]) -> str:
        function = self.function(program)
        types = [f"deskcheck::plain<{text}>" for text in (function and function.parameters) or ()]
        names = [f"deskcheck_{at}" for at in range(len(types))]
        # A function of the library's may have the same name.
        callee = "::" * program.entry_point.isidentifier() + program.entry_point
        call = f"{callee}({', '.join(names)})"
        declared = [f"{type_} {name}" for type_, name in zip(types, names, strict=True)]
        if function and any(
            "&" in text and "const" not in text for text in function.parameters or ()
        ):
            callee = f"[]({', '.join(declared)}) {{ return {call}; }}"  # it cannot take a temporary
        reads = "".join(
            f"{one} = deskcheck::read<{type_}>();"
            for one, type_ in zip(declared, types, strict=True)
        )
        cases = [
            f"{{ {reads} deskcheck::returned({call}); }}"
            if text is None
            else f"deskcheck::returned({callee}({text}\n));"
            for text in sources
        ]
        body = "".join(f"case {number}: {case}" for number, case in enumerate(cases))
        body = (
            "return __real_main(1, deskcheck::arguments);"
            if program.entry_point == SCRIPT
            else f"switch (deskcheck::read<signed>()) {{{body}}} return 0;"
        )
        code = _with_unset_filled(self.syntax.parse(program.code))
        library = "" if "#include" in code.replace(" ", "") else _LIBRARY
        return f"{library}{code}\nsigned deskcheck_call() {{ {body} }}\n"


def _with_unset_filled(source: Source) -> str:
    """Fills each local variable that is declared with no value, as each run fills the heap."""
    calls: dict[int, str] = {}
    for node in source["unset"]:
        declaration, name = node.parent or node, re.findall(r"\w+", source.text(node))[0]
        if not _KEPT.search(source.text(declaration)):
            size = f"__is_trivial({source.field(declaration, 'type')}) * sizeof {name}"
            call = f" deskcheck::unset((void*)&{name}, {size});"
            calls[declaration.end_byte] = calls.get(declaration.end_byte, "") + call
    return source.edited((at, at, text) for at, text in calls.items())


LANGUAGE = Cpp()
