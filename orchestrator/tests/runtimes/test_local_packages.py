"""A package from this host can be made again under one version, and is then built again."""

import pytest

from fairlane.runtimes import open_runtime
from fairlane.runtimes.builds import Recipe, ensure_build, local_packages
from kernel_files import write_files
from runtime_programs import PYTHON

WHEEL = "demo-1.2.3-py3-none-any.whl"


@pytest.mark.parametrize(
    ("variable", "value", "wheel"),
    [
        ("PIP_FIND_LINKS", "{}/dist", f"dist/{WHEEL}"),
        ("PIP_INDEX_URL", "file://{}/simple", f"simple/demo/{WHEEL}"),
        ("PIP_CONFIG_FILE", "{}/pip.conf", f"dist/{WHEEL}"),
    ],
)
def test_a_wheel_that_was_made_again_gets_a_new_build(tmp_path, monkeypatch, variable, value, wheel):
    monkeypatch.setenv("FAIRLANE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv(variable, value.format(tmp_path))
    write_files(tmp_path, {"harness/main.txt": "", "pip.conf": f"[install]\nfind-links = {tmp_path}/dist"})
    recipe = Recipe("demo", "1.2.3", PYTHON, tmp_path / "harness", ("cp", str(tmp_path / wheel), "copy"))

    def built_from(content):
        write_files(tmp_path, {wheel: content})
        return ensure_build(open_runtime("process", "local-packages", print), recipe, print)

    first, again, second = map(built_from, ("one", "one", "two"))
    assert (first == again, (second.path / "copy").read_text()) == (True, "two\n")


def test_only_a_jar_that_was_installed_here_counts(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    folder = tmp_path / ".m2/repository/org/apache/kafka/kafka-clients"
    write_files(folder, {"4.0.0/a.jar": "", "4.1.0/a.jar": "", "maven-metadata-local.xml": "<v>4.1.0</v>"})
    assert [len(local_packages("java", version)) for version in ("4.0.0", "4.1.0")] == [0, 1]
