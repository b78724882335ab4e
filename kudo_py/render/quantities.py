"""Kubernetes quantities, such as 500m and 2Gi, to numbers and back."""

import math
import re
from fractions import Fraction

from kudo_py.errors import listing
from kudo_py.render.errors import UsageError

_UNITS = {
    **{unit: Fraction(1000) ** power for power, unit in enumerate(["n", "u", "m", ""], -3)},
    **{unit: Fraction(1000) ** power for power, unit in enumerate("kMGTPE", 1)},
    **{f"{unit}i": Fraction(1024) ** power for power, unit in enumerate("KMGTPE", 1)},
}
_QUANTITY = re.compile(
    r"([-+]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30}))"
    rf"(?:([eE][-+]?[0-9]{{1,2}})|({'|'.join(_UNITS)}))"
)


def parse(quantity: str) -> int | float:
    match = _QUANTITY.fullmatch(quantity)
    if not match:
        raise UsageError("this is not a Kubernetes quantity, such as 2, 500m, 1.5G or 512Mi.")
    digits, exponent, unit = match.groups("")
    amount = Fraction(digits + exponent) * _UNITS[unit]
    return int(amount) if amount.denominator == 1 else float(amount)


def shortest(number: int | float) -> str:
    """To the nearest thousandth, or from 1000 up to the nearest whole: bytes have no fractions."""
    amount = round(_exact(number), 3 if abs(number) < 1000 else 0)
    if amount.denominator > 1:
        return in_unit(float(amount), "m")
    fitting = (unit for unit, size in _UNITS.items() if amount % size == 0)
    return min((f"{amount // _UNITS[unit]}{unit}" for unit in fitting), key=len)


def in_unit(number: int | float, unit: str) -> str:
    if unit not in _UNITS:
        units = listing(filter(None, _UNITS), most=len(_UNITS))
        raise UsageError(f"this is not a unit of a quantity. Choose from: {units}.")
    return f"{math.floor(_exact(number) / _UNITS[unit])}{unit}"


def _exact(number: int | float) -> Fraction:
    """Drops the noise of floating point, so that 0.7 * 3 is 2.1 and not just under it."""
    return Fraction(number) if isinstance(number, int) else Fraction(f"{number:.15g}")
