"""Explicit features for any kernel, from a pivoted Cholesky factorisation of its Gram matrix."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from .arrays import Array, Indices
from .gram import Gram

_BATCH = 256


@dataclass(frozen=True, eq=False)
class GramFactor:
    """`features @ features.T` is the Gram matrix, and the rows of the `pivots` form a lower triangle."""

    features: Array
    pivots: Indices

    def coefficients(self, weights: Array) -> Array:
        """Per-point coefficients of the function with these weights. Only pivots get any."""
        coefficients = np.zeros(len(self.features))
        coefficients[self.pivots] = solve_triangular(self.features[self.pivots], weights, lower=True, trans="T")
        return coefficients


def factor_gram(gram: Gram, diagonal: Array, cutoff: float, rank_limit: int) -> GramFactor | None:
    """Factor until every point keeps less than `cutoff` of its own squared length. None if the rank passes the limit.

    Only the pivots' columns are ever computed.
    """
    n_points = len(diagonal)
    lengths = np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
    left_over = diagonal / lengths**2
    panels, pivots, rank = [np.zeros((n_points, 0))], [np.zeros(0, np.intp)], 0
    while (largest := left_over.max()) > cutoff:
        batch = np.argsort(-left_over, kind="stable")[:_BATCH]
        block = gram.block(batch, batch) / np.outer(lengths[batch], lengths[batch])
        for panel in panels:
            block -= panel[batch] @ panel[batch].T
        # Pivots far smaller than what other points have left would magnify rounding, so they wait for a later batch.
        triangle, order, count, _ = lapack.dpstrf(block, lower=True, tol=max(cutoff, 1e-3 * largest))
        if count == 0 or block.diagonal().max() <= cutoff:
            left_over[batch] = 0
            continue
        rank += count
        if rank > rank_limit:
            return None
        chosen, triangle = batch[order[:count] - 1], np.tril(triangle[:count, :count])
        columns = gram.block(slice(None), chosen) / np.outer(lengths, lengths[chosen])
        for panel in panels:
            columns -= panel @ panel[chosen].T
        panel = solve_triangular(triangle, columns.T, lower=True, check_finite=False).T
        panel[np.concatenate(pivots)], panel[chosen] = 0, triangle
        panels.append(panel)
        pivots.append(chosen)
        left_over -= np.einsum("ij,ij->i", panel, panel)
        left_over[chosen] = 0
    features = np.hstack(panels)
    features *= lengths[:, None]
    return GramFactor(features, np.concatenate(pivots))
