"""A migration sheet as text. All but its settings are comments, so it can be saved as a settings file."""

from collections.abc import Iterator, Mapping

from fairlane.model.study import RoleSheet, Sheet, Shift

_SIDES = {"produce": "Producer", "consume": "Consumer"}


def sheet_lines(sheet: Sheet) -> list[str]:
    lines = [f"# {sheet.file}, from {sheet.source} to {sheet.target}. Times are in milliseconds."]
    lines += (f"# {note}" for note in sheet.notes)
    for each in sheet.roles:
        lines += ["", *_role_lines(each)]
    if sheet.abilities:
        lines += ["", "# Features, codecs and logins:", *_table_lines(sheet, sheet.abilities)]
    if sheet.behaviours:
        lines += ["", "# Where they behaved differently in `fairlane clients table`:"]
        lines += _table_lines(sheet, sheet.behaviours)
    if sheet.left_out:
        lines += ["", "# Not translated:"]
        lines += (f"#   {names}: {reason}" for reason, names in sheet.left_out.items())
    return lines


def _role_lines(sheet: RoleSheet) -> Iterator[str]:
    yield f"# {_SIDES[sheet.role]}{'' if sheet.settings else ': nothing to set'}"
    yield from _assignments(sheet.settings)
    remarks = {
        "No equivalent": [f"{key}: {reason}" for key, reason in sheet.no_equivalent.items()],
        "Changes in silence": [_shift(each) for each in sheet.shifts],
        "Also": list(sheet.cautions),
    }
    for title, texts in remarks.items():
        if texts:
            yield f"# {title}:"
            yield from (f"#   {text}" for text in texts)


def _shift(shift: Shift) -> str:
    condition = f" {shift.only}" if shift.only else ""
    effect = ", so keys go to other partitions" if shift.setting == "partitioner" else ""
    text = f"{shift.setting}: {shift.before} becomes {shift.after}{condition}{effect}."
    if shift.keep is None:
        return text
    return f"{text} To keep it: {' '.join(_assignments(shift.keep)) or 'as above'}"


def _table_lines(sheet: Sheet, pairs: Mapping[str, tuple[str, str]]) -> Iterator[str]:
    rows = {"": (sheet.source, sheet.target), **pairs}
    name_width, before_width = max(map(len, rows)), max(len(before) for before, _ in rows.values())
    for name, (before, after) in rows.items():
        yield f"#   {name:{name_width}}  {before:{before_width}}  {after}"


def _assignments(settings: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in settings.items()]
