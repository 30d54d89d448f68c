"""The copy of a volume, through the reader's own code."""

import base64
import json
import random
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.common.errors import HostError
from fairlane.runner.kubernetes import transfer
from fairlane.runner.kubernetes.in_pod import reader


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Volume:
    def __init__(self, folder):
        self.there, self.here, self.chunks = folder / "volume", folder / "here", []
        self.spoil = lambda chunk: chunk
        self.write("1/manifest.json", b"{}")

    def write(self, name, content):
        (self.there / name).parent.mkdir(parents=True, exist_ok=True)
        (self.there / name).write_bytes(content)

    def fetch(self, is_final=True):
        def ask(request):
            chunk = reader.pack(self.there, json.loads(zlib.decompress(base64.b64decode(request))))
            self.chunks.append(chunk)
            return self.spoil(chunk.encode())

        self.chunks.clear()
        return transfer.Copy(self.here, ask).update(is_final=is_final)


@pytest.fixture
def volume(tmp_path):
    return Volume(tmp_path)


def test_every_file_arrives_in_chunks_that_fit_a_pods_log(volume):
    volume.write("1/logs/broker.log", random.Random(1).randbytes(11_000_000))
    volume.write("1/logs/0001-produce/profile.jfr", b"\0profile")
    volume.write("2/logs/empty.log", b"")
    volume.fetch()
    assert files_in(volume.here) == files_in(volume.there)
    assert max(map(len, volume.chunks)) < 10 * 2**20
    assert volume.here.stat().st_mode & 0o077 == 0
    assert (volume.fetch(), len(volume.chunks)) == ([], 1)

    volume.write("1/logs/broker.log", (volume.there / "1/logs/broker.log").read_bytes() + b"more")
    volume.fetch(is_final=False)
    assert files_in(volume.here) == files_in(volume.there)
    assert sum(map(len, volume.chunks)) < 2000


def test_half_a_record_waits_for_its_end(volume):
    volume.write("1/trials.jsonl", b'{"a": 1}\n{"b')
    volume.fetch()
    assert (volume.here / "1/trials.jsonl").read_bytes() == b'{"a": 1}\n'


def test_a_copy_of_the_right_size_and_other_content_is_fetched_again(volume):
    volume.write("1/series/a.json", b"right")
    volume.fetch()
    (volume.here / "1/series/a.json").write_bytes(b"wrong")
    assert "1/series/a.json" in volume.fetch()
    assert files_in(volume.here) == files_in(volume.there)


def test_a_file_that_changes_under_the_last_fetch_is_an_error(volume):
    volume.write("1/logs/run.log", b"one")
    volume.spoil = lambda chunk: volume.write("1/logs/run.log", b"two") or chunk
    with pytest.raises(HostError, match=r"run\.log differs from the file on the volume"):
        volume.fetch()


@pytest.mark.parametrize("cut", [slice(0), slice(-8), slice(40, None)])
def test_a_chunk_that_is_cut_gives_nothing(volume, cut):
    volume.spoil = lambda chunk: chunk[cut] if len(volume.chunks) == 2 else chunk
    with pytest.raises(HostError, match="cut short"):
        volume.fetch()
    assert not volume.here.exists()


NAMES = st.sampled_from(["1/manifest.json", "1/logs/a.log", "1/logs/b c/é.jfr", "2/series/a.json", "10/x"])


@given(st.lists(st.tuples(st.dictionaries(NAMES, st.binary(max_size=40)), st.booleans()), max_size=4))
def test_however_files_grew_shrank_or_changed_the_last_copy_is_whole(tmp_path_factory, changes):
    volume = Volume(tmp_path_factory.mktemp("copy"))
    with pytest.MonkeyPatch.context() as patch:
        for name, small in {"_MOST_LISTED": 2, "_MOST_WANTED": 2, "_MOST_BYTES": 0}.items():
            patch.setattr(transfer, name, small)
        patch.setattr(reader, "_CHUNK", 16)
        for files, is_final in [*changes, ({}, True)]:
            for name, content in files.items():
                volume.write(name, content)
            volume.fetch(is_final)
    assert files_in(volume.here) == files_in(volume.there)
