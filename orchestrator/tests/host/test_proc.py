import os
import resource
import shutil
import signal
import subprocess
import sys
import threading

import pytest

from fairlane.common.errors import HostError
from fairlane.host.proc import ProcessSampler, pinned_thread, sample_host
from fairlane.host.procfs import TICK_NS, CpuTimes
from kernel_files import write_files

SUBJECT = """
import os, subprocess, sys, threading, time
def burn(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until: pass
def rename(name):
    with open("/proc/thread-self/comm", "wb") as comm: comm.write(name)
def start(work):
    worked = threading.Event()
    thread = threading.Thread(target=lambda: (work(), worked.set(), finish.wait()), daemon=True)
    thread.start(); worked.wait()
    return thread
def join(thread):
    finish.set(); thread.join()
    while os.path.exists(f"/proc/self/task/{thread.native_id}"): time.sleep(0.01)
finish = threading.Event()
BURN = "import time\\nwhile time.process_time() < 0.2: pass\\nprint(flush=True); input()"
for line in sys.stdin:
    exec(line); print(flush=True)
"""


class Subject(subprocess.Popen):
    def do(self, code):
        self.stdin.write(f"{code}\n")
        self.stdin.flush()
        assert self.stdout.readline() == "\n"


@pytest.fixture
def subject():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with Subject([sys.executable, "-c", SUBJECT], **pipes) as process:
        process.do("pass")
        yield process
        process.kill()


def named(sample, name):
    (thread,) = (thread for thread in sample.threads.values() if thread.name == name)
    return thread


@pytest.mark.parametrize("quick", [True, False])
@pytest.mark.parametrize("name", [b"a) R (b c)", b"two\nlines", b"cut \xc3"])
def test_a_thread_that_renames_itself_oddly(subject, name, quick):
    sampler = ProcessSampler(subject.pid)
    sampler.sample()
    subject.do(f"rename({name!r}); burn(0.02)")
    assert named(sampler.sample(quick=quick), name.decode(errors="replace")).run_ns >= 20e6


def test_threads_add_up_to_the_process_and_an_ended_one_is_kept(subject):
    sampler = ProcessSampler(subject.pid)
    subject.do("thread = start(lambda: (rename(b'busy'), burn(0.3)))")
    during = sampler.sample()
    subject.do("join(thread)")
    after = sampler.sample()
    busy = named(after, "busy")
    assert busy == named(during, "busy")
    assert (busy.user_ticks + busy.system_ticks) * TICK_NS == pytest.approx(busy.run_ns, abs=3 * TICK_NS)
    assert busy.cpus == os.sched_getaffinity(0)
    assert after.cpu_ns >= 300e6
    assert sum(thread.run_ns for thread in after.threads.values()) == pytest.approx(after.cpu_ns, rel=0.02)


def test_a_thread_that_was_never_seen_is_in_the_total(subject):
    sampler = ProcessSampler(subject.pid)
    before = sampler.sample()
    subject.do("join(start(lambda: burn(0.1)))")
    assert sampler.sample().cpu_ns - before.cpu_ns >= 100e6


def test_a_child_counts_once_while_it_lives_and_after(subject):
    sampler = ProcessSampler(subject.pid)
    before = sampler.sample()
    subject.do(
        "child = subprocess.Popen([sys.executable, '-c', BURN], stdin=-1, stdout=-1); child.stdout.read(1)"
    )
    during = sampler.sample(quick=True)
    subject.do("child.communicate(b'\\n')")
    after = sampler.sample()
    assert len(during.threads) == 2
    assert during.rss_bytes > after.rss_bytes
    assert 200e6 <= during.cpu_ns - before.cpu_ns <= after.cpu_ns - before.cpu_ns < 380e6


def test_stopped_then_a_zombie_then_gone(subject):
    sampler = ProcessSampler(subject.pid)
    assert not sampler.sample().stopped
    subject.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, subject.pid, os.WSTOPPED)
    assert sampler.sample(quick=True).stopped
    subject.kill()
    os.waitid(os.P_PID, subject.pid, os.WEXITED | os.WNOWAIT)
    assert sampler.sample() is None
    subject.wait()
    assert ProcessSampler(subject.pid).sample() is None


def test_threads_that_come_and_go_during_samples(subject):
    sampler = ProcessSampler(subject.pid)
    churn = "[threading.Thread(target=time.sleep, args=[0.002]).start() for _ in iter(int, 1)]"
    subject.do(f"threading.Thread(target=lambda: {churn}, daemon=True).start()")
    samples = [sampler.sample(quick=turn % 2 == 0) for turn in range(300)]
    totals = [sample.cpu_ns for sample in samples]
    assert totals == sorted(totals)
    assert all(thread.name and thread.cpus for thread in samples[-1].threads.values())


def test_more_threads_than_open_files(subject):
    subject.do("[start(int) for _ in range(300)]")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, limits[1]))
    try:
        sample = ProcessSampler(subject.pid).sample()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert len(sample.threads) == 301


def copied_proc(root, pid):
    for name in ("stat", *(f"task/{pid}/{name}" for name in ("stat", "status", "schedstat", "comm"))):
        write_files(root, {f"proc/{pid}/{name}": ""})
        shutil.copyfile(f"/proc/{pid}/{name}", root / f"proc/{pid}/{name}")
    return write_files(root, {"proc/self/schedstat": "0 0 0"})


def test_another_process_under_the_same_id_is_not_sampled(tmp_path, subject):
    sampler = ProcessSampler(subject.pid, copied_proc(tmp_path, subject.pid))
    assert sampler.sample().throttled_ns is None
    stat = tmp_path / f"proc/{subject.pid}/stat"
    fields = stat.read_text().split()
    fields[21] += "0"
    stat.write_text(" ".join(fields))
    assert sampler.sample() is None


def test_throttling_by_an_outer_cgroup(tmp_path, subject):
    files = {
        f"proc/{subject.pid}/cgroup": "0::/pod/app",
        "sys/fs/cgroup/pod/cpu.stat": "usage_usec 1\nthrottled_usec 7",
        "sys/fs/cgroup/pod/app/cpu.stat": "usage_usec 1",
    }
    root = write_files(copied_proc(tmp_path, subject.pid), files)
    assert ProcessSampler(subject.pid, root).sample().throttled_ns == 7000


def test_a_kernel_without_thread_times_is_refused(tmp_path):
    with pytest.raises(HostError, match="schedstat"):
        ProcessSampler(1, tmp_path)


def test_host_sample(tmp_path):
    files = {
        "proc/stat": "cpu  9 9 9 9 9 9 9 9 9 9\ncpu12 1 2 3 40 5 600 70 8 0 0\nctxt 5",
        "proc/vmstat": "pswpin 3\npswpout 4",
    }
    sample = sample_host(write_files(tmp_path, files))
    assert sample.cpus == {12: CpuTimes(45 * TICK_NS, 670 * TICK_NS, 8 * TICK_NS, 6 * TICK_NS)}
    assert sample.swapped_pages == 7


def test_a_pinned_thread_passes_its_cpus_on_and_gets_its_own_back():
    before = os.sched_getaffinity(0)
    with pinned_thread({max(before)}):
        child = subprocess.Popen(["sleep", "60"])
    with child:
        pinned = ProcessSampler(child.pid).sample().threads[child.pid].cpus
        child.kill()
    assert pinned == {max(before)}
    assert os.sched_getaffinity(threading.get_native_id()) == before


@pytest.mark.parametrize("ends_first", [True, False])
def test_an_ended_thread_does_not_keep_the_cpus_from_before_a_move(subject, ends_first):
    sampler, cpus = ProcessSampler(subject.pid), os.sched_getaffinity(0)
    sampler.pin_threads(lambda _: frozenset({min(cpus)}))
    subject.do("thread = start(lambda: rename(b'brief'))")
    assert named(sampler.sample(), "brief").cpus == {min(cpus)}
    subject.do("join(thread)" if ends_first else "pass")
    sampler.pin_threads(lambda _: frozenset({max(cpus)}))
    subject.do("join(thread)")
    sample = sampler.sample()
    assert (named(sample, "brief").cpus, sample.threads[subject.pid].cpus) == (set(), {max(cpus)})


def test_pinning_to_a_cpu_that_is_not_there():
    with pytest.raises(HostError, match="Cannot pin to CPUs 4000"), pinned_thread({4000}):
        pass


def test_pin_self_pins_every_thread_and_still_knows_the_host(subject):
    allowed = os.sched_getaffinity(0)
    subject.do("from fairlane.host import proc, topology; start(int)")
    subject.do(f"proc.pin_self([{min(allowed)}]); assert topology.read_topology().cpus == {allowed}")
    threads = ProcessSampler(subject.pid).sample().threads.values()
    assert [thread.cpus for thread in threads] == [{min(allowed)}] * 2


@pytest.mark.parametrize(("is_root_cgroup", "tasks_ns"), [(True, 7), (False, 0)])
def test_exact_task_times_are_taken_only_from_the_hosts_root_cgroup(tmp_path, is_root_cgroup, tasks_ns):
    files = {"proc/stat": "cpu0 0 0 0 9 0 0 0 0\n", "sys/fs/cgroup/cpuacct/cpuacct.usage_percpu": "7 \n"}
    for name, text in (
        files | ({"sys/fs/cgroup/cpuacct/release_agent": ""} if is_root_cgroup else {})
    ).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert sample_host(tmp_path).cpus[0].tasks_ns == tasks_ns
