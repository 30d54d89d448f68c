"""What the engine may rely on, on both runtimes."""

import os
import signal

import pytest

from fairlane.common.errors import HostError, InputError
from fairlane.runtimes import logs, open_runtime
from fairlane.runtimes.base import Storage, Toolchain
from fairlane.runtimes.cache import scratch_dir
from runtime_programs import (
    ONE_CPU,
    PYTHON,
    SMALL_TMPFS,
    eventually,
    python,
    read_output,
    shell,
    sleepers,
    start_orchestrator,
    text_of,
)


def test_worker_answers_on_output_logs_errors_and_ends_with_its_input(runtime, log):
    worker = runtime.start_worker(
        shell('echo "$GREETING" >&2; cat; exit 7', log, env={"GREETING": "a 'b' $c"})
    )
    assert worker.read() == b""
    assert worker.ending() is None
    worker.write(b"one\n")
    assert read_output(worker, until=b"\n") == b"one\n"
    worker.close_input()
    assert read_output(worker) == b""
    assert eventually(worker.ending) == "exited with code 7"
    assert worker.sample() is None
    assert log.read_text() == "a 'b' $c\n"
    worker.kill()
    worker.kill()
    assert worker.ending() == "exited with code 7"


def test_large_interleaved_streams_arrive_whole(runtime, log):
    code = """
import sys
job = sys.stdin.buffer.readline()
for _ in range(20):
    sys.stdout.buffer.write(job)
    sys.stderr.write("e" * 100_000)
"""
    job = bytes(range(11, 256)) * 2000 + b"\n"
    worker = runtime.start_worker(python(code, log))
    worker.write(job)
    assert read_output(worker) == job * 20
    worker.kill()
    assert log.read_text() == "e" * 2_000_000


def test_last_words_survive_an_instant_exit(runtime, log):
    worker = runtime.start_worker(shell("echo out; echo why >&2; exit 1", log))
    assert eventually(worker.ending) == "exited with code 1"
    assert log.read_text() == "why\n"
    assert read_output(worker) == b"out\n"
    with pytest.raises(BrokenPipeError):
        worker.write(b"job\n")
    worker.kill()


def test_missing_program_is_an_ending_with_a_log(runtime, log):
    worker = runtime.start_worker(shell("exec no-such-harness", log))
    assert eventually(worker.ending) == "exited with code 127"
    assert "no-such-harness" in log.read_text()
    worker.kill()


def test_writing_to_a_deaf_worker_gives_up(runtime, log, monkeypatch):
    monkeypatch.setattr(logs, "WRITE_TIMEOUT_S", 0.5)
    worker = runtime.start_worker(shell("exec sleep 600", log))
    with pytest.raises(TimeoutError):
        worker.write(b"x" * 64 * 2**20)
    worker.kill()
    assert worker.ending() == "was killed by SIGKILL"


def test_sample_holds_exactly_the_programs_threads_on_its_cpus(runtime, log):
    code = """
import threading, time
def spin():
    open("/proc/thread-self/comm", "w", buffering=1).write("spin (1)\\n")
    while time.thread_time() < 0.2: pass
    print("spun")
    time.sleep(600)
threading.Thread(target=spin).start()
"""
    before = os.sched_getaffinity(0)
    worker = runtime.start_worker(python(code, log))
    read_output(worker, until=b"spun")
    sample = worker.sample()
    worker.kill()
    main, spinner = (sample.threads[tid] for tid in sorted(sample.threads))
    assert main.name.startswith("python")
    assert spinner.name.startswith("spin (1)")
    assert 0.19e9 < spinner.run_ns <= sample.cpu_ns
    assert main.cpus == spinner.cpus == ONE_CPU
    assert os.sched_getaffinity(0) == before


def test_ambient_variables_do_not_reach_a_worker(runtime, log, monkeypatch):
    runtime.prepare(PYTHON)
    for name in ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "PYTHONPATH", "MALLOC_ARENA_MAX"):
        monkeypatch.setenv(name, "ambient-value")
    worker = runtime.start_worker(shell("env", log, env={"PYTHONHASHSEED": "asked-for"}))
    variables = read_output(worker)
    worker.kill()
    assert b"PYTHONHASHSEED=asked-for" in variables
    assert b"ambient-value" not in variables


def test_scratch_is_shared_even_under_a_strict_umask(runtime, run_id, log):
    usual = os.umask(0o077)
    try:
        scratch = scratch_dir(run_id)
        (scratch / "pool").write_text("payload")
        worker = runtime.start_worker(shell('cp "$S/pool" "$S/copy"', log, env={"S": str(scratch)}))
    finally:
        os.umask(usual)
    assert eventually(worker.ending) == "exited with code 0", log.read_text()
    worker.kill()
    assert (scratch / "copy").read_text() == "payload"
    assert runtime.remove_leftovers() == [f"folder {scratch}"]
    assert not scratch.exists()


def test_kill_ends_descendants_that_left_the_session_or_dropped_their_environment(runtime, log, nap):
    worker = runtime.start_worker(shell(f"(setsid sleep {nap} &); env -i sleep {nap} & wait", log))
    eventually(lambda: len(sleepers(nap)) == 2)
    worker.kill()
    eventually(lambda: not sleepers(nap))


@pytest.mark.parametrize("medium", ["tmpfs", "disk"])
def test_service_has_its_own_storage_and_is_sampled_itself(runtime, run_id, log, nap, medium, cache):
    script = f"""cd "$FAIRLANE_STORAGE" && ls -A && head -c 1048576 /dev/urandom >data &&
        truncate -s 9M sparse && stat -f -c %T . && echo complaint >&2 && exec sleep {nap}"""
    service = runtime.start_service(shell(script, log), Storage(medium, SMALL_TMPFS.size))
    [sleeper] = eventually(lambda: sleepers(nap))
    eventually(lambda: len(text_of(log).split()) == 2)
    assert "complaint" in log.read_text()
    assert medium == "disk" or "tmpfs" in log.read_text()
    assert {tid: thread.cpus for tid, thread in service.sample().threads.items()} == {sleeper.pid: ONE_CPU}
    assert (service.storage_used(), service.storage_free()) == (2**20, SMALL_TMPFS.size - 2**20)
    service.kill()
    assert not sleepers(nap)
    assert (service.sample(), service.storage_used()) == (None, 0)
    assert runtime.remove_leftovers() == [f"folder {cache / 'scratch' / run_id}"]


def test_service_killed_from_outside_says_so(runtime, log, nap):
    service = runtime.start_service(shell(f"exec sleep {nap}", log), SMALL_TMPFS)
    eventually(lambda: sleepers(nap))[0].kill()
    assert eventually(service.ending) == "was killed by SIGKILL"
    service.kill()


@pytest.mark.parametrize("medium", ["tmpfs", "disk"])
def test_storage_without_room_names_sizes_and_the_fix(runtime, log, medium):
    with pytest.raises(HostError, match=r"needs 1024TiB.*[GM]iB .*broker.storage_size"):
        runtime.start_service(shell("true", log), Storage(medium, 2**50))


def test_leftovers_of_one_run_go_even_when_stopped_and_no_others(runtime, open_for_test, run_id, log, nap):
    neighbour = open_for_test(runtime.name, f"{run_id}-2")
    theirs = neighbour.start_service(
        shell(f"echo x >$FAIRLANE_STORAGE/x; exec sleep {nap}1", log), SMALL_TMPFS
    )
    ours = [
        runtime.start_service(shell(f"exec sleep {nap}", log), SMALL_TMPFS),
        runtime.start_worker(shell(f"exec sleep {nap}", log)),
    ]
    eventually(lambda: len(sleepers(nap)) == 2 and sleepers(f"{nap}1"))
    sleepers(nap)[0].suspend()

    removed = open_runtime(runtime.name, run_id, print).remove_leftovers()

    assert sum(name.startswith(("process", "container")) for name in removed) == 2
    assert not sleepers(nap)
    assert runtime.remove_leftovers() == []
    assert theirs.ending() is None
    assert theirs.storage_used() > 0
    for handle in (*ours, theirs):
        handle.kill()


@pytest.mark.parametrize("medium", ["tmpfs", "disk"])
def test_nothing_outlives_a_killed_orchestrator(runtime, run_id, log, nap, medium, cache):
    orchestrator = start_orchestrator(f"""
runtime = open_runtime({runtime.name!r}, {run_id!r}, print)
program = programs.shell("exec sleep {nap}", pathlib.Path({str(log)!r}))
held = runtime.start_service(program, base.Storage({medium!r}, 2**20)), runtime.start_worker(program)
time.sleep(600)
""")
    eventually(lambda: len(sleepers(nap)) == 2)
    orchestrator.send_signal(signal.SIGKILL)
    orchestrator.wait()
    eventually(lambda: not sleepers(nap))
    eventually(lambda: not any(run_id in name for name in os.listdir("/dev/shm")))  # noqa: PTH208
    eventually(lambda: not list(cache.glob("storage/*")))


@pytest.mark.parametrize(
    "toolchain", [Toolchain("ada"), Toolchain("java", "11"), Toolchain("java", "21; id")]
)
def test_unknown_toolchain_is_the_users_mistake(runtime, toolchain):
    with pytest.raises(InputError, match=r"no toolchain 'ada'|not a major version"):
        runtime.prepare(toolchain)


@pytest.mark.parametrize("bad", ["", "..", "../builds", "a/b", "*", "a@b"])
def test_run_id_cannot_name_another_folder(bad):
    with pytest.raises(InputError, match="not a run id"):
        open_runtime("process", bad, print)
