"""Topics and offsets."""

import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from fairlane.kafka.errors import BrokerLostError, RefusedError
from fairlane.protocol.messages import Offsets

_TIMEOUT_S = 15
_LATEST = OffsetSpec.latest()  # type: ignore[no-untyped-call]
_REFUSALS = (KafkaError.INVALID_CONFIG, KafkaError.INVALID_PARTITIONS, KafkaError.POLICY_VIOLATION)


def quiet_connection(bootstrap: str) -> dict[str, Any]:
    """Settings for the orchestrator's own clients, whose logs would garble the terminal."""
    return {
        "bootstrap.servers": bootstrap,
        "client.id": "fairlane",
        "log_level": 0,
        "retry.backoff.ms": 10,
        "reconnect.backoff.max.ms": 200,
        "enable.metrics.push": False,
    }


class Admin:
    def __init__(self, bootstrap: str) -> None:
        self._client = AdminClient(quiet_connection(bootstrap))

    def cluster_id(self, timeout_s: float) -> str | None:
        """None unless a broker answers."""
        try:
            metadata = self._client.list_topics(timeout=timeout_s)
        except KafkaException:
            return None
        return metadata.cluster_id if metadata.brokers else None

    def create(self, topics: Sequence[str], partitions: int, settings: Mapping[str, str]) -> None:
        """Returns once every partition's leader answers."""
        wanted = [NewTopic(name, partitions, 1, config=dict(settings)) for name in topics]
        _results(self._client.create_topics(wanted, request_timeout=_TIMEOUT_S).values())
        deadline = time.monotonic() + _TIMEOUT_S + len(topics) * partitions / 50
        while True:
            try:
                # Asking for offsets never refreshes metadata that says "no such topic", so refresh it here.
                for name in topics:
                    self._client.list_topics(name, timeout=_TIMEOUT_S)
                self.end_offsets(topics, partitions)
                return
            except (KafkaException, BrokerLostError) as error:
                if time.monotonic() > deadline:
                    raise BrokerLostError(f"a new topic's leaders gave no answer: {error}") from error
                time.sleep(0.02)

    def delete(self, topics: Sequence[str]) -> None:
        _results(self._client.delete_topics(list(topics), request_timeout=_TIMEOUT_S).values())

    def end_offsets(self, topics: Sequence[str], partitions: int) -> Offsets:
        wanted = {TopicPartition(name, index): _LATEST for name in topics for index in range(partitions)}
        futures = self._client.list_offsets(wanted, request_timeout=_TIMEOUT_S)
        offsets: Offsets = {name: {} for name in topics}
        for where, result in zip(futures, _results(futures.values()), strict=True):
            offsets[where.topic][where.partition] = result.offset
        return offsets


def total_of(offsets: Offsets) -> int:
    return sum(sum(partitions.values()) for partitions in offsets.values())


def _results(futures: Iterable[Future[Any]]) -> list[Any]:
    try:
        return [future.result(_TIMEOUT_S + 5) for future in futures]
    except TimeoutError as error:
        raise BrokerLostError("the broker gave no answer") from error
    except KafkaException as error:
        cause = error.args[0]
        if cause.code() in _REFUSALS:
            raise RefusedError(f"the broker refused the topic: {cause.str()}") from error
        raise BrokerLostError(f"the broker gave no usable answer: {cause.str()}") from error
