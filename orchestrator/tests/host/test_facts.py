import pytest

from fairlane.host.facts import available_memory, cpu_quota, read_host_facts
from kernel_files import smt_host, write_files

MIB = 2**20
CGROUP_V2 = {
    "proc/self/cgroup": "0::/pod/app",
    "sys/fs/cgroup/pod/memory.max": 100 * MIB,
    "sys/fs/cgroup/pod/memory.current": 70 * MIB,
    "sys/fs/cgroup/pod/memory.stat": f"anon 1\ninactive_file {10 * MIB}",
    "sys/fs/cgroup/pod/cpu.max": "150000 100000",
    "sys/fs/cgroup/pod/app/memory.max": "max",
    "sys/fs/cgroup/pod/app/cpu.max": "max 100000",
}
CGROUP_V1 = {
    "proc/self/cgroup": "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": 100 * MIB,
    "sys/fs/cgroup/memory/memory.usage_in_bytes": 70 * MIB,
    "sys/fs/cgroup/memory/memory.stat": f"total_inactive_file {10 * MIB}",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": 75000,
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": 50000,
}


def test_facts_come_from_the_kernels_files(tmp_path):
    files = smt_host(4, nodes=2) | {
        "proc/cpuinfo": "processor\t: 0\nmodel name\t: Xeon: 8\nflags\t\t: fpu hypervisor",
        "etc/os-release": 'NAME=x\nPRETTY_NAME="Some Linux 1"',
        "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor": "powersave",
        "sys/devices/system/cpu/intel_pstate/no_turbo": 1,
        "sys/devices/system/clocksource/clocksource0/current_clocksource": "xen",
    }
    facts = read_host_facts(write_files(tmp_path, files), frozenset(range(8)))
    assert (facts.cpu_model, facts.os, facts.virtualised) == ("Xeon: 8", "Some Linux 1", True)
    assert (facts.logical_cpus, facts.cores, facts.numa_nodes) == (8, 4, 2)
    assert (facts.governor, facts.turbo, facts.clock_source) == ("powersave", False, "xen")


def test_what_a_host_does_not_tell_is_unknown(tmp_path):
    facts = read_host_facts(tmp_path, frozenset({0, 1}))
    assert (facts.cores, facts.virtualised, facts.governor, facts.turbo) == (2, None, None, None)
    assert cpu_quota(tmp_path) is None


@pytest.mark.parametrize("files", [CGROUP_V1, CGROUP_V2], ids=["v1", "v2"])
def test_a_containers_limits_count(tmp_path, files):
    write_files(tmp_path, files)
    assert read_host_facts(tmp_path).memory_bytes == 100 * MIB
    assert available_memory(tmp_path) == 40 * MIB
    assert cpu_quota(tmp_path) == 1.5
