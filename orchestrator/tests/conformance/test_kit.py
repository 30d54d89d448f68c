"""The kit passes every built-in library and the starter, and names each planted fault."""

import json
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import needs
from fairlane.clients.behaviours import answers_of
from fairlane.common.files import PACKAGE
from fairlane.conformance import (
    CheckedLibrary,
    Checker,
    audit,
    batches,
    equal_work,
    protocol,
    run_checks,
    service,
    settings,
    timing,
    transactions,
    tuning,
    work,
)
from fairlane.conformance.broker_view import RequestLog
from fairlane.conformance.table.experiments import EXPERIMENTS
from fairlane.runtimes import open_runtime
from fairlane.trials.kinds.passes import Passes
from runs import fairlane
from shared_broker import new_run_id, shared_broker
from studies import PRODUCE, faulty_client, write_study

pytestmark = pytest.mark.broker
CHECKED_IN_CI = "confluent-kafka"
LACKED = {
    "kafkajs": {"compression.type=snappy", "compression.type=lz4", "compression.type=zstd"},
    "kafka-go": {"enable.idempotence=true", "fetch.max.bytes=7000000", "isolation.level=read_committed"}
    | {"aborted transactions", "aborted transactions, gzip"},
}


@pytest.fixture(scope="module")
def checker_for(tmp_path_factory):
    needs.program("javac")
    run_id, study = new_run_id(), write_study(tmp_path_factory.mktemp("kit"), ["confluent-kafka"], [PRODUCE])
    with shared_broker(open_runtime("process", run_id, print), run_id, study, logs_requests=True) as broker:
        yield lambda ref: Checker(CheckedLibrary.find(ref), broker.run_context, broker.cluster)


def unequal_harness(folder, fault, *features):
    file = Path(faulty_client(folder, fault, *features)["library"]) / "library.yaml"
    description = json.loads(file.read_text())
    description["run"][1:] = [str(Path(__file__).with_name("unequal_harness.py")), fault]
    del description["options"]["fault"]
    file.write_text(json.dumps(description))
    return str(file.parent)


@pytest.mark.parametrize("name", needs.libraries(basic=(), ci=[CHECKED_IN_CI]))
def test_a_built_in_library_passes_every_check(checker_for, name):
    needs.compiler_of(name)
    results = list(run_checks(checker_for(name)))
    assert [result for result in results if result.outcome == "failed"] == []
    assert {each.check for each in results if each.outcome == "skipped"} == LACKED.get(name, set())
    assert {
        "pacing",
        "full queue",
        "groups",
        "bursts",
        "tally",
        "pass with starts",
        "async commits",
        "large records",
        "headers",
        "topics",
        "outstanding=1",
        "work",
        "audit",
        "acks=0",
        "records in a batch of 16,384 bytes",
        "bytes in flight",
        "aborted transactions, gzip",
        "partitioner=murmur2",
        "tuning space, last values",
    } <= {result.check for result in results}


@pytest.mark.tools
@pytest.mark.parametrize("name", [name for name in needs.LIBRARIES if name != CHECKED_IN_CI])
def test_the_other_libraries_take_their_tuning_space_and_an_audit(checker_for, name):
    needs.compiler_of(name)
    results = [each for part in (tuning, audit) for each in part.run(checker_for(name))]
    assert [(each.outcome, each.text) for each in results if each.outcome != "passed"] == []


@pytest.mark.parametrize(
    ("fault", "space", "told"),
    [
        ("none", {"batch.num.messages": [0, 10]}, "batch.num.messages"),
        ("none", {"batch.syze": [1, 10]}, "No such configuration property"),
        ("ignores-batch.size", {"batch.size": [1, 10]}, "it was given batch.size=1, and `effective`"),
    ],
)
def test_a_tuning_space_that_does_not_reach_the_library_is_named(checker_for, tmp_path, fault, space, told):
    described = Path(faulty_client(tmp_path, fault)["library"]) / "library.yaml"
    keys = json.loads(described.read_text()) | {"tuning": {"produce": space}}
    keys["options"]["fault"]["default"] = fault
    described.write_text(json.dumps(keys))
    first = next(tuning.run(checker_for(str(described.parent))))
    assert (first.outcome, told in first.text) == ("failed", True), first.text


@pytest.mark.parametrize(
    ("fault", "part", "check", "told"),
    [
        ("drops-records", work, "produce", "were lost"),
        ("ignores-acks", settings, "acks=1", "it took no effect: the request log shows all"),
        ("ignores-batch.size", settings, "batch.size=4096", "it took no effect: the largest stored batch"),
        ("ignores-batch.size", batches, "records in a batch of 16,384 bytes", "and 15 fit; map batch.size"),
        ("reads-aborted", transactions, "aborted transactions", "60 records with 6,000 bytes were committed"),
        ("times-from-the-send", timing, "pacing", "time each record from when it was due"),
        ("tallies-nothing", timing, "tally", "answer with all the windows so far"),
        ("fails-when-full", timing, "full queue", "counts a full queue as a failure"),
        ("outlives-its-input", protocol, "end of input", "still ran 5 s after its input ended"),
    ],
    ids=lambda value: value.split()[0] if isinstance(value, str) else "",
)
def test_a_planted_fault_fails_its_own_check_first(checker_for, tmp_path, fault, part, check, told):
    library = faulty_client(tmp_path, fault, "turns")["library"]
    file = tmp_path / "faulty" / "library.yaml"
    file.write_text(file.read_text().replace('"none"', json.dumps(fault)))
    failure = next(result for result in part.run(checker_for(library)) if result.outcome == "failed")
    assert failure.check == check
    assert told in failure.text


def test_a_map_that_claims_more_batches_in_flight_than_the_library_sends_fails(checker_for, tmp_path):
    file = Path(faulty_client(tmp_path, "none")["library"]) / "library.yaml"
    true_map = (PACKAGE / "clients" / "shared" / "settings" / "librdkafka.yaml").read_text()
    false_map = YAML(typ="safe").load(true_map.replace(", one_batch_per_request: true", ""))
    file.write_text(json.dumps(json.loads(file.read_text()) | {"settings": false_map}))
    result = batches.check_bytes_in_flight(checker_for(str(file.parent)))
    assert (result.outcome, "its map allows 18 batches of 4,096" in result.text) == ("failed", True), result


@pytest.mark.parametrize(
    ("feature", "fault", "check", "told"),
    [
        ("headers", "drops-headers", "headers", "header"),
        ("topics", "keeps-to-one-topic", "topics", "send each record to the next topic"),
        ("outstanding", "ignores-job-outstanding", "outstanding=1", "send no more while 1 are unreported"),
        ("work", "ignores-job-work_ns", "work", "spend the job's time on each"),
    ],
)
def test_a_feature_that_is_only_listed_fails_its_check(checker_for, tmp_path, feature, fault, check, told):
    file = Path(faulty_client(tmp_path, fault, feature)["library"]) / "library.yaml"
    file.write_text(file.read_text().replace('"none"', json.dumps(fault)))
    first = next(service.run(checker_for(str(file.parent))))
    assert (first.check, first.outcome) == (check, "failed")
    assert told in first.text


@pytest.mark.parametrize(
    ("fault", "check", "told"),
    [
        ("looks-up-offsets", "assignment", "asked the broker for offsets"),
        ("commits-seldom", "sync commits", "commit once after each poll"),
        ("commits-stored-offsets", "sync commits", "commit once after each poll"),
        pytest.param("serves-late", "large records", "serve reports after", marks=pytest.mark.lengthy),
    ],
    ids=lambda value: value.split()[0],
)
def test_unequal_work_fails_its_own_check_first(checker_for, tmp_path, fault, check, told):
    results = equal_work.run(checker_for(unequal_harness(tmp_path, fault)))
    failure = next(result for result in results if result.outcome == "failed")
    assert failure.check == check
    assert told in failure.text


@pytest.mark.parametrize(
    ("fault", "check", "told"),
    [
        ("shows-an-aborted-record", "aborted transactions", "60 records with 6,000 bytes were committed"),
        ("commits-half", "transactions", "commit each transaction whole"),
    ],
    ids=lambda value: value.split()[0],
)
def test_a_broken_transaction_fails_its_own_check_first(checker_for, tmp_path, fault, check, told):
    results = transactions.run(checker_for(unequal_harness(tmp_path, fault, "transactions")))
    failure = next(result for result in results if result.outcome == "failed")
    assert (failure.check, told in failure.text) == (check, True), failure.text


@pytest.mark.tools
@pytest.mark.parametrize("name", ["java", "librdkafka", "rust-rdkafka", "franz-go", "kafkajs"])
def test_the_other_languages_pass_records_on_in_transactions(checker_for, name):
    needs.compiler_of(name)
    result = transactions.check_pipeline(checker_for(name), has_transactions=True)
    assert result.outcome == "passed", result.text


@pytest.mark.parametrize(("question", "answer"), [("corruption", "yes"), ("order", "yes"), ("keys", "no")])
def test_an_experiment_gives_the_stored_answer(checker_for, question, answer):
    found, seen = EXPERIMENTS[question].run(checker_for(CHECKED_IN_CI))
    assert (
        found == answer == answers_of(CHECKED_IN_CI, checker_for(CHECKED_IN_CI).subject.version)[question]
    ), seen


@pytest.mark.parametrize(
    ("name", "keys", "poll"),
    [
        ("librdkafka", {"match": True, "consumer": {"max.poll.records": 10}}, 10),
        ("franz-go", {}, 500),  # its own polls have no limit
    ],
)
@pytest.mark.tools
def test_a_whole_trial_commits_once_a_poll(checker_for, name, keys, poll):
    needs.compiler_of(name)
    checker, seen = checker_for(name), {}

    def count(group):
        log = RequestLog(checker.run_context.folder.broker_log)
        group.context = work.with_prefill(group.context)
        passes = Passes(group)
        passes.start()
        passes.warm(is_first=True)
        passes.finish([passes.measure(1, 1)])
        seen["records"] = group.workers[0].done.received
        seen["commits"] = len(list(log.requests("OFFSET_COMMIT")))
        return ""

    scenario = {"kind": "consume", "commit": "sync", "partitions": 1, "message_size": 100}
    result = checker.check(name, scenario | keys | {"messages": poll * 100}, count)
    assert result.outcome == "passed", result.text
    assert seen["records"] / seen["commits"] == pytest.approx(poll, rel=0.1)


@pytest.mark.lengthy
def test_the_starter_passes_from_the_command_line_and_is_never_overwritten(tmp_path):
    fairlane("init", "--harness", "my harness", cwd=tmp_path)
    assert "already exists" in fairlane("init", "--harness", "my harness", cwd=tmp_path, expect=2).stderr
    assert "0 failed, 0 skipped" in fairlane("clients", "check", "./my harness", cwd=tmp_path).stdout


def test_a_harness_that_breaks_the_protocol_ends_the_kit_with_its_line(checker_for, tmp_path):
    description = {"name": "x", "default_version": 1, "toolchain": "python", "build": []}
    (tmp_path / "library.yaml").write_text(
        json.dumps(description | {"run": ["sh", "-c", "echo Ready!; sleep 9"]})
    )
    (result,) = run_checks(checker_for(str(tmp_path)))
    assert "is not JSON: 'Ready!'" in result.text
