"""The model and its training rows, described once as immutable data for the bounds to read."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundkit.certificates import provenance
from boundkit.certificates.arrays import Array, Indices, as_matrix, dense, spread_rows, take
from boundkit.certificates.inputs import Options, Sample
from boundkit.certificates.outcome import NotApplicable
from boundkit.certificates.prices import Bill, class_count_price
from boundkit.certificates.readers import Fit, Machine, deployed_scores, read
from boundkit.certificates.repeats import fingerprints, looks_oversampled
from boundkit.certificates.scaling import Prescaling, prescaling
from boundkit.certificates.steps import Steps, idle_steps, unwrap
from boundkit.theory.risk_measures import value_at_risk
from boundkit_solvers import Kernel

MAX_CLASSES = 100
HELD_OUT, UNLABELLED = "held-out", "unlabelled"
MAX_SPLITS, ROWS_IN_ALL_SPLITS = 12, 12_000
_CHECKED_ROWS = 200
OVERSAMPLED = (
    "Rows of {} repeat as oversampling makes them, so they are not independent draws. "
    "Pass each row once, or allow_repeats=True if the repeats are genuine."
)


@dataclass(frozen=True, eq=False)
class Contest:
    """A machine on the training rows that it concerns. `targets` are labels of -1 and 1, or a regressor's y."""

    machine: Machine
    rows: Indices
    targets: Array
    scores: Array
    norm: float


@dataclass(frozen=True, eq=False)
class Anatomy:
    """A linear or kernel model on its training rows.

    `trained` holds the machines as they were fitted. `duels` holds one for each pair of classes, such that a row that
    wins all its duels is predicted correctly. The two differ for one-against-rest models only.
    """

    fit: Fit
    features: Any
    labels: NDArray  # class numbers, or a regressor's y
    n_classes: int  # 0 for a regressor
    trained: tuple[Contest, ...]
    duels: tuple[Contest, ...]

    @property
    def widest(self) -> Contest:
        """The duel with the largest norm."""
        return max(self.duels, key=lambda duel: duel.norm)

    @cached_property
    def radius(self) -> float:
        """The largest norm of a training row in feature space."""
        return float(np.sqrt(np.abs(self.fit.kernel.diagonal(self.features)).max()))

    def by_row(self, values: Sequence[Array]) -> Array:
        """Values given duel by duel, as a matrix with a row for each training row and a column for each rival."""
        table, filled = np.empty((len(self.labels), max(1, self.n_classes - 1))), np.zeros(len(self.labels), np.intp)
        for duel, column in zip(self.duels, values, strict=True):
            table[duel.rows, filled[duel.rows]] = column
            filled[duel.rows] += 1
        return table


@dataclass(frozen=True, eq=False)
class Summary:
    """Everything that the bounds read.

    `foreign_rows` says why the rows given are not the training rows, and `unreadable` why there is no anatomy.
    """

    model: Any
    estimator: Any
    steps: Steps
    fit: Fit | None
    regression: bool
    options: Options
    training: Sample | None = None
    test: Sample | None = None
    unlabeled: Sample | None = None
    prescaling: Prescaling = field(default_factory=Prescaling)
    anatomy: Anatomy | None = None
    foreign_rows: str | None = None
    unreadable: str = "No training rows were given."

    def shuffled(self, split: int = 0) -> Indices:
        """The training rows in random order, so that any part of them is a fair sample even if they came sorted."""
        assert self.training is not None
        # The second number keeps this shuffle apart from one that the user made with the same seed.
        return np.random.default_rng([int(self.options.random_state), 0xCE27, split]).permutation(len(self.training))

    @cached_property
    def fingerprints(self) -> NDArray[np.uint64]:
        assert self.training is not None
        return fingerprints(self.training.X)

    @cached_property
    def oversampled(self) -> bool:
        if self.training is None or self.options.allow_repeats:
            return False
        return looks_oversampled(self.training.X, self.fingerprints, self.training.y)

    @cached_property
    def _target_scaling(self) -> Prescaling:
        if not self.regression:
            return Prescaling()
        return prescaling(self.training and self.training.y, {HELD_OUT: self.test and self.test.y})

    @property
    def scaled_targets(self) -> bool:
        """Whether a regressor's y was evidently scaled on these very rows."""
        return self._target_scaling.scaler is not None

    def caveat(self, part: str) -> str:
        """Why the HELD_OUT or UNLABELLED rows are not quite unseen, with the remedy. It is empty if they are."""
        undone = bool(self.prescaling.together) and self.training and self.steps.undo_scaling(self.training.X)
        return self.prescaling.caveat(part, "rows", bool(undone)) or self._target_scaling.caveat(part, "targets")

    def class_witnesses(self, bill: Bill) -> Indices:
        """The first row of each class in the shuffle, paid for by position. They fix the classes, and go uncounted."""
        anatomy = self.readable()
        if not anatomy.n_classes:
            return np.empty(0, np.intp)
        order = self.shuffled()
        positions = np.sort(np.unique(anatomy.labels[order], return_index=True)[1])
        bill.nats += class_count_price(len(positions)) + sum(math.log(g * (g + 1.0)) for g in np.diff(positions))
        return order[positions]

    @cached_property
    def tube(self) -> float | None:
        """The half-width of a regressor's own tube."""
        objective = self.fit.objective if self.fit and self.regression else None
        if self.fit and self.regression and self.fit.beta is not None:
            if self.anatomy is None:
                return None
            (contest,) = self.anatomy.duels
            return value_at_risk(np.abs(contest.targets - contest.scores), self.fit.beta)
        return objective.epsilon if objective else None

    @cached_property
    def threshold(self) -> float:
        """The size of error that a regressor's risk is about."""
        threshold = self.options.threshold or self.tube
        if threshold is None:
            raise ValueError(
                f"threshold=None, and no tube can be read from this {type(self.estimator).__name__}; "
                "pass the size of error that matters, in the units of y. " + (self.foreign_rows or "")
            )
        return float(threshold)

    @cached_property
    def test_mistakes(self) -> NDArray[np.bool_]:
        assert self.test is not None
        return self.mistakes(self.test)

    @cached_property
    def train_error(self) -> float | None:
        if self.training is None or self.foreign_rows:
            return None
        if self.anatomy is None or len(self.anatomy.duels) > 1:
            return float(self.mistakes(self.training).mean())
        (duel,) = self.anatomy.duels
        wrong = self.are_wrong(duel.scores, duel.targets) if self.regression else duel.targets * duel.scores <= 0
        return float(wrong.mean())

    def require_classifier(self) -> None:
        if self.regression:
            raise NotApplicable("It is a bound for classifiers.")

    def mistakes(self, sample: Sample) -> NDArray[np.bool_]:
        """Which rows the deployed model gets wrong."""
        return self.are_wrong(predictions(self.model, sample), sample.y)

    def are_wrong(self, predicted: NDArray, truth: NDArray) -> NDArray[np.bool_]:
        """A NaN prediction is wrong."""
        return ~(np.abs(predicted - truth) <= self.threshold) if self.regression else predicted != truth

    def independent_rows(self) -> Sample:
        """The training rows, if they can be counted as independent draws."""
        if self.training is None:
            raise NotApplicable("No training rows were given.")
        if self.foreign_rows:
            raise NotApplicable(self.foreign_rows)
        if self.oversampled:
            raise NotApplicable(OVERSAMPLED.format(self.training.title))
        return self.training

    def readable(self) -> Anatomy:
        """The anatomy, if the model has one and its rows can be counted."""
        self.independent_rows()
        if self.anatomy is None:
            raise NotApplicable(self.unreadable)
        return self.anatomy

    def with_norm(self) -> Anatomy:
        """The same, if the kernel gives the model a norm."""
        anatomy = self.readable()
        kernel = anatomy.fit.kernel
        if anatomy.fit.indefinite or any(np.isnan(duel.norm) for duel in anatomy.duels):
            raise NotApplicable("The kernel may be indefinite (sigmoid, or coef0 < 0), so the model has no norm.")
        if kernel.kind in ("poly", "rbf") and not kernel.gamma > 0:
            raise NotApplicable("The kernel is constant.")
        return anatomy


def split_count(n: int) -> int:
    """How many splits of n rows to try. They differ by luck, and taking the best of a few gains more than it costs."""
    return min(max(ROWS_IN_ALL_SPLITS // n, 1), MAX_SPLITS)


def predictions(model: Any, sample: Sample) -> NDArray:
    """One prediction for each row."""
    predicted = np.asarray(model.predict(deepcopy(sample.X)))  # a step with copy=False would change the rows
    if predicted.size != len(sample):
        raise ValueError(f"predict returned shape {predicted.shape} for {sample.name}; it must give one value a row.")
    return predicted.ravel()


def summarise(
    model: Any,
    regression: bool,
    options: Options,
    training: Sample | None,
    test: Sample | None = None,
    unlabeled: Sample | None = None,
    trusted: bool = False,
) -> Summary:
    """Read the model. `trusted` says that the caller fitted it on exactly these rows."""
    transformers, estimator = unwrap(model)
    fit = read(estimator)
    scaled = Prescaling()
    if getattr(estimator, "kernel", None) != "precomputed":
        scaled = prescaling(training and training.X, {HELD_OUT: test and test.X, UNLABELLED: unlabeled and unlabeled.X})
    steps = Steps(transformers, scaled.scaler, idle_steps(transformers, training.X) if training else 0)
    summary = Summary(model, estimator, steps, fit, regression, options, training, test, unlabeled, scaled)
    if training is None:
        return summary
    if not trusted and (foreign := provenance.size_mismatch(estimator, transformers, fit, len(training))):
        return replace(summary, foreign_rows=foreign, unreadable=foreign)
    classes = getattr(estimator, "classes_", ())
    if fit is None or len(classes) > MAX_CLASSES:
        why = "cannot be read as an SVM or a linear model" if fit is None else f"has over {MAX_CLASSES} classes"
        name = type(estimator).__name__
        return replace(summary, unreadable=f"This {name} {why}, so only held-out or unlabelled rows can certify it.")

    inputs = summary.steps.transform(training.X)
    features = as_matrix(inputs)
    checked = spread_rows(len(training), _CHECKED_ROWS)
    if not _reads_true(estimator, fit, take(inputs, checked), features[checked]):
        return replace(summary, unreadable="The model's fitted attributes do not reproduce its own scores.")
    labels = training.y if regression else class_numbers(classes, training.y)
    if not trusted and (foreign := provenance.content_mismatch(estimator, fit, features, training.y, labels)):
        return replace(summary, foreign_rows=foreign, unreadable=foreign)
    return replace(summary, anatomy=_dissect(fit, features, labels, len(classes)))


def class_numbers(classes: Any, y: NDArray) -> Indices:
    """The position of each label among the classes, or -1."""
    numbers = np.full(len(y), -1)
    for number, label in enumerate(classes):
        numbers[y == label] = number
    return numbers


def _reads_true(estimator: Any, fit: Fit, inputs: Any, features: Any) -> bool:
    theirs = deployed_scores(estimator, fit, inputs)
    ours = np.column_stack([machine.scores(fit.kernel, features) for machine in fit.machines])
    return bool(np.abs(ours - theirs).max() <= score_tolerance(estimator) * np.abs(theirs).max())


def score_tolerance(estimator: Any) -> float:
    """How far the estimator's own arithmetic may move a score, relative to the size of its scores."""
    return 1e-4 if getattr(getattr(estimator, "coef_", None), "dtype", None) == np.float32 else 1e-6


def _dissect(fit: Fit, features: Any, labels: NDArray, n_classes: int) -> Anatomy:
    if fit.kernel.kind == "precomputed":
        fit, features = _by_row_number(fit, dense(features))

    def contest(machine: Machine) -> Contest:
        rows = np.arange(len(labels))
        if n_classes > 2 and machine.negative is not None:
            rows = np.flatnonzero((labels == machine.positive) | (labels == machine.negative))
        targets = np.where(labels[rows] == machine.positive, 1.0, -1.0) if n_classes else labels
        scores = machine.scores(fit.kernel, features if len(rows) == len(labels) else features[rows])
        squared = machine.squared_norm(fit.kernel)
        return Contest(machine, rows, targets, scores, squared**0.5 if squared >= 0 else np.nan)

    trained = duels = tuple(map(contest, fit.machines))
    if fit.machines[0].negative is None:
        duels = tuple(contest(_difference(later, earlier)) for earlier, later in combinations(fit.machines, 2))
    return Anatomy(fit, features, labels, n_classes, trained, duels)


def _difference(first: Machine, second: Machine) -> Machine:
    """The largest of several scores is the one that beats each of the others."""
    assert first.weights is not None and second.weights is not None
    weights = first.weights - second.weights
    return Machine(first.intercept - second.intercept, weights, positive=first.positive, negative=second.positive)


def _by_row_number(fit: Fit, gram: Array) -> tuple[Fit, Array]:
    """A precomputed kernel as a function of row numbers, so that rows can be picked like any others."""
    kernel = Kernel(lambda A, B: gram[np.ix_(A[:, 0].astype(np.intp), B[:, 0].astype(np.intp))])
    machines = tuple(replace(machine, support=machine.support[:, None].astype(float)) for machine in fit.machines)
    return replace(fit, kernel=kernel, machines=machines), np.arange(len(gram), dtype=float)[:, None]
