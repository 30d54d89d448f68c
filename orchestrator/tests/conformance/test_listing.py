import json
import os

import pytest

from runs import fairlane


def test_clients_lists_what_each_library_supports():
    listed = {each["name"]: each for each in json.loads(fairlane("clients", "--json").stdout)}
    assert {"groups", "new group protocol", "zstd", "SASL", "capacity"} <= set(listed["franz-go"]["supports"])
    assert "new group protocol" not in listed["sarama"]["supports"]
    assert "latency" not in listed["kafka-perf-test"]["supports"]


def test_a_missing_compiler_is_listed_with_its_fix(tmp_path):
    bare = dict.fromkeys(("PATH", "HOME", "CARGO_HOME"), str(tmp_path))
    listed = fairlane("clients", env=os.environ | bare).stdout
    assert "no: Rust and C: no cargo" in listed.partition("rust-rdkafka")[2]
    assert "--runtime docker" in listed


@pytest.mark.parametrize(
    ("library", "said"),
    [
        ("franz", "did you mean 'franz-go'?"),
        ("./absent", "needs this file"),
        ("kafka-perf-test", "cannot be checked"),
    ],
)
def test_what_cannot_be_checked_is_refused_before_any_broker_starts(library, said):
    assert said in fairlane("clients", "check", library, expect=2).stderr
