"""The global minimum of a classifier's CVaR over unit weights, in few dimensions.

With the offsets minimised out, the loss is the support function of a polytope around the origin, so its least value
on the sphere is the distance to that polytope's nearest facet. The hull of the subgradients seen so far lies inside the
polytope: its nearest facet is a lower bound, and that facet's normal is the next direction to try. The bounds are
computed in floating point.
"""

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from .arrays import Array, tiles
from .sphere import Candidate, SphereSearch

LARGEST_RANK = 10


def nearest_facet(search: SphereSearch, best: Candidate, tol: float, work_limit: float) -> tuple[Candidate, float]:
    """The best candidate found, and a lower bound on the loss."""
    principal = search.principal
    rank, spread = principal.rank, principal.spread
    directions = np.vstack([np.eye(rank), -np.eye(rank), best.weights])
    vertices = np.zeros((0, rank))
    lower_bound, work = 0.0, 0.0
    while work < work_limit:
        losses, found = _support(search, directions)
        if losses.min() < best.loss * (1 - tol / 10):
            best = search.descend(directions[losses.argmin()])
        if rank == 1:
            return best, best.loss
        vertices = np.vstack([vertices, found])
        try:
            hull = ConvexHull(vertices, qhull_options="QJ")
        except QhullError:
            break
        # The hull is built in whitened coordinates, where it is roughly round.
        normals = hull.equations[:, :-1] / spread
        lengths = np.linalg.norm(normals, axis=1)
        distances = -hull.equations[:, -1] / lengths
        lower_bound = max(lower_bound, distances.min())
        open_facets = np.flatnonzero(distances < best.loss * (1 - tol / 2))
        if not len(open_facets):
            break
        nearest = open_facets[np.argsort(distances[open_facets])]
        directions = _spread_out(normals[nearest] / lengths[nearest, None], hull.simplices[nearest])
        vertices = vertices[hull.vertices]
        work += 3000 * len(distances) + 30 * len(directions) * search.problem.n_rows
        LOG.append((len(vertices), len(distances), len(open_facets), len(directions)))
    return best, lower_bound


LOG = []


def _support(search: SphereSearch, directions: Array) -> tuple[Array, Array]:
    """The loss in each direction, and its subgradient in whitened coordinates."""
    principal, losses, vertices = search.principal, [], []
    for tile in tiles(len(directions), 2**17 // search.problem.n_rows):
        loss, coefficients = search.problem.worst_case(directions[tile] @ principal.values.T)
        losses.append(loss)
        vertices.append(-coefficients @ principal.whitened)
    return np.concatenate(losses), np.vstack(vertices)


def _spread_out(normals: Array, corners: Array) -> Array:
    """The normals of the nearest facets that share few corners, since one new vertex removes many neighbours."""
    used: set[int] = set()
    chosen = []
    for index, facet in enumerate(corners[:20000].tolist()):
        if len(used.intersection(facet)) < len(facet):
            chosen.append(index)
            used.update(facet)
    return normals[chosen]
