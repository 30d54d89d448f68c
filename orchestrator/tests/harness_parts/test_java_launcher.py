"""run.sh's defaults, as a real JVM understands them."""

import re
import subprocess
import zipfile
from pathlib import Path

import pytest

import needs

RUN = Path(__file__).parents[3] / "harness-java" / "run.sh"
MIB = 1 << 20


def flags_in_force(tmp_path, *flags):
    needs.program("java")
    # With --version the launcher opens the jar, but runs nothing from it.
    with zipfile.ZipFile(tmp_path / "harness.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Main-Class: fairlane.Main\n")
    command = [
        "sh",
        RUN,
        tmp_path,
        "false",
        *flags,
        "-XX:-AlwaysPreTouch",
        "-XX:+PrintFlagsFinal",
        "--version",
    ]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ended.stdout == "", "only the protocol may reach standard output"
    return dict(re.findall(r"(\w+) +:?= (\S+)", ended.stderr))


@pytest.mark.parametrize(
    ("flags", "collector", "initial_mib", "max_mib"),
    [
        ([], "UseG1GC", 512, 512),
        (["-Xmx128m", "-Xlog:gc"], "UseG1GC", 128, 128),
        (["-Xms640m", "-XX:+UseParallelGC"], "UseParallelGC", 640, 640),
        (["-Xmx256m", "-Xms64m"], "UseG1GC", 64, 256),
        (["-Xms64m", "-Xmx256m"], "UseG1GC", 64, 256),
    ],
)
def test_flags_override_the_defaults(tmp_path, flags, collector, initial_mib, max_mib):
    in_force = flags_in_force(tmp_path, *flags)
    assert in_force[collector] == "true"
    assert int(in_force["InitialHeapSize"]) == initial_mib * MIB
    assert int(in_force["MaxHeapSize"]) == max_mib * MIB
    assert in_force["AlwaysPreTouch"] == "false"
