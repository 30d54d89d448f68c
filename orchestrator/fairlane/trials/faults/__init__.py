"""Latency trials with planned faults, and the audit of their records."""
