import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from boundkit.cli.encoder import TableEncoder

TRAINING = pd.DataFrame({"size": [1, 3, np.nan, 8], "city": ["a", "b", np.nan, "b"], "doors": ["2", "5+", "2", "2"]})


def test_transform_uses_only_what_fit_saw():
    encoder = TableEncoder().fit(TRAINING)
    new = pd.DataFrame({"DOORS": [2.0, "5+"], "other": 0, "City ": ["new", "?"], "size": ["?", " 100"]})
    mean, spread = np.mean([1, 3, 3, 8]), np.std([1, 3, 3, 8])
    expected = [[(3 - mean) / spread, 0, 0, 0, 0], [(100 - mean) / spread, 0, 1, 0, 1]]
    np.testing.assert_allclose(encoder.transform(new), expected)
    np.testing.assert_array_equal(encoder.transform(TRAINING.to_numpy()), encoder.transform(TRAINING))


def test_spellings_of_a_category_are_one():
    table = pd.DataFrame({"city": ["Paris", "PARIS", "paris.", "Rome"], "grade": ["A", "a", "b", "b"]})
    assert TableEncoder().fit(table).transform(table).tolist() == [
        [0, 0, 1, 0],
        [0, 0, 0, 1],
        [0, 1, 0, 0],
        [1, 1, 0, 0],
    ]


def test_useless_columns_are_dropped_and_named():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "x": rng.normal(size=70),
            "price": rng.choice(10**6, 70, replace=False),
            "no": rng.permutation(100)[:70] + 500,
            "Sample code number": rng.choice(10**6, 70),
            "name": [f"person {i}" for i in range(70)],
            "day": ["2024-01-31", "2024-02-01"] * 35,
            "one": 0.1,
            "blank": np.nan,
        }
    )
    encoder = TableEncoder().fit(table)
    assert encoder.transform(table[["x", "price"]]).shape == (70, 2)
    assert all(repr(name) in " ".join(encoder.notes()) for name in table.columns[2:])
    assert set(TableEncoder(keep=("no", "day", "Sample code number")).fit(table).dropped_) == {"name", "one", "blank"}


def test_bad_input_is_named():
    encoder = TableEncoder().fit(TRAINING)
    with pytest.raises(ValueError, match="lacks the columns 'city'"):
        encoder.transform(TRAINING.drop(columns="city"))
    with pytest.raises(ValueError, match="'big' at position 1"):
        encoder.transform(TRAINING.assign(size=[1, "big", 2, 3]))
    with pytest.raises(ValueError, match="no column is left"):
        TableEncoder().fit(pd.DataFrame({"x": [1.0, 1.0]}))


def test_sparse_rows_stay_sparse_at_any_width():
    encoder = TableEncoder().fit(sparse.csr_matrix([[0, 2, -4.0], [0, 1, 0]]))
    assert encoder.transform(sparse.csr_matrix([[5, 1, 2, 9.0]])).toarray().tolist() == [[0.5, 0.5]]
    assert encoder.transform(sparse.csr_matrix([[5, 1.0]])).toarray().tolist() == [[0.5, 0]]
