"""What a migration sheet says of a library, held against the library."""

import pytest

import needs
from fairlane.clients import in_java_terms, load_library
from fairlane.clients.harness_values import harness_values
from fairlane.clients.java_terms import IN_FLIGHT, IN_FLIGHT_PER_PARTITION
from fairlane.common.errors import Place
from fairlane.conformance.checker import CheckedLibrary, Checker
from fairlane.connection.settings import RawSetting, Setting, SettingsFile
from fairlane.study.expand.users_terms import in_maps_terms
from fairlane.study.migration import translate_file
from fairlane.study.syntax.keys import SIDES
from fairlane.trials.guard import run_guarded

pytestmark = pytest.mark.broker
SERVICE = """
acks=1
linger.ms=20
batch.size=65536
compression.type=lz4
max.in.flight.requests.per.connection=2
retries=7
buffer.memory=8388608
request.timeout.ms=20000
fetch.min.bytes=1024
fetch.max.wait.ms=100
max.poll.records=100
"""


def greet(broker, library, role, settings):
    """The worker's record, once the real library has been opened with just these settings."""
    needs.compiler_of(library.partition("@")[0])
    checker = Checker(CheckedLibrary.find(library), broker.run_context, broker.cluster)

    def start(group):
        group.start(role)

    scenario = {"kind": role, "match": False, "native": {SIDES[role]: settings}}
    if role == "consume":
        scenario["groups"] = 1  # some settings act only in a group
    with checker.context(scenario) as context:
        outcome = run_guarded(context, start)
    assert outcome.status == "ok", (outcome.reason, settings)
    return outcome.evidence.workers[0]


def as_the_harness_takes(library, lines):
    settings = [Setting(RawSetting(Place("sheet"), name, value), name, None) for name, value in lines]
    file = in_maps_terms(SettingsFile("plain", settings), [load_library(library)])
    return {each.name: each.value for each in file.settings}


@pytest.mark.parametrize("role", SIDES)
@pytest.mark.parametrize(
    "client",
    [
        *needs.libraries(ci=needs.LIBRARIES),
        *(
            pytest.param(old, marks=pytest.mark.lengthy)
            for old in ("java@3.9.1", "kafka-python@2.0.2", "aiokafka@0.10.0", "franz-go@1.19.0")
        ),
    ],
)
def test_the_defaults_in_a_settings_map_are_the_librarys(process_broker, client, role):
    name, _, version = client.partition("@")
    library = load_library(name).at(version or load_library(name).default_version)
    promised, real = in_java_terms(library, role, {}), greet(process_broker, client, role, {}).common
    assert promised == {setting: real[setting] for setting in promised}


@pytest.mark.lengthy
@pytest.mark.parametrize("target", needs.LIBRARIES)
def test_every_line_of_a_sheet_from_any_library_is_accepted_and_takes_effect(
    process_broker, target, tmp_path
):
    wanted, target_has_no_block = {}, load_library(target).usage.block is None
    for source in needs.LIBRARIES:
        (path := tmp_path / "service.properties").write_text(SERVICE)
        own = translate_file(path, "java", source).roles
        path.write_text(
            "".join(f"{SIDES[one.role]}.{n}={v}\n" for one in own for n, v in one.settings.items())
        )
        for sheet in translate_file(path, source, target).roles:
            # A harness has no block of a second API.
            shifts = [each for each in sheet.shifts if target_has_no_block or "with a" not in each.only]
            kept = [each for each in shifts if each.keep is not None]
            keeping = {name: value for each in kept for name, value in each.keep.items()}
            for settings, values in (
                (sheet.settings, {each.setting: each.after for each in shifts}),
                (sheet.settings | keeping, {each.setting: each.before for each in kept}),
            ):
                wanted.setdefault((sheet.role, tuple(sorted(settings.items()))), {}).update(values)
    words = {"unlimited": ("unlimited", "2147483647"), "the system's": ("-1",)}
    for (role, settings), values in wanted.items():
        real = greet(process_broker, target, role, as_the_harness_takes(target, settings)).common
        if IN_FLIGHT in harness_values(load_library(target), role, dict(settings)):
            real |= {name: values[name] for name in (IN_FLIGHT, IN_FLIGHT_PER_PARTITION) if name in values}
        wrong = {name: (real[name], v) for name, v in values.items() if real[name] not in words.get(v, (v,))}
        assert wrong == {}, settings
