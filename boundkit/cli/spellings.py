"""Numbers and formula inputs as people type them. Nothing is evaluated as Python."""

import json
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

_DECIMAL = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"


def read_number(text: str) -> Fraction:
    """The exact value of 0.05, 5%, 1/20, 1e5, 10^5, 2**20, 100_000 or 100,000."""
    bare = text.strip().replace("\u2212", "-").replace("_", "")
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", bare):
        return Fraction(bare.replace(",", ""))
    if match := re.fullmatch(rf"({_DECIMAL})(%?)", bare):
        return Fraction(match[1]) / (100 if match[2] else 1)
    if (match := re.fullmatch(rf"({_DECIMAL})/({_DECIMAL})", bare)) and Fraction(match[2]):
        return Fraction(match[1]) / Fraction(match[2])
    if match := re.fullmatch(r"([1-9]\d?)(?:\^|\*\*)([-+]?\d{1,3})", bare):
        return Fraction(match[1]) ** int(match[2])
    raise ValueError(f"{text!r} is not a number such as 0.05, 5%, 1/20, 1e5 or 10^5.")


def read_assignments(words: Sequence[str]) -> dict[str, str]:
    """Names and values from `n=5`, `n = 5`, `--n 5` and `--n=5`. A value runs on until the next name."""
    values: dict[str, list[str]] = {}
    for word, following in zip(words, [*words[1:], ""], strict=False):
        match = re.fullmatch(r"(?:--)?([A-Za-z][\w-]*)\s*=(.*)|--([A-Za-z][\w-]*)", word, re.DOTALL)
        if match or following.startswith("="):
            name = ((match[1] or match[3]) if match else word).replace("-", "_").lower()
            if name in values:
                raise ValueError(f"{name} is given twice. Give each input once.")
            current = values[name] = [match[2] or ""] if match else []
        elif values:
            current.append(word.removeprefix("="))
        else:
            raise ValueError(f"{word!r} is not an input. Write inputs as name=value, such as n=1e5.")
    return {name: " ".join(parts).strip(" ,") for name, parts in values.items()}


def read_input(name: str, text: str, is_list: bool) -> Any:
    """A formula's input: a number, a list of numbers, or a loss as an expression or as rows of [i, j, coefficient]."""
    if not text:
        raise ValueError(f"{name} is not an option, or is an input with no value. Write {name}=VALUE, or see --help.")
    try:
        if name == "loss":
            return json.loads(text, parse_float=read_number) if text.startswith("[") else text
        if is_list:
            return [read_number(item) for item in re.split(r"[,;\s]+", text.strip("[]() "))]
        return read_number(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name}={text} cannot be read: {error}") from error
