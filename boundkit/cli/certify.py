"""boundkit certify"""

from pathlib import Path
from typing import Annotated, Any

import typer

from boundkit.cli import options
from boundkit.cli.options import MODEL, fraction, option, positive

SAVED = "A saved model"
DEFAULT_HOLDOUT = 0.3


def certify(
    context: typer.Context,
    data: options.Data,
    target: options.Target = None,
    max_risk: Annotated[
        float | None, option(parser=fraction, metavar="P", help="A release gate: exit with 1 if the bound is above P.")
    ] = None,
    delta: options.Delta = 0.05,
    threshold: Annotated[
        float | None, option(parser=positive, metavar="X", help="Regression: bound the chance of an error above X.")
    ] = None,
    holdout: Annotated[
        float | None,
        option(parser=fraction, metavar="P", help=f"The share of DATA to hold out, {DEFAULT_HOLDOUT} if not given."),
    ] = None,
    test: Annotated[
        Path | None, option(metavar="FILE", help="Held-out rows. All of DATA is then for training.")
    ] = None,
    unlabeled: Annotated[Path | None, option(metavar="FILE", help="The same with rows that have no labels.")] = None,
    allow_repeats: Annotated[
        bool, option("--allow-repeats", help="Rows that repeat are independent draws, not oversampling.")
    ] = False,
    seed: options.Seed = 0,
    kernel: Annotated[
        options.Kernel | None, option(panel=MODEL, help="By default poly, or linear for wide LIBSVM data.")
    ] = None,
    degree: Annotated[int | None, option(panel=MODEL, min=1, metavar="K", help="Fix the polynomial's degree.")] = None,
    max_degree: options.MaxDegree = None,
    costs: options.Costs = None,
    jobs: options.Jobs = None,
    save: Annotated[Path | None, option(panel=MODEL, metavar="FILE.skops", help="Save the certified model.")] = None,
    model: Annotated[
        Path | None, option(panel=SAVED, metavar="FILE.skops", help="Certify this model instead of training one.")
    ] = None,
    held_out: Annotated[
        bool | None,
        option(
            "--held-out/--training",
            panel=SAVED,
            show_default=False,
            help="Whether the model has never seen DATA, or was fitted on it. A model from --save recognises its own "
            "training rows; for any other, DATA is taken as the training rows.",
        ),
    ] = None,
    trust: Annotated[list[str] | None, option(panel=SAVED, metavar="TYPE", help="One more type to load.")] = None,
    allow_pickle: Annotated[
        bool, option("--allow-pickle", panel=SAVED, help="Load a pickle or joblib file, which can run any code.")
    ] = False,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    keep: options.Keep = None,
    missing: options.Missing = None,
    header_row: options.HeaderRow = None,
    separator: options.Separator = None,
    decimal: options.DecimalMark = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
    report: options.Report = None,
    quiet: options.Quiet = False,
) -> None:
    """Train a model, or load one, and bound its true error.

    \b
    boundkit certify data.csv --target label --save model.skops
    boundkit certify new.csv --model model.skops --max-risk 10%
    boundkit certify houses.xlsx --target price --threshold 20000
    """
    from boundkit.certificates.certificate import NO_METHOD
    from boundkit.certificates.inputs import Options
    from boundkit.cli.certifying import Job, certify_saved, train_and_certify
    from boundkit.cli.destinations import check_destinations
    from boundkit.cli.model_files import load_model, save_model
    from boundkit.cli.output import Remark, deliver, working
    from boundkit.cli.training import Recipe, settings_of
    from boundkit.cli.wording import in_command_terms

    check_destinations({"--save": save, "--report": report}, [data, test, unlabeled, model])
    if model:
        training = {"--kernel": kernel, "--degree": degree, "--max-degree": max_degree, "--C": costs or None}
        _refuse(training | {"--holdout": holdout, "--save": save}, "with --model, which is already trained")
    else:
        loading = {"--trust": trust or None, "--allow-pickle": allow_pickle or None}
        _refuse(loading | {"--held-out or --training": held_out}, "without --model")
    if test or unlabeled:
        _refuse({"--holdout": holdout}, "with --test or --unlabeled, which take the place of held-out rows")
    if threshold:
        _refuse({"--unlabeled": unlabeled}, "in regression")
    recipe = Recipe(kernel and kernel.value, degree, max_degree, costs, seed, jobs)
    recipe.check(regression=threshold is not None)

    extras: dict[str, Any] = {}
    with working(context) as step:
        settings = Options(delta, threshold, allow_repeats=allow_repeats, random_state=seed)
        job = Job(data, test, unlabeled, options.read_options(context), settings, step, gated=max_risk is not None)
        if model:
            certificate = certify_saved(job, load_model(model, trust or (), allow_pickle), held_out)
        else:
            certificate, trained = train_and_certify(job, recipe, holdout or DEFAULT_HOLDOUT)
            extras["settings"] = settings_of(trained)
            job.notes.append(f"Model: {', '.join(f'{name} {value}' for name, value in extras['settings'].items())}.")
            if save:
                save_model(trained, save)
                job.notes.append(f"Saved the model to {save}.")

    certificate = in_command_terms(certificate)
    passed = max_risk is None or (certificate.risk <= max_risk and not certificate.caveat)
    gate = []
    if max_risk is not None:
        failure = "above" if certificate.risk > max_risk else "no guarantee, although it is within"
        verdict = "Gate passed: the bound is within" if passed else f"Gate failed: the bound is {failure}"
        gate = [Remark(f"{verdict} the limit of {100 * max_risk:.12g}%.")]
        extras |= {"max_risk": max_risk, "passed": passed}
    results = [certificate, Remark(job.notes[0], job.notes[1:]), *gate]
    if model and certificate.method == NO_METHOD and not (certificate.n_test or unlabeled):
        results.insert(0, Remark(f"No bound from {data} as training rows. If it is new to the model, give --held-out."))
    deliver(context, results, lambda: certificate.to_dict() | extras | {"data_notes": job.notes}, passed)


def _refuse(given: dict[str, Any], circumstance: str) -> None:
    for name, value in given.items():
        if value is not None:
            raise ValueError(f"{name} has no effect {circumstance}. Leave it out.")
