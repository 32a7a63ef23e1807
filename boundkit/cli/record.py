"""What a model saved by `certify` remembers of its data, so that its training rows never pass for unseen ones."""

from __future__ import annotations

import hashlib
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from boundkit import __version__
from boundkit.certificates.repeats import Fingerprints, copies_of_training_rows, fingerprints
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
    digest: str  # of the whole file's rows and labels, in order
    held_out: NDArray[np.intp]  # the rows of that file that the model did not see
    training: Fingerprints
    coarse: Fingerprints  # of the training rows on a grid, which survives the rounding of a re-export

    @classmethod
    def of(cls, model: Any, data: Dataset, held_out: NDArray[np.intp], threshold: float | None) -> Record:
        features = model[0].transform(data.X)
        prints = fingerprints(features)
        schema = replace(data.schema, unused=list(model[0].dropped_))
        seen = [np.delete(hashes, held_out) for hashes in (prints, _coarse(features))]
        return cls(schema, data.target, threshold, _digest(prints, data.y), held_out, *seen)

    def attach(self, model: Any) -> None:
        """Store the record on the model, as plain data."""
        stamps = {"format_version": FORMAT_VERSION, "boundkit_version": __version__, "hash_check": _hash_check()}
        setattr(model, _ATTRIBUTE, stamps | asdict(self))

    @classmethod
    def read(cls, model: Any) -> Record | None:
        """The model's record; None for a model from elsewhere."""
        if (stored := getattr(model, _ATTRIBUTE, None)) is None:
            return None
        stored = dict(stored)
        version, maker = stored.pop("format_version", None), stored.pop("boundkit_version", None)
        if version != FORMAT_VERSION or stored.pop("hash_check", None) != _hash_check():
            raise ValueError(
                f"the model was saved by boundkit {maker} in format {version}, and its training rows cannot be "
                f"recognised by this one ({__version__}, format {FORMAT_VERSION}). Use that version, or train it again."
            )
        return cls(Schema(**stored.pop("schema")), **stored)

    def is_the_file(self, model: Any, data: Dataset) -> bool:
        """Whether these are the very rows, in the same order, from which the model was made."""
        return _digest(fingerprints(model[0].transform(data.X)), data.y) == self.digest

    def copies_in(self, model: Any, X: Any, declared_unseen: bool) -> int:
        """How many rows of X to treat as training rows. Too many only loosens a bound."""
        features = model[0].transform(X)
        prints = fingerprints(features)
        if _contains(prints, self.training):
            return max(len(self.training), copies_of_training_rows(prints, self.training))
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


def _coarse(features: Any) -> Fingerprints:
    return fingerprints(
        (features / _COARSE_STEP).rint() if sparse.issparse(features) else np.rint(features / _COARSE_STEP)
    )


def _digest(prints: Fingerprints, y: Any) -> str:
    return hashlib.sha256(prints.astype("<u8").tobytes() + repr(np.asarray(y).tolist()).encode()).hexdigest()


def _hash_check() -> str:
    """Changes if rows come to be hashed in another way, which would make every training row look new."""
    return str(fingerprints(np.array([[0.1, -2.0, 3.0]]))[0])


def _repeated(prints: Fingerprints) -> int:
    counts = np.unique(prints, return_counts=True)[1]
    return int(counts[counts > 1].sum())


def _contains(prints: Fingerprints, part: Fingerprints) -> bool:
    """Whether every row of `part` is among `prints` at least as often."""
    values, counts = np.unique(part, return_counts=True)
    ordered = np.sort(prints)
    return bool((np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values) >= counts).all())
