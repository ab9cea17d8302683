"""Which input is most worth a question, given those on which the model has been right."""

from collections import Counter
from collections.abc import Iterable, Sequence

from deskcheck.studies.hunt.pool import Feature, Reach

_WEAR = 0.25  # what a feature is still worth after one right answer
_ORDINARY = 0.1  # what an input is worth that has only the features of an example


def promise(features: Iterable[Feature], cleared: Counter[Feature]) -> float:
    # Sorted, since a sum of floats depends on its order, and a set's order on the hash seed.
    return sum(_WEAR**times for times in sorted(cleared[feature] for feature in features))


class Explorer:
    """Broad inputs try many features at once. But one oddity often hides another, as an empty list
    hides what a negative index does, so every second input has as few as can be."""

    def __init__(self, examples: Sequence[Reach], cleared: Iterable[Reach]) -> None:
        self._usual = examples[0].features if examples else frozenset()
        self._features: Counter[Feature] = Counter()
        self._alike: Counter[frozenset[Feature]] = Counter()
        self._results: Counter[str] = Counter()
        for reach in cleared:
            self.note(reach)

    def note(self, reach: Reach) -> None:
        self._features.update(reach.features)
        self._alike[reach.features - self._usual] += 1
        self._results[reach.result] += 1

    def best(self, among: Sequence[Reach], broad: bool) -> Reach:
        def merit(reach: Reach) -> tuple[float, int]:
            odd = reach.features - self._usual
            if broad:
                worth = promise(reach.features, self._features)
            else:
                worth = 1 / len(odd) if odd else _ORDINARY
            repeats = self._alike[odd] + self._results[reach.result]
            return worth / (1 + repeats) ** 2, reach.size[0]

        return max(among, key=merit)
