import re

import pytest

from fairlane.clients import JVM_THREADS, builtin_libraries, load_library, thread_role
from fairlane.clients.translation import Request, translate
from fairlane.common.errors import InputError

MINIMAL = "name: mine\ndefault_version: 1\ntoolchain: python\nbuild: [true]\nrun: [python3, main.py]\n"


def load(folder, text):
    (folder / "library.yaml").write_text(text)
    return load_library(str(folder))


@pytest.mark.parametrize("name", builtin_libraries())
def test_a_built_in_library_has_its_scripts(name):
    library = load_library(name)
    scripts = [word for word in (*library.build, *library.run) if word.startswith("{source}/")]
    assert library.name == name
    sources = [re.sub(r"^dist/(.*)\.js$", r"src/\1.ts", each.removeprefix("{source}/")) for each in scripts]
    assert {(library.source / each).is_file() for each in sources} == {True}


def test_a_minimal_library_honours_no_setting(tmp_path):
    library = load(tmp_path, MINIMAL)
    assert (library.source, library.build, library.default_version) == (tmp_path.resolve(), ("true",), "1")
    assert translate(library, "1", Request("produce", {"acks": "1"})).obstacles


def test_a_library_can_reuse_a_shared_map(tmp_path):
    library = load(tmp_path, MINIMAL + "settings: librdkafka\nthreads: [librdkafka, {io-: network}]\n")
    assert translate(library, "1", Request("consume", {"fetch.max.wait.ms": "1"})).settings == {
        "fetch.wait.max.ms": "1"
    }
    assert [thread_role(library, name) for name in ("io-1", "rdk:broker1")] == ["network"] * 2


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "must be a map"),
        ("name: [", "not valid YAML"),
        (MINIMAL.replace("toolchain: python\n", ""), "toolchain: is missing"),
        (MINIMAL + "options:\n  a:\n    lest: 1", ":8: options.a.lest: unknown key"),
        (MINIMAL.replace("[true]", "make all"), ":4: build: must be a list"),
        (MINIMAL + "settings: {produce: {needs: [{wen: {}}]}}", "did you mean 'when'?"),
        (MINIMAL + "option: {}", "option: unknown key; did you mean 'options'?"),
        (MINIMAL + "options: {a: {defualt: 1}}", "options.a.defualt: unknown key; did you mean 'default'?"),
        (MINIMAL + "options: {a: {use: command}}", "put {a} in `run`"),
        (MINIMAL + "settings: rdkafka", "did you mean 'librdkafka'?"),
        (MINIMAL + "settings: {produce: {rules: {ack: {}}}}", "did you mean 'acks'?"),
        (MINIMAL + "settings: {produce: {rules: {acks: {too: x}}}}", "did you mean 'to'?"),
        (MINIMAL + "threads: {'(': gc}", "not a regular expression"),
        (MINIMAL + "source: absent", "is not a folder"),
    ],
)
def test_a_mistake_names_the_file_and_the_fix(tmp_path, text, said):
    with pytest.raises(InputError, match=rf"library\.yaml.*{re.escape(said)}"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("library", "role", "names"),
    [
        ("java", "jit", ["C1 CompilerThre", "C2 CompilerThre"]),
        (
            "java",
            "gc",
            ["GC Thread#0", "G1 Conc#0", "ZWorkerYoung#0", "ZDriverMajor", "Shenandoah GC T", "VM Thread"],
        ),
        ("java", "network", ["kafka-producer-", "kafka-coordinat", "consumer_backgr"]),
        ("java", "other", ["fl-ticker", "VM Periodic Tas"]),
        ("java", "application", ["java", "producer-0"]),
        ("confluent-kafka", "network", ["rdk:broker1", "rdk:broker-1", "rdk:main"]),
        ("rust-rdkafka", "application", ["producer pollin", "harness"]),
    ],
)
def test_thread_roles(library, role, names):
    assert {thread_role(load_library(library), name) for name in names} == {role}


def test_the_jvms_patterns_leave_a_brokers_own_threads_alone():
    assert [role for pattern, role in JVM_THREADS if re.match(pattern, "data-plane-kafk")] == []
