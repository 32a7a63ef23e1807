"""What happens to the columns before a solve: standardising, then dimension reduction (Kon, 6.3)."""

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.preprocessing import StandardScaler

from boundkit.planning.inputs import Array, Indices

REDUCTIONS = ("select", "pca")
# Added to the variances of standardised columns, so that one that is constant in a small class does not win outright.
_VARIANCE_FLOOR = 0.05


def steps(n_components: int | None, reduction: str, n_rows: int) -> list[tuple[str, TransformerMixin]]:
    """Unfitted pipeline steps for a fit on `n_rows` rows."""
    scaling = ("scale", StandardScaler())
    if n_components is None:
        return [scaling]
    if reduction == "pca":
        return [scaling, ("reduce", PCA(min(n_components, n_rows), random_state=0))]
    return [scaling, ("reduce", SelectKBest(relevance, k=n_components))]


def relevance(X: Array, y: Indices) -> Array:
    """For each standardised column, the log-likelihood gained by a Gaussian for each class over one for all.

    Unlike an F statistic, it sees classes that differ in spread alone, which is where a quadratic helps.
    """
    within = sum(np.mean(y == label) * np.log(X[y == label].var(axis=0) + _VARIANCE_FLOOR) for label in np.unique(y))
    return (np.log(X.var(axis=0) + _VARIANCE_FLOOR) - within) / 2
