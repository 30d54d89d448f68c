"""A scenario's entries, once its clients have agreed on what `match` makes equal."""

from collections.abc import Mapping, Sequence

from fairlane.clients.agreement import Agreement, agree_on_everything, agree_on_guarantees, can_take_part
from fairlane.clients.translation import Request
from fairlane.model.kinds import kind_of
from fairlane.model.study import Entry, Scenario
from fairlane.model.workload import Role
from fairlane.study.context import Context
from fairlane.study.expand.entries import EntryReader

# One client of a scenario. Under consumer_client its roles have different readers.
Readers = Mapping[Role, EntryReader]


def with_entries(
    scenario: Scenario, clients: Sequence[Readers], chosen: Sequence[str], unmet: str | None, context: Context
) -> Scenario:
    """Only the clients that will run have a say: those that are `chosen` and not skipped."""
    workload, roles = scenario.workload, kind_of(scenario.workload).roles
    agreements: list[Agreement] = []
    if (workload.match or workload.match_guarantees) and not unmet:
        by_name = {each[roles[0]].name: each for each in clients}
        running = [by_name[name] for name in chosen if name in by_name and _can_run(by_name[name])]
        for role in roles:
            readers = {each[role].name: each[role] for each in running}
            settings = [reader.client_settings(role) for reader in readers.values()]
            if workload.match:
                agreements.append(agree_on_everything(role, settings, workload.partitions * workload.topics))
            else:
                agreements.append(agree_on_guarantees(role, settings))
    for note in (note for agreement in agreements for note in agreement.notes):
        context.note(scenario.id, f"In {scenario.name} {note}.")
    requests = {(client.name, each.role): client.request for each in agreements for client in each.clients}
    return scenario.model_copy(
        update={
            "entries": tuple(_entry(each, requests, unmet) for each in clients),
            "agreed": {each.role: each.agreed for each in agreements if each.agreed},
            "unmatched": tuple(setting for each in agreements for setting in each.unmatched),
        }
    )


def _can_run(readers: Readers) -> bool:
    return all(
        not reader.obstacles((role,)) and can_take_part(reader.client_settings(role))
        for role, reader in readers.items()
    )


def _entry(readers: Readers, requests: Mapping[tuple[str, Role], Request], unmet: str | None) -> Entry:
    def read(reader: EntryReader) -> Entry:
        roles = [role for role in readers if readers[role] is reader]
        return reader.read(
            {role: requests.get((reader.name, role)) or reader.request(role) for role in roles}, unmet
        )

    first = next(iter(readers.values()))
    own = read(first)
    if readers.get("consume", first) is first:
        return own
    consumer = read(readers["consume"])
    return own.model_copy(
        update={
            "settings": own.settings | consumer.settings,
            "consumer": consumer,
            "skip": own.skip or consumer.skip,
        }
    )
