import json

import numpy as np
import pytest
from scipy import stats

import fairlane
from fairlane.analysis.across_runs.two_runs import compare_runs
from fairlane.common.errors import InputError
from generated import generate_run
from handmade import analysis_of


def test_the_ratio_is_new_over_old_with_welchs_interval():
    old, new = [100, 104, 97], [205, 190, 220, 199, 180]
    [row] = compare_runs(analysis_of({"a": old}), analysis_of({"a": new})).comparisons
    expected = stats.ttest_ind(np.log(new), np.log(old), equal_var=False).confidence_interval()
    assert row.interval == pytest.approx(tuple(np.exp(expected)))
    assert (row.verdict, row.baseline_value, row.value) == ("better", 100, 199)


def test_runs_that_differ_only_in_chance_have_no_changes(tmp_path):
    old, new = (generate_run(tmp_path / str(seed), rounds=1, seed=seed).path for seed in (1, 2))
    assert compare_runs(fairlane.load(old), fairlane.load(new)).changes == {}


def test_every_kind_of_change_is_listed(tmp_path):
    old = generate_run(tmp_path / "old", scenarios=["s", "t"], clients=["java@3.9.1"], rounds=1)
    new = generate_run(tmp_path / "new", scenarios=["s", "u"], clients=["java", "rust-rdkafka"], rounds=1)
    manifest = json.loads(new.manifest.read_text())
    manifest["host"]["kernel"] = "7.0"
    manifest["cpus"]["client"] = "4-5"
    scenario = manifest["study"]["scenarios"][0]
    scenario["workload"]["payload"]["size"] = 100
    scenario["broker"]["settings"] = {"num.io.threads": "16"}
    scenario["entries"][0]["settings"] = {"produce": {"acks": "1"}}
    new.manifest.write_text(json.dumps(manifest))
    result = compare_runs(fairlane.load(old.path), fairlane.load(new.path))
    assert set(result.changes) == {
        ("host", "kernel", "6.12.0", "7.0"),
        ("CPU sets", "client", "4-7", "4-5"),
        ("versions", "java version", "3.9.1", "4.3.1"),
        ("versions", "java kafka-clients", "3.9.1", "4.3.1"),
        ("workloads", "payload.size", "1024", "100"),
        ("settings", "broker settings.num.io.threads", "not set", "16"),
        ("settings", "java producer acks", "not set", "1"),
        ("settings", "java producer linger.ms (effective)", "0", "5"),
    }
    assert result.only_old == ["java@3.9.1 t"]
    assert result.only_new == ["rust-rdkafka s", "java u", "rust-rdkafka u"]


@pytest.mark.parametrize("new", [{"a other": [1]}, {"b": [1], "c": [1]}])
def test_runs_with_nothing_certain_in_common_are_refused(new):
    with pytest.raises(InputError, match="no client and scenario in common"):
        compare_runs(analysis_of({"a": [1]}), analysis_of(new))
