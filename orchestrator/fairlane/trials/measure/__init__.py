"""From counts and samples to figures and flags."""
