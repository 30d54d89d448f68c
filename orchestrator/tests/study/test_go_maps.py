"""What the Go libraries are given, and what the dry run says of it."""

from fairlane.clients import in_java_terms, load_library
from study_files import entries, load, one_scenario

ISOLATION = "isolation.level"


def test_kafka_go_never_passes_for_reading_committed():
    keys = f"kind: consume, consumer.{ISOLATION}: read_committed"
    found = entries(one_scenario(keys, "[java, kafka-go]"))
    assert "it always acts as with read_uncommitted" in found["kafka-go"].skip
    terms = in_java_terms(load_library("kafka-go"), "consume", {"IsolationLevel": "1"})
    assert terms[ISOLATION] == "read_uncommitted"


def test_beside_kafka_go_no_client_has_to_filter_aborted_records():
    (scenario,) = load(one_scenario("kind: consume", "[java, franz-go, kafka-go]")).scenarios
    assert scenario.agreed["consume"][ISOLATION] == "read_uncommitted"
    assert scenario.entries[0].settings["consume"][ISOLATION] == "read_uncommitted"
