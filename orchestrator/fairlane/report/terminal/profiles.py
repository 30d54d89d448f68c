"""What `fairlane profile` prints."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from fairlane.analysis.profiles import Profile, largest_first
from fairlane.common.text import printable
from fairlane.report.export.tables import json_text
from fairlane.report.profiles import leading_rows, microseconds, purposes_in, sentence
from fairlane.report.terminal.plain import columns, prose, write_sections, write_text


def print_profiles(profiles: Sequence[Profile], *, as_json: bool) -> None:
    if as_json:
        rows = largest_first([row for profile in profiles for row in profile.rows])
        write_text(json_text([row._asdict() for row in rows]))
        return
    for scenario, found in groupby(profiles, lambda each: each.scenario):
        own = list(found)
        write_sections([_purposes(scenario, own), *map(_functions, own)])
        write_text("\n")


def _purposes(scenario: str, profiles: list[Profile]) -> list[str]:
    rows = [
        [
            name,
            *(
                microseconds(each.purposes[name]) if name in each.purposes else "not seen"
                for each in profiles
            ),
        ]
        for name in purposes_in(profiles)
    ]
    heading = ["", *(each.client for each in profiles)]
    return [*prose(f"{scenario}: CPU a message"), *columns([heading, *rows], range(1, len(heading)))]


def _functions(profile: Profile) -> Iterator[str]:
    yield from prose(sentence(profile))
    for row in leading_rows(profile):
        change = row.change_us_per_message
        figure = (
            microseconds(row.cpu_us_per_message) if change is None else microseconds(change, is_change=True)
        )
        yield printable(f"  {figure:>11}  {row.function}")
    yield printable(f"  Folded stacks: {profile.path}")
