"""Invariants and flags, on made-up measurements."""

from types import SimpleNamespace

import pytest

from fairlane.common.clock import ns
from fairlane.host.procfs import CpuTimes, HostSample, ProcessSample, ThreadSample
from fairlane.kafka.cluster import broker_thread_role
from fairlane.model.cpus import CpuLayout
from fairlane.model.workload import Workload
from fairlane.trials.measure.flags import Disturbance, flags_of, without_shared_noise
from fairlane.trials.measure.measurement import Measurement, Span, Turn
from fairlane.trials.measure.traffic import TrafficWatch
from fairlane.trials.measure.usage import Snapshot, Usage
from fairlane.trials.measure.warmup import why_cold
from fairlane.trials.outcome import InvalidError
from fairlane.trials.verify.checks import check_fetched
from fairlane.trials.verify.invariants import check_invariants
from fairlane.trials.workers.thread_history import ThreadHistory

LAYOUT = CpuLayout(
    broker="0", orchestrator="0", client="1", producer="1", consumer="1", broker_cores=1, client_cores=1
)
PACED = Workload(kind="produce", rate=1000)
FIGURES = {"msgs_per_s": 1000.0, "messages": 9000}
GROUP = SimpleNamespace(
    evictions=None,
    workers=[],
    steps=[],
    context=SimpleNamespace(
        harness=SimpleNamespace(library=SimpleNamespace(hashed=True)),
        run_context=SimpleNamespace(profilers=None),
    ),
)
NO_BROKER = SimpleNamespace(cluster=SimpleNamespace(nodes=[]))


def usage_of(producer=0.5, broker=0.5, foreign=0.0, jit=0.0, jit_wait=0.0):
    """Nine seconds at these cores. The foreign load is on the broker's CPU."""
    histories = {name: ThreadHistory(broker_thread_role) for name in ("producer", "broker")}

    def snapshot(at_s):
        compiler = {1: ThreadSample("C2 CompilerThre", ns(jit * at_s), ns(jit_wait * at_s))}
        samples = {
            "producer": ProcessSample(ns(at_s), ns(producer * at_s), 0, False, compiler),
            "broker": ProcessSample(ns(at_s), ns(broker * at_s), 0, False, {}),
        }
        for name, sample in samples.items():
            histories[name].note(sample)
        busy = {0: broker + foreign, 1: producer}
        cpus = {cpu: CpuTimes(ns((1 - share) * at_s), 0, 0, ns(share * at_s)) for cpu, share in busy.items()}
        return Snapshot(ns(at_s), samples, HostSample(ns(at_s), cpus, 0), 0, 0)

    usage = Usage(histories, LAYOUT)
    usage.add(snapshot(1), snapshot(10))
    return usage


def measurement(thirds=(3000, 3000, 3000), usage=None, waiting_cores=0.0, **more):
    counted = [(ns(3 * third), sum(thirds[:third])) for third in range(4)]
    traffic = TrafficWatch(NO_BROKER, "produce")
    turn = Turn([Span(0, ns(9), sum(thirds))], usage or usage_of(), traffic, waiting_cores=waiting_cores)
    made = Measurement([], [turn], counted, None)
    vars(made).update(more)
    return made


def test_sound_figures_raise_nothing():
    sound = measurement(kept_up=True, histograms={"delay": [(50, 9000)], "ack": [(900, 9000)]})
    check_invariants(sound, FIGURES, PACED, 9)
    assert flags_of(sound, FIGURES, GROUP) == {}


@pytest.mark.parametrize(
    ("measured", "figures", "workload", "told"),
    [
        (measurement(kept_up=True), {"msgs_per_s": 1011}, PACED, "kept up with 1,000"),
        (measurement(), {}, Workload(kind="consume", messages=1), "has 1 messages, and it counts 9,000"),
        (measurement(usage=usage_of(broker=1.1)), {}, PACED, "CPUs 0 used 9.90 s"),
        (measurement(), {"gc_share": -0.1}, PACED, "gc_share is -0.1"),
        (measurement(), {"mb_per_s": float("nan")}, PACED, "mb_per_s is nan"),
        (measurement(histograms={"delay": [(900, 1)], "e2e": [(50, 1)]}), {}, PACED, "below the median"),
        (measurement(histograms={"ack": [(10**7, 1)]}), {}, PACED, "in a trial of 9,000 ms"),
    ],
)
def test_figures_that_break_arithmetic_are_invalid(measured, figures, workload, told):
    with pytest.raises(InvalidError, match=told):
        check_invariants(measured, FIGURES | figures, workload, 9)


def test_a_consumer_cannot_count_more_than_the_broker_sent():
    check_fetched(1100, 1000)
    with pytest.raises(InvalidError, match="before the clock started"):
        check_fetched(500, 1000)


@pytest.mark.parametrize(
    ("measured", "figures", "flags"),
    [
        (measurement((2700, 3000, 3300)), {}, {"drifting"}),
        (measurement((3300, 3000, 2700)), {}, {"drifting"}),
        (measurement((2800, 3000, 3200)), {}, set()),
        (measurement((4000, 3000, 2000), kept_up=True), {}, set()),
        (measurement((2700, 2000, 3300)), {}, set()),
        (measurement(usage=usage_of(broker=0.95)), {"handler_idle_share": 0.05}, set()),
        (measurement(waiting_cores=0.1), {}, {"noisy-host"}),
        (measurement(usage=usage_of(broker=0.03, foreign=0.96)), {"handler_idle_share": 0}, {"noisy-host"}),
    ],
)
def test_flags(measured, figures, flags):
    assert set(flags_of(measured, FIGURES | figures, GROUP)) == flags


@pytest.mark.parametrize(
    ("own", "others", "left"),
    [
        (Disturbance(0.3, 0.1), [Disturbance(0.25, 0.08)], set()),
        (Disturbance(0.3, 0.1), [Disturbance(0.0, 0.0)], {"drifting", "noisy-host"}),
        (Disturbance(0.3, 0.5), [Disturbance(0.3, 0.5)], {"noisy-host"}),
        (Disturbance(0.3, None), [Disturbance(0.3, 0.1)], {"noisy-host"}),
        (Disturbance(0.3, 0.1), [], {"drifting", "noisy-host"}),
    ],
)
def test_noise_that_the_others_shared_is_no_flag(own, others, left):
    flags = dict.fromkeys(("cold", "drifting", "noisy-host"), "")
    assert set(without_shared_noise(flags, own, others)) == {"cold", *left}


def test_a_window_is_cold_if_a_jit_worked_or_waited_to():
    assert why_cold(usage_of(jit=0.04)) is None
    assert why_cold(usage_of(jit=0.06)) == "the producer's JIT used 6% of a core in the window"
    assert "waited for one 90%" in why_cold(usage_of(jit=0.01, jit_wait=0.9))
