"""Hosts that a test cannot have, as invented files and stand-in programs."""

import os
import shutil
import subprocess
import sys

import pytest

from fairlane.analysis.bottlenecks.limit import limit_of
from fairlane.common.files import bundled
from fairlane.host.facts import read_host_facts
from fairlane.model.trial import CpuSetUsage, ThreadUsage
from fairlane.runtimes.toolchains.found import install_advice
from handmade import trial_of
from kernel_files import write_files

ARM = {"proc/cpuinfo": "Features\t: fp\nCPU implementer\t: 0x41\nCPU part\t: 0xd40"}
DMI = "sys/class/dmi/id"
OLD, NEW = 'case "$2" in *ensurepip*) exit 0;; *) exit 1;; esac', "exit 0"


@pytest.mark.parametrize(
    ("files", "is_virtual"),
    [
        ({f"{DMI}/sys_vendor": "Amazon EC2", f"{DMI}/product_name": "c7g.4xlarge"}, True),
        ({f"{DMI}/sys_vendor": "Amazon EC2", f"{DMI}/product_name": "c7g.metal"}, False),
        ({f"{DMI}/sys_vendor": "Microsoft Corporation", f"{DMI}/product_name": "Virtual Machine"}, True),
        ({"proc/device-tree/compatible": "linux,dummy-virt"}, True),
        ({f"{DMI}/sys_vendor": "Supermicro"}, None),
    ],
)
def test_an_arm_vm_is_told_by_its_firmware(tmp_path, files, is_virtual):
    assert read_host_facts(write_files(tmp_path, ARM | files), frozenset({0})).virtualised is is_virtual


@pytest.mark.parametrize(
    ("release", "advice"),
    [
        ('ID=ubuntu\nVERSION_ID="24.04"', ["apt-get install openjdk-21-jdk-headless golang-go\n", "rustup"]),
        ('ID=ubuntu\nVERSION_ID="22.04"', ["apt-get install openjdk-21-jdk-headless\n", "go.dev/dl"]),
        ('ID="amzn"\nID_LIKE="fedora"', ["dnf install java-21-amazon-corretto-devel golang\n", "rustup"]),
        ('ID="rocky"\nID_LIKE="rhel centos fedora"', ["dnf install java-21-openjdk-devel golang\n"]),
    ],
)
def test_the_advice_names_packages_that_the_system_has(tmp_path, release, advice):
    text = install_advice("jdk", "cargo", "go", root=write_files(tmp_path, {"etc/os-release": release}))
    assert [part for part in advice if part not in text] == []


def test_a_run_raises_the_soft_limit_on_open_files_for_what_it_starts():
    code = "import os; from fairlane.runtimes import open_runtime; open_runtime('process', 'abc123', print)"
    script = 'ulimit -Sn 1024 && ulimit -Hn 4096 && exec "$0" -c "$1"'
    command = ["sh", "-c", script, sys.executable, f"{code}; os.system('ulimit -Sn')"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "4096\n"


def find_python(folder, programs, **variables):
    for name, script in programs.items():
        write_files(folder, {f"bin/{name}": f"#!/bin/sh\n{script}"})
        (folder / "bin" / name).chmod(0o755)
    command = [shutil.which("sh"), bundled("scripts") / "find-python.sh"]
    environment = {"PATH": os.fspath(folder / "bin"), **variables}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("programs", "found"),
    [
        ({"python3": NEW, "python3.12": NEW}, "python3"),
        ({"python3": OLD, "python3.11": NEW}, "python3.11"),
        ({"python3": OLD, "uv": '[ "$2" != find ] || echo fetched'}, "fetched"),
    ],
)
def test_make_finds_or_fetches_a_python(tmp_path, programs, found):
    assert find_python(tmp_path, programs).stdout == f"{found}\n"


@pytest.mark.parametrize(
    ("programs", "variables", "said"),
    [
        ({"python3": OLD, "python3.12": NEW}, {"PYTHON": "python3"}, "is not Python 3.11 or later"),
        ({"python3": OLD, "uv": "exit 1"}, {}, "Install python3.11"),
        ({"python3": "exit 1"}, {}, "python3-venv"),
    ],
)
def test_without_a_python_make_says_what_to_install(tmp_path, programs, variables, said):
    done = find_python(tmp_path, programs, **variables)
    assert (done.returncode, done.stdout) == (3, "")
    assert said in done.stderr


def test_a_loss_on_a_large_cpu_set_is_held_against_the_cpus_in_use():
    half_a_cpu_of_two = CpuSetUsage(busy=2 / 16, softirq=0, steal=0.5 / 16, foreign=0, cpus=16)
    assert half_a_cpu_of_two.lost == pytest.approx(0.25)
    background = CpuSetUsage(busy=0.1 / 16, softirq=0, steal=0, foreign=0.02 / 16, cpus=16)
    assert background.lost == pytest.approx(0.02)


@pytest.mark.parametrize(("handler_cores", "kind"), [(0.03, "broker-thread"), (0.01, "unknown")])
def test_one_connection_can_be_the_limit_of_a_broker_with_idle_cores(handler_cores, kind):
    def thread(name, cores):
        return ThreadUsage(process="broker", thread=name, role="other", user_s=0, system_s=0, cores=cores)

    threads = [thread("data-plane-kafk", 0.4), *[thread("data-plane-kafk", handler_cores)] * 16]
    idle = CpuSetUsage(busy=0.07, softirq=0, steal=0, foreign=0, cpus=14)
    limit = limit_of([trial_of(threads=threads, cpu_sets={"broker": idle, "client": idle})])
    assert limit.kind == kind
    assert ("connection's requests 88% of the time" in limit.text) == (kind == "broker-thread")
