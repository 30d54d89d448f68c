"""Topics, offsets and groups."""

import struct
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

from confluent_kafka import (
    ConsumerGroupState,
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ConfigResource,
    OffsetSpec,
    ResourceType,
)
from confluent_kafka.cimpl import NewTopic

from fairlane.clients import Connection, load_library
from fairlane.clients.connection import address_settings
from fairlane.common.clock import wait_until
from fairlane.kafka.errors import BrokerLostError, RefusedError
from fairlane.kafka.tokens import tokens_of
from fairlane.protocol.messages import Offsets

_Answer = TypeVar("_Answer")
_TIMEOUT_S = 15
_EARLIEST, _LATEST = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]
_REFUSALS = (
    *(KafkaError.INVALID_CONFIG, KafkaError.INVALID_PARTITIONS, KafkaError.INVALID_REPLICATION_FACTOR),
    *(KafkaError.POLICY_VIOLATION, KafkaError.TOPIC_DELETION_DISABLED, KafkaError.TOPIC_AUTHORIZATION_FAILED),
    *(KafkaError.GROUP_AUTHORIZATION_FAILED, KafkaError.CLUSTER_AUTHORIZATION_FAILED),
)
_CLUSTER_DEFAULT = -1
_OWN_COMMIT = "fairlane"  # as an offset's metadata, which a client's commit replaces


def quiet_connection(connection: Connection) -> dict[str, Any]:
    """Settings for the orchestrator's own clients, whose logs would garble the terminal."""
    return {
        **address_settings(load_library("librdkafka"), connection),
        **({"oauth_cb": tokens_of(connection).for_librdkafka} if connection.has_tokens else {}),
        "allow.auto.create.topics": False,
        "client.id": "fairlane",
        "log_level": 0,
        "retry.backoff.ms": 10,
        "reconnect.backoff.max.ms": 200,
        "enable.metrics.push": False,
    }


class Admin:
    def __init__(self, connection: Connection) -> None:
        self._settings = quiet_connection(connection)
        self._client: Any = AdminClient(self._settings)

    def describe(self, timeout_s: float) -> tuple[str, int] | None:
        """The cluster's id and its number of brokers. None unless one answers."""
        try:
            found = self._client.describe_cluster(request_timeout=timeout_s).result(timeout_s + 5)
        except (KafkaException, TimeoutError):
            return None
        return (found.cluster_id, len(found.nodes)) if found.nodes else None

    def setting_names(self, node_id: int) -> set[str]:
        """Those that a node knows, secrets aside. It lists one that it does not know as a secret too."""
        node = ConfigResource(ResourceType.BROKER, str(node_id))
        (found,) = _results(self._client.describe_configs([node], request_timeout=_TIMEOUT_S).values())
        return {name for name, setting in found.items() if not setting.is_sensitive}

    def try_creating(self, topic: str, replication: int | None) -> None:
        wanted = [NewTopic(topic, 1, replication or _CLUSTER_DEFAULT)]
        _results(self._client.create_topics(wanted, request_timeout=5, validate_only=True).values())

    def create(
        self, topics: Sequence[str], partitions: int, replication: int | None, settings: Mapping[str, str]
    ) -> None:
        """Returns once every partition's leader answers."""
        copies = replication or _CLUSTER_DEFAULT
        wanted = [NewTopic(name, partitions, copies, config=dict(settings)) for name in topics]
        _results(self._client.create_topics(wanted, request_timeout=_TIMEOUT_S).values())
        self.await_end_offsets(topics, partitions)

    def await_end_offsets(
        self,
        topics: Sequence[str],
        partitions: int,
        isolation: IsolationLevel = IsolationLevel.READ_UNCOMMITTED,
    ) -> Offsets:
        """For topics whose leaders are new."""

        def ask() -> Offsets:
            try:
                # Asking for offsets never refreshes metadata that says "no such topic", so refresh it here.
                for name in topics:
                    self._client.list_topics(name, timeout=_TIMEOUT_S)
                return self._offsets(topics, partitions, _LATEST, isolation)
            except (KafkaException, BrokerLostError) as error:
                raise BrokerLostError(f"a topic's leaders gave no answer: {error}") from error

        return _retried(ask, _TIMEOUT_S + len(topics) * partitions / 50)

    def partitions(self, topic: str) -> int:
        return len(self._partitions_of(topic))

    def replicas(self, topic: str) -> int:
        return max(len(partition.replicas) for partition in self._partitions_of(topic))

    def _partitions_of(self, topic: str) -> list[Any]:
        try:
            found = self._client.list_topics(topic, timeout=_TIMEOUT_S).topics[topic]
        except KafkaException as error:
            raise _error_for(error.args[0]) from error
        if found.error:
            raise _error_for(found.error)
        return list(found.partitions.values())

    def delete(self, topics: Sequence[str]) -> None:
        _results(self._client.delete_topics(list(topics), request_timeout=_TIMEOUT_S).values())

    def topics(self) -> set[str]:
        try:
            return set(self._client.list_topics(timeout=_TIMEOUT_S).topics)
        except KafkaException as error:
            raise BrokerLostError(f"the broker gave no usable answer: {error.args[0].str()}") from error

    def delete_groups(self, groups: Sequence[str]) -> None:
        """One whose members have yet to time out stays. With its topic gone, the broker then drops it."""
        asked = self._client.delete_consumer_groups(list(groups), request_timeout=_TIMEOUT_S)
        with suppress(BrokerLostError, RefusedError):
            self._from_coordinators(asked.values())

    def are_stable(self, groups: Sequence[str], members: int, partitions: int) -> bool:
        """Whether each group has all its members, and has shared out all its partitions."""
        try:
            found = self._from_coordinators(
                self._client.describe_consumer_groups(list(groups), request_timeout=_TIMEOUT_S).values()
            )
        except BrokerLostError:  # as while its coordinator moves
            return False
        return all(
            group.state == ConsumerGroupState.STABLE
            and len(group.members) == members
            and sum(len(member.assignment.topic_partitions) for member in group.members) == partitions
            for group in found
        )

    def create_group(self, group: str, topic: str, offsets: Mapping[int, int]) -> None:
        """Commits the offsets at which its members will start."""
        starts = [TopicPartition(topic, index, offset, _OWN_COMMIT) for index, offset in offsets.items()]

        def commit() -> None:
            asked = self._client.alter_consumer_group_offsets(
                [ConsumerGroupTopicPartitions(group, starts)], request_timeout=_TIMEOUT_S
            )
            (answer,) = self._from_coordinators(asked.values())
            if cause := next((each.error for each in answer.topic_partitions if each.error), None):
                raise _error_for(cause)

        _retried(commit, 2 * _TIMEOUT_S)  # a cluster's first group waits for its coordinator's election

    def has_commits(self, group: str) -> bool:
        return any(each.offset > 0 and not _is_own_commit(each) for each in self._commits_of(group))

    def commits(self, group: str) -> dict[int, int]:
        """By partition, for a group on one topic."""
        return {each.partition: each.offset for each in self._commits_of(group)}

    def _commits_of(self, group: str) -> list[TopicPartition]:
        asked = self._client.list_consumer_group_offsets(
            [ConsumerGroupTopicPartitions(group)], request_timeout=_TIMEOUT_S
        )
        (found,) = self._from_coordinators(asked.values())
        return list(found.topic_partitions)

    def topic_id(self, topic: str) -> bytes:
        asked = self._client.describe_topics(TopicCollection([topic]), request_timeout=_TIMEOUT_S)
        (found,) = _results(asked.values())
        return struct.pack(
            ">qq", found.topic_id.get_most_significant_bits(), found.topic_id.get_least_significant_bits()
        )

    def has_open_transactions(self, topics: Sequence[str], partitions: int) -> bool:
        stable = self.await_end_offsets(topics, partitions, IsolationLevel.READ_COMMITTED)
        return stable != self.await_end_offsets(topics, partitions)

    def start_offsets(self, topics: Sequence[str], partitions: int) -> Offsets:
        return self._offsets(topics, partitions, _EARLIEST)

    def end_offsets(self, topics: Sequence[str], partitions: int) -> Offsets:
        return self._offsets(topics, partitions, _LATEST)

    def _offsets(
        self,
        topics: Sequence[str],
        partitions: int,
        which: OffsetSpec,
        isolation: IsolationLevel = IsolationLevel.READ_UNCOMMITTED,
    ) -> Offsets:
        wanted = {TopicPartition(name, index): which for name in topics for index in range(partitions)}
        futures = self._client.list_offsets(wanted, isolation_level=isolation, request_timeout=_TIMEOUT_S)
        offsets: Offsets = {name: {} for name in topics}
        for where, result in zip(futures, _results(futures.values()), strict=True):
            offsets[where.topic][where.partition] = result.offset
        return offsets

    def _from_coordinators(self, asked: Collection[Future[Any]]) -> list[Any]:
        """librdkafka aborts the process if it reaches a coordinator after a request to it has timed out."""
        wait(asked, _TIMEOUT_S + 5)
        if not all(future.done() and not future.exception() for future in asked):
            self._client = AdminClient(self._settings)  # which ends the one that holds the request
        return _results(asked)


def total_of(offsets: Offsets) -> int:
    return sum(sum(partitions.values()) for partitions in offsets.values())


def skew_of(offsets: Offsets) -> float:
    """The records in the fullest partition, over the mean."""
    counts = [count for partitions in offsets.values() for count in partitions.values()]
    return max(counts) * len(counts) / sum(counts)


def _is_own_commit(partition: TopicPartition) -> bool:
    try:
        return partition.metadata == _OWN_COMMIT
    except UnicodeDecodeError:  # franz-go's metadata is binary
        return False


def _results(futures: Iterable[Future[Any]]) -> list[Any]:
    try:
        return [future.result(_TIMEOUT_S + 5) for future in futures]
    except TimeoutError as error:
        raise BrokerLostError("the broker gave no answer") from error
    except KafkaException as error:
        raise _error_for(error.args[0]) from error


def _error_for(cause: KafkaError) -> Exception:
    if cause.code() in _REFUSALS:
        return RefusedError(f"the broker refused ({cause.name()}): {cause.str()}")
    return BrokerLostError(f"the broker gave no usable answer: {cause.str()}")


def _retried(ask: Callable[[], _Answer], timeout_s: float) -> _Answer:
    """Raises the last error if the broker gives no answer in that time."""
    answers: list[_Answer] = []
    errors: list[BrokerLostError] = []

    def has_answered() -> object:
        try:
            answers.append(ask())
        except BrokerLostError as error:
            errors.append(error)
        return answers

    if not wait_until(has_answered, timeout_s, 0.02):
        raise errors[-1]
    return answers[0]
