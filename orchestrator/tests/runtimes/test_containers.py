"""What only the docker runtime does, on the real engine."""

import json
import os
import struct
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import needs
from fairlane.common.errors import HostError
from fairlane.runtimes.base import Toolchain
from fairlane.runtimes.cache import scratch_dir
from fairlane.runtimes.containers import runtime as docker_runtime
from fairlane.runtimes.containers.container import Demultiplexer, launch_with_sdk
from fairlane.runtimes.containers.engine import Engine
from fairlane.runtimes.containers.images import ensure_image
from runtime_programs import PYTHON, SMALL_TMPFS, eventually, python, serving, shell, sleepers

pytestmark = pytest.mark.containers


def containers_of(run_id):
    return Engine().client.containers.list(all=True, filters={"label": f"fairlane.run={run_id}"})


@given(st.lists(st.tuples(st.sampled_from([1, 2]), st.binary(max_size=20))), st.integers(1, 30))
def test_frames_are_split_wherever_the_stream_is_cut(frames, step):
    stream = b"".join(struct.pack(">BxxxI", kind, len(data)) + data for kind, data in frames)
    feed = Demultiplexer().feed
    pieces = [feed(stream[at : at + step]) for at in range(0, len(stream), step)]
    for kind in (1, 2):
        assert b"".join(piece[kind - 1] for piece in pieces) == b"".join(d for k, d in frames if k == kind)


def test_containers_are_labelled_unprivileged_and_on_the_hosts_network(docker, run_id, log, nap):
    program = shell(f"exec sleep {nap}", log)
    handles = [docker.start_worker(program), docker.start_service(program, SMALL_TMPFS)]
    eventually(lambda: len(sleepers(nap)) == 2)
    for sleeper in sleepers(nap):
        assert sleeper.uids().real != 0
        assert os.path.samefile(f"/proc/{sleeper.pid}/ns/net", "/proc/self/ns/net")  # noqa: PTH121
    containers = containers_of(run_id)
    assert sorted("org.testcontainers" in container.labels for container in containers) == [False, True]
    assert {container.attrs["HostConfig"]["LogConfig"]["Type"] for container in containers} == {"none"}
    for handle in handles:
        handle.kill()
    assert containers_of(run_id) == []


def test_container_killed_for_memory_says_so(docker, log, monkeypatch):
    docker.prepare(PYTHON)
    launch_with(monkeypatch, mem_limit=64 * 2**20, memswap_limit=64 * 2**20)
    worker = docker.start_worker(python("x = b'x' * 2**29", log))
    assert eventually(worker.ending) == "was killed for memory"
    worker.kill()


def test_a_containers_low_limit_of_open_files_is_raised(docker, log, monkeypatch):
    docker.prepare(PYTHON)
    # Naming one limit resets the others to Podman's defaults, which can exceed the host's.
    limits = [
        {"Name": name, "Soft": soft, "Hard": 4096} for name, soft in (("nofile", 1024), ("nproc", 4096))
    ]
    launch_with(monkeypatch, ulimits=limits)
    worker = docker.start_worker(shell("ulimit -Sn >&2", log))
    eventually(worker.ending)
    worker.kill()
    assert log.read_text() == "4096\n"


def launch_with(monkeypatch, **changes):
    monkeypatch.setattr(
        docker_runtime, "launch_with_sdk", lambda engine, given: launch_with_sdk(engine, given | changes)
    )


def test_throttling_by_a_cpu_limit_is_sampled(docker, log, monkeypatch):
    docker.prepare(PYTHON)
    launch_with(monkeypatch, cpu_period=100_000, cpu_quota=10_000)
    worker = docker.start_worker(shell("while :; do :; done", log))
    before = worker.sample().throttled_ns
    eventually(lambda: worker.sample().throttled_ns > before + 1e8)
    worker.kill()


def test_engine_that_drops_the_cpuset_is_refused_up_front(docker, run_id, monkeypatch):
    if len(os.sched_getaffinity(0)) < 2:
        needs.absent("a second CPU")
    launch_with(monkeypatch, cpuset_cpus=None)
    with pytest.raises(HostError, match=r"accepted the cpuset \d+, but the container may run on"):
        docker.prepare(PYTHON)
    assert containers_of(run_id) == []


def test_rootless_engine_that_refuses_a_cpuset_gets_the_delegation_advice(docker, run_id, monkeypatch):
    launch_with(monkeypatch, cpuset_cpus="1000")
    docker._engine.rootless = True
    with pytest.raises(HostError, match="Delegate=cpu cpuset"):
        docker.prepare(PYTHON)
    assert containers_of(run_id) == []


def test_containers_with_a_loopback_of_their_own_are_refused_up_front(docker, run_id, monkeypatch):
    launch_with(monkeypatch, network_mode="none")
    with pytest.raises(HostError, match=r"not on this host's network.*Rootless Docker.*29\.5"):
        docker.prepare(PYTHON)
    assert containers_of(run_id) == []


def test_engine_on_another_kernel_is_refused(docker):
    docker._engine.kernel = "6.10-linuxkit"
    with pytest.raises(HostError, match=r"(?s)another host or in a virtual machine.*orchestrator_container"):
        docker.prepare(PYTHON)


def test_failed_image_build_names_the_cause(docker):
    with pytest.raises(
        HostError, match=r"(?s)java image .* failed.*openjdk-18-jdk-headless.*another JDK version"
    ):
        docker.prepare(Toolchain("java", "18"))


def test_base_image_that_cannot_be_pulled_names_the_setting(docker, monkeypatch):
    with serving(b"", status=404) as registry:
        monkeypatch.setenv("FAIRLANE_BASE_IMAGE", f"127.0.0.1:{registry.server_port}/debian:trixie")
        with pytest.raises(HostError, match=r"cannot be pulled\. Set FAIRLANE_BASE_IMAGE"):
            docker.prepare(PYTHON)


def test_mirrors_reach_a_build_but_not_the_engines_records(docker, run_id, tmp_path, nap, monkeypatch):
    docker.prepare(PYTHON)
    home, work = tmp_path / "home", tmp_path / "work"
    files = {
        ".config/pip/pip.conf": "[global]\nindex-url = https://me:hunter2@pip.example/simple\nuser = true\n",
        ".m2/settings.xml": "<settings><password>${env.MAVEN_LOGIN}</password></settings>",
        ".cargo/config.toml": '[source."a.b"]\nregistry = "sparse+https://cargo.example/"\n[build]\nx=1',
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True)
        (home / name).write_text(text)
    work.mkdir()
    for name in ("XDG_CONFIG_HOME", "CARGO_HOME", "PIP_INDEX_URL", "PIP_CONFIG_FILE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {
        "HOME": str(home),
        "MAVEN_LOGIN": "it's hunter2",
        "https_proxy": "http://me:hunter2@p",
    }.items():
        monkeypatch.setenv(name, value)
    command = ("sh", "-c", f"env >env; cp ~/.m2/settings.xml ~/.cargo/config.toml .; sleep {nap}; true")

    with ThreadPoolExecutor() as pool:
        step = pool.submit(docker.execute, PYTHON, command, work, {}, tmp_path / "log")
        [sleeper] = eventually(lambda: sleepers(nap))
        records = json.dumps([container.attrs for container in containers_of(run_id)])
        sleeper.kill()
        assert step.result() == 0

    assert nap in records
    assert "hunter2" not in records
    variables = (work / "env").read_text().splitlines()
    assert "PIP_INDEX_URL=https://me:hunter2@pip.example/simple" in variables
    assert {"MAVEN_LOGIN=it's hunter2", "https_proxy=http://me:hunter2@p"} <= set(variables)
    assert (work / "settings.xml").read_text() == files[".m2/settings.xml"]
    cargo = tomllib.loads((work / "config.toml").read_text())
    assert cargo == {"source": {"a.b": {"registry": "sparse+https://cargo.example/"}}}
    assert list(scratch_dir(run_id).iterdir()) == []


def test_proxy_and_mirror_logins_stay_out_of_an_image(docker, run_id, tmp_path, monkeypatch):
    base = docker.prepare(PYTHON).image
    (tmp_path / "docker").mkdir()
    (tmp_path / "docker/install-packages.sh").write_text("case $http_proxy in *hunter*) ;; *) exit 1 ;; esac")
    (tmp_path / "docker/test.Dockerfile").write_text(
        "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\nARG APT_MIRROR\n"
        f"COPY install-packages.sh /{run_id}\nRUN sh /{run_id}\n"
    )
    monkeypatch.setattr("fairlane.runtimes.containers.images.bundled", lambda name: tmp_path / name)
    monkeypatch.setattr("fairlane.runtimes.containers.host_settings.output_of", lambda *_: "")
    monkeypatch.setenv("http_proxy", "http://me:hunter2@proxy.example")
    monkeypatch.setenv("FAIRLANE_APT_MIRROR", "http://me:hunter2@apt.example/debian")
    engine = Engine()
    image = engine.client.images.get(ensure_image(engine, "test", {"BASE_IMAGE": base}, print))
    records = json.dumps([image.attrs, image.history()])
    image.remove(force=True)
    assert "apt.example" in records
    assert "hunter2" not in records


@pytest.mark.parametrize(
    ("language", "version", "script"),
    [
        (
            "java",
            "jdk",
            "mvn --version; keytool -list -storepass changeit -keystore ~/ca.jks | grep trustedCert",
        ),
        pytest.param(
            "rust", "rustc", "cargo new --vcs none a; cd a; cargo run --offline", marks=pytest.mark.lengthy
        ),
        pytest.param(
            "c",
            "cc",
            "echo 'int main(){}' >a.c; make a LDLIBS=\"$(pkg-config --libs openssl zlib libzstd)\"; ./a",
            marks=pytest.mark.lengthy,
        ),
    ],
)
def test_image_has_a_working_toolchain(docker, run_id, tmp_path, language, version, script):
    toolchain, log = Toolchain(language), tmp_path / "log"
    assert any(map(str.isdigit, docker.prepare(toolchain).versions[version]))
    assert docker.execute(toolchain, ("sh", "-ec", script), scratch_dir(run_id), {}, log) == 0, (
        log.read_text()
    )
