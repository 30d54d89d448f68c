"""The parts of the Rust and C harnesses that no trial can see."""

import ctypes
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import needs

pytestmark = pytest.mark.tools

ROOT = Path(__file__).parents[3]
HOUR_US = 3_600_000_000
BUCKETS = 23 * 1024


@pytest.fixture(scope="module")
def c_histogram(tmp_path_factory):
    path = tmp_path_factory.mktemp("histogram") / "histogram.so"
    source = ROOT / "harness-c/src/histogram.c"
    subprocess.run([needs.program("cc"), "-shared", "-fPIC", "-o", path, source], check=True)
    library = ctypes.CDLL(str(path))
    library.histogram_highest_in.restype = ctypes.c_int64
    return library


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    elapsed_ns=st.integers(0, 43).flatmap(lambda bits: st.integers(-1000, 2**bits)), in_window=st.booleans()
)
@example(elapsed_ns=2_047_999, in_window=True)
@example(elapsed_ns=2_048_000, in_window=True)
@example(elapsed_ns=2**63 - 1, in_window=True)
def test_c_histogram_keeps_eleven_bits_and_names_a_bucket_by_its_top(c_histogram, elapsed_ns, in_window):
    counts = (ctypes.c_uint64 * (2 * BUCKETS))()
    c_histogram.histogram_record(counts, ctypes.c_int64(elapsed_ns), ctypes.c_bool(in_window))

    ever, window = counts[:BUCKETS], counts[BUCKETS:]
    us = min(max(elapsed_ns // 1000, 0), HOUR_US)
    dropped_bits = max(us.bit_length() - 11, 0)
    assert c_histogram.histogram_highest_in(ever.index(1)) == us | (2**dropped_bits - 1)
    assert window == (ever if in_window else [0] * BUCKETS)


@pytest.mark.parametrize("script", ["check-tools.sh", "releases.sh", "sys-release.sh"])
def test_both_builds_have_the_same_helper(script):
    """Each harness folder is copied and built alone, so each holds its own copy."""
    assert (ROOT / "harness-c" / script).read_text() == (ROOT / "harness-rust" / script).read_text()


def check_tools(**env):
    command = [needs.program("sh"), ROOT / "harness-c/check-tools.sh"]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, check=False)


def test_a_missing_program_gives_the_install_command(tmp_path):
    result = check_tools(PATH=str(tmp_path))
    assert result.returncode == 1
    assert "apt-get install cargo" in result.stderr


def test_a_missing_header_gives_the_install_command():
    for name in ("cargo", "cc", "c++", "make", "pkg-config"):
        needs.program(name)
    result = check_tools(CFLAGS="-nostdinc")
    assert result.returncode == 1
    assert "openssl/ssl.h is missing" in result.stderr
    assert "apt-get install libssl-dev" in result.stderr
