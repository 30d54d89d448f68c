"""Sizes in bytes."""

MIB = 1024**2
GIB = 1024**3


def format_size(size: float, *, spaced: bool = False) -> str:
    """As a study has it, 1.5GiB; or for a report's prose, 1.5 GiB."""
    for unit, scale in (("TiB", 1024 * GIB), ("GiB", GIB), ("MiB", MIB), ("KiB", 1024)):
        if size >= scale:
            return f"{size / scale:.4g}{' ' if spaced else ''}{unit}"
    return f"{size:.0f} {'B' if spaced else 'bytes'}"
