"""Save and load models. Loading builds only types that are known to be harmless, unless the user says otherwise."""

import io
import pickle
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from boundkit.cli.destinations import write_atomically

# Beside these, skops trusts scikit-learn's estimators and plain NumPy and SciPy data. Each is named in full: trusting
# a whole package would let a file pass any of its functions to a FunctionTransformer.
TRUSTED = frozenset(
    {
        "boundkit.certificates.certificate.Advice",
        "boundkit.certificates.certificate.Certificate",
        "boundkit.certificates.certificate.Geometry",
        "boundkit.certificates.certificate.LossDistribution",
        "boundkit.certificates.certificate.Row",
        "boundkit.certificates.certified.CertifiedClassifier",
        "boundkit.certificates.certified.CertifiedRegressor",
        "boundkit.cli.encoder.TableEncoder",
        "boundkit.estimators.base.Task",
        "boundkit.estimators.beta_svc.BetaSVC",
        "boundkit.estimators.beta_svr.BetaSVR",
        "boundkit.estimators.hinge_svc.HingeSVC",
        "boundkit.estimators.machines.Machine",
        "boundkit.estimators.machines.Machines",
        "boundkit.estimators.polynomial_loss_svc.PolynomialLossSVC",
        "boundkit.planning.curves.Curve",
        "boundkit.planning.preparation.relevance",
        "boundkit.planning.records.Candidate",
        "boundkit.planning.records.Failure",
        "boundkit.planning.search.DegreeSearchCV",
        "boundkit.planning.study.Evidence",
        "boundkit.status.Status",
        "boundkit_solvers.kernels.Kernel",
        "boundkit_solvers.solution.SolverStatus",
        "numpy.dtype",
        "scipy.sparse._csr.csr_array",
        "scipy.sparse._csr.csr_matrix",
        "sklearn.feature_selection._univariate_selection.f_classif",
        "sklearn.feature_selection._univariate_selection.f_regression",
        "sklearn.metrics._classification.accuracy_score",
        "sklearn.metrics._scorer._PassthroughScorer",
        "sklearn.metrics._scorer._Scorer",
        "sklearn.model_selection._split.KFold",
        "sklearn.model_selection._split.StratifiedKFold",
    }
)


def save_model(model: Any, path: Path) -> None:
    """Write `model` as a skops file."""
    import skops.io

    write_atomically(path, skops.io.dumps(model, compression=zipfile.ZIP_DEFLATED, compresslevel=1))


def load_model(path: str | Path, trusted: Sequence[str] = (), allow_pickle: bool = False) -> Any:
    """The model in a skops file, such as `boundkit certify --save` writes.

    `trusted` names further types that the file may build. A pickle can run any code, so it needs `allow_pickle`.
    """
    import skops.io

    from boundkit.cli.files.sources import check_unpacked_size, read_bytes

    try:
        content = read_bytes(Path(path))
        if not content.startswith(b"PK"):
            return _unpickled(content, allow_pickle)
        check_unpacked_size(content)
        needed = skops.io.get_untrusted_types(data=content)
        if unknown := sorted(set(needed) - TRUSTED - set(trusted)):
            raise ValueError(
                "it holds types that are not known to be safe. If you trust the file, give "
                f"{' '.join(f'--trust {name}' for name in unknown)} (in Python, list them in `trusted`)."
            )
        return skops.io.loads(content, trusted=needed)
    except (OSError, MemoryError):
        raise
    except Exception as error:  # a damaged file can fail in any way
        raise ValueError(f"the model {path} cannot be loaded: {error}") from error


def _unpickled(content: bytes, allowed: bool) -> Any:
    import joblib

    if not allowed:
        raise ValueError(
            "it is not a skops file. If it is a pickle or joblib file, loading it can run any code: "
            "give --allow-pickle only if you made it yourself."
        )
    try:
        return joblib.load(io.BytesIO(content))
    except (pickle.UnpicklingError, KeyError, EOFError, IndexError) as error:
        raise ValueError("it is neither a skops file nor a pickle.") from error
