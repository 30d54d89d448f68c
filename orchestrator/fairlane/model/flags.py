"""Doubts that travel with a figure."""

FLAGS: dict[str, str] = {
    "cold": "A JIT compiler of the client or the broker was still at work, so the figure may be too poor.",
    "drifting": "The rate rose or fell by over a fifth in the course of the window.",
    "short-window": "The window was under 2 s or held under 1,000 messages, too little to rely on.",
    "rate-not-reached": "The producer or the consumer fell behind the asked rate by over 1%.",
    "evicted": "A consumer was put out of its group, as when a poll's work outlasts max.poll.interval.ms.",
    "busy-when-idle": "A timer or a loop of the client ran while it was idle, so it could not take turns.",
    "not-converged": "The capacity search did not narrow the highest rate down to 5%.",
    "harness-bound": "The rate was over a fifth of what the harness reaches with a client that does nothing.",
    "noisy-host": "Something outside the trial took time from it: steal, swap, a pause or foreign load.",
    "guarantees-differ": "The clients differ in acks, idempotence, codec, isolation, CRC checks or commits.",
    "unhashed": "A stock tool that makes its own calls: its bytes are not proven to be the pool's.",
    "profiled": "A profiler ran in this trial, so it enters no verdict.",
    # Only runs of 0.1.0 hold these two.
    "broker-bound": "The broker had no time to spare, so a faster client could not have shown it.",
    "shared-cpus": "Processes that should run apart shared a CPU, because the host has too few.",
}
