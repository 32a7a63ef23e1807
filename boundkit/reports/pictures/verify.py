"""Pictures of theorem checks. Trials prove nothing, so none of these uses the look of a guarantee."""

from collections import Counter
from collections.abc import Iterator

from matplotlib.axes import Axes

from boundkit.reports.cells import visible
from boundkit.reports.pictures import style
from boundkit.reports.pictures.picture import Picture, height_of_rows, pictures
from boundkit.status import Status
from boundkit.verify.counterexample import Counterexample
from boundkit.verify.coverage import Coverage
from boundkit.verify.search import ClaimReport
from boundkit.verify.suite import Finding, SuiteReport
from boundkit.verify.verdicts import Verdict

_COLOURS = {Verdict.REFUTED: style.RED, Verdict.NOT_REFUTED: style.BLUE, Verdict.VACUOUS: style.GREY}


@pictures.register
def _coverage(result: Coverage) -> Iterator[Picture]:
    yield _failures(result, result.verdict, result.vacuous_trials)


@pictures.register
def _counterexample(result: Counterexample) -> Iterator[Picture]:
    def draw(ax: Axes) -> None:
        bars = [
            ("training error", result.train_errors / result.n, style.bar_look(Status.ESTIMATE)),
            ("claimed bound", result.bound, style.bar_look(Status.REFUTED)),
            ("true risk", result.risk, {"color": style.GREY}),
        ]
        style.labelled_bars(ax, bars, "percent")
        style.percent_axis(ax.xaxis, "error rate")

    caption = "The worst run found. A true bound would reach at least as far as the true risk in nearly every run."
    yield Picture("run", "The claim against the truth", caption, draw, height_of_rows(2))
    yield _failures(result, Verdict.REFUTED, 0)


@pictures.register
def _claim(result: ClaimReport) -> Iterator[Picture]:
    if result.counterexample is not None:
        yield from _counterexample(result.counterexample)
    else:
        yield _trials([("the claim", result)])


@pictures.register
def _suite(result: SuiteReport) -> Iterator[Picture]:
    def draw(ax: Axes) -> None:
        counts, looks = Counter(label for label, _ in outcomes), dict(outcomes)
        style.labelled_bars(ax, [(label, count, looks[label]) for label, count in counts.most_common()], "count")
        ax.set_xlabel("claims")
        ax.locator_params(axis="x", integer=True)

    if outcomes := [_outcome(finding) for finding in result.findings]:
        caption = "A claim that was not refuted survived its trials. That is evidence for it, and no proof."
        yield Picture("verdicts", "Claims by verdict", caption, draw, height_of_rows(2))
        yield _trials([(visible(finding.claim), finding) for finding in result.findings])


def _failures(result: Coverage | Counterexample, verdict: Verdict, vacuous_trials: int) -> Picture:
    def draw(ax: Axes) -> None:
        bars: list[tuple[str, float, dict]] = [
            ("may fail", result.delta, {"color": style.GREY}),
            ("failed", result.failures / result.trials, {"color": _COLOURS[verdict], "alpha": 0.7}),
            ("said nothing", vacuous_trials / result.trials, {"color": style.GREY, "alpha": 0.3}),
        ]
        style.labelled_bars(ax, bars if vacuous_trials else bars[:2], "percent")
        style.percent_axis(ax.xaxis, f"share of {result.trials:,} trials")

    caption = "A claim is refuted when it fails more often than it may, by more than luck can explain."
    return Picture("failures", f"How often the claim failed ({verdict})", caption, draw, height_of_rows(2))


def _trials(claims: list[tuple[str, Finding | ClaimReport]]) -> Picture:
    def draw(ax: Axes) -> None:
        for place, (_, claim) in enumerate(claims):
            label, look = _outcome(claim)
            ax.barh(place, claim.trials, 0.6, label=label, **look)
        style.named_rows(ax, [name for name, _ in claims])
        ax.set_xlim(1, 2 * max(claim.trials for _, claim in claims) + 10)
        style.size_axis(ax, "trials")
        style.legend(ax, columns=2)

    caption = "A longer bar means that more trials were run. However long it is, it proves nothing."
    return Picture("trials", "Trials and verdicts", caption, draw, height_of_rows(len(claims) + 1, row=0.21))


def _outcome(claim: Finding | ClaimReport) -> tuple[str, dict]:
    """The verdict's name and look. A known error that was duly refuted must not look like an alarm."""
    if isinstance(claim, Finding) and claim.passed and not claim.should_hold:
        return "refuted, as expected", style.bar_look(Status.REFUTED)
    return claim.verdict, {"color": _COLOURS[claim.verdict], "alpha": 0.7}
