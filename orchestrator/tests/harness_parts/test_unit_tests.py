"""Runs the harnesses' own unit tests, each with its language's runner."""

import os
import re
import subprocess

import pytest

import needs
from fairlane.clients import load_library
from fairlane.runtimes.toolchains import node


@pytest.mark.tools
@pytest.mark.parametrize(
    ("library", "command", "success"),
    [
        ("java", ["sh", "test.sh", load_library("java").default_version], r" [1-9]\d* tests successful"),
        ("rust-rdkafka", ["sh", "lint.sh", "--test"], r"ok\. [1-9]\d* passed"),
        # With the linter's flags, so that Go's cache holds the libraries already.
        ("sarama", ["go", "test", "-trimpath", "./..."], r"ok\s+fairlane/harness"),
        ("kafkajs", ["sh", "lint.sh", "--test"], r"# pass [1-9]"),
    ],
    ids=["java", "rust", "go", "node"],
)
def test_a_harness_passes_its_unit_tests(library, command, success):
    needs.compiler_of(library)
    folder, env = load_library(library).source, dict(os.environ)
    if library == "kafkajs":
        env["PATH"] = f"{node.folder()}{os.pathsep}{env['PATH']}"
    ended = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert re.search(success, ended.stdout), ended.stdout
