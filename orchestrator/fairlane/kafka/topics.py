"""Topic settings that keep any window within the broker's storage."""

from fairlane.common.sizes import GIB, MIB
from fairlane.model.kinds import kind_of
from fairlane.model.study import Broker
from fairlane.model.workload import Workload

# Broker-side limits are no part of a comparison of clients, so they are set out of the way.
_MAX_BATCH_BYTES = 100 * MIB
_FOREVER_MS = 2**63 - 1


def topic_settings(workload: Workload, broker: Broker, clients: int = 1) -> dict[str, str]:
    if broker.external:  # its own limits hold, and hosted clusters refuse most of these
        return workload.topic_settings
    settings = {
        "file.delete.delay.ms": 0,
        # A step of the wall clock must neither expire records nor have them refused.
        "retention.ms": -1,
        "message.timestamp.after.max.ms": _FOREVER_MS,
    }
    if "message.max.bytes" not in broker.settings:
        settings["max.message.bytes"] = _MAX_BATCH_BYTES
    if workload.faults:  # the audit needs every record
        settings["retention.bytes"] = -1
    elif not kind_of(workload).is_prefilled:
        # A partition holds up to retention plus a segment, plus what arrives between two retention checks.
        share = broker.room_for(workload, clients)
        settings["retention.bytes"] = share // 4
        settings["segment.bytes"] = min(GIB, max(share // 8, 2 * (MIB + workload.payload.size)))
    return {name: str(value) for name, value in settings.items()} | workload.topic_settings
