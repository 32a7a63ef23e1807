"""What a model saved by `certify` remembers of its data, so that its training rows never pass for unseen ones."""

from __future__ import annotations

import hashlib
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from boundkit import __version__
from boundkit.certificates.repeats import Fingerprints, copies_of_training_rows
from boundkit.cli.files.dataset import Dataset, Schema
from boundkit.theory.tails import clopper_pearson, clopper_pearson_lower

FORMAT_VERSION = 1
_ATTRIBUTE = "boundkit_record_"
_COARSE_STEP = 0.25  # standard deviations
_SUSPICION = 1e-3


@dataclass(frozen=True)
class Record:
    """Rows are remembered as hashes of their encoded features, which do not depend on the file's format."""

    schema: Schema
    target: str | None
    threshold: float | None
    fit: str  # a digest of the fitted model, since refitting leaves the record in place
    rows: str  # a digest of the whole file's features, in order
    labels: str  # and of its labels
    held_out: NDArray[np.intp]  # the rows of that file that the model did not see
    training: Fingerprints
    coarse: Fingerprints  # of the training rows on a grid, which survives the rounding of a re-export

    @classmethod
    def of(cls, model: Any, data: Dataset, held_out: NDArray[np.intp], threshold: float | None) -> Record:
        features = model[0].transform(data.X)
        prints = _hashes(features)
        schema = replace(data.schema, unused=list(model[0].dropped_))
        seen = [np.delete(hashes, held_out) for hashes in (prints, _coarse(features))]
        return cls(
            schema, data.target, threshold, _fit_digest(model), _digest(prints), _digest(data.y), held_out, *seen
        )

    def attach(self, model: Any) -> None:
        """Store the record on the model, as plain data."""
        stamps = {"format_version": FORMAT_VERSION, "boundkit_version": __version__}
        setattr(model, _ATTRIBUTE, stamps | asdict(self))

    @classmethod
    def read(cls, model: Any) -> Record | None:
        """The model's record; None for a model from elsewhere, or one that was fitted again."""
        if (stored := getattr(model, _ATTRIBUTE, None)) is None:
            return None
        stored = dict(stored)
        version, maker = stored.pop("format_version", None), stored.pop("boundkit_version", None)
        if version != FORMAT_VERSION:
            raise ValueError(
                f"the model was saved by boundkit {maker} in format {version}, and this is boundkit {__version__}, "
                f"which reads format {FORMAT_VERSION}. Upgrade boundkit."
            )
        record = cls(Schema(**stored.pop("schema")), **stored)
        return record if record.fit == _fit_digest(model) else None

    def is_the_file(self, features: Any, y: Any) -> bool:
        """Whether these are the very rows, in the same order, from which the model was made."""
        return _digest(y) == self.labels and _digest(_hashes(features)) == self.rows

    def copies_in(self, features: Any, y: Any, declared_unseen: bool) -> int:
        """How many of these rows to treat as training rows. Too many only loosens a bound."""
        prints = _hashes(features)
        if _contains(prints, self.training):
            return max(len(self.training), copies_of_training_rows(prints, self.training))
        if not declared_unseen and _digest(y) == self.labels:
            raise ValueError(
                "the labels are those of the model's training file, row for row, as in an edited copy of it. "
                "If the model has never seen these rows, say so with --held-out."
            )
        if not declared_unseen and _repeated(self.training) > len(self.training) / 2:
            raise ValueError(
                "most of the model's training rows repeat one another, so new rows cannot be told from them. "
                "If the model has never seen these rows, say so with --held-out."
            )
        # Rows that are new lie next to a training row about as often as a training row lies next to another one.
        others = _coarse(features)[~np.isin(prints, self.training)]
        usual = clopper_pearson(_repeated(self.coarse), len(self.coarse), _SUSPICION)
        if (
            len(others)
            and clopper_pearson_lower(int(np.isin(others, self.coarse).sum()), len(others), _SUSPICION) > usual
        ):
            raise ValueError(
                "many rows nearly equal the model's training rows, as in a rounded copy of the training file. "
                "Use rows that the model has never seen."
            )
        return copies_of_training_rows(prints, self.training)


def _hashes(features: Any) -> Fingerprints:
    """A hash of each row. Saved models hold these, so a change here needs a new FORMAT_VERSION."""
    if sparse.issparse(features):
        cells = sparse.csr_matrix(features, copy=True)
        cells.eliminate_zeros()
        cells.sort_indices()
        features = np.split(np.column_stack([cells.indices, cells.data]), cells.indptr[1:-1])
    rows = (np.asarray(row + 0.0, "<f8").tobytes() for row in features)  # adding 0 turns -0 into 0
    return np.frombuffer(b"".join(hashlib.blake2b(row, digest_size=8).digest() for row in rows), "<u8")


def _coarse(features: Any) -> Fingerprints:
    steps = features / _COARSE_STEP
    return _hashes(steps.rint() if sparse.issparse(steps) else np.rint(steps))


def _digest(*arrays: Any) -> str:
    return hashlib.sha256(repr([np.asarray(array).tolist() for array in arrays]).encode()).hexdigest()


def _fit_digest(model: Any) -> str:
    return _digest(*(getattr(model[-1], name, ()) for name in ("support_", "intercept_")))


def _repeated(prints: Fingerprints) -> int:
    counts = np.unique(prints, return_counts=True)[1]
    return int(counts[counts > 1].sum())


def _contains(prints: Fingerprints, part: Fingerprints) -> bool:
    """Whether every row of `part` is among `prints` at least as often."""
    values, counts = np.unique(part, return_counts=True)
    ordered = np.sort(prints)
    return bool((np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values) >= counts).all())
