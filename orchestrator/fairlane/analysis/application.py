"""How much of a trial the application's own way of working accounts for."""

from fairlane.model.trial import PERCENTILES, Trial


def work_share(trial: Trial) -> float:
    """Of the consumers' time. CPU work can take no more than their CPUs have."""
    workload, cpus = trial.workload, trial.cpu_sets.get("client")
    at_once = workload.readers * workload.fan_out
    if workload.work.cpu_ns and cpus:
        at_once = min(at_once, cpus.cpus)
    return trial.figures.get("msgs_per_s", 0) * workload.fan_out * workload.work.seconds / at_once


def outstanding_share(trial: Trial) -> float:
    """Of the unacknowledged records that the application allows, by Little's law."""
    most = trial.entry.outstanding_in(trial.workload)
    if most == 1:  # so slow that a window may hold no timed record
        return 1.0
    if not most or "ack" not in trial.percentiles_ms:
        return 0.0
    median_s = trial.percentiles_ms["ack"][PERCENTILES.index(50)] / 1000
    return trial.figures.get("msgs_per_s", 0) * median_s / trial.workload.instances / most
