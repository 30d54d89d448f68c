"""Reads a study file and expands it into scenarios. Starts nothing."""

from fairlane.study.loading import builtin_studies, load_study
from fairlane.study.syntax.fitting import HostSize

__all__ = ["HostSize", "builtin_studies", "load_study"]
