"""Racing: every candidate starts on few rows, and only those that could still win are given more."""

import math

from boundkit.planning.curves import Curve
from boundkit.planning.design import FOLDS
from boundkit.planning.forecaster import Forecaster
from boundkit.planning.records import Candidate
from boundkit.planning.study import Cell, Study

_FIRST_ROWS, _FIRST_SHARE = 200, 1 / 50  # the race starts on at least this many rows, and this share of them
_VALIDATION_ROWS = 1500  # splits are added until a size is judged on about this many
# A rival stays while its forecast, lowered by so many standard errors, beats the choice by the gain.
_OPTIMISM, _LEAST_GAIN = 0.3, 0.002


def race(study: Study) -> None:
    """Add solves to the study until no rival could still beat the candidate that it favours."""
    design = study.design
    n_samples = len(design.data.labels)
    first = sum(size < max(_FIRST_ROWS, _FIRST_SHARE * design.n_rows) for size in design.sizes)
    ladders = {candidate: design.affordable_sizes(candidate) for candidate in design.candidates}
    waiting = {candidate: list(sizes[min(first, len(sizes) - 2) :]) for candidate, sizes in ladders.items()}

    def next_cells(candidate: Candidate) -> list[Cell]:
        size = waiting[candidate].pop(0)
        n_splits = min(math.ceil(_VALIDATION_ROWS / design.n_validation(size)), FOLDS)
        return [(candidate, size, split) for split in range(n_splits)]

    # Two sizes give each curve a slope.
    study.solve([cell for candidate in design.candidates for _ in range(2) for cell in next_cells(candidate)])
    while True:
        forecaster = Forecaster(study.curves(), n_samples)
        choice = forecaster.choose(n_samples)
        rivals = [curve for curve in forecaster.curves if _could_beat(forecaster, curve, choice.curve)]
        advancing = [curve.candidate for curve in (choice.curve, *rivals) if waiting[curve.candidate]]
        if not rivals or not advancing:
            return
        study.solve([cell for candidate in advancing for cell in next_cells(candidate)])


def _could_beat(forecaster: Forecaster, rival: Curve, chosen: Curve) -> bool:
    lead = float(chosen.error(forecaster.n_samples) - rival.error(forecaster.n_samples))
    return rival is not chosen and lead + _OPTIMISM * forecaster.standard_error(rival, chosen) > _LEAST_GAIN
