"""`make bench`: every part, or those in ONLY=a,b, or with LIBRARY=name one harness. Exits 1 on a miss."""

import os
import sys
from importlib import import_module

PARTS = (
    "overhead",
    "sharp",
    "unbiased",
    "reuse",
    "sequential",
    "study",
    "demo",
    "warmup",
    "soak",
    "containers",
    "render",
    "harnesses",
    "previous",
    "copier",
    "pacing",
    "capacity",
    "sampling",
    "explain",
    "tune",
    "planted",
    "bisect",
    "action",
    "audit",
    "shards",
)


def main() -> int:
    if sys.argv[1:]:
        sys.exit(f"The benchmark takes no arguments. Set ONLY to some of {', '.join(PARTS)}.")
    usual = "harnesses" if os.environ.get("LIBRARY") else ",".join(PARTS)
    parts = (os.environ.get("ONLY") or usual).split(",")
    if unknown := [part for part in parts if part not in PARTS]:
        sys.exit(f"ONLY={unknown[0]} is no part of the benchmark. Choose from {', '.join(PARTS)}.")
    all_met = True
    for part in parts:
        print(f"\n{part}", flush=True)
        all_met &= all(list(import_module(f"bench.{part}").measure()))
    return 0 if all_met else 1


sys.exit(main())
