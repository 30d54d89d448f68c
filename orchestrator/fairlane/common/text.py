"""Figures, sizes and other people's words as text."""


def format_figure(value: float) -> str:
    """Whole from 100 up. Below that, three digits: a rate of 0.5 is not 0."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def format_times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"
