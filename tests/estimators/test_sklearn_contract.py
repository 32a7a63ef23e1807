from sklearn.utils.estimator_checks import parametrize_with_checks

import boundkit as bk


@parametrize_with_checks(
    [
        bk.HingeSVC(),
        bk.HingeSVC(kernel="rbf"),
        bk.BetaSVC(),
        bk.BetaSVR(),
        bk.PolynomialLossSVC(),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)
