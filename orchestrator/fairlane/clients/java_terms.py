"""The settings that a study can name, with the meaning that Java 4.3 gives them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter

from fairlane.clients.data_files import SHARED, Strict, Text, read_yaml
from fairlane.model.workload import Role

IDEMPOTENCE = "enable.idempotence"
CODEC = "compression.type"
GROUP_PROTOCOL = "group.protocol"
SESSION = "session.timeout.ms"
IN_FLIGHT = "max.in.flight.requests.per.connection"
MOST_IN_FLIGHT = 5
# Not settings: they say how a limit acts, where libraries that are given the same number differ.
IN_FLIGHT_PER_PARTITION = "requests in flight per partition"
BATCH_COUNTS = "batch.size counts"
BATCHING = "batching"  # only where it is the harness's, or unlike Java's
NAGLE = "Nagle's algorithm"  # only where it is on
_DELIVERY = "delivery.timeout.ms"


class JavaSetting(Strict):
    type: Literal["size", "ms", "count", "switch", "choice"]
    default: Text
    choices: tuple[Text, ...] = ()
    synonyms: dict[Text, Text] = {}
    least: int = 0
    most: int = 2**31 - 1
    fractions: bool = False
    codec: str | None = None  # it acts only with this codec
    matched: bool = True  # `match` pins it
    is_cap: bool = False  # it caps throughput, so `match` never lowers it to suit another library
    group: Literal["any", "classic"] | None = None  # it acts only in a group of this protocol
    is_list: bool = False  # of preferences

    def acts_in(self, protocol: str | None) -> bool:
        """`protocol` is None outside a group."""
        return self.group is None or (protocol is not None and self.group in ("any", protocol))

    def meaning(self, value: str, back: Mapping[str, str] | None = None) -> str:
        """Members that are alike get their first preference, but rebalance eagerly unless all cooperate."""
        names = self.synonyms | dict(back or {})
        first, *others = (
            names.get(each.strip(), each.strip()) for each in (value.split(",") if self.is_list else [value])
        )
        return first.removeprefix("cooperative-") if others else first


JAVA_SETTINGS = TypeAdapter(dict[Role, dict[str, JavaSetting]]).validate_python(
    read_yaml(SHARED / "java-terms.yaml")
)


@dataclass(frozen=True)
class Contradiction:
    names: tuple[str, ...]
    text: str


def java_would_use(role: Role, given: Mapping[str, str]) -> dict[str, str]:
    """Every setting of a Java 4.3 client that is given these."""
    used = {name: setting.default for name, setting in JAVA_SETTINGS[role].items()} | dict(given)
    if role == "produce":
        if IDEMPOTENCE not in given and rules_out_idempotence(used):
            used[IDEMPOTENCE] = "false"
        if _DELIVERY not in given:
            used[_DELIVERY] = f"{max(_number(used, _DELIVERY), _least_delivery_ms(used)):.0f}"
    return used


def implied(role: Role, given: Mapping[str, str]) -> dict[str, str]:
    """Java 4 checks requests in flight before it turns idempotence off by itself, so it must be told."""
    needed = role == "produce" and IDEMPOTENCE not in given and _number(given, IN_FLIGHT) > MOST_IN_FLIGHT
    return {IDEMPOTENCE: "false"} if needed and rules_out_idempotence(given) else {}


def in_effect(terms: Mapping[str, str], *, in_group: bool) -> dict[str, str]:
    """A consumer's settings, without those that its group, or the lack of one, makes void."""
    protocol, known = terms.get(GROUP_PROTOCOL, "classic") if in_group else None, JAVA_SETTINGS["consume"]
    return {
        name: value for name, value in terms.items() if name not in known or known[name].acts_in(protocol)
    }


def contradictions(role: Role, given: Mapping[str, str]) -> Iterator[Contradiction]:
    if role != "produce":
        pair = heartbeat, session = "heartbeat.interval.ms", SESSION
        used = in_effect(java_would_use(role, given), in_group=True)
        if session in given and session in used and _number(used, heartbeat) >= _number(used, session):
            yield Contradiction(pair, f"{heartbeat} must be below {session}; give it a third of that")
        return
    used = java_would_use(role, given)
    if used[IDEMPOTENCE] == "true":
        fix = f"change it, or set {IDEMPOTENCE}: false"
        if used["acks"] != "all":
            yield Contradiction(("acks", IDEMPOTENCE), f"idempotence needs acks: all; {fix}")
        if used["retries"] == "0":
            yield Contradiction(("retries", IDEMPOTENCE), f"idempotence needs retries above 0; {fix}")
        if _number(used, IN_FLIGHT) > MOST_IN_FLIGHT:
            text = f"idempotence, which is Java's default, allows {MOST_IN_FLIGHT} requests in flight; {fix}"
            yield Contradiction((IN_FLIGHT, IDEMPOTENCE), text)
    if _DELIVERY in given and _number(used, _DELIVERY) < _least_delivery_ms(used):
        yield Contradiction(
            (_DELIVERY, "linger.ms", "request.timeout.ms"),
            f"{_DELIVERY} must cover linger.ms and request.timeout.ms; "
            f"raise it to {_least_delivery_ms(used):.0f}, or lower them",
        )
    if "buffer.memory" in given and _number(used, "buffer.memory") < _number(used, "batch.size"):
        yield Contradiction(
            ("buffer.memory", "batch.size"),
            f"buffer.memory cannot hold one batch of {used['batch.size']} bytes; raise it",
        )


def rules_out_idempotence(settings: Mapping[str, str]) -> bool:
    return settings.get("acks", "all") != "all" or settings.get("retries") == "0"


def _least_delivery_ms(used: Mapping[str, str]) -> float:
    return _number(used, "linger.ms") + _number(used, "request.timeout.ms")


def _number(settings: Mapping[str, str], name: str) -> float:
    return as_number(settings.get(name, "")) or 0


def as_number(text: str) -> float | None:
    """None for what is no plain number: a library's own values reach here unchecked."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if abs(number) < 2**64 else None


def as_text(number: float) -> str:
    return str(int(number)) if number == int(number) else str(number)


def is_same(value: str, other: str) -> bool:
    number = as_number(value)
    return value.lower() == other.lower() if number is None else number == as_number(other)
