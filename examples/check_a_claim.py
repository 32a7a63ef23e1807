"""State a bound, let boundkit break it, repair it, and measure how slack the repair is."""

from math import e, log, sqrt

from boundkit.verify import GaussianPair, check_claim, check_coverage, falsify


def hoeffding(run):
    """True for a model that was chosen before the data, and false for one that was fitted to it."""
    return run.train_errors / run.n + sqrt(log(1 / run.delta) / (2 * run.n))


def vapnik_chervonenkis(run):
    """The repair pays for the number of coefficients."""
    if run.n < run.dim:
        return 1
    capacity = run.dim * log(2 * e * run.n / run.dim) + log(4 / run.delta)
    return run.train_errors / run.n + sqrt(8 * capacity / run.n)


if __name__ == "__main__":
    counterexample = falsify(hoeffding)
    print(counterexample)

    run = counterexample.replay()
    print(f"\nReplayed: the claim gives {hoeffding(run):.3f} and the true risk is {run.risk.value:.3f}.\n")

    print(check_claim(vapnik_chervonenkis, budget=0.2).answer())
    print(check_coverage(vapnik_chervonenkis, GaussianPair(n_features=2), n=2000, trials=30).answer())
