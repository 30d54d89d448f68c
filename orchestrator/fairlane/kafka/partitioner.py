"""The partition that Java's client chooses for a key."""

_SEED = 0x9747B28C
_FACTOR = 0x5BD1E995
_BITS_32 = 0xFFFFFFFF


def partition_of(key: bytes, partitions: int) -> int:
    return (_murmur2(key) & 0x7FFFFFFF) % partitions


def _murmur2(data: bytes) -> int:
    """Austin Appleby's MurmurHash2, with Kafka's seed."""
    state, words_end = _SEED ^ len(data), len(data) - len(data) % 4
    for at in range(0, words_end, 4):
        word = int.from_bytes(data[at : at + 4], "little") * _FACTOR & _BITS_32
        state = (state * _FACTOR ^ (word ^ word >> 24) * _FACTOR) & _BITS_32
    if rest := data[words_end:]:
        state = (state ^ int.from_bytes(rest, "little")) * _FACTOR & _BITS_32
    state = (state ^ state >> 13) * _FACTOR & _BITS_32
    return state ^ state >> 15
