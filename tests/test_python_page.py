"""The examples of docs/python.md, read from the page and run."""

import doctest
import inspect
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from pkgutil import resolve_name

from deskcheck import plugins

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/python.md"
BLOCKS = re.findall(r"```(?:python|toml|sql)\n(.*?)```", PAGE.read_text(), re.S)
USE = """
import json, deskcheck
from deskcheck.rewards import trl_reward
from deskcheck.sandbox.launch import open_sandbox
from examples import converse
from tests.support import oracle, problem, rows, run_study, tag

problems = [problem("p", "def f(n):\\n    return 1 / n\\n", "0", "1", "2", "4")]
models = {"right": oracle, "wary": lambda asked: tag("Yes")}
with open_sandbox("local") as box:
    views = run_study("store", box.execute, "will_raise", problems, models, {"hint": "Careful."})
first, second, *_ = rows(views, "FROM questions")
said = [{"role": "assistant", "content": tag("yes")}]
print(json.dumps({
    "bias": sorted(views.sql("SELECT model, said_yes, true_yes FROM will_raise_bias").fetchall()),
    "accuracy": views.sql("SELECT model, accuracy FROM accuracy ORDER BY 1").fetchall(),
    "described": rows(views, "FROM duckdb_columns() WHERE column_name = 'said_yes'")[0]["comment"],
    "hinted": "Careful." in first["messages"][0]["content"],
    "rewards": trl_reward([said, said], [first["answer_key"], second["answer_key"]]),
    "conversed": converse(lambda messages: tag("yes"), first)[1].verdict,
}))
"""


def install(folder):
    """Lays out the page's package as an installer would."""
    files = dict(re.findall(r"(?s)\A(?:#|--) (\S+)\n(.*)", block)[0] for block in BLOCKS[-3:])
    groups = tomllib.loads(files.pop("pyproject.toml"))["project"]["entry-points"]
    files["will_raise-1.dist-info/METADATA"] = "Name: will-raise\nVersion: 1\n"
    files["will_raise-1.dist-info/entry_points.txt"] = "".join(
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in points.items())
        for group, points in groups.items()
    )
    functions = [block for block in BLOCKS if block.startswith("def ")]
    files["examples.py"] = "\n".join(["import deskcheck", *functions])
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def test_the_opening_session_is_real():
    assert doctest.testfile(str(PAGE), module_relative=False) == (0, 5)


def test_every_name_for_extensions_takes_the_arguments_shown():
    table = PAGE.read_text().partition("### Names for")[2].partition("###")[0]
    listed = re.findall(r"^\| `(\w+)(?:\((.*?)\))?` \|.*\| (?:`([\w.]+)` )?\|$", table, re.M)
    assert sorted(name for name, _, _ in listed) == sorted(plugins.__all__)
    assert sum(bool(module) for _, _, module in listed) >= 15
    for name, shown, released in listed:
        found = getattr(plugins, name)
        assert not released or resolve_name(f"{released}:{name}") is found
        if shown:
            names = shown.split(", ")
            given = {name: name for name in names if not name.endswith("=")}
            optional = {name[:-1]: name for name in names if name.endswith("=")}
            assert inspect.signature(found).bind(*given).arguments == given
            inspect.signature(found).bind(*given, **optional)


def test_an_outside_package_adds_a_study_and_its_view(tmp_path):
    install(tmp_path)
    paths = os.pathsep.join(map(str, (tmp_path, ROOT, ROOT / "src")))
    own = {"PYTHONPATH": paths, "XDG_CACHE_HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", USE],
        cwd=tmp_path,
        env=os.environ | own,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "bias": [["right", 0.25, 0.25], ["wary", 1, 0.25]],
        "accuracy": [["right", 1], ["wary", 0.25]],
        "described": "The share of answers that say yes.",
        "hinted": True,
        "rewards": [1, 0],
        "conversed": "correct",
    }
