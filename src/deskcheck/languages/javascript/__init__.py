"""JavaScript, on Node.js. Nothing is compiled, so every call is source text."""

import json
import re
from collections.abc import Sequence

from deskcheck.languages.javascript.notation import JavaScriptNotation
from deskcheck.languages.javascript.syntax import JavaScriptSyntax
from deskcheck.languages.language import Prediction
from deskcheck.languages.native.dialect import beside
from deskcheck.languages.native.language import NativeLanguage
from deskcheck.records import Program
from deskcheck.sandbox.protocol import SCRIPT, Toolchain

_PROMISE = re.compile(r"(?s)Promise(?: ?\{ ?(.*?) ?\}|\.resolve\((.*)\))")
_AS_A_SCRIPT = {  # what a module's own statements come to
    r"export (?:default )?(?=async|class|const|function|let|var)": "",
    r"export (?:default \w+|\{[\w, ]*\});?$": "",
    r"import (?:\* as )?(\w+|\{[\w, ]*\}) from (['\"][\w:/]+['\"])": r"const \1 = require(\2)",
}


class JavaScript(NativeLanguage):
    title, fence = "JavaScript", "javascript"
    endings, also_called = (".js", ".cjs", ".mjs"), ("js", "node", "nodejs")
    notation, syntax = JavaScriptNotation(), JavaScriptSyntax()
    toolchain = Toolchain(
        name="javascript",
        programs=("node",),
        needs="Node.js 18 or later",
        version=("node", "--version"),
        source="program.json",
        files=beside(__name__, "harness.js"),
        run=("node", "--max-old-space-size=$MEMORY_MB", "--single-threaded", "harness.js"),
        reads=("/etc/ssl/openssl.cnf", "/usr/share/nodejs"),
    )
    outside = re.compile(
        r"\bMath\.random\b|\bDate\.now\b|\bnew Date\s*(?:\(\s*\)|[^(\s])|(?<!new )\bDate\(\)"
        r"|(?<![.\w])performance\.|\bprocess\.(?:hrtime|pid|ppid|env|uptime|memoryUsage|cpuUsage|cwd)"
        r"|\b(?:getRandomValues|random(?:Bytes|Int|UUID))\b|['\"](?:node:)?os['\"]"
    )
    crashes = {
        r"heap out of memory|Allocation failed|Fatal JavaScript invalid size": "memory limit"
    }
    specimen = "const f = () => 6 * 7;"
    step = "deskcheckStep({});"
    dead_branch = "const {flag} = false;\nif ({flag}) {{\n    {action}\n}}"
    failure = "return null;"
    snake_case = False

    def read_prediction(self, text: str, code: str) -> Prediction | None:
        """A promise is awaited, so it stands for what it holds."""
        held = _PROMISE.fullmatch(text)
        return super().read_prediction(held[1] or held[2] or text if held else text, code)

    def driver(self, program: Program, sources: Sequence[str | None]) -> str:
        entry = None if program.entry_point == SCRIPT else program.entry_point
        code = program.code
        for statement, meaning in _AS_A_SCRIPT.items():
            code = re.sub(f"(?m)^{statement}", meaning, code)
        return json.dumps({"code": code, "entry": entry, "calls": sources})


LANGUAGE = JavaScript()
