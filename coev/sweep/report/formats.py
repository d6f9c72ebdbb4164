"""How a report writes a score, the same on its page, in its tables and in its figures."""

from coev.sweep.results import is_rate

MINUS = "\N{MINUS SIGN}"
_UNITS = ((1e3, "k"), (1e6, "M"), (1e9, "G"))


def show_score(metric: str, value: float) -> str:
    return (f"{value:.1%}" if is_rate(metric) else f"{value:z.3f}").replace("-", MINUS)


def show_difference(metric: str, value: float) -> str:
    """Between two rates, in percentage points."""
    return (f"{100 * value:+z.1f}" if is_rate(metric) else f"{value:+z.3f}").replace("-", MINUS)


def show_number(value: float, digits: int = 3) -> str:
    """Short enough for an axis: 0.0125, 1.5M."""
    value = float(f"{value:.{digits}g}")
    unit, letter = next((one for one in _UNITS if one[0] <= abs(value) < 1000 * one[0]), (1, ""))
    return f"{value / unit:z.{max(digits, 3)}g}{letter}".replace("-", MINUS)
