import resource

import pytest

from fairlane.cli.checks import doctor
from fairlane.common.errors import HostError
from fairlane.host import health
from fairlane.host.facts import read_host_facts
from fairlane.host.procfs import CpuTimes, HostSample
from fairlane.host.topology import read_topology
from fairlane.runner import doctor as examining
from kernel_files import smt_host, write_files

GIB = 2**30
CPU = "sys/devices/system/cpu"
CLOCK = "sys/devices/system/clocksource/clocksource0"


@pytest.fixture(autouse=True)
def no_engine_and_no_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    monkeypatch.setenv("FAIRLANE_CACHE", str(tmp_path / "cache"))


def complaints(findings):
    found = {finding.topic: finding.fix for finding in findings if finding.level in ("warning", "problem")}
    assert all(found.values())
    return found


def complaints_about(root, cores):
    allowed = frozenset(range(2 * cores))
    write_files(root, smt_host(cores))
    return complaints(
        health.kernel_findings(read_topology(root, allowed), read_host_facts(root, allowed), root)
    )


def test_a_well_set_up_host_draws_no_complaint(tmp_path, monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (1024, 524288))
    files = {
        f"{CPU}/cpu0/cpufreq/scaling_governor": "performance",
        f"{CPU}/cpufreq/boost": 0,
        f"{CLOCK}/current_clocksource": "tsc",
        "proc/meminfo": "SwapTotal:       0 kB",
        "proc/sys/vm/max_map_count": 65530,
    }
    assert complaints_about(write_files(tmp_path, files), cores=8) == {}


def test_each_fault_of_a_bad_host_comes_with_its_fix(tmp_path, monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (1024, 4096))
    files = {
        f"{CPU}/cpu0/cpufreq/scaling_governor": "powersave",
        f"{CPU}/cpufreq/boost": 1,
        f"{CLOCK}/current_clocksource": "xen",
        f"{CLOCK}/available_clocksource": "xen tsc hpet",
        "proc/meminfo": "SwapTotal: 1024 kB",
        "proc/sys/vm/max_map_count": 1000,
        "proc/self/cgroup": "0::/",
        "sys/fs/cgroup/cpu.max": "50000 100000",
    }
    found = complaints_about(write_files(tmp_path, files), cores=1)
    kernel = {"governor", "turbo", "clock source", "swap", "open files", "memory maps"}
    assert found.keys() == kernel | {"CPU sets", "CPU limit"}
    assert found["clock source"] == f"echo tsc | sudo tee /{CLOCK}/current_clocksource"


@pytest.mark.parametrize(
    ("idle", "steal", "expected"), [(99, 1, set()), (50, 1, {"load"}), (99, 50, {"steal"})]
)
def test_load_and_steal(idle, steal, expected):
    before = HostSample(900, {0: CpuTimes(0, 0, 0), 1: CpuTimes(0, 0, 0)}, 0)
    after = HostSample(1000, {0: CpuTimes(idle, 0, steal), 1: CpuTimes(0, 0, 900)}, 0)
    assert complaints(health.load_findings(before, after, frozenset({0}))).keys() == expected


def test_this_host_can_run_and_is_left_as_it_was(tmp_path, capsys):
    doctor(noise=False)
    output = capsys.readouterr().out
    assert "CPU sets      {broker: " in output
    assert output.endswith("can run studies with --runtime process.\n")
    assert not any(tmp_path.iterdir())


def test_missing_tools_are_named_and_do_not_rule_a_run_out(tmp_path, monkeypatch):
    for name in ("PATH", "HOME", "CARGO_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    examination = examining.examine()
    found = complaints(examination.findings)
    assert "install maven" in found["Maven"]
    assert "install build-essential" in found["Rust and C"]
    assert "rustup" in found["Rust and C"]
    assert examination.runtimes == ["process"]


@pytest.mark.parametrize(("gib", "fix"), [(5.5, "storage_size=2GiB"), (2, "storage=disk")])
def test_little_memory_gets_settings_that_fit(monkeypatch, gib, fix):
    monkeypatch.setattr(examining, "available_memory", lambda _: int(gib * GIB))
    assert fix in complaints(examining.examine().findings)["memory"]


def test_a_cache_that_cannot_be_made_rules_every_run_out(tmp_path, capsys):
    (tmp_path / "cache").touch()
    with pytest.raises(HostError, match="No run can work"):
        doctor(noise=False)
    assert "Set FAIRLANE_CACHE" in capsys.readouterr().out


def test_without_proc_it_all_depends_on_an_engine(tmp_path, monkeypatch):
    assert examining.examine(tmp_path).runtimes == []
    monkeypatch.setattr(examining, "_engine", lambda: health.Diagnosis("engine", "ok", "Docker"))
    assert examining.examine(tmp_path).runtimes == ["docker"]
