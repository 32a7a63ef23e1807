"""The words around a certificate: what it assumes, what looks wrong, and what would tighten it."""

import math
from collections.abc import Sequence

import numpy as np

from boundkit.certificates import unlabeled
from boundkit.certificates.certificate import NO_METHOD, Advice, Row
from boundkit.certificates.outcome import Outcome
from boundkit.certificates.summary import OVERSAMPLED, Summary
from boundkit.rounding import format_number
from boundkit.theory.tails import clopper_pearson

INDEPENDENT = (
    "The rows, and the cases that the model will meet, are independent draws from one source. Grouped, time-ordered, "
    "resampled or hand-picked rows are not."
)
AS_DEPLOYED = "The bound is for this model's predict. Refitting it, or moving its decision threshold, voids it."
UNSEEN = "played no part in fitting, scaling, tuning or choosing the model"
UNCHECKED = "The training rows were not given to compare with, so copies of them may have gone unnoticed."
HOLDOUT_SIZES = (100, 500, 2000, 10_000, 100_000)
WORTH_SAYING = 0.9  # advice must promise at least a tenth off the bound


def assumptions(summary: Summary, method: str, rows: Sequence[Row]) -> tuple[str, ...]:
    """What must be true for the headline to hold."""
    found = [INDEPENDENT, AS_DEPLOYED]
    if summary.test is not None:
        found.append(f"The held-out rows {UNSEEN}." + ("" if summary.training else f" {UNCHECKED}"))
    if summary.unlabeled is not None:
        found.append(f"The unlabelled rows {UNSEEN}.")
    if method not in ("test_set", NO_METHOD):
        found.append("The training rows were given in full, with their true labels.")
        found.append("Features were not selected or transformed by looking at these rows, except inside the model.")
        declared = summary.options.n_settings
        found.append(
            f"The kernel and settings come from a list of {declared:,} that was fixed before these rows were seen."
            if declared
            else "C, nu, gamma and the degree may have been tuned on these rows in any way; that is paid for."
        )
    competing = {row.name: row.delta for row in rows if row.headline and row.name != "pac_bayes_cvar"}
    if len(competing) > 1:
        found.append(
            f"delta = {summary.options.delta:g} was divided among the bounds by a fixed rule, so the least may be "
            "quoted. Certifying several models or seeds and quoting the best needs delta divided among those too."
        )
    return tuple(found)


def warnings(summary: Summary, rows: Sequence[Row], outcomes: Sequence[Outcome]) -> tuple[str, ...]:
    """What the user should know before trusting or discarding the number."""
    found = [outcome.warning for outcome in outcomes if outcome.warning]
    given = {"test_set": summary.test, "unlabeled_anchor": summary.unlabeled}
    found += [row.reason for row in rows if given.get(row.name) is not None and not row.applies]
    if summary.foreign_rows:
        found.append(summary.foreign_rows)
    elif summary.training and summary.oversampled:
        found.append(OVERSAMPLED.format(summary.training.title))
    elif summary.training and not summary.options.allow_repeats:
        distinct, n = len(np.unique(summary.fingerprints)), len(summary.training)
        if 2 * distinct <= n:
            found.append(f"Only {distinct:,} of the {n:,} training rows differ. If oversampled, they prove nothing.")
    if summary.steps.earlier_scaler and any(row.headline and row.name not in given for row in rows):
        found.append("The training rows were scaled before they were passed in. The bounds from them account for that.")
    found += _degenerate(summary)
    if summary.fit and summary.fit.opaque_kernel and not summary.fit.indefinite and not summary.options.n_settings:
        found.append(
            "Nothing shows how your own kernel was chosen, so the bounds that use it are conditional. If it is "
            "positive semi-definite and one of L fixed before these rows were seen, pass n_settings=L."
        )
    if summary.regression and not summary.threshold:
        found.append("The model's tube has no width. Pass threshold=, the size of error that matters.")
    return tuple(dict.fromkeys(found))


def _degenerate(summary: Summary) -> list[str]:
    """At a true optimum with a margin, at most a share nu of the rows lies strictly inside it."""
    anatomy = summary.anatomy
    nu = anatomy.fit.objective.nu if anatomy and anatomy.fit.objective and not summary.regression else None
    if anatomy is None or nu is None:
        return []
    inside = max(float((duel.targets * duel.scores < 0.9 * anatomy.fit.unit).mean()) for duel in anatomy.duels)
    if inside <= nu:
        return []
    return [
        f"The fit is degenerate: nu={nu:g} should cap the share of rows inside the margin, but it is "
        f"{format_number(inside, 'percent')}. Errors were measured, not inferred from nu. Raise nu, or use BetaSVC."
    ]


def advice(summary: Summary, risk: float, outcomes: Sequence[Outcome]) -> tuple[Advice, ...]:
    """Steps that would tighten the bound, the most effective first. Each figure assumes an error rate."""
    measured = [outcome.error_estimate for outcome in outcomes if outcome.error_estimate is not None]
    if not measured and summary.train_error is None:
        return ()
    rate = measured[0] if measured else summary.train_error or 0.0
    proviso = f"if it errs on {format_number(rate, 'percent')}" + ("" if measured else ", as on its training rows")

    def with_rows(m: int) -> float:
        return clopper_pearson(math.ceil(rate * m), m, summary.options.delta)

    held = len(summary.test or ())
    sizes = [m for m in HOLDOUT_SIZES if m >= 2 * held and with_rows(m) < WORTH_SAYING * risk]
    steps = [Advice(f"Hold out {m:,} fresh labelled rows ({proviso})", with_rows(m)) for m in sizes[:2]]
    split = int(0.3 * len(summary.training or ()))
    if not held and split and with_rows(split) < WORTH_SAYING * risk:
        wrapper = "CertifiedRegressor" if summary.regression else "CertifiedClassifier"
        steps.append(
            Advice(f"Refit with {wrapper}, which holds out {split:,} of these rows ({proviso})", with_rows(split))
        )
    disagreement = next((outcome.disagreement for outcome in outcomes if outcome.disagreement is not None), None)
    if disagreement is not None and not (summary.regression or summary.unlabeled or held):
        figure = unlabeled.forecast(len(summary.training or ()), rate, disagreement, summary.options.delta)
        if figure < WORTH_SAYING * risk:
            differs = f"if a model fitted on part of the rows differs on {format_number(disagreement, 'percent')}"
            steps.append(Advice(f"Add {unlabeled.FORECAST_ROWS:,} fresh unlabelled rows ({differs})", figure))
    return tuple(sorted(steps, key=lambda step: step.risk))
