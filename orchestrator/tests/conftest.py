import os
from collections import Counter

import pytest
from hypothesis import settings

import needs

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

# The first of these markers that a test has keeps it out of `make test`.
LEFT_OUT = {
    "lengthy": "take long: make test-all",
    "containers": "need a container engine: make test-ci",
    "browser": "need Chromium: make test-ci",
    "tools": "need Rust, Go, Node.js or sshd, or another library's build: make test-ci",
    "slow": "are slow: make test-ci",
}


def pytest_addoption(parser):
    parser.addoption(
        "--tier", choices=["basic", "ci", "all"], default="all", help="as the Makefile's targets"
    )


def pytest_collection_modifyitems(config, items):
    tier = config.getoption("tier")
    if tier == "ci":
        items[:] = [item for item in items if _marker_of(item) != "lengthy"]
    for item in items if tier == "basic" else ():
        if marker := _marker_of(item):
            item.add_marker(pytest.mark.skip(LEFT_OUT[marker]))


def pytest_runtest_setup(item):
    needs.is_basic_test = _marker_of(item) is None


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(
        each.longrepr[2].removeprefix("Skipped: ") for each in terminalreporter.stats.get("skipped", ())
    )
    for reason, count in reasons.most_common():
        terminalreporter.write_line(
            f"Skipped {count}{' that' if reason in LEFT_OUT.values() else ':'} {reason}"
        )


def _marker_of(item):
    return next((name for name in LEFT_OUT if item.get_closest_marker(name)), None)


@pytest.fixture(scope="session", autouse=True)
def private_cpu_locks(tmp_path_factory):
    """Tests time nothing, so they may share CPUs with one another."""
    os.environ["FAIRLANE_LOCK_DIR"] = str(tmp_path_factory.mktemp("locks"))
