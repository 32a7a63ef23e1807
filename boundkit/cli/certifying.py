"""Decide which rows a model has seen, and hand them to the certificates accordingly."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_regressor

from boundkit.certificates.arrays import take
from boundkit.certificates.certificate import Certificate
from boundkit.certificates.certified import CertifiedClassifier, CertifiedRegressor
from boundkit.certificates.certify import certify, certify_unseen
from boundkit.certificates.inputs import Options, Sample
from boundkit.certificates.repeats import fingerprints, looks_oversampled
from boundkit.cli.files.dataset import Dataset, Labels, Schema, read_dataset
from boundkit.cli.files.grid import ReadOptions, listing
from boundkit.cli.record import Record
from boundkit.cli.training import Recipe, without_search

_ONLY_HELD_OUT = "The model was trained from these rows, so only the {:,} held out count."


@dataclass
class Job:
    """The files of one `certify` command, and the notes that it gathers on them."""

    data: Path
    test: Path | None
    unlabeled: Path | None
    reading: ReadOptions
    options: Options
    step: Callable[[str], None]
    gated: bool
    notes: list[str] = field(default_factory=list)

    def read(self, path: Path, labels: Labels, like: Schema | None = None, classes: Any = None) -> Dataset:
        self.step(f"Reading {path}")
        rows = read_dataset(path, self.reading, labels, like, classes)
        self.notes += [rows.summary(), *rows.notes]
        return rows

    def others(self, labels: Labels, like: Schema, classes: Any) -> dict[str, Any]:
        """The held-out and unlabelled rows, as arguments of `certify`."""
        arguments: dict[str, Any] = {}
        if self.test:
            rows = self.read(self.test, labels, like, classes)
            arguments |= {"X_test": rows.X, "y_test": rows.y}
        if self.unlabeled:
            arguments["X_unlabeled"] = self.read(self.unlabeled, "none", like).X
        return arguments


def train_and_certify(job: Job, recipe: Recipe, holdout: float) -> tuple[Certificate, Any]:
    """The certificate and the model. Rows are held out of the data unless another file takes their place."""
    options, regression = job.options, job.options.threshold is not None
    labels: Labels = "numbers" if regression else "classes"
    data = job.read(job.data, labels)
    others = job.others(labels, data.schema, None if regression else np.unique(data.y))
    if job.unlabeled and not job.test:
        _require_plain_numbers(data.X, others["X_unlabeled"])
    pipeline = recipe.pipeline(data, job.reading.missing, regression)
    # This encoder only looks for repeats, which a column of row numbers would hide. The model fits its own.
    _require_independent(job, data, clone(pipeline[0]).fit_transform(data.X))
    job.step("Training and certifying")
    if others:
        model, unseen = without_search(pipeline.fit(data.X, data.y)), np.arange(0)
        rows = {"X": data.X, "y": data.y} | others
        if model[0].dropped_ and not job.unlabeled:  # a copy of a training row must not hide behind a new identifier
            rows |= {name: rows[name].drop(columns=list(model[0].dropped_)) for name in ("X", "X_test")}
        certificate = certify(model, **rows, **vars(options))
    else:
        shared = (pipeline, holdout, options.delta, options.random_state)
        wrapper = CertifiedRegressor(*shared, options.threshold) if regression else CertifiedClassifier(*shared)
        wrapper.set_params(allow_repeats=options.allow_repeats).fit(data.X, data.y)
        model, unseen, certificate = without_search(wrapper.estimator_), wrapper.holdout_indices_, wrapper.certificate_
        job.notes.append(f"Trained on {len(data) - len(unseen):,} rows, and held out {len(unseen):,} drawn at random.")
    job.notes += model[0].notes()
    Record.of(model, data, unseen, options.threshold).attach(model)
    return certificate, model


def _require_independent(job: Job, data: Dataset, features: Any) -> None:
    if not job.options.allow_repeats and looks_oversampled(features, fingerprints(features), data.y):
        raise ValueError(
            f"{data.path} repeats rows as oversampling does, so they are not independent draws. "
            "Give each row once, or --allow-repeats if the repeats are genuine."
        )


def _require_plain_numbers(*tables: Any) -> None:
    frames = [table for table in tables if isinstance(table, pd.DataFrame)]
    unfit = [name for X in frames for name in X if X[name].dtype != float or X[name].isna().any()]
    if unfit:
        raise ValueError(
            f"--unlabeled needs columns of numbers with no gaps, unlike {listing(list(dict.fromkeys(unfit)))}. "
            "Leave those out with --ignore, or leave out --unlabeled to hold rows out instead."
        )


def certify_saved(job: Job, model: Any, is_held_out: bool | None) -> Certificate:
    """`is_held_out` is the user's word on the data; None where they gave none."""
    if not isinstance(model, BaseEstimator) or not hasattr(model, "predict"):
        raise ValueError(f"--model holds a {type(model).__name__}, which is not a scikit-learn model that predicts.")
    if is_held_out and (job.test or job.unlabeled):
        raise ValueError("with --test or --unlabeled, DATA is the training rows. Leave out --held-out.")
    labels: Labels = "numbers" if is_regressor(model) else "classes"
    classes = getattr(model, "classes_", None)
    if job.options.threshold and labels == "classes":
        raise ValueError("--threshold is for regressors, and this model is a classifier. Leave it out.")
    if record := Record.read(model):
        return _certify_own(job, model, record, labels, classes, is_held_out)
    first: Certificate | None = getattr(model, "certificate_", None)  # a Certified estimator's own
    if first is not None:
        job.options = replace(job.options, threshold=job.options.threshold or first.threshold)
    if labels == "numbers" and job.gated and not job.options.threshold:
        raise ValueError("a gate on a regressor needs --threshold, the size of error that matters.")
    data = job.read(job.data, labels, _schema_of(model), classes)
    training = {"X_test": data.X, "y_test": data.y} if is_held_out else {"X": data.X, "y": data.y}
    rows = training | job.others(labels, data.schema, classes)
    if not hasattr(model, "feature_names_in_"):
        rows = {name: part.to_numpy() if hasattr(part, "to_numpy") else part for name, part in rows.items()}
    job.step("Certifying")
    if first is not None and not (job.test or job.unlabeled):
        given = Sample(str(job.data), rows["X_test" if is_held_out else "X"], data.y)
        if certificate := _from_own_split(job, model, given):
            return certificate
    job.notes.append(
        f"Took {job.data} as rows that the model has never seen, on your word."
        if is_held_out
        else f"Took {job.data} as the model's training rows. If the model has never seen them, give --held-out."
    )
    return certify(model, **rows, **vars(job.options))


def _from_own_split(job: Job, wrapper: Any, rows: Sample) -> Certificate | None:
    """The certificate of a Certified estimator, if these are evidently the rows that it split."""
    first = wrapper.certificate_
    if len(rows) != first.n_samples + first.n_test or job.options.threshold != first.threshold:
        return None
    again = _on_split(wrapper.estimator_, rows, wrapper.holdout_indices_, job.options)
    if (again.test_error, again.train_error) != (first.test_error, first.train_error):
        return None
    job.notes.append(_ONLY_HELD_OUT.format(first.n_test))
    return again


def _schema_of(model: Any) -> Schema:
    if not hasattr(model, "n_features_in_"):
        raise ValueError(
            f"the {type(model).__name__} in --model is not fitted, or does not say which features it takes."
        )
    names = getattr(model, "feature_names_in_", None)
    return Schema(model.n_features_in_, None if names is None else list(names), sparse=None)


def _certify_own(
    job: Job, model: Any, record: Record, labels: Labels, classes: Any, is_held_out: bool | None
) -> Certificate:
    missing = [*job.reading.missing, *model[0].missing]
    job.reading = replace(job.reading, target=job.reading.target or record.target, missing=missing)
    options = replace(job.options, threshold=job.options.threshold or record.threshold)
    if job.unlabeled or (is_held_out is False and not job.test):
        raise ValueError(
            "a model from --save is certified on labelled rows that it has not seen, and finds its training rows "
            "itself. Leave out --training and --unlabeled."
        )
    path = job.test or job.data
    data = job.read(path, labels, record.schema, classes)
    if job.test:
        job.notes.append(f"Did not read {job.data}: the model has its own record of its training rows.")
    rows, features = Sample(str(path), data.X, data.y), model[0].transform(data.X)
    _require_independent(job, data, features)
    job.step("Certifying")
    if len(record.held_out) and record.is_the_file(features, data.y):
        job.notes.append(_ONLY_HELD_OUT.format(len(record.held_out)))
        return _on_split(model, rows, record.held_out, options)
    copies = record.copies_in(features, data.y, declared_unseen=bool(is_held_out or job.test))
    if not copies:
        job.notes.append(f"The model's record of its training rows shows no copying into {path}.")
    return certify_unseen(model, is_regressor(model), options, rows, copies=copies)


def _on_split(model: Any, rows: Sample, held_out: Any, options: Options) -> Certificate:
    """The certificate of a model that was trained on all of `rows` but those held out."""
    parts = held_out, np.delete(np.arange(len(rows)), held_out)
    test, training = (Sample(rows.name, take(rows.X, part), rows.y[part]) for part in parts)
    return certify_unseen(model, is_regressor(model), options, test, training)
