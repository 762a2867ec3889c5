"""Checks of numeric settings, with one wording for all of them."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from tfwv.errors import InputError


def check_whole(name: str, value: object, least: int = 1, most: float = 2**31 - 1) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        rule = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {rule}. Received: {value!r}")
    return int(value)


def check_number(
    name: str, value: float, *, above: float = -math.inf, least: float = -math.inf, most: float = math.inf
) -> float:
    if not (isinstance(value, Real) and math.isfinite(value) and value > above and least <= value <= most):
        rule = f" above {above:g}" if above > least else f" of at least {least:g}" if least > above else ""
        rule += f" and at most {most:g}" if most < math.inf else ""
        raise InputError(f"{name} must be a finite number{rule}. Received: {value!r}")
    return float(value)


def check_choice(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}. Received: {value!r}")
    return value
