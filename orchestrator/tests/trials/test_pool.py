import gzip
import hashlib
from collections import Counter

import pytest

from fairlane.common.errors import InputError
from fairlane.common.sizes import MIB
from fairlane.model.workload import Keys, Payload
from fairlane.trials.pool import make_pool, splitmix64


def test_the_generator_is_splitmix64():
    state, expected = 42, []
    for _ in range(5):
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        mixed = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB % 2**64
        expected.append(mixed ^ mixed >> 31)
    assert splitmix64(2).tolist() + splitmix64(3, start=2).tolist() == expected


@pytest.mark.parametrize("size", [100, 1024, 10240, 4 * MIB])
def test_a_pool_has_a_prime_count_of_different_payloads_and_16_mib(size):
    pool = make_pool(Payload(size=size), None)
    assert {len(value) for value in pool.values} == {size}
    assert len(set(pool.values)) == len(pool)
    assert len(pool) * size >= 16 * MIB
    assert all(len(pool) % divisor for divisor in range(2, len(pool)))


def test_text_shrinks_like_text_and_random_bytes_do_not():
    def shrinkage(source):
        batch = b"".join(make_pool(Payload(source=source), None).values[:64])
        return len(batch) / len(gzip.compress(batch))

    assert 4 < shrinkage("text") < 6.5
    assert shrinkage("random") < 1


def test_the_hash_is_that_of_the_file(tmp_path):
    pool = make_pool(Payload(), Keys(count=10))
    assert hashlib.sha256(pool.save(tmp_path).read_bytes()).hexdigest() == pool.sha256


def test_keys_follow_their_distribution():
    uniform = Counter(make_pool(Payload(), Keys(count=10_000)).keys)
    assert len(uniform) == 10_000
    assert max(uniform.values()) - min(uniform.values()) <= 1
    (_, first), (_, second) = Counter(
        make_pool(Payload(), Keys(count=100, distribution="zipf")).keys
    ).most_common(2)
    assert first / second == pytest.approx(2, rel=0.01)


def test_a_file_is_sent_byte_for_byte_unless_it_changed(tmp_path):
    path, content = tmp_path / "samples", b'\xef\xbb\xbf{"a": 1} \r\n\n\xff\x00\x0b'
    path.write_bytes(content)
    payload = Payload(source="file", file=str(path), file_sha256=hashlib.sha256(content).hexdigest())
    assert make_pool(payload, None).values == [b'{"a": 1} ', b"\xff\x00\x0b"]
    path.write_bytes(b"other")
    with pytest.raises(InputError, match="changed after the run began"):
        make_pool(payload, Keys(count=1))
