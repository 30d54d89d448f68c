"""What transactions and pipelines rule out."""

from math import ceil

from fairlane.model.kinds import kind_of
from fairlane.model.workload import Workload
from fairlane.study.expand.variants import Variant


def check_transactions(variant: Variant, workload: Workload) -> None:
    if kind_of(workload).has_output:
        _check_pipeline(variant, workload)
    if not (transaction := workload.transaction):
        return
    if workload.capacity_share:
        variant.blame(("rate",), "a share of capacity is measured without transactions; give a fixed rate")
    if (needed_s := 2 * workload.longest_transaction_s) > transaction.timeout_s:
        variant.blame(
            ("transaction.timeout", "transaction.every", "transaction.records"),
            f"a transaction could outlast its timeout of {transaction.timeout_s:g} s; make it smaller, "
            f"or set transaction.timeout: {ceil(needed_s)}s",
        )


def _check_pipeline(variant: Variant, workload: Workload) -> None:
    if workload.topics > 1:
        variant.blame(("topics",), "a pipeline has one input and one output; set it to 1")
    if workload.faults and not workload.rate:
        variant.blame(("faults",), "a pipeline under faults needs a rate; add one, like `rate: 1k`")
    if workload.capacity_share:
        variant.blame(("rate",), "a pipeline takes no share of capacity; give a fixed rate")
