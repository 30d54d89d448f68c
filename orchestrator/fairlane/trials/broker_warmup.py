"""Discarded load after every broker start. A cold broker would slow whichever client came first."""

import time
from contextlib import suppress
from itertools import islice

from fairlane.common.clock import seconds_since
from fairlane.host.proc import pinned_thread
from fairlane.kafka.cluster import Cluster, broker_thread_role
from fairlane.kafka.metrics import MetricsError, read_traffic
from fairlane.kafka.reference import ReferenceProducer, reference_consumer
from fairlane.model.workload import Prefill, Workload
from fairlane.trials.pool import make_pool
from fairlane.trials.prefill import pool_records
from fairlane.trials.run_context import RunContext
from fairlane.trials.topics import fresh_topics
from fairlane.trials.workers.thread_history import BROKER_JIT_AT_REST, ThreadHistory, jit_at_rest

LONGEST_BROKER_WARMUP_S = 120.0
_BURST = 2000
# Small batches and fetches make many requests, and it is requests that a broker's JIT learns from.
_SMALL_BATCHES = Prefill(batch_size=4096)
_SMALL_FETCHES = {"max.partition.fetch.bytes": 16384, "check.crcs": False}


def warm_broker(run_context: RunContext, cluster: Cluster) -> bool:
    """False when its JIT was still busy at the end."""
    fixed_s = cluster.spec.warmup_s
    workload = Workload(kind="produce", replication=cluster.spec.usual_replication)
    pool = make_pool(workload.payload, None)
    records = pool_records(pool, range(workload.partitions))
    histories = [ThreadHistory(broker_thread_role) for _ in cluster.nodes]
    with fresh_topics(run_context, cluster, workload) as topics, pinned_thread(run_context.cpus.client):
        producer = ReferenceProducer(cluster, _SMALL_BATCHES, linger_ms=1)
        starts = cluster.admin.end_offsets(topics, workload.partitions)
        with reference_consumer(cluster.connection, starts, **_SMALL_FETCHES) as consumer:
            began_ns = time.monotonic_ns()
            while seconds_since(began_ns) < (LONGEST_BROKER_WARMUP_S if fixed_s is None else fixed_s):
                stretch_ends = time.monotonic() + 0.5
                while time.monotonic() < stretch_ends:
                    producer.send(topics[0], islice(records, _BURST))
                    producer.flush()
                    consumer.consume(2 * _BURST, 0)
                for node, history in zip(cluster.nodes, histories, strict=True):
                    history.note(node.sample())
                    # The metrics agent runs in the broker's JVM, and needs its warm-up too.
                    with suppress(MetricsError):
                        read_traffic(node.metrics_port, topics, "produce")
                if fixed_s is None and jit_at_rest(histories, BROKER_JIT_AT_REST, began_ns):
                    return True
    return fixed_s is not None
