"""What goes into the image that a user pushes."""

import json
import subprocess
from pathlib import Path

import pytest

from fairlane.common.errors import InputError
from fairlane.common.files import PACKAGE, bundled
from fairlane.remote.study_files import product_files
from fairlane.runner.kubernetes import image, libraries
from fairlane.runtimes.secret_files import may_hold_secret
from fairlane.study import load_study
from studies import PRODUCE, faulty_client, write_study

PRIVATE_KEY = "-----BEGIN " + "PRIVATE KEY-----\n" + "A" * 64
SECRETS = {
    **dict.fromkeys([".env", ".env.local", "prod.env", ".ssh/config", "id_ed25519", ".npmrc"], "hunter2"),
    **dict.fromkeys(["tls/client.key", "client.JKS", "client.p12.bak", "kafka.keystore"], "hunter2"),
    "notes.txt": PRIVATE_KEY,
    "account.json": json.dumps({"private_key": PRIVATE_KEY}),
    "client.properties": "sasl.password = hunter2",
    "jaas.conf": 'KafkaClient { Plain required password="hunter2"; };',
}
SOURCES = {"main.py": "password = input()", "src/keys.py": "", "log.properties": "level=info"}


@pytest.fixture
def folder(tmp_path):
    library = Path(faulty_client(tmp_path, "none")["library"])
    for name, content in (SECRETS | SOURCES).items():
        (library / name).parent.mkdir(exist_ok=True)
        (library / name).write_text(content)
    (library / "sample.jsonl").write_text("".join(f'{{"customer": {number}}}\n' for number in range(5000)))
    write_study(
        library, {"mine": {"library": "."}}, [PRODUCE | {"payload": {"file": "sample.jsonl"}}], cpus="auto"
    )
    return library


def libraries_in(folder):
    study = str(folder / "study.yaml")
    return libraries.libraries_of(load_study(study), study, ())


def staged(folder, monkeypatch, say=print):
    def copy_package(stage):
        (stage / "code").mkdir(parents=True)
        for name in ("__init__.py", ".env"):
            (stage / "code" / name).touch()
        return stage / "code"

    monkeypatch.setattr(image, "copy_package", copy_package)
    image.fill_stage(stage := folder.with_name("stage"), libraries_in(folder), say)
    return stage


def test_an_image_gets_a_librarys_source_and_no_secret_study_or_sample(folder, monkeypatch):
    (folder / "settings").symlink_to(".env")
    key = ["openssl", "genpkey", "-algorithm", "ed25519"]
    store = ["openssl", "pkcs12", "-export", "-nocerts", "-passout", "pass:x", "-out", folder / "store.bin"]
    subprocess.run(store, input=subprocess.check_output(key), check=True)
    said = []
    stage = staged(folder, monkeypatch, said.append)
    assert {str(path.relative_to(stage)) for path in stage.rglob("*") if path.is_file()} == {
        "code/__init__.py",
        "libraries/sha256.json",
        *(f"libraries/faulty/{name}" for name in (*SOURCES, "library.yaml")),
    }
    assert {line.rpartition("/faulty/")[2] for line in said} >= set(SECRETS)


def test_none_of_fairlanes_own_files_is_taken_for_a_secret():
    checkout = bundled("docker").parent
    names = product_files(checkout, print)
    assert (PACKAGE / "__init__.py").relative_to(checkout) in names
    assert [name for name in names if may_hold_secret(checkout, name)] == []


@pytest.mark.parametrize("edited", ["main.py", "library.yaml"])
def test_a_pod_refuses_an_image_from_before_an_edit(folder, monkeypatch, edited):
    stage, before = staged(folder, monkeypatch), libraries_in(folder).sha256
    for name in (".env", "study.yaml"):
        (folder / name).write_text((folder / name).read_text() + "\n")
    assert libraries_in(folder).sha256 == before
    (folder / edited).write_text((folder / edited).read_text() + "\n")
    after = libraries_in(folder).sha256

    monkeypatch.setattr(libraries, "HASHES", stage / "libraries/sha256.json")
    libraries.check_image(before)
    with pytest.raises(InputError, match="another source of faulty"):
        libraries.check_image(after)
