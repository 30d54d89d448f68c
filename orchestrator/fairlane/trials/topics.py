"""Topics that last as long as the trials that use them."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fairlane.kafka.cluster import Cluster
from fairlane.kafka.errors import BrokerLostError, RefusedError
from fairlane.kafka.external import run_prefix
from fairlane.kafka.topics import topic_settings
from fairlane.model.errors import HostError
from fairlane.model.study import Workload
from fairlane.trials.allowance import within_cap
from fairlane.trials.run_context import RunContext


@contextmanager
def fresh_topics(
    run_context: RunContext, cluster: Cluster, workload: Workload, clients: int = 1
) -> Iterator[tuple[str, ...]]:
    """The workload's topics, for each of so many clients at once."""
    stem = run_prefix(cluster.spec, run_context.run_id) + secrets.token_hex(4)
    topics = tuple(f"{stem}-{number}" for number in range(workload.topics * clients))
    run_context.journal.write("topic", name=",".join(topics))
    cluster.settle()
    cluster.mark_storage(with_commits=bool(workload.groups))
    settings = topic_settings(workload, cluster.spec, clients)
    cluster.admin.create(topics, workload.partitions, workload.replication, settings)
    with within_cap(run_context, cluster, workload, topics):
        yield topics
    # After an exception the broker goes as a whole, or the journal tells what to delete.
    try:
        with suppress(BrokerLostError):  # the next trial finds that out
            cluster.admin.delete(topics)
    except RefusedError as error:
        raise HostError(
            f"Cannot delete {', '.join(topics)}: {error}\nEvery trial would leave a topic behind. "
            "Allow the deletion, then use `fairlane resume`."
        ) from error
