"""Number formats shared by pages and reports."""

from collections.abc import Sequence


def format_percent(fraction: float | None, digits: int = 0) -> str:
    """Format a fraction from 0 to 1. A positive value below the last digit is shown as "<1%", never as "0%"."""
    if fraction is None:
        return "–"
    resolution = 10.0 ** (-2 - digits)
    return f"<{resolution:.{digits}%}" if 0 < fraction < resolution else f"{fraction:.{digits}%}"


def format_count(count: int, noun: str) -> str:
    """Format a count with a regular noun: "1 photo", "1,200 photos"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_names(names: Sequence[str], total_count: int) -> str:
    """List `names`, which are the first of `total_count`: "a.jpg, b.jpg and 3 more"."""
    omitted_count = total_count - len(names)
    return ", ".join(names) + (f" and {omitted_count:,} more" if omitted_count else "")
