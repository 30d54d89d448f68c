"""The offline pages: a run's report, and a study's trend."""
