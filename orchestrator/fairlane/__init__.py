"""Which Kafka client, with which settings, and why: fair benchmarks on a real broker."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairlane.analysis import Analysis

__all__ = ["__version__", "load"]
__version__ = "0.2.0"


def load(run: str | Path | None = None) -> "Analysis":
    """A run's tables as pandas frames: trials, summary, comparisons, threads, claims and steps.

    `run` is a folder or a name under results/, by default the newest there. Each damaged line is a warning.
    """
    # Imported here, since every command imports this module and most need no pandas.
    import warnings

    from fairlane.analysis import Analysis
    from fairlane.results.folder import find_run
    from fairlane.results.reading import read_run

    stored = read_run(find_run(run))
    for problem in stored.problems:
        warnings.warn(problem, stacklevel=2)
    return Analysis(stored)
