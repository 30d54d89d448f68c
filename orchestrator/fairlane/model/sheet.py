"""A migration sheet: a service's settings in another library's names, and what the move would change."""

from typing import Literal

from fairlane.model.base import Frozen


class Shift(Frozen):
    """A setting whose value in force is another after the move."""

    setting: str  # by Java's name
    before: str
    after: str
    # The settings that give `before` again. Empty if an earlier shift's do, and None if there are none.
    keep: dict[str, str] | None = None
    only: str = ""  # under which of a library's APIs, such as "with a kafkaJS block"


class RoleSheet(Frozen):
    role: Literal["produce", "consume"]
    settings: dict[str, str] = {}  # in the new library's names
    no_equivalent: dict[str, str] = {}  # a key of the file, with the reason
    shifts: tuple[Shift, ...] = ()
    cautions: tuple[str, ...] = ()


class Sheet(Frozen):
    file: str  # its name
    source: str  # a library and its version
    target: str
    roles: tuple[RoleSheet, ...]
    notes: tuple[str, ...] = ()
    abilities: dict[str, tuple[str, str]] = {}  # whether the source has each, and the target
    left_out: dict[str, str] = {}  # a reason, with the keys that neither role has for it
