"""Chooses the values that `match` gives to all clients of a scenario, for one role at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from fairlane.clients.client_settings import Party
from fairlane.clients.in_flight import BATCHES_IN_FLIGHT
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
    parties: list[Party]  # with what they were given
    agreed: dict[str, str] = field(default_factory=dict)
    unmatched: list[Unmatched] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def record(self, name: str, parties: Sequence[Party]) -> None:
        known = [party.known_value(name) for party in parties]
        values = {
            party.name: value or f"{party.library.name}'s own"
            for party, value in zip(parties, known, strict=True)
        }
        if not self.record_difference(name, values) and known and known[0]:
            self.agreed[name] = known[0]

    def record_difference(self, name: str, values: Mapping[str, str]) -> bool:
        if differs := len(set(values.values())) > 1:
            self.unmatched.append(Unmatched(role=self.role, setting=name, values=dict(values)))
        return differs


def can_take_part(party: Party) -> bool:
    return not (party if party.request.match else _unconstrained(party)).translation.obstacles


def agree_on_guarantees(role: Role, parties: Sequence[Party]) -> Agreement:
    """What the study sets for one client, the others take too. Otherwise all take the strongest they can."""
    agreement = Agreement(role, [_unconstrained(party) for party in parties])
    for name, strongest_first in GUARANTEES[role].items():
        free = [party for party in agreement.parties if name not in party.named]
        if leader := _leader(name, agreement.parties):
            value = leader.asked[name]
            if followers := [party.name for party in free if party.can_take(name, value)]:
                agreement.notes.append(f"{name}={value} of {leader.name} also goes to {', '.join(followers)}")
        else:
            value = _common(name, strongest_first, free) or strongest_first[0]
        agreement.parties = [
            _given_first(party, name, (value, *strongest_first)) for party in agreement.parties
        ]
        agreement.record(name, agreement.parties)
    if role == "produce":
        _keep_requests_in_flight(agreement, parties)
    agreement.notes += _made_alike(parties, agreement.parties)
    return agreement


def agree_on_everything(role: Role, parties: Sequence[Party], partitions: int) -> Agreement:
    """Java's value stays wherever all can take it. Otherwise all take what the odd library can.

    A lower cap stays with its library: one request in flight is 6 batches in aiokafka, and 1 in librdkafka.
    """
    agreement = Agreement(role, list(parties))
    for name in (name for name, setting in JAVA_SETTINGS[role].items() if setting.matched):
        free = [party for party in _affected(name, agreement.parties) if name not in party.named]
        odd = [party for party in free if party.in_force(name) != _java_value(party, name)]
        if not odd:
            continue
        candidates = list(dict.fromkeys(value for party in odd for value in _nearest_values(party, name)))
        if JAVA_SETTINGS[role][name].is_cap:
            most = max(float(_java_value(party, name)) for party in free)
            candidates = [value for value in candidates if (as_number(value) or 0) >= most]
        if value := _common(name, candidates, free):
            takers = {party.name for party in free}
            agreement.parties = [
                party.given(name, value) if party.name in takers else party for party in agreement.parties
            ]
        agreement.record(name, _affected(name, agreement.parties))
    in_flight = {
        party.name: batches.describe(partitions)
        for party in agreement.parties
        if (batches := party.batches_in_flight)
    }
    agreement.record_difference(BATCHES_IN_FLIGHT, in_flight)
    agreement.record_difference(BATCHING, {party.name: party.batching for party in agreement.parties})
    return agreement


def _keep_requests_in_flight(agreement: Agreement, before: Sequence[Party]) -> None:
    """Turning idempotence off for another client's sake would take franz-go from 5 requests to 1."""
    for index, (alone, party) in enumerate(zip(before, agreement.parties, strict=True)):
        own, now = (as_number(each.in_force(IN_FLIGHT) or "") or 0 for each in (alone, party))
        if now < own and party.in_force(IDEMPOTENCE) != "true" and party.can_take(IN_FLIGHT, as_text(own)):
            agreement.parties[index] = party.given(IN_FLIGHT, as_text(own))
            agreement.notes.append(f"{party.name} keeps its {own:.0f} requests in flight without idempotence")


def _unconstrained(party: Party) -> Party:
    """Idempotence rules out some other settings, so it is off until its turn comes."""
    return party.given(IDEMPOTENCE, "false") if party.request.role == "produce" else party


def _leader(name: str, parties: Sequence[Party]) -> Party | None:
    """The first client that sets it, unless the study does so to compare a library with itself."""
    for party in parties:
        is_variation = name not in party.named_by_file and any(
            name not in other.named and other.is_same_release(party) for other in parties
        )
        if name in party.named and name in party.asked and not is_variation:
            return party
    return None


def _common(name: str, candidates: Sequence[str], parties: Sequence[Party]) -> str | None:
    """The first candidate that all can take. Ignores libraries that lack this setting."""
    having_a_say = [
        party
        for party in parties
        if any(party.can_take(name, value) for value in candidates) or party.in_force(name) is not None
    ]
    return next(
        (value for value in candidates if all(party.can_take(name, value) for party in having_a_say)), None
    )


def _given_first(party: Party, name: str, values: Sequence[str]) -> Party:
    return next((party.given(name, value) for value in values if party.can_take(name, value)), party)


def _made_alike(before: Sequence[Party], after: Sequence[Party]) -> Iterator[str]:
    own = {party.name: party.translation.settings for party in before}
    for one, other in combinations(after, 2):
        is_alike = one.translation.settings == other.translation.settings and one.is_same_release(other)
        if is_alike and own[one.name] != own[other.name]:
            yield f"{one.name} and {other.name} get the same settings; `match: false` would keep them apart"


def _affected(name: str, parties: Sequence[Party]) -> list[Party]:
    """A compression level acts only with its codec."""
    return [
        party
        for party in parties
        if JAVA_SETTINGS[party.request.role][name].codec in (None, party.asked.get(CODEC))
    ]


def _java_value(party: Party, name: str) -> str:
    return java_would_use(party.request.role, party.asked)[name]


def _nearest_values(party: Party, name: str) -> Iterator[str]:
    rule, wanted = party.library.settings.rule(party.request.role, name), as_number(_java_value(party, name))
    if rule and rule.range and wanted is not None:
        yield as_text(min(max(wanted, rule.range[0]), rule.range[1]))
    if value := party.in_force(name):
        yield value
    yield from rule.only if rule else ()
