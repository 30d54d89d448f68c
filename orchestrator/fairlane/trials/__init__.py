"""Runs one block and verifies it."""
