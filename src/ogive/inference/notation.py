"""Estimates and p-values as journals print them, for tables and for forest plots alike."""

import math

NOTHING = "–"  # in place of a number that does not exist
_MOST_DECIMALS = 6
_LARGE = 1e6  # from here on, a number is given by its exponent


def with_interval(estimate: float, low: float, high: float, is_ratio: bool, digits: int = 2) -> str:
    """Such as "2.79 (1.29–6.05)". Limits that may be negative are joined by "to".

    An interval too narrow for these digits gets more, so that it is never "1.00 (1.00–1.00)".
    """
    if math.isnan(estimate):
        return NOTHING
    if 0 < (width := high - low) < math.inf:
        digits = max(digits, math.ceil(-math.log10(width / 2)))
    centre, *limits = (_number(own, digits, is_ratio) for own in (estimate, low, high))
    if math.isnan(low) or math.isnan(high):
        return f"{centre} ({NOTHING})"
    has_sign = not is_ratio or "e" in "".join(limits)
    return f"{centre} ({(' to ' if has_sign else '–').join(limits)})"


def _number(value: float, digits: int, is_ratio: bool) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if is_ratio and 0 < value < 10**-digits:  # a ratio is never 0
        digits = math.ceil(-math.log10(value))
    if abs(value) >= _LARGE or (digits > _MOST_DECIMALS and 0 < abs(value) < 1e-3):
        text = f"{value:.2e}"
    else:
        text = f"{value:z,.{digits}f}"
    return text.replace("-", "−")


def p_text(p_value: float) -> str:
    """Three decimals below 0.1, where the third can matter, and two above."""
    if math.isnan(p_value):
        return NOTHING
    if p_value < 0.001:
        return "<0.001"
    if p_value > 0.99:
        return ">0.99"
    return f"{p_value:.{3 if p_value < 0.0995 else 2}f}"
