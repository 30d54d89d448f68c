"""Benchmarks of fairlane itself. docs/reference/performance.md has their method and figures."""
