"""Carries out the search of `fairlane tune`, which comes before a run's rounds."""
