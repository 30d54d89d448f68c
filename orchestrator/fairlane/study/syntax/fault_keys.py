"""The key `faults`."""

from typing import get_args

from fairlane.common.errors import BadValueError
from fairlane.model.workload import Fault, FaultKind
from fairlane.study.syntax import values
from fairlane.study.syntax.tree import Node, Pairs

_EXAMPLE = "{at: 4s, do: kill-broker, down: 12s}"
_MOST_FAULTS = 20
_USUAL_DOWN_S = 12.0  # longer than Kafka's session timeout, so that its partitions get new leaders


def read_faults(node: Node) -> tuple[Fault, ...]:
    faults = values.list_of(_fault)(node)
    if len(faults) > _MOST_FAULTS:
        raise BadValueError(f"passes the limit of {_MOST_FAULTS} faults; use several scenarios")
    return tuple(sorted(faults, key=lambda fault: fault.at_s))


def _fault(node: Node) -> Fault:
    keys = values.pairs(node, _EXAMPLE)
    needed = Pairs(keys.place, {key: pair for key, pair in keys.pairs.items() if key != "down"})
    at, do = values.exact_fields(needed, ("at", "do"), _EXAMPLE)
    fault = Fault.model_validate(
        {"at_s": values.seconds(0)(at), "do": values.choice(*get_args(FaultKind))(do)}
    )
    if (down := keys.get("down")) is None:
        return fault.model_copy(update={"down_s": _USUAL_DOWN_S * fault.do.endswith("-broker")})
    if not fault.takes_down:
        raise BadValueError(
            f"{fault.do} takes no `down`; remove it, and use add-consumer or restart-consumers", down.place
        )
    return fault.model_copy(update={"down_s": values.seconds(0)(down)})
