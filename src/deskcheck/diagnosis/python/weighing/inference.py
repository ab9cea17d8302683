"""A small linear model that weighs the evidence where no one finding settles the category.

`benchmarks/diagnosis_agreement.py` fits `weights.json`: for each category, each trait's weight.
"""

import json
import math
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from deskcheck.diagnosis.records import Category

Weights = Mapping[Category, Mapping[str, float]]
Features = Mapping[str, float]

BIAS = "bias"


@cache
def fitted_weights() -> Weights:
    weights: Weights = json.loads(files(__package__).joinpath("weights.json").read_text())
    return weights


def probabilities(features: Features, weights: Weights) -> dict[Category, float]:
    scores = {
        category: own[BIAS] + sum(own.get(name, 0) * value for name, value in features.items())
        for category, own in weights.items()
    }
    total = sum(math.exp(score) for score in scores.values())
    return {category: math.exp(score) / total for category, score in scores.items()}


def reasons(category: Category, features: Features, weights: Weights) -> list[str]:
    """The traits that speak most for the category."""
    pulls = {name: weights[category].get(name, 0) * value for name, value in features.items()}
    return [name for name in sorted(pulls, key=lambda name: -pulls[name])[:3] if pulls[name] > 0]
