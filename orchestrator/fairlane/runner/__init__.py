"""Chooses the next blocks, and keeps a run alive."""
