"""Keeps what a release promises: `python -m tests.releases.snapshot` writes VERSION.zip here.

It holds a store of every study, what each view made of that store, a sweep that the store has
answered, and the public names. Once released, an archive changes only where a view's wrong result
has been corrected.
"""

import argparse
import inspect
import json
import os
import re
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import deskcheck
from deskcheck import plugins, rewards, telemetry
from deskcheck.cli.flags import build_parser
from deskcheck.datasets import DatasetEntry
from deskcheck.datasets.format import FORMATS
from deskcheck.languages import LANGUAGES
from deskcheck.languages.python.rewrites import REWRITES
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.store import catalog
from deskcheck.studies import STUDIES
from deskcheck.sweep import Diagnose, LimitSettings, Sweep
from deskcheck.sweep.models import Model
from deskcheck.sweep.shipped import SWEEPS
from deskcheck.workers.engines import ENGINES
from tests.releases import kept_sweep
from tests.report.export.every_study import build

HERE = Path(__file__).parent


def public_names():
    from deskcheck.flows.evaluation import evaluate

    settings = {"": Sweep, "models.": Model, "datasets.": DatasetEntry}
    settings |= {"limits.": LimitSettings, "diagnose.": Diagnose}
    settings |= {f"studies.{name}.": STUDIES[name].options for name in STUDIES.names()}
    registries = {"format": FORMATS, "study": STUDIES, "engine": ENGINES}
    registries |= {"language": LANGUAGES, "rewrite": REWRITES}
    functions = [deskcheck.connect, deskcheck.grade, deskcheck.run]
    functions += [rewards.trl_reward, rewards.compute_score]
    targets = re.findall(r"(?m)^([a-z][\w-]*):(?!=)", (HERE.parents[1] / "Makefile").read_text())
    return {
        *_flags(build_parser(), "deskcheck"),
        *(f"key {place}{key}" for place, kind in settings.items() for key in kind.model_fields),
        *(f"flow parameter {name}" for name in inspect.signature(evaluate.fn).parameters),
        *(f"python {name}" for name in deskcheck.__all__),
        *(f"python plugins.{name}" for name in plugins.__all__),
        *(
            f"python {f.__name__}({key})"
            for f in functions
            for key in inspect.signature(f).parameters
        ),
        *(f"{kind} {name}" for kind, registry in registries.items() for name in registry.names()),
        *(f"sweep {path.stem}" for path in SWEEPS.glob("*.yaml")),
        *(f"make {target}" for target in targets),
    }


def _flags(parser, command):
    yield command
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, sub in action.choices.items():
                yield from _flags(sub, f"{command} {name}")
        else:
            for flag in action.option_strings:
                yield from (f"{command} {flag} {value}".strip() for value in action.choices or [""])


def write(folder):
    with open_sandbox("local") as sandbox:
        store = build(folder, sandbox.execute)
    for source in folder.glob("*.jsonl"):
        source.unlink()
    kept_sweep.write(folder / "sweep")
    kept_sweep.run(folder / "sweep")
    shutil.rmtree(store / "reports")
    (folder / "views").mkdir()
    with deskcheck.connect(store) as views:
        for name in {view.name for view in catalog.definitions().values() if view.public}:
            views.sql(f"FROM {name}").write_parquet(f"views/{name}.parquet", compression="zstd")
    (folder / "names.json").write_text(json.dumps(sorted(public_names()), indent=0))


if __name__ == "__main__":
    telemetry.apply()
    if (HERE / f"{version('deskcheck')}.zip").exists():
        raise SystemExit("this version has an archive; raise the version, and run `make install`")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write(Path())
        print(shutil.make_archive(str(HERE / version("deskcheck")), "zip", scratch))
