"""What a study may not exceed. docs/reference/study-file.md lists these."""

from fairlane.common.sizes import MIB

FILE_BYTES = 256 * 1024
VALUES = 20_000  # once aliases are expanded
TEXT_BYTES = 4 * MIB  # likewise
DEPTH = 16
NAME_LENGTH = 100
CLIENTS = 50
SCENARIOS = 2_000
ROUNDS = 1_000
TRIALS = 20_000
ROUND_TRIP_MS = 500
WORK_S = 0.5  # 500 such records stay within max.poll.interval.ms
HEADERS = 100
HEADER_BYTES = 8 * 1024
NODES = 9
MESSAGE_BYTES = 16 * MIB
PAYLOAD_FILE_BYTES = 64 * MIB
POOL_BYTES = 128 * MIB
POOL_ENTRIES = 1_000_000
TOPICS = 1_000
PARTITIONS = 10_000  # over all topics
INSTANCES = 1_000
MEMBER_PROCESSES = 16  # under faults, or in pods
LONGEST_S = 24 * 3600
RATE = 1e9
# On an existing cluster, cold windows included. One further window may follow it.
LONGEST_AUTO_WARMUP_S = 180
