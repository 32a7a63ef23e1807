"""Takeda (2007), Table 2 and Figure 6: the beta-SVR with an RBF kernel on the Boston housing data.

scikit-learn withdrew this set because one of its columns builds in an assumption about race and house prices. It
serves here only to repeat the paper. The data come from the mlxtend package (the `examples` extra).
"""

import argparse
from itertools import islice

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from mlxtend.data import boston_housing_data
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import KFold
from sklearn.preprocessing import minmax_scale
from sklearn.svm import NuSVR

import boundkit as bk
from boundkit.estimators.maps import nu_from_beta, nusvr_c

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--full", action="store_true", help="all 20 folds, every beta and 5 shuffles, not one fold")
full = parser.parse_args().full

X, y = boston_housing_data()
X = minmax_scale(X, (-1, 1))
KERNEL = {"kernel": "rbf", "gamma": 1 / 3.9}
NORMS = (200, 250, 300)
NUSVR_C = 500  # the paper's C-hat, divided by the number of rows
PAPER = pd.DataFrame(
    {
        "MSE": [10.21, 10.36, 10.20, 9.98, 9.62, 9.24, 8.88, 9.39],
        "CVaR": [1.29, 1.46, 1.65, 1.86, 2.11, 2.41, 2.81, 3.47],
        "VaR": [0.00, 0.21, 0.45, 0.72, 1.01, 1.40, 1.84, 2.53],
    },
    index=np.arange(2, 10) / 10,
)
betas = PAPER.index if full else PAPER.index[::3]

fits, references, limits = [], [], []
for shuffle in range(5 if full else 1):
    for seen, unseen in islice(KFold(20, shuffle=True, random_state=shuffle).split(X), None if full else 1):
        for beta in betas:
            path = bk.weight_norm_path(X[seen], y[seen], NORMS, beta=beta, **KERNEL)
            limits.append({"beta": beta, "C_beta": path.weight_norm_limit})
            for norm, model in zip(NORMS, path.models, strict=True):
                error = mean_squared_error(y[unseen], model.predict(X[unseen]))
                figures = {"MSE": error, "CVaR": model.cvar_, "VaR": model.var_, "NuSVR C": nusvr_c(model)}
                fits.append({"shuffle": shuffle, "norm": norm, "beta": beta, **figures})
            reference = NuSVR(nu=nu_from_beta(beta), C=NUSVR_C, **KERNEL).fit(X[seen], y[seen])
            references.append({"beta": beta, "MSE": mean_squared_error(y[unseen], reference.predict(X[unseen]))})

by_shuffle = pd.DataFrame(fits).groupby(["norm", "beta", "shuffle"]).mean()
means = by_shuffle.groupby(["norm", "beta"]).mean()
spread = by_shuffle.loc[200, "MSE"].groupby("beta").agg(["min", "max"])
reference_error = pd.DataFrame(references).groupby("beta")["MSE"].mean()
limit = pd.DataFrame(limits).groupby("beta")["C_beta"].mean()

print("Table 2, at weight norm 200" + ("" if full else " (one fold of 26 rows; pass --full to compare with the paper)"))
table = {"ours": means.loc[200, PAPER.columns], "paper": PAPER.loc[betas], "our MSE over shuffles": spread}
print(pd.concat(table, axis=1).round(2).to_string())
print("\nFigure 6, left: test MSE by weight norm")
print(means["MSE"].unstack("norm").assign(NuSVR=reference_error).round(2).to_string())
print("\nFigure 6, right: the C of the same NuSVR, by weight norm")
print(means["NuSVR C"].unstack("norm").round().to_string())
print(f"\nMean C_beta: {limit.min():.0f} to {limit.max():.0f} over beta (paper: 6757)")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for norm in NORMS:
    left.plot(means.loc[norm, "MSE"], "o-", label=f"beta-SVR, norm {norm}")
    right.plot(means.loc[norm, "NuSVR C"], "o-")
left.plot(reference_error, "k--", label=f"NuSVR, C = {NUSVR_C}")
left.plot(PAPER["MSE"], "x:", color="C0", label="paper, norm 200")
left.set(title="Test error", xlabel="beta", ylabel="mean squared error")
right.axhline(NUSVR_C, color="k", linestyle="--")
right.set(title="The NuSVR that gives the same model", xlabel="beta", ylabel="C-hat / rows")
figure.legend(loc="outside lower center", ncols=5, frameon=False, fontsize="small")
figure.savefig("boston_housing.png")
print("Wrote boston_housing.png")
