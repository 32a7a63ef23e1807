"""The picture in the README: two views of one plan, side by side on your own axes."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer

import boundkit as bk

plan = bk.plan_degree(*load_breast_cancer(return_X_y=True))
print(plan.answer())

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
plan.plot(left)
plan.plot(right, kind="degrees")
figure.savefig("plan.png", dpi=130)
print("Wrote plan.png")
