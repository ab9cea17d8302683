"""`deskcheck datasets`: list the formats, or show how one data set is read."""

import argparse
import json
from dataclasses import asdict

from deskcheck.datasets import FORMATS, Dataset, DatasetEntry, Download, load
from deskcheck.datasets.download import cache_folder
from deskcheck.errors import BadInput
from deskcheck.settings import parse
from deskcheck.terminal import printable, say


def run(arguments: argparse.Namespace) -> int:
    if arguments.dataset is None:
        for name in FORMATS.names():
            try:
                print(f"{name:<14} {_source(name):<12} {FORMATS[name].description}")
            except BadInput as error:
                say(f"{name:<14} {error}")
        return 0
    name, _, path = arguments.dataset.partition(":")
    entry = {"format": name, "path": path or None, "encoding": arguments.encoding}
    dataset = load(parse(DatasetEntry, entry, "datasets"))
    if arguments.rows:
        for problem in dataset.problems:
            for example in problem.examples:
                row = asdict(problem.program) | asdict(example)
                print(json.dumps(row | {"setup": example.setup or problem.program.setup}))
    else:
        print(printable(_summary(dataset)))
    for exclusion in dataset.exclusions:
        say(f"excluded: {exclusion.reason} ({exclusion.detail})")
    return 0


def _source(name: str) -> str:
    origin = FORMATS[name].origin
    if not isinstance(origin, Download):
        return "built in" if origin else "by path"
    cached = all((cache_folder(name, origin) / file).exists() for file in origin.files)
    return "cached" if cached else "to download"


def _summary(dataset: Dataset) -> str:
    inputs = sum(len(problem.examples) for problem in dataset.problems)
    return (
        f"{dataset.name}: {len(dataset.problems):,} programs, {inputs:,} inputs,"
        f" {len(dataset.exclusions):,} rows excluded, digest {dataset.digest}"
    )
