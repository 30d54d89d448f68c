"""Copies of libraries' releases, as a maintainer has them, with a slowdown that can be planted."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from fairlane.clients import load_library
from fairlane.common.files import bundled
from fairlane.runtimes import open_runtime
from fairlane.runtimes.builds import ensure_build, library_recipe
from fairlane.runtimes.toolchains import node
from shared_broker import new_run_id

PLANTED = "planted_slowdown"


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return _output(["git", *identity, *arguments], folder).strip()


def commit(folder, message):
    if not (folder / ".git").exists():
        git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def copy_of(name, folder):
    """A folder where the release holds its source, and else its built package."""
    library, target = load_library(name), folder / f"my-{name}"
    version, package = library.default_version, library.build[2:3]
    (downloads := folder / f"downloads-{name}").mkdir()
    if library.toolchain == "java":
        build = ensure_build(
            open_runtime("process", new_run_id(), print), library_recipe(library, version, {}), print
        )
        return Path(shutil.copy(next(build.path.glob("lib/kafka-clients-*.jar")), folder / "mine.jar"))
    if library.toolchain == "python":
        # Its source needs a librdkafka of the same version on the host.
        form = "--only-binary" if name == "confluent-kafka" else "--no-binary"
        _output(
            [sys.executable, "-m", "pip", "download", "--no-deps", form, name, f"{name}=={version}"],
            downloads,
        )
    elif library.toolchain == "node":
        _output(
            ["npm", "pack", "--silent", f"{package[0]}@{version}"],
            downloads,
            PATH=f"{node.folder()}:{os.environ['PATH']}",
        )
    elif library.toolchain == "go":
        found = _output(["go", "mod", "download", "-json", f"{package[0]}@v{version}"], downloads)
        return _writable_copy(json.loads(found)["Dir"], target)
    else:
        crates = json.loads(
            _output(["cargo", "metadata", "--locked", "--format-version=1"], bundled("harness-rust"))
        )
        folders = {each["name"]: Path(each["manifest_path"]).parent for each in crates["packages"]}
        return _writable_copy(
            folders["rdkafka-sys"] / "librdkafka" if name == "librdkafka" else folders["rdkafka"], target
        )
    (file,) = downloads.iterdir()
    if file.suffix == ".whl":
        return file
    with tarfile.open(file) as archive:
        archive.extractall(downloads / "unpacked", filter="data")
    return next((downloads / "unpacked").iterdir()).rename(target)


# By library: a file, where in it each produced record passes, and a function that counts to STEPS.
_PLANTS = {
    "kafka-python": (
        "kafka/producer/kafka.py",
        (r'(    def send\(self, .*?""".*?"""\n)', r"\1        planted_slowdown()\n"),
        "\n\ndef planted_slowdown():\n    for _ in range(STEPS):\n        pass\n",
    ),
    "franz-go": (
        "pkg/kgo/producer.go",
        (r"(func \(cl \*Client\) produce\([^{]*\{)", r"\1 planted_slowdown();"),
        "\nvar spent uint64\n\n//go:noinline\n"
        "func planted_slowdown() { for range STEPS { spent = spent*31 + 7 } }\n",
    ),
    "kafkajs": (
        "src/protocol/recordBatch/record/v0/index.js",
        (r"(\}\) => \{)", r"\1 planted_slowdown();"),
        # JavaScript has no noinline, but V8 inlines no function that is this long.
        "\nvar spent = 1\nfunction planted_slowdown() { for (let i = 0; i < STEPS; i += 40) {"
        + "spent = (spent * 31 + i) % 1009;" * 40
        + "} }\n",
    ),
    "librdkafka": (
        "src/rdkafka_msg.c",
        (
            r"(rd_kafka_msg_t \*rd_kafka_msg_new0\([^{;]*\{)",
            r"\1 void planted_slowdown(void); planted_slowdown();",
        ),
        "\n__attribute__((noinline)) void planted_slowdown(void) "
        "{ for (volatile int i = 0; i < STEPS; i++); }\n",
    ),
}


# The steps that cost each one 14% to 21% of its throughput.
USUAL_STEPS = {"kafka-python": 450, "franz-go": 120, "kafkajs": 800, "librdkafka": 120}
A_TENTH_OF_KAFKA_PYTHON = 310  # or a little less


def plant(name, checkout, steps=None):
    steps = steps or USUAL_STEPS[name]
    place, (before, after), function = _PLANTS[name]
    text, found = re.subn(before, after, (checkout / place).read_text(), count=1, flags=re.DOTALL)
    assert found, f"{place} has changed"
    (checkout / place).write_text(text + function.replace("STEPS", str(steps)))


def as_pull_request(name, checkout, folder, steps=None, **inputs):
    """Runs the Action's steps on a shallow clone with a slowdown. Gives the exit code and the summary."""
    base = commit(checkout, "Base")
    plant(name, checkout, steps)
    commit(checkout, "Change")
    git(folder, "clone", "--quiet", "--depth=1", checkout.as_uri(), "pull request")
    summary = folder / "summary.md"
    of_github = {"RUNNER_TEMP": str(folder), "GITHUB_STEP_SUMMARY": str(summary)}
    env = os.environ | of_github | {"LIBRARY": name, "BASE": base} | inputs
    script = ["sh", bundled("scripts") / "pull-request.sh"]
    subprocess.run([*script, "build"], cwd=folder / "pull request", env=env, check=True)
    return subprocess.run(
        [*script, "compare"], cwd=folder / "pull request", env=env
    ).returncode, summary.read_text()


def _writable_copy(source, target):
    shutil.copytree(source, target)
    _output(["chmod", "-R", "u+w", target], target)
    return target


def _output(command, folder, **env):
    return subprocess.run(
        command, cwd=folder, env=os.environ | env, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
