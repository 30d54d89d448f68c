"""Chooses the files that `make remote-run` uploads: the product, and what the study names."""
