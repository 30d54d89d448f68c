"""Chooses the values that `match` gives to all clients of a scenario, for one role at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from fairlane.clients.client_settings import BATCHES_IN_FLIGHT, ClientSettings
from fairlane.clients.java_terms import (
    BATCHING,
    CODEC,
    IDEMPOTENCE,
    IN_FLIGHT,
    JAVA_SETTINGS,
    as_number,
    as_text,
    java_would_use,
)
from fairlane.model.study import Unmatched
from fairlane.model.workload import Role

# Each with its values from the strongest. The order matters: idempotence depends on acks.
GUARANTEES: dict[Role, dict[str, tuple[str, ...]]] = {
    "produce": {"acks": ("all", "1", "0"), IDEMPOTENCE: ("true", "false"), CODEC: ("none",)},
    "consume": {"isolation.level": ("read_committed", "read_uncommitted"), "check.crcs": ("true", "false")},
}


@dataclass
class Agreement:
    role: Role
    clients: list[ClientSettings]  # with what they were given
    agreed: dict[str, str] = field(default_factory=dict)
    unmatched: list[Unmatched] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def record(self, name: str, clients: Sequence[ClientSettings]) -> None:
        known = [client.known_value(name) for client in clients]
        values = {
            client.name: value or f"{client.library.name}'s own"
            for client, value in zip(clients, known, strict=True)
        }
        if not self.record_difference(name, values) and known and known[0]:
            self.agreed[name] = known[0]

    def record_difference(self, name: str, values: Mapping[str, str]) -> bool:
        if differs := len(set(values.values())) > 1:
            self.unmatched.append(Unmatched(role=self.role, setting=name, values=dict(values)))
        return differs


def can_take_part(client: ClientSettings) -> bool:
    return not (client if client.request.match else _unconstrained(client)).translation.obstacles


def agree_on_guarantees(role: Role, clients: Sequence[ClientSettings]) -> Agreement:
    """What the study sets for one client, the others take too. Otherwise all take the strongest they can."""
    agreement = Agreement(role, [_unconstrained(client) for client in clients])
    for name, strongest_first in GUARANTEES[role].items():
        free = [client for client in agreement.clients if name not in client.named]
        if leader := _leader(name, agreement.clients):
            value = leader.asked[name]
            if followers := [client.name for client in free if client.can_take(name, value)]:
                agreement.notes.append(f"{name}={value} of {leader.name} also goes to {', '.join(followers)}")
        else:
            value = _common(name, strongest_first, free) or strongest_first[0]
        agreement.clients = [
            _given_first(client, name, (value, *strongest_first)) for client in agreement.clients
        ]
        agreement.record(name, agreement.clients)
    if role == "produce":
        _keep_requests_in_flight(agreement, clients)
    agreement.notes += _made_alike(clients, agreement.clients)
    return agreement


def agree_on_everything(role: Role, clients: Sequence[ClientSettings], partitions: int) -> Agreement:
    """Java's value stays wherever all can take it. Otherwise all take what the odd library can.

    A lower cap stays with its library: one request in flight is 6 batches in aiokafka, and 1 in librdkafka.
    """
    agreement = Agreement(role, list(clients))
    for name in (name for name, setting in JAVA_SETTINGS[role].items() if setting.matched):
        free = [client for client in _affected(name, agreement.clients) if name not in client.named]
        odd = [client for client in free if client.in_force(name) != _java_value(client, name)]
        if not odd:
            continue
        candidates = list(dict.fromkeys(value for client in odd for value in _nearest_values(client, name)))
        if JAVA_SETTINGS[role][name].is_cap:
            most = max(float(_java_value(client, name)) for client in free)
            candidates = [value for value in candidates if (as_number(value) or 0) >= most]
        if value := _common(name, candidates, free):
            takers = {client.name for client in free}
            agreement.clients = [
                client.given(name, value) if client.name in takers else client for client in agreement.clients
            ]
        agreement.record(name, _affected(name, agreement.clients))
    in_flight = {
        client.name: batches.describe(partitions)
        for client in agreement.clients
        if (batches := client.batches_in_flight)
    }
    agreement.record_difference(BATCHES_IN_FLIGHT, in_flight)
    agreement.record_difference(BATCHING, {client.name: client.batching for client in agreement.clients})
    return agreement


def _keep_requests_in_flight(agreement: Agreement, before: Sequence[ClientSettings]) -> None:
    """Turning idempotence off for another client's sake would take franz-go from 5 requests to 1."""
    for index, (alone, client) in enumerate(zip(before, agreement.clients, strict=True)):
        own, now = (as_number(each.in_force(IN_FLIGHT) or "") or 0 for each in (alone, client))
        if now < own and client.in_force(IDEMPOTENCE) != "true" and client.can_take(IN_FLIGHT, as_text(own)):
            agreement.clients[index] = client.given(IN_FLIGHT, as_text(own))
            agreement.notes.append(
                f"{client.name} keeps its {own:.0f} requests in flight without idempotence"
            )


def _unconstrained(client: ClientSettings) -> ClientSettings:
    """Idempotence rules out some other settings, so it is off until its turn comes."""
    return client.given(IDEMPOTENCE, "false") if client.request.role == "produce" else client


def _leader(name: str, clients: Sequence[ClientSettings]) -> ClientSettings | None:
    """The first client that sets it, unless the study does so to compare a library with itself."""
    for client in clients:
        is_variation = name not in client.named_by_file and any(
            name not in other.named and other.is_same_release(client) for other in clients
        )
        if name in client.named and name in client.asked and not is_variation:
            return client
    return None


def _common(name: str, candidates: Sequence[str], clients: Sequence[ClientSettings]) -> str | None:
    """The first candidate that all can take. Ignores libraries that lack this setting."""
    having_a_say = [
        client
        for client in clients
        if any(client.can_take(name, value) for value in candidates) or client.in_force(name) is not None
    ]
    return next(
        (value for value in candidates if all(client.can_take(name, value) for client in having_a_say)), None
    )


def _given_first(client: ClientSettings, name: str, values: Sequence[str]) -> ClientSettings:
    return next((client.given(name, value) for value in values if client.can_take(name, value)), client)


def _made_alike(before: Sequence[ClientSettings], after: Sequence[ClientSettings]) -> Iterator[str]:
    own = {client.name: client.translation.settings for client in before}
    for one, other in combinations(after, 2):
        is_alike = one.translation.settings == other.translation.settings and one.is_same_release(other)
        if is_alike and own[one.name] != own[other.name]:
            yield f"{one.name} and {other.name} get the same settings; `match: false` would keep them apart"


def _affected(name: str, clients: Sequence[ClientSettings]) -> list[ClientSettings]:
    """A compression level acts only with its codec."""
    return [
        client
        for client in clients
        if JAVA_SETTINGS[client.request.role][name].codec in (None, client.asked.get(CODEC))
    ]


def _java_value(client: ClientSettings, name: str) -> str:
    return java_would_use(client.request.role, client.asked)[name]


def _nearest_values(client: ClientSettings, name: str) -> Iterator[str]:
    rule = client.library.settings.rule(client.request.role, name)
    wanted = as_number(_java_value(client, name))
    if rule and rule.range and wanted is not None:
        yield as_text(min(max(wanted, rule.range[0]), rule.range[1]))
    if value := client.in_force(name):
        yield value
    yield from rule.only if rule else ()
