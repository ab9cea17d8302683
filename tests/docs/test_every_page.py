"""What can be checked quickly on every page: commands parse, sweeps validate and queries bind."""

import re
from dataclasses import fields
from pathlib import Path

import duckdb
import pytest
import yaml

import deskcheck
from deskcheck.cli.flags import build_parser
from deskcheck.errors import BadInput
from deskcheck.settings import parse
from deskcheck.store.files import Store
from deskcheck.sweep import Sweep, keys_in, shipped
from deskcheck.sweep.models import Model
from deskcheck.sweep.overrides import Overrides
from tests.docs.pages import PAGES, ROOT, blocks, write_file

PARSER = build_parser()
LEAST = {"datasets": ["starter"], "studies": ["output"], "models": ["some/model"]}


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    Store(folder).prepare()
    with deskcheck.connect(folder) as connection:
        yield connection


@pytest.fixture(autouse=True)
def no_downloads(tmp_path, monkeypatch):
    monkeypatch.setenv("DESKCHECK_DATA_MIRROR", (tmp_path / "no-mirror").as_uri())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def faults(page, folder, views):
    found = []
    for block in blocks(page):
        if block.file:
            write_file(block, folder)
    for block in blocks(page):
        try:
            if block.checked:
                check(block, folder, views)
        except (BadInput, duckdb.Error, yaml.YAMLError, SyntaxError) as error:
            found.append(f"{block.place}: {error}")
    return found


def check(block, folder, views):
    if block.language == "sql":
        check_query(block.text, views)
    elif block.language == "python" and not block.text.startswith(">>>"):
        compile(block.text, block.place, "exec")
    elif block.language == "yaml":
        given = yaml.safe_load(block.text)
        if isinstance(given, list):
            given = given if block.file else {"models": given}
        elif not given.keys() & Sweep.model_fields and given.keys() & Model.model_fields:
            given = {"models": [{"model": "some/model", **given}]}
        if isinstance(given, dict) and (not block.file or given.keys() & LEAST):
            check_sweep(given if block.file else LEAST | given, folder, whole=bool(block.file))
    for command in block.commands:
        for words in command.deskcheck_arguments:
            check_command(words, folder, views)


def check_query(text, views):
    for statement in duckdb.extract_statements(text):
        if statement.type == duckdb.StatementType.SELECT:
            views.sql(statement.query)  # binds it, and reads nothing


def check_sweep(given, folder, whole=True):
    """A fragment may name a model or a file that the page does not show."""
    try:
        parse(Sweep, given, "", folder)
    except BadInput as error:
        if "no-mirror" in str(error) or (not whole and "No such file" in str(error)):
            return
        if whole or not (unshown := re.search(r'no model is named "(.+?)"', str(error))):
            raise
        models = [*given["models"], {"name": unshown[1], "model": "some/model"}]
        check_sweep(given | {"models": models}, folder, whole)


def check_command(words, folder, views):
    try:
        arguments = PARSER.parse_args(words)
    except SystemExit as end:
        if end.code:
            raise BadInput(f"deskcheck {' '.join(words)} does not parse") from None
        return
    if arguments.command == "sql":
        check_query(arguments.query, views)
    elif arguments.command == "run":
        flags = {key.name: getattr(arguments, key.name) for key in fields(Overrides)}
        given = LEAST
        if arguments.sweep:
            paths = folder / arguments.sweep, shipped.SWEEPS / f"{arguments.sweep.stem}.yaml"
            if not (path := next(filter(Path.is_file, paths), None)):
                return  # the reader's own file
            given, folder = keys_in(path), path.parent
        check_sweep(Overrides(**flags).applied_to(given), folder)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_parse_sweeps_validate_and_queries_bind(page, tmp_path, views):
    assert not (found := faults(page, tmp_path, views)), "\n".join(found)


@pytest.mark.parametrize(
    ("language", "text", "cause"),
    [
        ("sh", "X=1 .venv/bin/deskcheck run \\\n  --modle m > log", "does not parse"),
        ("sh", "true && deskcheck run --set models.sample=2  # it's wrong", '"sample"'),
        ("sh", "deskcheck run smoke --set models.r1.samples=2", '"r1"'),
        ("console", '$ deskcheck sql "SELECT acuracy\n  FROM accuracy"\n| a |', "acuracy"),
        ("sql", "FROM runs; FROM acuracy", "acuracy"),
        ("yaml", "studies: {hunt: {budgets: 4}}", '"budgets"'),
        ("yaml", "- {model: m, replica: 2}", '"replica"'),
        ("yaml", "cost_budgets: 5", '"cost_budgets"'),
        ('yaml title="s.yaml"', "studies: [output]", "models"),
        ("python", "def f(:", "syntax"),
    ],
)
def test_a_planted_mistake_is_found(language, text, cause, tmp_path, views):
    page, block = tmp_path / "page.md", f"```{language}\n{text}\n```\n"
    page.write_text(f"# A page\n\n{block}\n<!-- not checked: it is wrong -->\n{block}")
    [fault] = faults(page, tmp_path, views)
    assert fault.startswith("page.md:3: ") and cause in fault
