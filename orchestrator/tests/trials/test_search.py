from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.common.clock import SECOND
from fairlane.model.kinds import MOST_STEPS
from fairlane.model.trial import CpuSetUsage, Step, deciding_steps
from fairlane.trials.kinds import ramp
from fairlane.trials.kinds.search import highest_held, next_order, next_probe_rate, why_not_converged
from fairlane.trials.kinds.steps import StepReadings, judge
from fairlane.trials.workers.worker import MOST_POINTS, add_sample

BUSY, IDLE = (CpuSetUsage(busy=share, softirq=0, steal=0, foreign=0) for share in (0.99, 0.3))
TAKEN = CpuSetUsage(busy=0.99, softirq=0, steal=0, foreign=0.95)


def search(unpaced, passes):
    steps = []
    while order := next_order(unpaced, 1, steps):
        steps.append(
            Step(rate=order.rate, achieved=0, is_hold=order.is_hold, failure=None if passes(order) else "no")
        )
    return steps


@given(st.floats(1e3, 1e7), st.floats(0.01, 3.9))
def test_a_sharp_limit_is_found_to_five_percent(unpaced, share):
    steps = search(unpaced, lambda order: order.rate <= unpaced * share)
    assert steps[0].rate == unpaced / 4
    assert unpaced * share / 1.05 <= highest_held(steps) <= unpaced * share
    assert why_not_converged(steps) is None


@given(st.randoms(use_true_random=False))
def test_any_outcomes_end_within_twelve_steps_and_only_a_hold_counts(random):
    tried = search(1e5, lambda _: random.random() < 0.5)
    steps = deciding_steps(tried)
    assert len(tried) <= 2 * len(steps)
    assert len(steps) <= MOST_STEPS
    held = highest_held(steps)
    assert held == (steps[-1].rate if steps[-1].is_hold and steps[-1].passed else None)
    assert held is None or all(step.rate > held for step in steps if not step.passed)


@given(st.floats(0.01, 3.9), st.integers(0, 12))
def test_one_bad_moment_changes_no_result(share, bad_step):
    numbers = count()
    steps = search(1e5, lambda order: next(numbers) != bad_step and order.rate <= 1e5 * share)
    assert 1e5 * share / 1.05 <= highest_held(steps) <= 1e5 * share
    assert why_not_converged(steps) is None


def test_a_search_that_does_not_narrow_down_says_so():
    assert "no rate failed" in why_not_converged(search(100, lambda _: True))
    assert "no rate held" in why_not_converged(search(1e5, lambda _: False))
    fades = search(1e5, lambda order: order.rate <= (42_000 if order.is_hold else 50_000))
    assert highest_held(fades) < 42_000
    assert "lowest rate that failed" in why_not_converged(fades)


def step(producer=lambda s: 5, consumer=lambda s: 5, client=IDLE, broker=IDLE, **latencies):
    lags = [[(n / 10, lag(n / 10)) for n in range(100)] for lag in (producer, consumer)]
    latencies = {"ack_p50_ms": 1, "ack_p99_ms": 3, "e2e_p99_ms": 4} | latencies
    return judge(
        StepReadings(1000, False, *lags, 2, latencies, (), {"client": client, "broker": broker}, {}),
        {"e2e_p99_ms": 50},
    )


def test_a_step_needs_its_rate_and_a_level_lag_but_survives_a_pause():
    assert step(producer=lambda s: 9 * s).passed
    assert step(producer=lambda s: 400 if s > 9.5 else 5).passed
    assert step(producer=lambda s: 20 * s).achieved == pytest.approx(980)
    assert "fell behind by 20" in step(consumer=lambda s: 20 * s).failure
    assert "over the limit of 50" in step(e2e_p99_ms=51).failure


@pytest.mark.parametrize(
    ("evidence", "side"),
    [
        ({"producer": lambda s: 99 * s, "client": BUSY}, "producer"),
        ({"producer": lambda s: 99 * s, "broker": BUSY}, "broker"),
        ({"producer": lambda s: 99 * s}, "broker"),
        ({"e2e_p99_ms": 90, "ack_p99_ms": 85, "broker": TAKEN}, None),
        ({"consumer": lambda s: 99 * s, "client": BUSY}, "consumer"),
        ({"e2e_p99_ms": 90}, "consumer"),
        ({"e2e_p99_ms": 90, "ack_p99_ms": 85}, None),
    ],
)
def test_the_side_that_held_a_step_back(evidence, side):
    assert step(**evidence).limited_by == side


def test_hours_of_ticks_stay_bounded_and_keep_their_spike_and_edges():
    points, edge_ns = [], 777 * SECOND
    for tick in range(200_000):
        add_sample(points, (tick * SECOND // 10, 900 if tick == 12_345 else 1), [edge_ns])
    assert len(points) <= MOST_POINTS
    assert points == sorted(points)
    assert (1_234_500_000_000, 900) in points
    assert sum(abs(at_ns - edge_ns) < SECOND for at_ns, _ in points) == 19


@given(st.floats(50, 1e6), st.floats(50, 1e7))
def test_a_probe_comes_within_a_quarter_of_the_capacity_and_stops_when_it_has_enough(capacity, enough):
    steps = []
    while rate := next_probe_rate(enough, steps):
        steps.append(Step(rate=rate, achieved=0, failure=None if rate <= capacity else "no"))
    found = max(step.rate for step in steps if step.passed)
    assert min(capacity, enough) / 1.25 <= found <= min(capacity, enough)
    assert len(steps) <= (1 if enough <= capacity else 14)


@given(st.floats(2000, 1e6), st.sampled_from([100, 1000]))
def test_a_ramp_reaches_what_the_broker_takes_and_never_fills_a_heap(capacity, size):
    most = ramp.most_backlog(size, 0)
    rate, backlog, largest, sent = ramp.first_rate(most), 0, 0, []
    for _ in range(150):
        through = min(capacity * ramp.STEP_S, backlog + rate * ramp.STEP_S)
        backlog += rate * ramp.STEP_S - through
        largest = max(largest, backlog)
        sent.append(through / ramp.STEP_S)
        rate = ramp.next_rate(rate, sent[-1], is_full=backlog > most)
    assert sum(sent[50:]) / 100 > 0.75 * capacity
    assert largest * size < 160 * 2**20


def test_a_backlog_that_retention_deleted_is_not_the_consumers_fault():
    steady, growing = ([(n / 10, pace * n) for n in range(100)] for pace in (0, 50))
    cpus = {"client": IDLE, "broker": IDLE}
    judged = judge(
        StepReadings(1000, True, steady, growing, 2, {}, (), cpus, {}, missed_because="retention"), {}
    )
    assert (judged.limited_by, "storage_size" in judged.evidence) == ("broker", True)
