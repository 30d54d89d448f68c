"""Each library, built from a source and run under its profiler, on a real broker."""

from dataclasses import replace

import pytest

import needs
from checkouts import PLANTED, USUAL_STEPS, copy_of, plant
from fairlane.analysis.profiles.frames import function_of, purpose_of
from fairlane.clients import load_library
from fairlane.clients.settings_map import is_from
from fairlane.common.errors import Exit
from fairlane.results.stacks import parse_folded
from fairlane.runtimes.builds import list_releases
from fairlane.runtimes.profilers import Profilers
from fairlane.trials.run_context import Harness
from runs import fairlane
from studies import PRODUCE, write_study

pytestmark = pytest.mark.broker
IN_CI = ("java", "kafka-python", "franz-go")


@pytest.fixture
def profiled(process_broker, monkeypatch):
    def under_profiler(library):
        context = process_broker.run_context
        profilers = Profilers(context.runtime, [load_library(library).toolchain], context.scratch, print)
        monkeypatch.setattr(process_broker, "run_context", replace(context, profilers=profilers))
        return context.folder

    return under_profiler


@pytest.mark.parametrize("library", needs.libraries(basic=(), ci=IN_CI))
def test_a_source_is_built_loaded_and_profiled(run, profiled, tmp_path, library):
    needs.compiler_of(library)
    source, folder = copy_of(library, tmp_path), profiled(library)
    if library in USUAL_STEPS:
        plant(library, source, 20 * USUAL_STEPS[library])
    (trial,) = run({library: {"source": str(source)}}, PRODUCE | {"duration": "3s", "producer.linger.ms": 5})

    assert (trial.reason, "profiled" in trial.flags) == (None, True)
    text = folder.stacks(trial.files).read_text()
    stacks = parse_folded(text)
    assert {"the library", "the harness"} & {purpose_of(stack[1:]) for stack in stacks}
    assert str(tmp_path.home()) not in text
    if library in USUAL_STEPS:
        planted = sum(count for stack, count in stacks.items() if PLANTED in function_of(stack))
        assert planted > stacks.total() / 10
    if library == "java":
        assert "internals.Sender.run" in text


@pytest.mark.tools
def test_a_harness_that_loads_another_build_is_invalid(run, tmp_path, monkeypatch):
    def of_another_source(library, version, build, source):
        return Harness(library, version, build, source.model_copy(update={"sha256": "f" * 64}))

    monkeypatch.setattr("fairlane.trials.run_context.Harness", of_another_source)
    (trial,) = run({"java": {"source": str(copy_of("java", tmp_path))}}, PRODUCE)
    assert (trial.status, "did not load the library" in trial.reason) == ("invalid", True)


@pytest.mark.tools
def test_a_source_that_does_not_build_exits_3_with_its_error(tmp_path):
    source = copy_of("franz-go", tmp_path)
    plant("franz-go", source, "undeclared")
    study = write_study(tmp_path, [f"franz-go@./{source.name}"], [PRODUCE])
    assert "undefined: undeclared" in fairlane("build", study, expect=Exit.HOST_UNFIT).stderr


@pytest.mark.parametrize("library", needs.libraries(basic=(), ci=["kafkajs"]))
def test_its_releases_can_be_listed(process_broker, tmp_path, library):
    needs.compiler_of(library)
    described = load_library(library)
    listed = list_releases(process_broker.run_context.runtime, described, tmp_path)
    assert any(is_from(each, described.oldest_version) and each[0].isdigit() for each in listed)
