"""The data sets of the planning benchmarks.

The split was fixed before the forecaster was designed. Its constants were fitted on the sources of DESIGN and on
synthetic data; no choice was made from results on UNSEEN.
"""

from dataclasses import dataclass

from benchmarks.data import Array, keel


@dataclass(frozen=True)
class Task:
    """A KEEL set as a two-class problem: the first half of its sorted class names against the rest."""

    source: str
    max_degree: int
    columns: int | None = None  # keep only the leading columns

    def load(self) -> tuple[Array, Array]:
        """Features, with categories as indicator columns, and labels of -1 and 1."""
        X, y = keel(self.source, "imbalanced" if self.source == "page-blocks0" else "balanced")
        return X[:, : self.columns], y


DESIGN = {
    "banana": Task("banana", 7),
    "phoneme": Task("phoneme", 5),
    "magic-6": Task("magic", 4, columns=6),
    "ring-8": Task("ring", 3, columns=8),
    "twonorm-8": Task("twonorm", 3, columns=8),
    "letter-8": Task("letter", 3, columns=8),
    "optdigits": Task("optdigits", 3),
}
UNSEEN = {
    "spambase": Task("spambase", 3),
    "penbased": Task("penbased", 3),
    "texture": Task("texture", 3),
    "satimage": Task("satimage", 3),
    "marketing": Task("marketing", 3),
    "page-blocks": Task("page-blocks0", 3),
    "mushroom": Task("mushroom", 3),
}

# For DegreeSearchCV: sets that leave test rows beside 5,000 for training. The race was tuned on the first group.
SEARCH_DESIGN = {
    "twonorm": Task("twonorm", 3),
    "ring": Task("ring", 3),
    "magic": Task("magic", 3),
    "letter-8": DESIGN["letter-8"],
}
SEARCH_UNSEEN = {name: UNSEEN[name] for name in ("penbased", "satimage", "marketing", "texture")}
