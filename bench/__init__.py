"""Benchmarks of fairlane itself. docs/performance.md has their method and figures."""
