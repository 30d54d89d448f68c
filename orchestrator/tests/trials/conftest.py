import pytest

import container_engine
import needs
from fairlane.runtimes import open_runtime
from shared_broker import new_run_id, shared_broker
from studies import PRODUCE, write_study


def broker_on(runtime_name, folder):
    run_id = new_run_id()
    study = write_study(folder, ["confluent-kafka"], [PRODUCE])
    # The new group protocol hands out partitions with its heartbeats, by default every 5 s.
    hasty = {f"group.consumer.{name}heartbeat.interval.ms": "200" for name in ("", "min.")}
    return shared_broker(open_runtime(runtime_name, run_id, print), run_id, study, hasty)


@pytest.fixture(scope="package")
def process_broker(tmp_path_factory):
    needs.program("javac")
    with broker_on("process", tmp_path_factory.mktemp("process")) as broker:
        yield broker


@pytest.fixture(scope="package")
def docker_broker(tmp_path_factory):
    container_engine.require_engine()
    with broker_on("docker", tmp_path_factory.mktemp("docker")) as broker:
        yield broker


@pytest.fixture
def run(process_broker, tmp_path):
    return lambda clients, *scenarios, **more: process_broker.run(
        write_study(tmp_path, clients, scenarios, **more)
    )
