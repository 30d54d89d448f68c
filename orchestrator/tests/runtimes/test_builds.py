import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import needs
from fairlane.clients.library import Library, OptionSpec
from fairlane.common.errors import HostError, InputError
from fairlane.model.manifest import BuildRecord
from fairlane.runtimes import progress
from fairlane.runtimes.base import Toolchain
from fairlane.runtimes.build_errors import build_error
from fairlane.runtimes.builds import Build, Recipe, ensure_build, library_recipe
from fairlane.runtimes.sources import source_sha256
from runtime_programs import PYTHON, eventually, sleepers, start_orchestrator


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "harness"
    folder.mkdir()
    (folder / "main.txt").write_text("one")
    return folder


def recipe_of(source, script, **changes):
    return replace(Recipe("demo", "1.2.3", PYTHON, source, ("sh", "-ec", script)), **changes)


def test_build_gets_its_folder_variables_and_a_writable_source(runtime, source):
    (source / "main.txt").chmod(0o444)
    script = """test "$PWD" = "$FAIRLANE_BUILD"; echo two >>"$FAIRLANE_SOURCE/main.txt"
        printf '{"demo": "%s %s"}' "$FAIRLANE_VERSION" "$FAIRLANE_OPTION_X" >versions.json"""
    build = ensure_build(runtime, recipe_of(source, script, env={"FAIRLANE_OPTION_X": "y"}), print)
    assert build.record.versions == {"demo": "1.2.3 y", **runtime.prepare(PYTHON).versions}
    assert build.record.versions["python"].startswith("CPython 3.")
    assert (build.record.image is not None) == (runtime.name == "docker")
    assert (build.source / "main.txt").read_text() == "onetwo\n"
    assert (source / "main.txt").read_text() == "one"


def test_concurrent_callers_build_once(runtime, source):
    said, recipe = [], recipe_of(source, "sleep 0.3; echo built >>count")
    with ThreadPoolExecutor(3) as pool:
        builds = list(pool.map(lambda _: ensure_build(runtime, recipe, said.append), range(3)))
    assert builds[0] == builds[1] == builds[2] == ensure_build(runtime, recipe, said.append)
    assert said.count("Building demo 1.2.3") == 1
    assert (builds[0].path / "count").read_text() == "built\n"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_interrupted_build_leaves_no_process_and_is_redone(runtime, run_id, source, cache, nap, ending):
    (cache / "slow").touch()
    script = f"echo attempt >>attempts; if [ -e ../../slow ]; then sleep {nap} & wait; fi"
    orchestrator = start_orchestrator(f"""
source = pathlib.Path({str(source)!r})
recipe = builds.Recipe("demo", "1.2.3", programs.PYTHON, source, ("sh", "-ec", {script!r}))
builds.ensure_build(open_runtime({runtime.name!r}, {run_id!r}, print), recipe, print)
""")
    eventually(lambda: sleepers(nap))
    [unfinished] = cache.glob("builds/*/attempts")
    orchestrator.send_signal(ending)
    orchestrator.wait()
    eventually(lambda: not sleepers(nap) and not list(cache.glob("scratch/*/host-settings*")))
    (cache / "slow").unlink()
    said = []
    assert ensure_build(runtime, recipe_of(source, script), said.append).path == unfinished.parent
    assert said == ["Building demo 1.2.3"]
    assert unfinished.read_text() == "attempt\n"


def test_failed_build_is_quoted_and_not_kept(runtime, source):
    for _ in range(2):
        with pytest.raises(
            HostError, match=r"(?s)demo 1.2.3 failed with exit code 4.*main.c:1: error: no.*\.log"
        ):
            ensure_build(
                runtime, recipe_of(source, "seq 50; echo 'main.c:1: error: no' >&2; seq 50; exit 4"), print
            )


@pytest.mark.parametrize(
    ("language", "programs", "script"),
    [
        ("python", [], 'python3 -m venv venv; venv/bin/pip install "confluent-kafka==$FAIRLANE_VERSION"'),
        (
            "java",
            ["javac"],
            """echo '<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId>
            <version>1</version><parent><groupId>org.apache</groupId><artifactId>apache</artifactId>
            <version>99.9.9</version></parent></project>' >pom.xml; mvn -B -U validate""",
        ),
    ],
    ids=["pip", "maven"],
)
def test_unknown_version_at_the_real_registry_is_the_users_mistake(
    runtime, source, language, programs, script
):
    for name in programs if runtime.name == "process" else ():
        needs.program(name)
    recipe = recipe_of(source, script, version="99.9.9", toolchain=Toolchain(language))
    with pytest.raises(InputError, match=r"Version 99\.9\.9 does not seem to exist"):
        ensure_build(runtime, recipe, print)


def test_key_follows_everything_that_changes_a_build(process, source, monkeypatch):
    def key(**changes):
        return ensure_build(process, recipe_of(source, "true", **changes), print).record.key

    keys = [key(), key(name="other"), key(version="../2"), key(env={"A": "1"}), key(command=("true",))]
    (source / "main.txt").rename(source / "renamed.txt")
    keys.append(key())
    (source / "renamed.txt").write_text("two")
    keys.append(key())
    newer = replace(process.prepare(PYTHON), versions={"python": "CPython 4"})
    monkeypatch.setattr(process, "prepare", lambda _: newer)
    keys.append(key())
    monkeypatch.setattr(process, "name", "docker")
    keys.append(key())
    assert len(set(keys)) == len(keys)


def test_source_hash_ignores_what_tools_and_runs_leave(source):
    before = source_sha256(source)
    for name in ("target/a.class", "src/__pycache__/a.pyc", ".git/HEAD", "results/run/trials.jsonl", "a.py~"):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text("x")
    assert source_sha256(source) == before
    (source / "results/__init__.py").touch()
    assert source_sha256(source) != before


def test_long_build_shows_its_latest_line(process, source, monkeypatch):
    monkeypatch.setattr(progress, "EVERY_S", 0.02)
    flag = source.parent / "seen"

    def say(text):
        if text.endswith("s: Compiling"):
            flag.touch()

    script = r"""printf '\033[1mCompiling\033[0m\n'
        for _ in $(seq 600); do [ ! -e "$F" ] || exit 0; sleep 0.1; done"""
    ensure_build(process, recipe_of(source, script, env={"F": str(flag)}), say)
    assert flag.exists()


def test_versions_file_must_hold_strings(process, source):
    with pytest.raises(HostError, match=r"versions\.json, which must be a JSON object of strings"):
        ensure_build(process, recipe_of(source, "echo [1] >versions.json"), print)


@pytest.mark.parametrize(
    ("output", "advice"),
    [
        (
            "WARNING: Retrying after NewConnectionError('https://me:hunter2@mirror.example/simple')\n"
            "ERROR: No matching distribution found for confluent-kafka==1.2.3",
            "A download failed",
        ),
        (
            "[ERROR] Could not transfer artifact a:b:1.2.3: PKIX path building failed",
            "certificate is not trusted",
        ),
        ("x.c:1:10: fatal error: zstd.h: No such file or directory", "libzstd-dev"),
        ("cp: error writing 'a': No space left on device", "The disk is full"),
        ("[ERROR] Could not find artifact some:plugin:jar:7.0", "some:plugin"),
    ],
)
def test_hosts_faults_are_not_blamed_on_the_version(tmp_path, output, advice):
    (tmp_path / "log").write_text(output)
    error = build_error("It failed.", tmp_path / "log", ["1.2.3"])
    assert isinstance(error, HostError)
    assert advice in str(error)
    assert "hunter2" not in str(error)


def test_fill_splices_lists_and_leaves_other_braces_alone():
    build = Build(Path("/b"), BuildRecord(name="n", version="1", key="k", source_sha256="s"), PYTHON)
    command = [
        "{source}/run.sh",
        "{build}",
        "{flags}",
        "{none}",
        "-Dp={profile}",
        "{text}",
        "${build} {x} {}",
    ]
    options = {"flags": ["-Xmx1g", "-Da=b c"], "none": [], "profile": False, "text": "{build}"}
    filled = ("/b/src/run.sh", "/b", "-Xmx1g", "-Da=b c", "-Dp=false", "{build}", "${build} {x} {}")
    assert build.fill(command, options) == filled


def test_only_build_and_toolchain_options_enter_a_recipe(source):
    specs = {
        "jdk": OptionSpec(None, "toolchain"),
        "librdkafka": OptionSpec("2.12.1", "build"),
        "poll_batch": OptionSpec(500, "job"),
    }
    library = Library("lib", "Lib", "1", "java", source, ("make",), ("run",), ("produce",), specs, ())
    default = Recipe(
        "lib", "2", Toolchain("java"), source, ("make",), {"FAIRLANE_OPTION_LIBRDKAFKA": "2.12.1"}
    )
    assert library_recipe(library, "2", {"poll_batch": 1}) == default
    assert library_recipe(library, "2", {"jdk": 21}) == replace(default, toolchain=Toolchain("java", "21"))
