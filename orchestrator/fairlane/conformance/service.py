"""The features with which a harness behaves like a service, judged by what the broker or /proc saw."""

from collections.abc import Callable, Iterator

from fairlane.conformance.checker import Checker, Keys, Result
from fairlane.conformance.work import with_prefill
from fairlane.trials.context import TrialContext
from fairlane.trials.outcome import Results
from fairlane.trials.trial import ClientTrial

_WORK_MS = 2
_SLACK = 1.25  # a short window's edges
_Objection = Callable[[TrialContext, Results], str | None]


def run(checker: Checker) -> Iterator[Result]:
    features, produces = checker.subject.library.features, "produce" in checker.roles
    # Decoding a large fetch would outweigh the few records that a short window works on.
    small = {"fetch.max.wait.ms": "50", "fetch.max.bytes": "65536"}
    quick_fetch = {"consumer": checker.subject.honoured("consume", small)}
    if "headers" in features:
        scenario = {**checker.every_role, "headers": {"count": 2, "size": 30, "tenant": "café"}}
        yield _check(checker, "headers", scenario, "they are hashed, and stored with each record")
    if "topics" in features and produces:
        scenario = {"kind": "produce", "topics": 3, "partitions": 2}
        yield _check(checker, "topics", scenario, "one producer feeds them evenly", _on_topics)
    for most in (1, 4) if "outstanding" in features and produces else ():
        no_long_linger = checker.subject.honoured("produce", {"linger.ms": "5"})
        scenario = {"kind": "produce", "partitions": 1, "outstanding": most, "producer": no_long_linger}
        yield _check(checker, f"outstanding={most}", scenario, "no batch is larger", _on_batches)
    if "work" in features and "consume" in checker.roles:
        for name, work in (("work", f"{_WORK_MS}ms"), ("sleep", {"sleep": f"{_WORK_MS}ms"})):
            scenario = {"kind": "consume", "work": work, "warmup": "0.1s", **quick_fetch}
            yield _check(checker, name, scenario, f"each record takes its {_WORK_MS} ms", _on_work)


def _check(
    checker: Checker, name: str, scenario: Keys, shown: str, objection: _Objection | None = None
) -> Result:
    with checker.context(scenario) as context:
        outcome = ClientTrial(with_prefill(context)).run_alone()
        if outcome.status == "ok" and objection and (text := objection(context, outcome.results)):
            return Result(name, "failed", text)
        return Result.of(name, outcome, shown)


def _on_topics(context: TrialContext, _results: Results) -> str | None:
    counts = [sum(ends.values()) for ends in context.end_offsets().values()]
    if max(counts) - min(counts) > 1:
        return f"the topics hold {counts} records; send each record to the next topic"
    return None


def _on_batches(context: TrialContext, results: Results) -> str | None:
    most = context.workload.outstanding
    if "records_per_batch" not in results.figures:
        return f"its batches could not be counted: {results.unavailable['records_per_batch']}"
    if (found := results.figures["records_per_batch"]) > _SLACK * most:
        return f"a batch held {found:.1f} records; send no more while {most} are unreported"
    return None


def _on_work(context: TrialContext, results: Results) -> str | None:
    if (each_ms := 1000 / results.figures["msgs_per_s"]) * _SLACK < _WORK_MS:
        return f"a record took {each_ms:.2g} ms; spend the job's time on each"
    threads = [each for each in results.threads if each.process == "consumer" and each.role != "jit"]
    cpu_ms, should_burn = each_ms * sum(each.cores for each in threads), bool(context.workload.work.cpu_ns)
    if should_burn != (cpu_ms * _SLACK >= _WORK_MS):
        return f"a record took {cpu_ms:.2g} ms of CPU; burn `work_ns`, and sleep for `sleep_ns`"
    return None
