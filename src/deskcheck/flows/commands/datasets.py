"""`deskcheck datasets`: list the formats, or show how one data set is read."""

import argparse
import json
import sys
from dataclasses import asdict

from deskcheck.datasets import FORMATS, Dataset, DatasetEntry, Home, load
from deskcheck.datasets.download import cache_folder
from deskcheck.settings import parse
from deskcheck.terminal import printable


def run(arguments: argparse.Namespace) -> int:
    if arguments.dataset is None:
        for name in FORMATS.names():
            print(f"{name:<14} {_source(name):<12} {FORMATS[name].description}")
        return 0
    name, _, path = arguments.dataset.partition(":")
    entry = {"format": name, "path": path or None, "encoding": arguments.encoding}
    dataset = load(parse(DatasetEntry, entry, "datasets"))
    if arguments.rows:
        for problem in dataset.problems:
            for example in problem.examples:
                print(json.dumps(asdict(problem.program) | asdict(example)))
    else:
        print(printable(_summary(dataset)))
    for exclusion in dataset.exclusions:
        print(printable(f"excluded: {exclusion.reason} ({exclusion.detail})"), file=sys.stderr)
    return 0


def _source(name: str) -> str:
    home = FORMATS[name].home
    if not isinstance(home, Home):
        return "built in" if home else "by path"
    cached = all((cache_folder(name, home) / file).exists() for file in home.files)
    return "cached" if cached else "to download"


def _summary(dataset: Dataset) -> str:
    inputs = sum(len(problem.examples) for problem in dataset.problems)
    return (
        f"{dataset.name}: {len(dataset.problems):,} programs, {inputs:,} inputs,"
        f" {len(dataset.exclusions):,} rows excluded, digest {dataset.digest}"
    )
