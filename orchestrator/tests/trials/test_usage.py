import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.common.clock import ns
from fairlane.host.procfs import CpuTimes, HostSample, ProcessSample, ThreadSample
from fairlane.kafka.cluster import broker_thread_role
from fairlane.model.cpus import CpuLayout
from fairlane.model.trial import ENDED_THREADS
from fairlane.protocol.histograms import percentiles_ms
from fairlane.trials.measure.curve import Curve
from fairlane.trials.measure.usage import Snapshot, Usage
from fairlane.trials.workers.thread_history import ThreadHistory, jit_at_rest

LAYOUT = CpuLayout(
    broker="0", orchestrator="0", client="1", producer="1", consumer="1", broker_cores=1, client_cores=1
)


def sample(at_s, cpu_s, **threads):
    found = {
        hash(name): ThreadSample(name.replace("_", " "), ns(run_s), 0) for name, run_s in threads.items()
    }
    return ProcessSample(ns(at_s), ns(cpu_s), 0, False, found)


def snapshot(histories, producer, idle_s=0.0, steal_s=0.0, tasks_s=0.0):
    processes = {"producer": producer, "broker": sample(producer.at_ns / 1e9, 0)}
    for name, each in processes.items():
        histories[name].note(each)
    cpus = {0: CpuTimes(producer.at_ns, 0, 0), 1: CpuTimes(ns(idle_s), 0, ns(steal_s), ns(tasks_s))}
    return Snapshot(producer.at_ns, processes, HostSample(producer.at_ns, cpus, 0), 0, 0)


def test_threads_that_come_and_go_are_counted_for_the_window_alone():
    histories = {"producer": ThreadHistory(broker_thread_role), "broker": ThreadHistory(broker_thread_role)}
    histories["producer"].note(sample(5, 9, main=4, earlier=5))
    before = snapshot(histories, sample(10, 11, main=5, leaver=1))
    histories["producer"].note(sample(15, 14, main=7, leaver=2))
    after = snapshot(histories, sample(20, 17.5, main=9, newcomer=1), idle_s=1, steal_s=0.5, tasks_s=8)
    usage = Usage(histories, LAYOUT)
    usage.add(before, after)

    cores = {row.thread: row.cores for row in usage.threads()}
    assert cores == pytest.approx({"main": 0.4, "leaver": 0.1, "newcomer": 0.1, ENDED_THREADS: 0.05})
    client = usage.cpu_sets()["client"]
    assert (client.busy, client.steal, client.foreign) == pytest.approx((0.85, 0.05, 0.15))


def usage_of(cpu_s, sampled_s, timed_s=None):
    histories = {"producer": ThreadHistory(broker_thread_role), "broker": ThreadHistory(broker_thread_role)}
    usage = Usage(histories, LAYOUT)
    before, after = snapshot(histories, sample(1, 0, main=0)), sample(1 + sampled_s, cpu_s, main=cpu_s)
    usage.add(before, snapshot(histories, after), timed_s and ns(timed_s))
    return usage


@given(st.floats(0.001, 10), st.floats(0, 1), st.floats(0.001, 1))
def test_cores_never_exceed_cpus_however_short_the_timed_part(sampled_s, busy_share, timed_share):
    usage = usage_of(busy_share * sampled_s, sampled_s, timed_share * sampled_s)
    assert all(cores <= 1 for cores in (usage.workers[0].cores, *(row.cores for row in usage.threads())))
    assert all(used <= available for used, available in usage.used_and_available().values())


def test_cpu_time_belongs_to_the_timed_part_unless_that_is_too_short_to_tell():
    assert usage_of(0.5, sampled_s=1.5, timed_s=1).workers[0].cores == pytest.approx(0.5)
    assert usage_of(0.009, sampled_s=0.15, timed_s=0.002).workers[0].cores == pytest.approx(0.06)


def test_a_span_too_short_for_the_hosts_counters_is_not_taken_for_a_busy_one():
    assert usage_of(0.001, sampled_s=0.01).cpu_sets()["client"].busy == pytest.approx(0.1)


def test_a_jit_is_at_rest_only_after_two_quiet_seconds():
    history, verdicts = ThreadHistory(broker_thread_role), []
    for second, jit_s in enumerate([0, 0, 0.45, 0.9, 0.91, 0.92, 0.93]):
        history.note(sample(second, 0, C2_CompilerThre=jit_s, main=second))
        verdicts.append(jit_at_rest([history], 0.02, since_ns=0))
    assert verdicts == [False, False, False, False, False, True, True]
    assert not jit_at_rest([history], 0.02, since_ns=ns(5))
    assert not jit_at_rest([history], 0.02, since_ns=0, duty=0.5)


def test_a_jit_that_is_starved_of_cpu_is_not_at_rest():
    history = ThreadHistory(broker_thread_role)
    for second in range(4):
        starved = ThreadSample("C2 CompilerThre", run_ns=ns(0.01 * second), wait_ns=ns(0.99 * second))
        history.note(ProcessSample(ns(second), 0, 0, False, {1: starved}))
    assert not jit_at_rest([history], 0.02, since_ns=0)


def test_a_window_between_ticks_takes_its_share_of_each():
    assert Curve([(0, 0), (1, 100), (2, 400)]).between(0.5, 1.5) == 200


@given(st.lists(st.tuples(st.integers(0, 3_600_000_000), st.integers(0, 50)), min_size=1), st.floats(0, 100))
def test_percentiles_are_those_of_the_raw_values(histogram, percent):
    percent = round(percent) + 0.123 if percent < 99 else 100
    raw = [value / 1000 for value, count in histogram for _ in range(count)]
    expected = (np.percentile(raw, percent, method="inverted_cdf"),) if raw else ()
    assert percentiles_ms(histogram, [percent]) == expected


def test_percentiles_take_counts_past_32_bits_and_exact_ranks():
    assert percentiles_ms([(1000, 999 * 2**32), (9000, 2**32)], [99.9, 99.91]) == (1.0, 9.0)


@pytest.mark.parametrize("idle_s", [0.5, 9.8])
def test_how_busy_a_cpu_was_follows_run_times_where_its_idle_time_is_miscounted(idle_s):
    histories = {"producer": ThreadHistory(broker_thread_role), "broker": ThreadHistory(broker_thread_role)}
    before = snapshot(histories, sample(10, 0, main=0))
    usage = Usage(histories, LAYOUT)
    usage.add(before, snapshot(histories, sample(20, 3, main=3), idle_s=idle_s, tasks_s=0.2))
    assert usage.cpu_sets()["client"].busy == pytest.approx(0.3)
