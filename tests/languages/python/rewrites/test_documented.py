import re
from pathlib import Path

from deskcheck.languages.python.rewrites import BUILT_IN, proved
from deskcheck.records import Example, Program
from deskcheck.truth import settle

PAGE = Path(__file__).resolve().parents[4] / "docs" / "robustness.md"


def test_the_page_shows_what_every_rewrite_really_does(execute):
    page = PAGE.read_text()
    code, arguments = re.search(
        r"```python\n(.*?)```\s+called as `f\((.*?)\)`", page, re.S
    ).groups()
    shown = dict(re.findall(r"### `(\w+)`.*?```python\n(.*?)```", page, re.S))
    program = Program("example", code, "f", "example")
    cases = settle(program, [Example(arguments)], execute)
    made = proved(program, cases, list(BUILT_IN), 0, execute)
    assert shown == {each.variant: each.code for each in made}
