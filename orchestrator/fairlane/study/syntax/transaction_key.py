"""The keys under `transaction`."""

from fairlane.study.syntax import units, values
from fairlane.study.syntax.values import Reader

_MOST_RECORDS = 1_000_000
_MOST_ABORTED = 0.5
_LONGEST_TIMEOUT_S = 900  # that a broker allows by default

READERS: dict[str, Reader[object]] = {
    "transaction.records": values.count(1, _MOST_RECORDS),
    "transaction.every": values.seconds(0.001),
    "transaction.abort": values.bounded(units.parse_share, 0, _MOST_ABORTED, "{:.0%}".format),
    "transaction.timeout": values.bounded(units.parse_seconds, 2, _LONGEST_TIMEOUT_S, "{:g}s".format),
}
