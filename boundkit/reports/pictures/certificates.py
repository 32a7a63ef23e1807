"""Pictures of a certificate: its bounds side by side, and the margin distribution."""

from collections.abc import Iterator
from functools import partial

from matplotlib.axes import Axes

from boundkit.certificates.certificate import RISK, Certificate, LossDistribution, Row
from boundkit.reports.pictures import style
from boundkit.reports.pictures.picture import Picture, height_of_rows, pictures
from boundkit.rounding import format_number
from boundkit.status import Status


@pictures.register
def _certificate(certificate: Certificate) -> Iterator[Picture]:
    bounds = [(row, row.value) for row in certificate.rows if row.value is not None and row.quantity == RISK]
    # Left alone under this title, a measured error would pass for a bound.
    bounds = bounds or [(Row("no bound applies", 1.0, certificate.status, ""), 1.0)]
    yield Picture(
        "bounds",
        "Bounds on the true risk",
        "Shorter is better. Only a solid green bar is a guarantee, and the figure in bold is the certificate. "
        "A bound of 100% or more says nothing. Circles are measured errors, which promise nothing.",
        partial(_bounds, certificate, sorted(bounds, key=lambda pair: pair[1])),
        height_of_rows(len(bounds) + 2),
    )
    if losses := certificate.losses:
        yield Picture(
            "margins",
            "Margins of the training rows (estimates)",
            "Further left is better. VaR is the loss that all but the worst "
            f"{format_number(1 - losses.beta, 'percent')} of training rows stay within, and CVaR is the mean loss of "
            "those worst rows. They describe the training rows and promise nothing about new ones.",
            partial(_margins, losses, certificate.threshold),
        )


def _bounds(certificate: Certificate, bounds: list[tuple[Row, float]], ax: Axes) -> None:
    errors = {"training error": certificate.train_error, "held-out error": certificate.test_error}
    measured = {name: error for name, error in errors.items() if error is not None}
    reach = max([*(min(value, 1) for _, value in bounds), *measured.values()]) or 1
    for place, (row, value) in enumerate(bounds):
        assert row.status is not None
        if row.vacuous:
            ax.barh(place, 1, 0.6, color=style.GREY, alpha=0.15, linewidth=0)
            text = "says nothing"
        else:
            ax.barh(place, value, 0.6, label=row.status, **style.bar_look(row.status))
            text = format_number(value, "percent_up")
        style.beside(ax, min(value, 1), place, text, weight="bold" if row.name == certificate.method else "normal")
    for place, error in enumerate(measured.values(), len(bounds)):
        ax.plot(error, place, "o", color=style.BLUE, markerfacecolor="none", clip_on=False, label=Status.ESTIMATE)
        style.beside(ax, error, place, f" {format_number(error, 'percent')}")
    style.named_rows(ax, [*(row.name for row, _ in bounds), *measured])
    ax.set_xlim(0, 1.3 * reach)
    ax.set_xticks([tick for tick in ax.get_xticks() if tick <= min(1.0001, 1.3 * reach)])
    style.percent_axis(ax.xaxis, "risk")
    style.legend(ax)


def _margins(losses: LossDistribution, threshold: float | None, ax: Axes) -> None:
    ax.stairs(losses.counts, losses.edges, fill=True, color=style.BLUE, alpha=0.35)
    wrong_from, wrong = (0, "misclassified") if threshold is None else (threshold, "above the threshold")
    if losses.edges[-1] > wrong_from:
        style.shade(ax, wrong_from, losses.edges[-1], wrong, style.RED)
    ax.axvline(losses.var, color=style.AMBER, linestyle="dashed", label=f"VaR {format_number(losses.var)}")
    ax.axvline(losses.cvar, color=style.PURPLE, linestyle="dashdot", label=f"CVaR {format_number(losses.cvar)}")
    meaning = "distance past the boundary" if threshold is None else "size of the error"
    ax.set_xlabel(f"loss: {meaning}, {losses.label}")
    ax.set_ylabel("training rows")
    ax.locator_params(axis="y", integer=True)
    style.legend(ax)
