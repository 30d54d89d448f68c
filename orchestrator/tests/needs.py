"""What a test needs from the machine."""

import os
import shutil
from functools import cache

import pytest

from fairlane.clients import builtin_libraries, load_library
from fairlane.runtimes.toolchains import inspect_toolchains

_tools = cache(inspect_toolchains)
_DEMO_PROGRAMS = {"sh", "git", "java", "javac", "keytool", "mvn"}
DEMO_LIBRARIES = ("java", "confluent-kafka")
LIBRARIES = [name for name in builtin_libraries() if load_library(name).hashed]

is_basic_test = False  # the one that is running belongs to `make test`


def libraries(names=LIBRARIES, *, basic=DEMO_LIBRARIES, ci=()):
    """As parameters. Those that are in neither tier are left to `make test-all`."""
    return [
        pytest.param(
            name, marks=() if name in basic else pytest.mark.tools if name in ci else pytest.mark.lengthy
        )
        for name in names
    ]


def beyond_the_demo(what):
    assert not is_basic_test, f"`make test` must not need {what}; give this test a marker"


def absent(reason):
    """Skips the test, except in CI, where everything must be there."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI lacks what this test needs: {reason}")
    pytest.skip(reason)


def program(*names):
    """The path of the first of these programs that is installed."""
    if names[0] not in _DEMO_PROGRAMS:
        beyond_the_demo(names[0])
    for name in names:
        if path := shutil.which(name):
            return path
    return absent(f"{' or '.join(names)} is not installed")


def compiler_of(library):
    """The broker's too."""
    program("javac")
    if library not in DEMO_LIBRARIES:
        beyond_the_demo(library)
    for tool in _tools()[load_library(library).toolchain]:
        if not tool.found:
            absent(f"{tool.title}: {tool.lack}")
