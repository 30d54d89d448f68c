import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.common.errors import BadValueError
from fairlane.study.syntax.units import parse_count, parse_rate, parse_seconds, parse_share, parse_size


@pytest.mark.parametrize(
    ("parse", "typed", "value"),
    [
        *((parse_size, typed, 16384) for typed in ("16384", "16KiB", "16K", "16 kib", "16Ki", "16_384 B")),
        (parse_size, "1kB", 1000),
        (parse_size, "1\xa0MB", 1_000_000),
        (parse_size, "1.5GiB", 3 * 2**29),
        (parse_seconds, "500ms", 0.5),
        (parse_seconds, "2m", 120),
        (parse_seconds, "0", 0),
        *((parse_rate, typed, 10_000) for typed in ("10000", "10k", "10K/s", "10_000", "10 000", "1e4")),
        (parse_count, "010", 10),
        (parse_share, "15 %", 0.15),
    ],
)
def test_spellings(parse, typed, value):
    assert parse(typed) == value


@pytest.mark.parametrize(
    ("parse", "typed"),
    [
        *(
            (parse_size, typed)
            for typed in ("", "1,024", "1.5", "KiB", "1 2", "nan", ".inf", "1e999", "9" * 5000)
        ),
        (parse_seconds, "10"),
        (parse_count, "1.5"),
        (parse_share, "15"),
    ],
    ids=range(12),
)
def test_what_is_unclear_is_refused(parse, typed):
    with pytest.raises(BadValueError):
        parse(typed)


@given(st.integers(0, 10**9), st.sampled_from([("B", 1), ("kB", 1000), ("KiB", 1024), ("GiB", 2**30)]))
def test_sizes_are_exact(count, unit):
    assert parse_size(f"{count:_} {unit[0].swapcase()}") == count * unit[1]
