"""Features and labels from a file. Nothing here is learned from the values: that is the encoder's job."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from boundkit.cli.files.cells import MISSING, as_float, category
from boundkit.cli.files.columns import Columns
from boundkit.cli.files.grid import MAX_CELLS, Grid, Names, ReadOptions, counted, listing, tidy
from boundkit.cli.files.sources import SparseRows, read_source

Labels = Literal["classes", "numbers", "none"]

_USUAL_TARGETS = ("label", "target", "class", "y", "outcome")
_IDENTIFIER = re.compile(r"(?i:(.*[ _.-])?(id|uuid|guid)|unnamed: \d+)|.*[a-z](Id|ID)")
_WIDEST_DENSE = 2_000


@dataclass(frozen=True)
class Schema:
    """The features that a model expects, so that another file can be read to fit it."""

    width: int
    names: Sequence[str] | None = None  # None: the columns are taken in order
    by_name: bool = True  # False where the names were made up for a file with no header
    text: Collection[str] | None = None  # which columns are categories; None where that is not known
    unused: Collection[str] = ()  # columns that a file may lack
    first_index: int | None = None  # the number that LIBSVM files give the first feature
    sparse: bool | None = False  # how LIBSVM rows are passed; None where their size may decide


@dataclass
class Dataset:
    """`X` is a DataFrame of floats and text with NaN where missing, or a sparse matrix."""

    path: Path
    X: Any
    y: NDArray[Any]  # empty where no labels were asked for
    target: str | None
    schema: Schema
    notes: list[str]
    keep: tuple[str, ...] = ()  # features that are known not to be identifiers

    def __len__(self) -> int:
        return int(self.X.shape[0])

    def summary(self) -> str:
        """What was read, in a sentence."""
        labels = f", with the target {self.target!r}" if self.target and len(self.y) else ""
        return f"Read {counted(len(self), 'row')} of {counted(self.X.shape[1], 'feature')} from {self.path}{labels}."


def read_dataset(
    path: Path, options: ReadOptions, labels: Labels = "classes", like: Schema | None = None, classes: Any = None
) -> Dataset:
    """Read `path`, to fit a model's features and `classes` if given. A fault is a ValueError with its place."""
    # A lone "y" is as likely to be a value as a name.
    expected = [options.target] if options.target else [name for name in _USUAL_TARGETS if name != "y"]
    if like and like.names and like.by_name:
        expected += like.names
    try:
        source = read_source(path, options, expected)
        if isinstance(source, Grid):
            data = _from_grid(path, source, options, labels, like, classes)
        else:
            data = _from_sparse(path, source, options, labels, like)
        if classes is not None:
            _spell_as(data, np.asarray(classes))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    return data


def _spell_as(data: Dataset, classes: NDArray[Any]) -> None:
    """Replace labels such as 'YES' or 1 by the model's own 'yes' or '1.0'."""
    codes, found = pd.factorize(data.y)
    exact = {tidy(label): label for label in classes.tolist()}
    alike = {category(label): label for label in classes.tolist()}
    if len(alike) < len(exact):
        alike = {}
    spelled = [exact.get(tidy(label), alike.get(category(label), label)) for label in found.tolist()]
    unknown = [label for label in spelled if label not in classes.tolist()]
    if len(unknown) == len(spelled):
        raise ValueError(
            f"the labels are {listing(unknown)}, but the model's classes are {listing(classes.tolist())}. "
            "Check --target, and write the labels as they were when the model was fitted."
        )
    if unknown:
        data.notes.append(f"The model does not know the labels {listing(unknown)}, so their rows count as errors.")
    data.y = np.array(spelled, dtype=object if unknown else classes.dtype)[codes]


def _from_grid(
    path: Path, grid: Grid, options: ReadOptions, labels: Labels, like: Schema | None, classes: Any
) -> Dataset:
    names, notes = Names(grid.names), list(grid.notes)

    def places(wanted: Sequence[str], option: str) -> set[int]:
        # A file read for an existing model need not have the columns that an option names.
        present = [name for name in wanted if not like or not grid.has_header or names.find(name) is not None]
        return {names.column(name, option) for name in present}

    ignored, declared = places(options.ignore, "--ignore"), places(options.categorical, "--categorical")
    kept = declared | places(options.keep, "--keep")
    target = _find_target(grid, names, options.target, labels, like.width + len(ignored) if like else None)
    candidates = [j for j in range(len(grid.names)) if j != target and j not in ignored]
    if like and like.names and like.by_name and grid.has_header:
        features = _matched_by_name(names, like, candidates)
    else:
        identifiers = [j for j in candidates if j not in kept and _IDENTIFIER.fullmatch(grid.names[j])]
        if identifiers and len(identifiers) < len(candidates) and not (like and like.width == len(candidates)):
            notes.append(f"Left out as identifiers, by name: {listing([grid.names[j] for j in identifiers])}.")
            candidates = [j for j in candidates if j not in identifiers]
        features = _matched_in_order(grid, like, candidates)
        if like:
            notes.append("The columns were matched to the model's features by their order, for want of names.")

    notes += _repeated_identifiers(grid, [j for j in range(len(grid.names)) if j not in kept | ignored | {target}])
    columns = Columns(grid, options)
    y = np.empty(0)
    if labels != "none" and target is not None:
        notes += columns.keep_labelled(target, _missing_labels(options, labels, target in declared, classes))
        as_written = target in declared or (classes is not None and isinstance(classes[0], str))
        y = columns.labels(target, labels == "numbers", as_written)
        if labels == "classes" and not like and target not in declared:
            _check_classes(y, grid.names[target])
    text = like.text if like else None
    values = {
        name: columns.feature(j, as_text=name in text if text is not None else (j in declared or None))
        for name, j in features.items()
    }
    X = pd.DataFrame(values)
    if like and like.names:
        X = X.reindex(columns=list(like.names))
    schema = like or Schema(X.shape[1], list(X), grid.has_header, [name for name in X if values[name].dtype == object])
    keep = tuple(name for name, j in features.items() if j in kept)
    return Dataset(path, X, y, None if target is None else grid.names[target], schema, notes + columns.notes(), keep)


def _missing_labels(options: ReadOptions, labels: Labels, as_written: bool, classes: Any) -> list[str]:
    """The words that mean no label. None may be a class, or that class would vanish from the count of errors."""
    if labels == "numbers":
        return [*MISSING, *options.missing]
    # A number such as the 0 of --missing 0 marks gaps in the features, and is a class among the labels.
    words = [*(() if as_written else MISSING), *(word for word in options.missing if as_float(word.strip()) is None)]
    known = {category(label) for label in (() if classes is None else classes)}
    return ["", *(word for word in words if category(word) not in known)]


def _repeated_identifiers(grid: Grid, places: list[int]) -> list[str]:
    counts = {j: len(grid.columns[j].unique()) for j in places if _IDENTIFIER.fullmatch(grid.names[j])}
    return [
        f"{grid.names[j]!r} has only {different:,} values in {len(grid.rows):,} rows. If rows that share one are "
        "related, the result does not hold for cases with a new one: keep one row for each."
        for j, different in counts.items()
        if 1 < different < len(grid.rows)
    ]


def _find_target(grid: Grid, names: Names, wanted: str | None, labels: Labels, n_features: int | None) -> int | None:
    if len(grid.names) < 2 and labels != "none":
        raise ValueError(
            f"the table has one column, {listing(grid.names)}, and needs features and a label. "
            "If the cells are separated by something other than , ; | or a tab, give --separator."
        )
    if labels == "none" and (wanted is None or n_features == len(grid.names)):
        return None
    if wanted is not None:
        return names.find(wanted) if labels == "none" and grid.has_header else names.column(wanted, "--target")
    usual = [j for j, name in enumerate(grid.names) if name.casefold() in _USUAL_TARGETS]
    if len(usual) != 1:
        raise ValueError(f"say which column holds the labels with --target. The columns are {listing(grid.names, 12)}.")
    return usual[0]


def _matched_by_name(names: Names, like: Schema, candidates: list[int]) -> dict[str, int]:
    found = {name: names.find(name) for name in like.names or () if name not in like.unused}
    usable = set(candidates)
    if absent := [name for name, place in found.items() if place not in usable]:
        raise ValueError(
            f"the model needs the columns {listing(absent)}, which are not among this file's features: "
            f"{listing([names.names[j] for j in candidates], 12)}."
        )
    if len(set(found.values())) < len(found):
        raise ValueError("the model has columns whose names differ only by letter case. Spell them exactly.")
    return {name: place for name, place in found.items() if place is not None}


def _matched_in_order(grid: Grid, like: Schema | None, candidates: list[int]) -> dict[str, int]:
    if not candidates:
        raise ValueError("no column is left to use as a feature.")
    if like and like.width != len(candidates):
        raise ValueError(
            f"the model takes {counted(like.width, 'feature')} in order, and the file has {len(candidates)}. "
            "Leave out any others with --ignore."
        )
    names = like.names if like and like.names else [grid.names[j] for j in candidates]
    features = dict(zip(names, candidates, strict=True))
    if repeated := [(j, name) for name, j in zip(names, candidates, strict=True) if features[name] != j]:
        place, name = repeated[0]
        raise ValueError(f"columns {place + 1} and {features[name] + 1} are both called {name!r}. Rename one.")
    return {name: j for name, j in features.items() if not (like and name in like.unused)}


def _check_classes(y: NDArray[Any], name: str) -> None:
    classes = pd.unique(y).tolist()
    if len(classes) == 1:
        raise ValueError(f"every row has the label {classes[0]!r} in column {name!r}. At least two classes are needed.")
    if len(classes) > 200 or (len(classes) > 10 and len(y) < 8 * len(classes)):
        raise ValueError(
            f"column {name!r} has {len(classes):,} different values in {len(y):,} rows, too many to be classes. "
            f"For regression, use certify with --threshold. If they are classes, give --categorical {name!r}."
        )


def _from_sparse(path: Path, source: SparseRows, options: ReadOptions, labels: Labels, like: Schema | None) -> Dataset:
    if options.ignore or set(options.categorical) - {"label"} or (like and like.text):
        raise ValueError("a LIBSVM file has numbered, numeric features, so none can be ignored or categorical.")
    X, notes = source.X, []
    first = like.first_index if like and like.first_index is not None else int(0 not in X.indices)
    if first and 0 in X.indices:
        raise ValueError("this file numbers its features from 0, and the model's file numbered them from 1.")
    X = X[:, first:]
    if like:
        if X.shape[1] > like.width:
            notes.append(f"Left out the features after number {like.width - 1 + first}, which the model does not take.")
        X.resize(X.shape[0], like.width)
    sparse = (
        like.sparse
        if like and like.sparse is not None
        else X.shape[1] > _WIDEST_DENSE or X.shape[0] * X.shape[1] > MAX_CELLS
    )
    names = None if sparse else like.names if like else [f"column{j + first}" for j in range(X.shape[1])]
    if not sparse:
        if X.shape[0] * X.shape[1] > MAX_CELLS:
            raise ValueError(f"the model takes dense rows, and these would be over the limit of {MAX_CELLS:,} cells.")
        X = pd.DataFrame(X.toarray(), columns=names)
    y = np.empty(0)
    if labels != "none":
        grid = Grid(["label"], [pa.chunked_array([source.y])], np.arange(1, len(source.y) + 1))
        y = Columns(grid, ReadOptions()).labels(0, labels == "numbers", as_written=False)
        if labels == "classes" and not like and not options.categorical:
            _check_classes(y, "label")
    schema = replace(like, first_index=first) if like else Schema(X.shape[1], names, False, (), (), first, sparse)
    return Dataset(path, X, y, None, schema, notes, keep=tuple(names or ()))
