import numpy as np
import pytest
from sklearn.datasets import make_blobs

import boundkit as bk


@pytest.mark.parametrize("names", [["yes", "no"], ["c", "a", "b"]])
def test_a_plan_does_not_depend_on_what_the_classes_are_called(names):
    X, y = make_blobs(120, centers=len(names), cluster_std=2.5, random_state=0)
    numbered, named = (bk.plan_degree(X, labels, max_degree=2, C=1) for labels in (y, np.array(names)[y]))
    assert named.answer() == numbered.answer()
    assert named.forecast(1000).error == numbered.forecast(1000).error > 0
    assert named.classes == tuple(sorted(names))
