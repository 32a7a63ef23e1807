"""boundkit demo"""

import typer

from boundkit.cli import options

_CLAIMS = ("takeda-prop-3.1", "takeda-13-coverage", "kon-thm-5.7")
_NEXT = (
    "boundkit plan data.csv --target label --target-error 5%",
    "boundkit certify data.csv --target label --report certificate.html",
    "boundkit bound, for the formulas, and boundkit verify, for all the checks",
)


def demo(
    context: typer.Context,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    report: options.Report = None,
    quiet: options.Quiet = False,
) -> None:
    """See all three jobs on scikit-learn's breast-cancer data."""
    from sklearn.datasets import load_breast_cancer
    from sklearn.model_selection import train_test_split
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    import boundkit as bk
    from boundkit.cli.destinations import check_destinations
    from boundkit.cli.output import Remark, deliver, working
    from boundkit.verify import run_suite

    check_destinations({"--report": report}, [])
    X, y = load_breast_cancer(return_X_y=True)
    with working(context) as step:
        step("1/3 Solving SVMs of each degree")
        study = bk.plan_degree(X, y, random_state=seed, progress=False)
        step("2/3 Certifying a model")
        # The study saw every row, so its choice of degree must not shape the model that held-out rows certify.
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=seed)
        model = make_pipeline(StandardScaler(), bk.HingeSVC(kernel="rbf")).fit(X_train, y_train)
        certificate = bk.certify(model, X_train, y_train, X_test, y_test, random_state=seed)
        step("3/3 Testing theorems")
        checks = run_suite(only=_CLAIMS, random_state=seed)

    results = [
        Remark(f"1. Which polynomial degree suits scikit-learn's breast-cancer data, of {X.shape[1]} features?"),
        study,
        Remark(f"2. How often will an RBF SVM err? It is trained on {len(y_train)} rows, with {len(y_test)} held out."),
        certificate,
        Remark("3. Do the theorems hold? A sample of the checks, with one theorem as printed and as repaired."),
        checks,
        Remark("Now try your own data.", _NEXT),
    ]
    deliver(
        context,
        results,
        lambda: {"answer": study.answer(), "plan": study, "certificate": certificate, "verification": checks},
        checks.passed,
    )
