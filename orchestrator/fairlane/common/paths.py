"""Where fairlane keeps things outside a run's folder."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
POD_INPUTS = Path("/run/fairlane/inputs")


def cache_dir() -> Path:
    if chosen := os.environ.get("FAIRLANE_CACHE"):
        return Path(chosen).expanduser().resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "fairlane"


def bundled(name: str) -> Path:
    """A top-level folder or file, such as harness-java: inside the wheel, or in the checkout."""
    in_wheel = PACKAGE / "bundled"
    return (in_wheel if in_wheel.is_dir() else PACKAGE.parent.parent) / name
