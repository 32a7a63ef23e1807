"""k(n) on a problem whose best degree is known: a cubic boundary, with 5% of the labels flipped.

No model can err less than 5%, and degree 3 is the lowest that gets there. A plan made from 400 rows is checked against
models trained on more.
"""

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import boundkit as bk

generator = np.random.default_rng(0)


def draw(n):
    X = generator.uniform(-2, 2, size=(n, 3))
    above = X[:, 1] + 0.5 * X[:, 2] > X[:, 0] ** 3 - 2.5 * X[:, 0]
    return X, above ^ (generator.random(n) < 0.05)


plan = bk.plan_degree(*draw(400), max_degree=5, C=1)
print(plan, end="\n\n")

X_test, y_test = draw(50_000)
print("rows  degree  forecast  90% interval    measured")
for n in (400, 4000):
    X, y = draw(n)
    for degree in plan.degrees:
        model = make_pipeline(StandardScaler(), bk.HingeSVC(C=1, degree=degree)).fit(X, y)
        forecast = plan.forecast(n, degree)
        print(
            f"{n:4}  {degree:6}  {forecast.error:8.1%}  {forecast.low:5.1%} to {forecast.high:5.1%}  "
            f"{1 - model.score(X_test, y_test):8.1%}{'  chosen' if degree == plan.best_degree(n) else ''}"
        )

print()
for target in (0.2, 0.08, 0.01):
    size = plan.sample_size(target)
    print(size.answer(), *size.notes()[:1] if size.n is None else ())
plan.plot().figure.savefig("known_degree.png", bbox_inches="tight")
