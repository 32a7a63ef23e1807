"""The claims in a user's Python file."""

from __future__ import annotations

import inspect
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from boundkit.verify.runs import Claim

_MODULE = "_boundkit_claims"
CONVENTION = (
    "A claim is a function of one argument, run, that returns an upper bound on the risk of run.model. "
    "Start a helper's name with an underscore, or list the claims in CLAIMS."
)


@contextmanager
def claims_in(path: Path) -> Iterator[dict[str, Claim]]:
    """Run the file as Python would import it, and give its claims by name. Its neighbours stay importable meanwhile.

    The claims are those in CLAIMS (a list or a dictionary) if the file has it. Otherwise they are the file's own
    public functions of one argument, but for helpers: those that another function calls, and that do not take `run`.
    """
    if not path.is_file():
        raise ValueError(f"path={str(path)!r} is not a file; pass a Python file of claims.")
    folder = str(path.resolve().parent)
    sys.path.insert(0, folder)
    try:
        claims = _claims_of(_load(path))
        if not claims:
            raise ValueError(f"path={str(path)!r} holds no claims. {CONVENTION}")
        yield claims
    finally:
        sys.path.remove(folder)


def describe(error: Exception, path: Path) -> str:
    """An error in the user's code, with the line of their file on which it arose."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    where = f" on line {lines[-1]}" if lines else ""
    return "\n".join([f"{type(error).__name__}{where}: {error}", *getattr(error, "__notes__", ())])


def _load(path: Path) -> ModuleType:
    module = ModuleType(_MODULE)
    module.__file__ = str(path)
    # Dataclasses look their module up while it runs. Once it is unlisted, its functions pickle by value.
    sys.modules[_MODULE] = module
    try:
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    except Exception as error:
        raise ValueError(f"path={str(path)!r} cannot be run. {describe(error, path)}") from error
    finally:
        del sys.modules[_MODULE]
    return module


def _claims_of(module: ModuleType) -> dict[str, Claim]:
    names = vars(module)
    for listed in (names.get("CLAIMS"), names.get("claims")):
        if isinstance(listed, Mapping):
            return {str(name): claim for name, claim in listed.items()}
        if isinstance(listed, list | tuple):
            return _named(listed, names)
    own = {name: value for name, value in names.items() if _is_own_function(value)}
    used = {name for value in own.values() if inspect.isfunction(value) for name in value.__code__.co_names}
    used |= {getattr(value.func, "__name__", "") for value in own.values() if isinstance(value, partial)}
    return {name: value for name, value in own.items() if name[0] != "_" and _is_claim(name, value, name in used)}


def _named(claims: list | tuple, names: Mapping[str, Any]) -> dict[str, Claim]:
    named: dict[str, Claim] = {}
    for position, claim in enumerate(claims, 1):
        free = (name for name, value in names.items() if value is claim and name not in named)
        named[next(free, f"claim {position}")] = claim
    return named


def _is_own_function(value: Any) -> bool:
    function = value.func if isinstance(value, partial) else value
    return callable(function) and not inspect.isclass(function) and getattr(function, "__module__", None) == _MODULE


def _is_claim(name: str, function: Any, used: bool) -> bool:
    parameters = inspect.signature(function).parameters.values()
    required = [p.name for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if "run" in required and len(required) > 1 and not used:
        raise ValueError(f"claim={name!r} needs the arguments {', '.join(required)}. {CONVENTION}")
    return required == ["run"] or (len(required) == 1 and not used)
