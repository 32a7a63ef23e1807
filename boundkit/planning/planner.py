"""`plan_degree`: solve every candidate on nested samples, and make a plan of the results."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from boundkit.planning.criteria import check_name
from boundkit.planning.design import FOLDS, Design
from boundkit.planning.inputs import Data
from boundkit.planning.plan import DEFAULT_DELTA, Plan
from boundkit.planning.runner import Runner
from boundkit.planning.study import Cell, Study
from boundkit.theory.checks import log_of_delta

# Training rows summed over the splits of one size. Large solves vary little between splits, so they need few.
_ROWS_AT_TOP, _ROWS_BELOW = 25_000, 5000
_REPEAT_UP_TO = 1000  # rows


def plan_degree(
    X: ArrayLike,
    y: ArrayLike,
    max_degree: int | None = None,
    C: float | Sequence[float] | None = None,
    random_state: int | np.random.RandomState | None = 0,
    n_jobs: int | None = None,
    *,
    n_components: int | Sequence[int | None] | None = None,
    reduction: str = "select",
    criteria: str | Sequence[str] = (),
    delta: float = DEFAULT_DELTA,
    cache: str | PathLike[str] | None = None,
    progress: bool | None = None,
) -> Plan:
    """Measure how polynomial SVMs of each degree learn from these rows, and forecast the rest.

    The kernel is (1 + x.z/d)^degree on columns that are standardised inside each fold.

    Parameters
    ----------
    max_degree : by default between 3 and 7, as the number of columns allows.
    C : a number or a grid; by default 0.1, 1 and 10.
    n_jobs : workers for joblib. The plan is the same for any number.
    n_components : counts of columns to reduce to, with None for all of them. By default all are kept, and past 100
        columns a reduction to 10 is tried as well.
    reduction : "select" keeps the columns that best tell the classes apart, and "pca" the leading components.
    criteria : those to compute now, of "cvar" and "polynomial_loss". Otherwise they are computed on first use.
    delta : the failure probability in the bound criteria.
    cache : a folder in which finished solves are kept, so that an interrupted study resumes.
    progress : whether to show a bar; by default on a terminal, once the study turns out to be long.
    """
    log_of_delta(delta)
    names = [check_name(name) for name in ([criteria] if isinstance(criteria, str) else criteria)]
    design = Design.of(Data.of(X, y), max_degree, C, n_components, reduction, random_state)
    folder = None if cache is None else Path(cache).expanduser().absolute()
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
    study = Study(Runner(design, n_jobs, folder, progress))
    study.solve(_cells(study))
    plan = Plan.of(study.evidence(), study, delta)
    for name in names:
        plan.criterion(name)
    return plan


def _cells(study: Study) -> Iterator[Cell]:
    design = study.design
    # Each class pair is a solve, so several classes get fewer splits.
    two_classes = len(design.data.classes) == 2
    most_at_top = 2 * FOLDS if two_classes and design.n_rows <= _REPEAT_UP_TO else FOLDS
    most_below = FOLDS if len(design.data.classes) <= 4 else 2
    for candidate in design.candidates:
        *smaller, top = design.affordable_sizes(candidate)
        for size in smaller:
            yield from ((candidate, size, split) for split in range(np.clip(_ROWS_BELOW // size, 1, most_below)))
        for split in range(np.clip(_ROWS_AT_TOP // top, 1, most_at_top)):
            yield candidate, top, split
            yield study.ahead_of(candidate), top, split
