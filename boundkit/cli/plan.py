"""boundkit plan"""

from pathlib import Path
from typing import Annotated, Any

import typer

from boundkit.cli import options
from boundkit.cli.options import MODEL, fraction, option


def plan(
    context: typer.Context,
    data: options.Data,
    target: options.Target = None,
    sizes: Annotated[
        list[int] | None,
        option("--n", "-n", parser=options.size, metavar="ROWS", help="Forecast at this size. Repeat for several."),
    ] = None,
    target_error: Annotated[
        float | None, option(parser=fraction, metavar="P", help="Say how many rows this error rate needs.")
    ] = None,
    label_price: Annotated[
        float | None,
        option(min=0, metavar="X", help="With --target-error, find the cheapest way at this price a label."),
    ] = None,
    second_price: Annotated[
        float | None, option(min=0, metavar="X", help="The price of a second of computing.")
    ] = None,
    criterion: Annotated[
        str,
        option(metavar="NAME", help="What picks the degree: forecast, compression, vapnik, cvar or polynomial_loss."),
    ] = "forecast",
    max_degree: options.MaxDegree = None,
    costs: options.Costs = None,
    components: Annotated[
        list[int] | None, option(panel=MODEL, min=1, metavar="N", help="Also try the N most telling columns alone.")
    ] = None,
    delta: options.Delta = 0.05,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    cache: Annotated[
        Path | None, option(panel=MODEL, metavar="FOLDER", help="Keep finished solves here, to resume later.")
    ] = None,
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
    """Choose a polynomial degree, and learn what more labels would buy.

    \b
    boundkit plan data.csv --target label
    boundkit plan data.csv --target label --n 1e5 --target-error 5%
    """
    from boundkit.cli.destinations import check_destinations
    from boundkit.cli.encoder import TableEncoder
    from boundkit.cli.files.dataset import read_dataset
    from boundkit.cli.output import Remark, deliver, working
    from boundkit.planning.criteria import check_name
    from boundkit.planning.planner import plan_degree
    from boundkit.result import Result

    check_destinations({"--report": report}, [data])
    check_name(criterion)
    priced = label_price is not None or second_price is not None
    if priced and target_error is None:
        raise ValueError("a price needs --target-error, the error rate to reach at least cost.")
    with working(context) as step:
        step(f"Reading {data}")
        rows = read_dataset(data, options.read_options(context))
        encoder = TableEncoder(rows.keep).fit(rows.X)
        step("Solving SVMs of each degree")
        study = plan_degree(
            encoder.transform(rows.X),
            rows.y,
            max_degree,
            costs or None,
            seed,
            jobs,
            n_components=[None, *components] if components else None,
            criteria=criterion,
            delta=delta,
            cache=cache,
            progress=False if quiet else None,
        )

    degrees = {n: study.best_degree(n, criterion) for n in [study.n_samples, *(sizes or ())]}
    forecasts = [study.forecast(n, degrees[n]) for n in sizes or ()]
    answers: dict[str, Result] = {}
    if target_error is not None:
        answers["sample_size"] = study.sample_size(target_error)
        if priced:
            answers["cheapest"] = study.cheapest(target_error, label_price or 0, second_price or 0)
    choices = [f"{f'degree {k}' if k else 'no degree, being vacuous,'} at {n:,} rows" for n, k in degrees.items()]
    lead = [] if criterion == "forecast" else [Remark(f"The {criterion} criterion picks {'; '.join(choices)}.")]
    reading = Remark(rows.summary(), rows.notes + encoder.notes())

    def fields() -> dict[str, Any]:
        chosen = {"best_degree": degrees[study.n_samples], "criterion": criterion, "forecasts": forecasts}
        return study.to_dict() | chosen | answers | {"data_notes": [reading.text, *reading.details]}

    deliver(context, [*lead, study, *forecasts, *answers.values(), reading], fields)
