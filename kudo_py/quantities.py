"""Parses Kubernetes quantities, such as 500m and 2Gi."""

import re
from fractions import Fraction

UNITS = {
    **{unit: Fraction(1000) ** power for power, unit in enumerate(["n", "u", "m", ""], -3)},
    **{unit: Fraction(1000) ** power for power, unit in enumerate("kMGTPE", 1)},
    **{f"{unit}i": Fraction(1024) ** power for power, unit in enumerate("KMGTPE", 1)},
}
_QUANTITY = re.compile(
    r"([-+]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30}))"
    rf"(?:([eE][-+]?[0-9]{{1,2}})|({'|'.join(UNITS)}))"
)


def amount_of(quantity: str) -> Fraction | None:
    """Return the exact amount, or None if the text is not a quantity."""
    if not (match := _QUANTITY.fullmatch(quantity)):
        return None
    digits, exponent, unit = match.groups("")
    return Fraction(digits + exponent) * UNITS[unit]
