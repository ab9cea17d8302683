"""Java. The compiler stays running between programs, and each call has a JVM of its own."""

import re
from collections.abc import Iterator, Sequence

from deskcheck.languages.java.notation import JavaNotation, concrete
from deskcheck.languages.java.syntax import JavaSyntax
from deskcheck.languages.native.dialect import beside
from deskcheck.languages.native.language import NativeLanguage
from deskcheck.languages.native.syntax import members
from deskcheck.languages.native.values import SCALARS, Type, Value
from deskcheck.records import Program
from deskcheck.sandbox.protocol import SCRIPT, Toolchain

_LIBRARIES = "/usr/share/java/javatuples.jar"
_JAVA = (
    "java",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Xmx$MEMORY_MBm",
)
_VERSION = (
    f"java -XX:-UsePerfData -Xmx64m --version | head -1; test ! -e {_LIBRARIES} || echo javatuples"
)
_IMPORTS = "".join(f"import java.{p}.*;" for p in ("math", "util", "util.function", "util.stream"))
_MAY_VARY = re.compile(
    r"\b(?:(?:Map|Set)\.(?:of\w*|copyOf)|toUnmodifiable\w+|Thread|Executor\w*|parallel\w*|CompletableFuture)\b"
)
_BY_IDENTITY = re.compile(  # an object's own hash, and the tables that it may order
    r"\bhashCode\b|@[0-9a-f]{5}"
    r"|\b(?:Hash)?(?:Map|Set)<(?!>|\s*(?:String|Integer|Long|Character|Double|Boolean|Object)\s*[,>])"
)


class Java(NativeLanguage):
    title, fence = "Java", "java"
    endings = (".java",)
    notation, syntax = JavaNotation(), JavaSyntax()
    toolchain = Toolchain(
        name="java",
        programs=("java", "javac"),
        needs="a JDK, 17 or later",
        version=(
            "sh",
            "-c",
            f"javac -J-Xmx64m -J-XX:-UsePerfData --version >&2 && {{ {_VERSION}; }}",
        ),
        source="Program.java",
        files=beside(__name__, "Deskcheck.java", "Compiler.java"),
        compile=(*_JAVA, "-Xss16m", "Compiler.java", _LIBRARIES),
        resident=True,
        run=(
            *_JAVA,
            *("-Xss64m", "-ea", "-XX:-OmitStackTraceInFastThrow", "-XX:+ExitOnOutOfMemoryError"),
            *("-XX:+DisplayVMOutputToStderr", "-Dfile.encoding=UTF-8", "-Duser.timezone=UTC"),
            *("-cp", f"program:{_LIBRARIES}", "Deskcheck", "$REPEAT"),
        ),
        reads=("/etc/java*", "/usr/share/java"),
    )
    outside = re.compile(
        r"\bMath\.random\b|\bnew (?:Random|Date|SplittableRandom|GregorianCalendar)\(\s*\)|\.now\("
        r"|\b(?:SecureRandom|ThreadLocalRandom|randomUUID|currentTimeMillis|nanoTime|identityHashCode)\b"
        r"|\bSystem\.get(?:env|Propert)|\bRuntime\.getRuntime\b|\bCalendar\.getInstance\b|\bshuffle\(\w+\)"
        r"|\bnew (?:File|FileReader|FileWriter|RandomAccessFile|ProcessBuilder)\(|\bFiles\.\w"
        r"|\bnew File(?:In|Out)putStream\((?!\s*(?:java\.io\.)?FileDescriptor)"
    )
    lacks = re.compile(r"package [\w.]+ does not exist")
    crashes = {r"OutOfMemoryError": "memory limit"}
    specimen = "static int f() { return 6 * 7; }"
    step = "Deskcheck.step({});"
    dead_branch = "boolean {flag} = false;\nif ({flag}) {{\n    {action}\n}}"
    failure = 'throw new IllegalStateException("unsupported input");'
    object_form = "`Name(a=1, b=2)`"
    snake_case = False

    def runs(self, text: str) -> int:
        return 8 if _MAY_VARY.search(text) or _BY_IDENTITY.search(text) else 1

    def is_data(self, type_: Type) -> bool:
        return type_.name == "Object" or super().is_data(type_)

    def encoded(self, value: Value, type_: Type) -> Iterator[object]:
        """Each value follows the name of its class, since the harness cannot see generic types."""
        if value.kind in SCALARS:
            yield concrete(value.type)
            yield from () if value.kind == "null" else super().encoded(value, type_)
        else:
            yield from (concrete(value.type), len(value.data))
            for member in value.data:
                yield from self.encoded(member, member.type)

    def driver(self, program: Program, sources: Sequence[str | None]) -> str:
        script = program.entry_point == SCRIPT
        source = self.syntax.parse(program.code)
        found = self.syntax.named(source, "main" if script else program.entry_point)
        types = (found[0].parameters or ()) if found else ()
        data = ", ".join(f"({text}) Deskcheck.next()" for text in types)
        cases = "".join(
            f"case {number}: return {program.entry_point}({data if text is None else text}\n);"
            for number, text in enumerate(sources)
        )
        owner = found and found[0].node.parent and found[0].node.parent.parent
        name = source.field(owner, "name") if owner else "Program"
        main = "main" if found and found[0].entry_point == "main" else f"new {name}().main"
        body = f"{main}(new String[0]);" if script else f"switch (deskcheckNumber) {{{cases}}}"
        # It goes inside the class, where private methods and inner types can be reached.
        method = "static Object deskcheckCall(int deskcheckNumber) throws Throwable"
        method += f" {{{body} return null;}}"
        end = owner.end_byte - 1 if owner else len(source.bytes)
        edits = [(end, end, f"\n{method}" + "}" * (not owner))]
        edits += [
            (*n.byte_range, "") for n in members(source.root) if n.type == "package_declaration"
        ]
        if not owner:  # methods with no class around them
            start = next(
                (n for n in members(source.root) if not n.type.startswith(("import", "package"))),
                source.root,
            ).start_byte
            edits.insert(0, (start, start, "class Program {"))
        return (
            f"{_IMPORTS} {source.edited(edits)}\n"
            f"class DeskcheckEntry {{ static final boolean SCRIPT = {str(script).lower()};"
            f" static Object call(int n) throws Throwable {{ return {name}.deskcheckCall(n); }} }}"
        )


LANGUAGE = Java()
