"""boundkit bound"""

from typing import Annotated, Any

import typer

from boundkit.cli import options
from boundkit.cli.options import option


def bound(
    context: typer.Context,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="FORMULA NAME=VALUE", help="A value may be 0.05, 5%, 1/20, 1e5 or a list, 1,2,3."),
    ] = None,
    digits: Annotated[int | None, option(min=1, metavar="N", help="Also give the value to N digits.")] = None,
    as_json: options.Json = False,
    report: options.Report = None,
    quiet: options.Quiet = False,
) -> None:
    """List, explain, evaluate or invert the formulas.

    \b
    List:      boundkit bound
    Explain:   boundkit bound cvar_margin
    Evaluate:  boundkit bound cvar_margin n=1e5 beta=0.8 cvar=-0.1 radius=1 delta=0.05
    Least n:   boundkit bound cvar_margin target=0.25 beta=0.8 cvar=-0.1 radius=1 delta=0.05
    """
    import mpmath

    from boundkit.cli.destinations import check_destinations
    from boundkit.cli.output import Remark, deliver
    from boundkit.cli.spellings import read_assignments, read_input
    from boundkit.result import Result
    from boundkit.theory import calculator
    from boundkit.theory.catalogue import formula

    check_destinations({"--report": report}, [])
    name, *rest = words or ["list"]
    result: Result
    remarks: list[Result] = []
    extra: dict[str, Any] = {}
    if name in ("list", "--list") and not rest:
        result = calculator.formula_list()
    else:
        chosen = formula(name.lower().replace("-", "_"))
        lists = {key for key, parameter in chosen.parameters.items() if parameter.reader}
        inputs = {key: read_input(key, text, key in lists) for key, text in read_assignments(rest).items()}
        if "target" in inputs:
            result = calculator.invert_formula(chosen.name, **inputs)
            inputs = {key: value for key, value in inputs.items() if key != "target"} | {"n": result.n}
        else:
            result = (
                calculator.evaluate_formula(chosen.name, **inputs)
                if inputs
                else calculator.explain_formula(chosen.name)
            )
        if digits and inputs:
            value = chosen.precise(digits, **inputs)
            extra["precise"] = str(value) if isinstance(value, int) else mpmath.nstr(value, digits)
            remarks.append(Remark(f"To {digits} digits, rounded to nearest: {extra['precise']}"))
    deliver(context, [result, *remarks], lambda: result.to_dict() | extra)
