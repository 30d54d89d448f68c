"""A scenario's values that follow the host, worked out. Each change is noted."""

from fairlane.common.sizes import format_size
from fairlane.study.context import Context
from fairlane.study.expand.variants import Variant
from fairlane.study.syntax.fitting import Fitted, Scaled


def fitted(variant: Variant, path: str, default: int, context: Context, storage: int | None = None) -> int:
    asked: int | Fitted = variant.get(path, default)
    if isinstance(asked, int):
        return asked
    memory = context.host.memory_bytes if context.host else None
    size = asked.within(storage if asked.whole == "storage" else memory)
    if size < asked.want:
        context.note(
            variant.id,
            f"{path} is {format_size(size)}, not {format_size(asked.want)}: "
            f"the study allows it {asked.share:.0%} of this host's {asked.whole}.",
        )
    return size


def per_core(variant: Variant, path: str, default: float, context: Context) -> float:
    asked: float | Scaled = variant.get(path, default)
    if not isinstance(asked, Scaled):
        return asked
    amount = asked.on(context.host)
    if context.host and amount < asked.want:
        context.note(
            variant.id,
            f"{path} is scaled to {amount:,.10g}, from {asked.want:,.10g}: the study allows "
            f"{asked.per_core:,.10g} a core, and the smaller CPU set here has {context.host.cores}.",
        )
    return amount
