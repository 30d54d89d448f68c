"""What a test needs from the machine."""

import os
import shutil

import pytest

from fairlane.clients import load_library


def absent(reason):
    """Skips the test, except in CI, where everything must be there."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI lacks what this test needs: {reason}")
    pytest.skip(reason)


def program(*names):
    """The path of the first of these programs that is installed."""
    for name in names:
        if path := shutil.which(name):
            return path
    return absent(f"{' or '.join(names)} is not installed")


def compiler_of(library):
    return program({"rust": "cargo", "c": "cargo", "go": "go"}.get(load_library(library).toolchain, "javac"))
