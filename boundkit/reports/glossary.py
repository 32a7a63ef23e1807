"""Plain words for the technical terms that head the columns of tables."""

from collections.abc import Iterable

_MEANINGS = {
    "beta": "the share of rows that count as well fitted; the model is judged on the rest",
    "C": "how hard the model tries to fit every training row; a smaller C gives a smoother model",
    "convex": "whether the problem is of the easy kind, in which any optimum is the best one",
    "CVaR": "the mean loss of the worst rows, those beyond VaR",
    "degree": "the highest power in the polynomial; 1 is a straight boundary",
    "delta": "the chance that this bound is allowed to be wrong",
    "floor": "the error forecast for unlimited rows",
    "p value": "the chance of this many failures, or more, if the claim is true",
    "slack": "how far the claim was from failing; below 0 it failed",
    "useful from n": "about how many rows this bound would need before it said anything",
    "vacuous": "says no more than was known beforehand, like an error of at most 100%",
    "validation": "the error on rows that the model had not seen",
    "VaR": "the loss that a share beta of the rows stays within",
}


def meanings_of(headings: Iterable[str]) -> dict[str, str]:
    """The headings that need explaining, each once, with its meaning."""
    return {heading: _MEANINGS[heading] for heading in headings if heading in _MEANINGS}
