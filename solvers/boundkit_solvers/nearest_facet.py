"""The global minimum of a classifier's CVaR over unit weights, in few dimensions.

With the offsets minimised out, the loss is the support function of a polytope around the origin, so its least value
on the sphere is the distance to that polytope's nearest facet. The hull of the subgradients seen so far lies inside the
polytope: its nearest facet is a lower bound, and that facet's normal is the next direction to try. The bounds are
computed in floating point.
"""

import numpy as np

from .arrays import Array
from .sphere import Candidate, SphereSearch

_SEED_SIZE = 0.01  # of the first simplex, relative to the best loss
_JOGGLE = 1e-8


def nearest_facet(search: SphereSearch, best: Candidate, tol: float, work_limit: float) -> tuple[Candidate, float]:
    """The best candidate found, and a lower bound on the loss."""
    values, problem = search.principal.values, search.problem
    seed_radius = _SEED_SIZE * best.loss
    hull, random, work = Hull(search.principal.rank, seed_radius), np.random.default_rng(0), 0.0
    while True:
        direction, distance = hull.nearest()
        if distance >= best.loss * (1 - max(tol / 2, 4 * _JOGGLE)) or work > work_limit:
            break
        loss, coefficients = problem.worst_case(values @ direction)
        if loss < best.loss * (1 - _JOGGLE):
            best = search.descend(direction)
        # A point pulled toward the origin is still inside, and pulling each by a random amount keeps facets simple.
        if not hull.add(-(coefficients @ values) * (1 - _JOGGLE * random.random())):
            break
        work += 2e5 + 40 * problem.n_rows + 3 * hull.n_facets + 600 * hull.n_added
    # The first simplex need not lie inside the polytope, so only a distance beyond it proves anything.
    return best, min(distance, best.loss) if distance > seed_radius else 0.0


class Hull:
    """A growing hull around the origin, with simplices for facets. Facet f is the plane normals[:, f] . z = 1."""

    def __init__(self, dimension: int, radius: float) -> None:
        """Start as a regular simplex whose corners are at `radius`."""
        corners = np.linalg.svd(np.eye(dimension + 1) - 1 / (dimension + 1))[0][:, :dimension]
        self._random = np.random.default_rng(0)
        self.n_facets = self.n_added = dimension + 1
        self._normals = -(corners / np.linalg.norm(corners[0]) * dimension / radius).T.copy()
        self._steepness = (self._normals**2).sum(axis=0)
        # A facet's k-th neighbour lies across from its k-th corner. A corner is known only by a random label.
        self._neighbours = np.array([np.delete(np.arange(dimension + 1), facet) for facet in range(dimension + 1)])
        self._corners = self._random.integers(2**58, size=dimension + 1)[self._neighbours]

    def nearest(self) -> tuple[Array, float]:
        """The unit normal of the facet nearest the origin, and its distance."""
        facet = self._steepness[: self.n_facets].argmax()
        distance = self._steepness[facet] ** -0.5
        return self._normals[:, facet] * distance, float(distance)

    def add(self, point: Array) -> bool:
        """Replace the facets that see the point by a cone from it. False, with no change, if rounding prevents it."""
        dimension = len(point)
        heights = point @ self._normals[:, : self.n_facets] - 1
        visible = np.flatnonzero(heights > 0)
        across = self._neighbours[visible]
        row, slot = np.nonzero(heights[across] <= 0)
        inner, outer, each = visible[row], across[row, slot], np.arange(len(row))

        # Two new facets are neighbours when they share every corner but one, and then their labels' sums agree.
        corners = self._corners[inner]
        corners[each, slot] = self._random.integers(2**58)
        others = np.flatnonzero(np.arange(dimension) != slot[:, None])
        ridges = (corners.sum(axis=1, keepdims=True) - corners).ravel()[others]
        order = np.argsort(ridges)
        if not len(row) or not np.array_equal(ridges[order[::2]], ridges[order[1::2]]):
            return False
        first, second = others[order[::2]], others[order[1::2]]

        share = heights[outer] / (heights[outer] - heights[inner])
        normals = self._normals[:, inner] * share + self._normals[:, outer] * (1 - share)
        back = (self._neighbours[outer] == inner[:, None]).argmax(axis=1)
        self._normals[:, visible], self._steepness[visible] = 0, 0
        places = self._places(visible, len(row))
        neighbours = np.empty(corners.size, np.intp)
        neighbours[first], neighbours[second] = places[second // dimension], places[first // dimension]
        neighbours[each * dimension + slot] = outer
        self._neighbours[outer, back] = places
        self._neighbours[places], self._corners[places] = neighbours.reshape(corners.shape), corners
        self._normals[:, places], self._steepness[places] = normals, np.einsum("ij,ij->j", normals, normals)
        self.n_added = len(places)
        return True

    def _places(self, freed: Array, count: int) -> Array:
        """Room for new facets: that of the removed ones first."""
        start = self.n_facets
        self.n_facets += max(count - len(freed), 0)
        if self.n_facets > len(self._steepness):
            extra = (0, self.n_facets)
            self._normals, self._steepness = np.pad(self._normals, ((0, 0), extra)), np.pad(self._steepness, extra)
            self._neighbours, self._corners = (
                np.pad(part, (extra, (0, 0))) for part in (self._neighbours, self._corners)
            )
        return np.concatenate([freed[:count], np.arange(start, self.n_facets)])
