"""The messages of the harness protocol."""
