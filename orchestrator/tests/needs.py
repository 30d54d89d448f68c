"""What a test needs from the machine."""

import os
import shutil
from functools import cache

import pytest

from fairlane.clients import load_library
from fairlane.runtimes.toolchains import inspect_toolchains

_tools = cache(inspect_toolchains)
SLOW_TO_BUILD = "confluent-kafka-javascript"  # it compiles librdkafka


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
    """The broker's too."""
    program("javac")
    for tool in _tools()[load_library(library).toolchain]:
        if not tool.found:
            absent(f"{tool.title}: {tool.lack}")
