"""Converts Kubernetes quantities, such as 500m and 2Gi, to numbers and back."""

import math
from fractions import Fraction

from kudo_py.errors import listing
from kudo_py.quantities import UNITS, amount_of
from kudo_py.render.errors import UsageError


def parse(quantity: str) -> int | float:
    if (amount := amount_of(quantity)) is None:
        raise UsageError("this is not a Kubernetes quantity, such as 2, 500m, 1.5G or 512Mi.")
    return int(amount) if amount.denominator == 1 else float(amount)


def shortest(number: int | float) -> str:
    """Return the shortest quantity for a number.

    It is rounded to a thousandth, or from 1000 up to a whole number, since bytes have no fractions.
    """
    amount = round(_exact(number), 3 if abs(number) < 1000 else 0)
    if amount.denominator > 1:
        return in_unit(float(amount), "m")
    fitting = (unit for unit, size in UNITS.items() if amount % size == 0)
    return min((f"{amount // UNITS[unit]}{unit}" for unit in fitting), key=len)


def in_unit(number: int | float, unit: str) -> str:
    if unit not in UNITS:
        units = listing(filter(None, UNITS), limit=len(UNITS))
        raise UsageError(f"this is not a unit of a quantity. Choose from: {units}.")
    return f"{math.floor(_exact(number) / UNITS[unit])}{unit}"


def _exact(number: int | float) -> Fraction:
    """Drop the noise of floating point, so that 0.7 * 3 is 2.1 and not just under it."""
    return Fraction(number) if isinstance(number, int) else Fraction(f"{number:.15g}")
