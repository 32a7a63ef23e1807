from base64 import b64decode
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

import boundkit as bk
from boundkit.certificates.certificate import RISK, Row
from boundkit.reports.pictures.style import GREEN
from boundkit.reports.plots import images_of
from boundkit.verify import check_coverage
from boundkit.verify.counterexample import Counterexample
from boundkit.verify.search import ClaimReport
from boundkit.verify.suite import Finding, SuiteReport
from boundkit.verify.verdicts import Verdict

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

X, y = make_moons(120, noise=0.35, random_state=0)
MARGIN = {"beta": 0.8, "cvar": -0.1, "radius": 1, "delta": 0.05}
CONSTANTS = {"min_risk": 0.1, "tau": 2, "p": 3}


@pytest.fixture(scope="module")
def plan():
    return bk.plan_degree(X, y, max_degree=3, C=10)


@pytest.fixture(scope="module")
def certificate():
    return bk.certify(bk.BetaSVC(0.5).fit(X[:80], y[:80]), X[:80], y[:80], X[80:], y[80:])


def suite_of(*names):
    return SuiteReport(tuple(Finding(name, Verdict.NOT_REFUTED, 10, 0.1, True, True, "") for name in names), True)


def drawn(result, kind=None):
    ax = Figure().subplots()
    assert result.plot(ax, kind) is ax
    return ax


def labelled(artists, prefix):
    return next(artist for artist in artists if artist.get_label().startswith(prefix))


def words_in(image):
    return "".join(ElementTree.fromstring(b64decode(image.uri.partition(",")[2])).itertext())


ESTIMATES = {
    "plan": lambda plan: plan,
    "forecast": lambda plan: plan.forecast(1000),
    "rows": lambda plan: plan.sample_size(0.3),
    "out of reach": lambda plan: plan.sample_size(1e-6),
    "purchase": lambda plan: plan.cheapest(0.3),
    "gaussians": lambda _: bk.gaussian_analysis(X, y),
    "beta path": lambda _: bk.beta_path(X, y, [0.3, 0.9]),
    "norm path": lambda _: bk.weight_norm_path(X, y, [0.1, 2]),
    "coverage": lambda _: check_coverage(lambda run: 2, trials=3),
    "counterexample": lambda _: Counterexample(0.05, 8, 16, 1e-6, 0, 2, 2, 0, -0.1, 0.5, None),
    "search": lambda _: ClaimReport(Verdict.VACUOUS, 0, None, None),
    "suite": lambda _: suite_of("a", "b"),
    "conditional bound": lambda _: bk.invert_formula("cvar_margin", 0.25, **MARGIN),
    "vacuous bound": lambda _: bk.evaluate_formula("cvar_margin", n=2, **MARGIN),
    "astronomical n": lambda _: bk.evaluate_formula("cvar_margin", n=10**149, **MARGIN),
    "k(n)": lambda _: bk.optimal_degree([10, 10**6], n_features=2, derivative_bound=1, radius=1, **CONSTANTS),
    "sample sizes": lambda _: bk.compare_sample_sizes([5, 0.01], vc_dim=10, delta=0.05, **CONSTANTS),
    "approximation": lambda _: bk.approximate_loss(np.abs, 4, 2),
}


@pytest.mark.parametrize("name", ESTIMATES)
def test_every_picture_renders_and_none_of_these_looks_like_a_guarantee(name, plan):
    result = ESTIMATES[name](plan)
    images = images_of(result)
    assert len(images) == len(result.plot_kinds()) > 0
    for image in images:
        assert image.title in words_in(image)
        assert GREEN not in b64decode(image.uri.partition(",")[2]).decode()


def test_only_a_guarantee_that_says_something_gets_a_green_bar(certificate):
    rows = [Row(status.value, 0.1 * (i + 1), status, "") for i, status in enumerate(reversed(bk.Status))]
    rows += [Row("vacuous", np.inf, bk.Status.GUARANTEE, ""), Row("lower", 0.01, bk.Status.GUARANTEE, "", quantity="?")]
    ax = drawn(replace(certificate, rows=tuple(rows)))
    assert [bar.get_width() for bar in ax.patches if to_hex(bar.get_facecolor()) == GREEN] == [0.5]
    assert "lower" not in [label.get_text() for label in ax.get_yticklabels()]


def test_a_certificate_without_bounds_says_so_above_its_measured_errors(certificate):
    ax = drawn(replace(certificate, rows=()))
    assert (ax.get_yticklabels()[0].get_text(), ax.texts[0].get_text()) == ("no bound applies", "says nothing")


def test_a_certificates_bars_are_its_rows_and_their_figures_round_up(certificate):
    ax = drawn(certificate)
    values = sorted(row.value for row in certificate.rows if row.applies and row.quantity == RISK)
    assert [bar.get_width() for bar in ax.patches] == [min(value, 1) for value in values]
    (bold,) = (text.get_text() for text in ax.texts if text.get_weight() == "bold")
    assert certificate.risk <= float(bold.strip("%")) / 100 < certificate.risk + 0.001


def test_the_margin_picture_marks_var_and_cvar(certificate):
    model = bk.BetaSVC(0.5).fit(X[:80], y[:80])
    ax = drawn(certificate, "margins")
    assert labelled(ax.lines, "VaR").get_xdata()[0] == pytest.approx(model.var_)
    assert labelled(ax.lines, "CVaR").get_xdata()[0] == pytest.approx(model.cvar_)
    assert ax.patches[0].get_data().values.sum() == 80


def test_the_beta_path_is_drawn_in_order_with_beta_bar():
    path = bk.beta_path(X, y, [0.9, 0.3, 0.5])
    ax = drawn(path)
    assert labelled(ax.lines, "beta_bar").get_xdata()[0] == path.beta_bar
    assert labelled(ax.lines, "CVaR").get_xydata().tolist() == sorted(
        map(list, zip(path.betas, path.cvar, strict=True))
    )


def test_the_dashed_curves_are_the_plans_forecasts(plan):
    ax = drawn(plan)
    for degree in plan.degrees:
        n, error = labelled(ax.lines, f"degree {degree}").get_xydata()[-1]
        assert error == pytest.approx(plan.forecast(int(n), degree).error)
    assert len(ax.collections) == len(plan.degrees)


def test_the_degree_map_agrees_with_best_degree(plan):
    ax = drawn(plan, "degrees")
    assert len(ax.containers) >= len(plan.criteria)
    for strip in ax.containers:
        (bar,) = strip
        criterion = list(plan.criteria)[round(bar.get_center()[1])]
        degree = plan.best_degree(round(bar.get_x()), criterion)
        assert strip.get_label() == (f"degree {degree}" if degree else "says nothing")


def test_a_name_is_never_mathtext_and_may_be_in_any_script():
    names = [r"$\nosuch{$", "$5 to $10", "<b>誤差</b>"]
    _, image = images_of(suite_of(*names))
    assert all(name in words_in(image) for name in names)


def test_wrong_requests_name_the_remedy(certificate, result_of):
    with pytest.raises(ValueError, match=r"kind='pie'.*'bounds', 'margins'"):
        certificate.plot(kind="pie")
    with pytest.raises(TypeError, match="kind="):
        certificate.plot("margins")
    with pytest.raises(ValueError, match="nothing to draw"):
        result_of("No figures.").plot()


def test_a_page_neither_reads_nor_changes_the_users_style(certificate):
    plain = certificate.to_html()
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        assert certificate.to_html() == plain
        assert matplotlib.rcParams["text.usetex"]


def test_only_plot_without_axes_loads_pyplot(tmp_path, run_script):
    (script := tmp_path / "script.py").write_text(
        "import sys, boundkit as bk\n"
        "result = bk.approximate_loss('hinge', 4, 2)\n"
        "print('<img' in result.to_html(), '<img' in result._repr_html_(), 'matplotlib.pyplot' in sys.modules)\n"
        "print(result.plot().figure.number)"
    )
    assert run_script(script).split() == ["True", "True", "False", "1"]
