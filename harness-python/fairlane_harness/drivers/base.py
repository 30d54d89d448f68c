"""What the loops need from a library.

Whatever runs once a record is an attribute, so that a driver can hand over the library's own C function
with no Python frame around it.
"""

from collections.abc import Callable, Iterator, Sequence
from time import sleep
from typing import Any, Protocol, cast

from fairlane_harness.job import Instance, Job, Partition
from fairlane_harness.pool import Headers, Pool
from fairlane_harness.wire import HarnessError

ANY_PARTITION = -1
MOST_UNANSWERED = 100  # asynchronous commits; the next one waits

Record = Any  # the library's own type
Report = Callable[[object, object], None]  # called with the error, or None, and the library's message
Offer = tuple[bytes, bytes | None, int, Report]  # value, key, partition
Addressed = tuple[Offer, str, Headers | None]  # with its topic


class Client(Protocol):
    def effective(self) -> dict[str, str]: ...
    def metrics(self) -> dict[str, int]:
        """Totals, which are added up over instances."""
        return {}


class ProducerClient(Client, Protocol):
    # send(topic, value, key, partition, report[, headers=]) raises BufferError when the queue is full,
    # and `refusal` for a record that it will never take.
    send: Callable[..., None]
    refusal: type[Exception]

    def send_each(self, topic: str, records: Iterator[Offer]) -> None:
        """The hot loop. It raises as `send` does, and takes no record after that one."""
        send = self.send
        for value, key, partition, report in records:
            send(topic, value, key, partition, report)

    def send_each_to(self, records: Iterator[Addressed]) -> None:
        """The same for records with headers, or for several topics."""
        send = self.send
        for (value, key, partition, report), topic, headers in records:
            send(topic, value, key, partition, report, headers=headers)

    def await_answer(self) -> None:
        """Makes the last send synchronous, as the library's users would. Its report tells how it ended."""
        return

    def serve(self, wait_ns: int) -> None:
        """Runs the reports that are ready. With none, sleeps for no longer than `wait_ns`."""

    def rest_until(self, next_ns: int) -> None:
        """No record comes before then, so a transaction that would be due by then ends now."""
        return


class Transactor(ProducerClient, Protocol):
    """With a job's `transaction`, its transactions are initialised. Each call can raise `refusal`."""

    def flush(self) -> None: ...
    def begin(self) -> None: ...
    def add_offsets(self, member: Any, offsets: dict[Partition, int]) -> None:
        """`member` is the same driver's consumer."""

    def commit(self) -> None: ...
    def abort(self) -> None: ...
    def close(self) -> None: ...


class ConsumerClient(Client, Protocol):
    key_of: Callable[[Record], bytes | None]
    value_of: Callable[[Record], bytes | None]
    headers_of: Callable[[Record], Sequence[tuple[str, bytes | None]] | None]

    errors: tuple[type[Exception], ...] = ()  # the library's own, which `take` can raise
    evictions: int = 0  # how often its group has put it out
    revocations: int = 0  # how often it has given up or lost partitions

    # An iterator cannot tell what is ready, so the loop says how many records one `take` may wait for.
    iterated_at_once: int = 1

    def partition_of(self, record: Record) -> Partition: ...
    def assign(self, offsets: dict[Partition, int]) -> None: ...
    def release(self) -> None:
        """Gives up the assignment, and drops whatever is buffered."""

    def take(self, wait_ns: int) -> Sequence[Record]:
        """One poll: what is ready, up to a limit. Blocks only when nothing is."""

    def position(self) -> int | None: ...
    def expect(self, records: int) -> None:
        """How many records the next pass holds. Only a client with no broker needs to be told."""
        return

    def stand_by(self, blocking: Callable[[], None]) -> None:
        """Makes a call that blocks for long, during which the client must stay in its group."""
        blocking()

    def sleep(self, wait_ns: int) -> None:
        """As the application does while it waits for another service."""
        sleep(wait_ns / 1e9)

    def join(self) -> None:
        raise HarnessError("only an instance with a group can join")

    def leave(self) -> None:
        """Commits what it has read, and leaves its group."""
        raise HarnessError("only an instance with a group can leave")

    def commit(self, offsets: dict[Partition, int]) -> None:
        raise HarnessError("only an instance with a group can commit")

    def rewind(self) -> None:
        """To its group's commits."""
        raise HarnessError("only an instance with a group can rewind")

    def offset_of(self, record: Record) -> int:
        return int(record.offset)

    def owned(self) -> list[Partition] | None:
        """The partitions that its group has given it, or None outside a group."""
        return None


class Driver(Protocol):
    """A client is returned once it has metadata for the instance's topics."""

    def host(self, work: Callable[[], None]) -> None:
        """Runs all that one instance does, on that instance's thread."""
        work()

    def versions(self) -> dict[str, str]: ...
    def open_producer(self, job: Job, instance: Instance) -> ProducerClient: ...
    def open_consumer(self, job: Job, instance: Instance, pool: Pool) -> ConsumerClient: ...
    def open_transactor(self, job: Job, instance: Instance) -> Transactor:
        return cast(Transactor, self.open_producer(job, instance))
