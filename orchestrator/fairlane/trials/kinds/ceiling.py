"""How fast a harness goes with a client that does nothing. Near that rate, a trial measures the harness."""

import time
from dataclasses import replace
from functools import partial

from fairlane.common.clock import SECOND, ns
from fairlane.model.study import Entry
from fairlane.model.workload import Work, Workload
from fairlane.protocol.messages import Pass, Passed, Produce, Rest, Rested
from fairlane.trials.context import TrialContext
from fairlane.trials.guard import run_guarded
from fairlane.trials.outcome import Outcome, Results
from fairlane.trials.workers.group import WorkerGroup
from fairlane.trials.workers.worker import Worker

_STRETCH_S = 0.25
# A count of a few large records would be too coarse.
_LEAST_MESSAGES = 100
_LONGEST_STRETCH_S = 1.0
_ENDLESS = 10**12


def ceiling_key(workload: Workload, entry: Entry) -> str:
    """Equal for trials in which the harness's own work is the same."""
    shape = (workload.kind, workload.payload.size, bool(workload.keys), workload.instances, workload.stamp)
    return repr((entry.client, sorted(entry.options.items()), entry.pods, shape))


def run_ceiling(context: TrialContext) -> Outcome:
    """Without what the application does, which is no cost of the harness."""
    bare = replace(
        context,
        workload=context.workload.model_copy(update={"work": Work()}),
        entry=context.entry.model_copy(update={"outstanding": 0}),
        pool=context.pool.without_headers(),
    )
    return run_guarded(bare, lambda group: Results({"msgs_per_s": _best_rate(group)}))


def _best_rate(group: WorkerGroup) -> float:
    """The best of a few short stretches: the first are spent warming up."""
    context = group.context
    (worker,) = group.start("consume" if context.kind.measures_consumer else "produce", null_client=True)
    rates = []
    if worker.role == "produce":
        worker.send(Produce(at_ns=time.monotonic_ns(), rate=None))
    for _ in range(6 if context.harness.library.jit else 2):
        if worker.role == "produce":
            before = worker.counts
            group.await_ticks_after(before.at_ns + ns(_STRETCH_S))
            group.wait(
                partial(_has_counted, worker, before.acknowledged + _LEAST_MESSAGES), _LONGEST_STRETCH_S
            )
            count, spent_ns = worker.messages - before.acknowledged, worker.counts.at_ns - before.at_ns
        else:
            ends = {
                topic: dict.fromkeys(range(context.workload.partitions), _ENDLESS) for topic in context.topics
            }
            passed = group.ask(worker, Pass(ends=ends, budget_ns=ns(_STRETCH_S)), Passed, 10)
            group.ask(worker, Rest(wait_ns=0), Rested, 10)
            count, spent_ns = passed.records, passed.end_ns - passed.start_ns
        rates.append(count * SECOND / max(1, spent_ns))
    return max(rates)


def _has_counted(worker: Worker, messages: int) -> bool:
    return worker.messages >= messages
