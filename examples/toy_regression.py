"""Takeda (2007), Figures 3 to 5: the convex and the nonconvex beta-SVR on a noisy linear function."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import boundkit as bk

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--full", action="store_true", help="give the table over 200 draws of the data, not one")
full = parser.parse_args().full

ROWS = 100
LINEAR, RBF = {"kernel": "linear"}, {"kernel": "rbf", "gamma": 1.0}
PANELS = {"a": (LINEAR, 1.0), "b": (LINEAR, 1.7), "c": (RBF, 3.0), "d": (RBF, 10_000.0)}


def draw(seed):
    """Noisy training rows, and test inputs whose target is the function without noise."""
    rng = np.random.default_rng(seed)
    X = rng.random((ROWS, 3))
    return X, X.sum(axis=1) + rng.normal(0, 0.1, ROWS), rng.random((1000, 3))


def panel_models(X, y):
    return {panel: bk.BetaSVR(0.8, norm, **kernel).fit(X, y) for panel, (kernel, norm) in PANELS.items()}


def residuals(model, X_test):
    return model.predict(X_test) - X_test.sum(axis=1)


def measure(seed):
    X, y, X_test = draw(seed)
    models, figures = panel_models(X, y), {}
    for panel, model in models.items():
        error = residuals(model, X_test)
        figures |= {f"({panel}) test MAE": np.abs(error).mean(), f"({panel}) test MSE": np.mean(error**2)}
        figures |= {f"({panel}) convex": model.convex_, f"({panel}) converged": model.status_ == "converged"}
    return figures | {f"C_beta, {models[panel].kernel}": models[panel].weight_norm_limit_ for panel in "ac"}


def predictions_figure(X, y):
    figure, axes = plt.subplots(2, 2, figsize=(9, 6), sharex=True, sharey=True, layout="constrained")
    for ax, (panel, model) in zip(axes.flat, panel_models(X, y).items(), strict=True):
        ax.plot([0, 1], [0, 3], color="0.4", linewidth=1, label="function without noise")
        ax.plot(X.mean(axis=1), y, "k.", markersize=3, label="training rows")
        ax.plot(X.mean(axis=1), model.predict(X), "o", markerfacecolor="none", label="predictions")
        shape = "convex" if model.convex_ else "nonconvex"
        ax.set(title=f"({panel}) {model.kernel}, norm {model.weight_norm:g}, {shape}", xlabel="mean of x", ylabel="y")
        ax.label_outer()
    axes[0, 0].legend(frameon=False)
    return figure


def norm_figure(X, y, X_test):
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    grids = (("e", LINEAR, np.arange(5, 26) / 10, "linear"), ("f", RBF, np.logspace(0, 4, 13), "log"))
    for ax, (panel, kernel, norms, scale) in zip(axes, grids, strict=True):
        path = bk.weight_norm_path(X, y, norms, beta=0.8, **kernel)
        ax.plot(norms, [np.mean(residuals(model, X_test) ** 2) for model in path.models], label="test")
        ax.plot(norms, path.training_mse, "--", label="training")
        ax.axvline(path.weight_norm_limit, color="0.4", linestyle=":", label="C_beta")
        ax.set(title=f"({panel}) {kernel['kernel']}", xlabel="weight norm", ylabel="MSE", xscale=scale, yscale=scale)
    axes[0].legend(frameon=False)
    return figure


def beta_figure(X, y, X_test):
    figure, axes = plt.subplots(2, 2, figsize=(9, 6), sharex=True, layout="constrained")
    errors, tails, limits, shares = axes.flat
    betas = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
    for colour, norm in (("C0", 1.0), ("C1", 1.7)):
        models = [bk.BetaSVR(beta, norm).fit(X, y) for beta in betas]
        curves = (
            (errors, "test", "-", [np.mean(residuals(model, X_test) ** 2) for model in models]),
            (errors, "training", "--", [np.mean((model.predict(X) - y) ** 2) for model in models]),
            (tails, "CVaR", "-", [model.cvar_ for model in models]),
            (tails, "VaR", "--", [model.var_ for model in models]),
            (shares, "support vectors", "-", [len(model.support_) / ROWS for model in models]),
            (shares, "margin errors", "--", [len(model.margin_errors_) / ROWS for model in models]),
        )
        for ax, name, dashes, values in curves:
            ax.plot(betas, values, dashes, color=colour, label=f"{name}, norm {norm}")
        gap = max(len(model.support_) - len(model.margin_errors_) for model in models) / ROWS
        print(f"Largest share of support vectors that are not margin errors, at norm {norm}: {gap}")
    limits.plot(betas, [model.weight_norm_limit_ for model in models], "ko-", label="C_beta")
    limits.axhline(1.7, color="C1", label="norm 1.7")
    shares.plot(betas, 1 - betas, "k:", label="1 - beta")
    titles = ("(g) MSE", "(h) VaR and CVaR", "(i) Convex limit", "(j) Share of the rows")
    for ax, title in zip(axes.flat, titles, strict=True):
        ax.set(title=title, xlabel="beta", ymargin=0.1)
        ax.legend(frameon=False, fontsize="small")
    return figure


draws = pd.DataFrame([measure(seed) for seed in range(200 if full else 1)])
summary = draws.select_dtypes(float).agg(["median", "min", "max"] if full else ["median"])
print(summary.T.to_string(float_format="{:.5g}".format))
print(f"Draws, of {len(draws)}, in which the fit was:\n{draws.select_dtypes(bool).sum().to_string()}")

X, y, X_test = draw(0)
figures = {3: predictions_figure(X, y), 4: norm_figure(X, y, X_test), 5: beta_figure(X, y, X_test)}
for number, figure in figures.items():
    figure.savefig(f"toy_figure_{number}.png")
    print(f"Wrote toy_figure_{number}.png")
