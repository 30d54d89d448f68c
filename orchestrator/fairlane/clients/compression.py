"""Whether a user's sample is large enough to be compressed honestly."""

from collections.abc import Mapping
from math import gcd

from fairlane.clients.java_terms import CODEC, as_number
from fairlane.common.sizes import MIB
from fairlane.model.kinds import kind_of
from fairlane.model.workload import Workload


def sample_needed(workload: Workload, producer: Mapping[str, str]) -> int | None:
    """The bytes of different lines that a sample needs, if it has fewer. `producer` is in Java's terms.

    With fewer a batch can hold a line twice, and the second costs a codec next to nothing.
    """
    payload, batches = workload.payload, []
    if producer.get(CODEC, "none") != "none":
        batches.append(as_number(producer.get("batch.size", "")) or MIB)
    if kind_of(workload).measures_consumer and workload.prefill.codec != "none":
        batches.append(workload.prefill.batch_size)
    if not (batches and payload.file_lines):
        return None
    # Taking partitions in turn shows each only a part of the lines, unless the two counts share no factor.
    in_turn = (kind_of(workload).is_prefilled and not workload.keys) or workload.partitioner == "round-robin"
    parts = gcd(payload.file_lines, workload.partitions) if in_turn else 1
    # Java's batch.size counts compressed bytes, so a batch can take in several times as many.
    needed = parts * int(max(MIB, 4 * max(batches)))
    return needed if payload.file_distinct_bytes < needed else None
