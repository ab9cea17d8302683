"""The page that the report and the viewer share: its markup, styles and scripts, as one text."""

import base64
import hashlib
import html
from dataclasses import dataclass
from importlib.resources import files
from string import Template

from deskcheck.records import Row
from deskcheck.report.embedding import embedded
from deskcheck.report.reader import Reader
from deskcheck.report.terms import MEANINGS
from deskcheck.terminal import printable

_FIRST, _LAST = ("dom.js", "shell.js", "base.css"), ("main.js",)
_RUNS = """
SELECT run, arg_max(name, time) AS name, min(time) AS started,
       run IN (SELECT run FROM _run_plans WHERE study = ':hunt') AS hunted,
       run IN (SELECT run FROM _run_models SEMI JOIN _table('diagnoses') USING (model_id))
           AS diagnosed
FROM _table('runs') GROUP BY run ORDER BY max(time) DESC
"""


@dataclass(frozen=True)
class Page:
    html: str
    policy: str  # the content security policy, which the HTML also holds


def run_choices(reader: Reader) -> list[Row]:
    """The runs, beginning with the one that was worked on last."""
    return reader.rows(_RUNS)


def page(title: str, data: Row, live: bool) -> Page:
    """A live page asks its server for data. Any other has all of it in `data`."""
    style, script = _joined(".css"), _joined(".js")
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "img-src data: blob:; base-uri 'none'; form-action 'none'"
    ) + ("; connect-src 'self'" if live else "")
    text = Template(_joined(".html")).substitute(
        policy=policy,
        title=html.escape(printable(title)),
        style=style,
        data=embedded({**data, "live": live, "meanings": MEANINGS}),
        script=script,
    )
    return Page(text, policy)


def _joined(suffix: str) -> str:
    def place(name: str) -> tuple[int, str]:
        return (name in _LAST) - (name in _FIRST), name

    folder = files("deskcheck.report") / "page"
    names = sorted((f.name for f in folder.iterdir() if f.name.endswith(suffix)), key=place)
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
