"""Harness processes, and the loop that listens to them."""
