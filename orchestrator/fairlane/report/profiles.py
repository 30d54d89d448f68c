"""What the page and the terminal say of a profile."""

from typing import get_args

from fairlane.analysis.profiles import FunctionRow, Profile
from fairlane.analysis.profiles.frames import Purpose
from fairlane.common.text import counted, format_figure

_LISTED = 8
_FEW_SAMPLES = 200


def microseconds(us: float, *, is_change: bool = False) -> str:
    sign = "-" if us < 0 else "+" if is_change else ""
    return f"{sign}{format_figure(abs(us))} µs"


def leading_rows(profile: Profile) -> list[FunctionRow]:
    return profile.rows[:_LISTED]


def purposes_in(profiles: list[Profile]) -> list[Purpose]:
    return [name for name in get_args(Purpose) if any(name in each.purposes for each in profiles)]


def sentence(profile: Profile) -> str:
    text = f"{profile.client} uses {microseconds(profile.total)} of CPU a message"
    if profile.base:
        text += f", and {profile.base_name} {microseconds(profile.base.total)}"
    first = profile.rows[0]
    if (change := first.change_us_per_message) is None:
        text += f". The most goes to {first.function}: {microseconds(first.cpu_us_per_message)}."
    else:
        text += f". The largest change is in {first.function}: {microseconds(change, is_change=True)}."
    doubt = ", too few to rely on" if profile.samples < _FEW_SAMPLES else ""
    return f"{text} That is from {counted(profile.samples, 'sample')}{doubt}."
