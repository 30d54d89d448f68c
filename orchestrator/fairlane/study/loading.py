"""From a study's name or path to a Study."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from fairlane.clients.data_files import read_yaml
from fairlane.clients.spelling import quoted, suggest
from fairlane.common.errors import BadValueError, InputError, Place
from fairlane.connection.files import decode
from fairlane.model.cpus import CpuRequest, parse_cpus
from fairlane.model.manifest import LEAST_TRIALS
from fairlane.model.study import Study
from fairlane.study import limits
from fairlane.study.context import EVERY_SCENARIO, Context, NamedPath
from fairlane.study.expand.brokers import with_links
from fairlane.study.expand.claims import ClaimReader
from fairlane.study.expand.client_list import read_clients
from fairlane.study.expand.scenarios import read_scenarios
from fairlane.study.expand.selection import chosen_clients, chosen_scenarios
from fairlane.study.syntax import values
from fairlane.study.syntax.fitting import HostSize
from fairlane.study.syntax.gate import GateLimits, read_gate
from fairlane.study.syntax.mistakes import Mistakes
from fairlane.study.syntax.overrides import apply_override
from fairlane.study.syntax.tree import Node, Pairs, Scalar, is_null, parse
from fairlane.study.validate.caps import with_caps
from fairlane.study.validate.cautions import check_gate

TOP_KEYS = (
    *("version", "name", "description", "rounds", "clients", "broker"),
    *("cpus", "defaults", "scenarios", "claims", "gate"),
)
_FORMAT = "1"
_DEFAULT_ROUNDS = Study.model_fields["rounds"].default
_read_rounds = values.count(1, limits.ROUNDS)


def load_study(
    ref: str,
    *,
    overrides: Sequence[str] = (),
    clients: Sequence[str] = (),
    only: Sequence[str] = (),
    rounds: int | None = None,
    host: HostSize | None = None,
    named: list[NamedPath] | None = None,
    is_tuning: bool = False,
) -> Study:
    """`ref` is a path or a built-in name. Raises one InputError that lists every mistake.

    `named` gains each file that the study names, also when it has mistakes.
    """
    path, source = _locate(ref)
    context = Context(path.absolute().parent, host, named=[] if named is None else named, is_tuning=is_tuning)
    root = _read_tree(path, source, context.mistakes)
    for override in overrides:
        root = apply_override(root, override, context.mistakes)
    return read_study(root, _name_from(path), context, clients, only, rounds)


def read_study_text(text: str) -> Study:
    """For a study that is in no file yet, whatever the host. Raises StudyError."""
    context = Context(Path.cwd(), None)
    with context.mistakes.at(Place("study"), ""):
        root = values.pairs(parse(text, "study", context.mistakes), "`clients: [java]`")
        return read_study(root, "study", context)
    raise context.mistakes.error()


def read_study(
    root: Pairs,
    name: str,
    context: Context,
    clients: Sequence[str] = (),
    only: Sequence[str] = (),
    rounds: int | None = None,
) -> Study:
    mistakes = context.mistakes
    if version := root.get("version"):
        with mistakes.at(version.place, "version"):
            _check_format(mistakes, version)
    fields = values.Fields(root, TOP_KEYS, mistakes)
    declared = read_clients(fields.require("clients", _same, "[java, confluent-kafka]"), clients, context)
    fields.require("scenarios", _same, "[{name: mine, kind: produce}]")
    names = chosen_clients(declared, clients, mistakes)
    scenarios = read_scenarios(root, declared, names, context)
    chosen = chosen_scenarios(scenarios, only, names, mistakes)
    by_name = {spec.client.name: spec.client for spec in declared.specs}
    ids = {EVERY_SCENARIO, *(scenario.id for scenario in chosen)}
    gate = fields.read("gate", partial(read_gate, mistakes=mistakes)) or GateLimits()
    check_gate(gate.shares, root.get("gate"), scenarios, chosen, context)
    study = Study(
        name=fields.read("name", values.name) or name,
        description=fields.read("description", values.prose) or "",
        rounds=_rounds(fields, rounds, mistakes),
        cpus=fields.read("cpus", partial(_cpus, mistakes)),
        clients=tuple(by_name[each] for each in dict.fromkeys([*names, *by_name]) if each in by_name),
        scenarios=(),
        claims=fields.read("claims", ClaimReader(declared, scenarios, mistakes).read_all) or (),
        gate=gate.shares,
        absolute_gate=gate.absolute,
        notes=tuple(note for note, about in context.notes.items() if about & ids),
        sheets=declared.sheets,
    ).with_scenarios(with_links(chosen))
    _check_trial_count(study, root, mistakes)
    capped = with_caps(study.scenarios, LEAST_TRIALS if context.is_tuning else study.rounds, context)
    mistakes.raise_if_any()
    if not study.scenarios:
        raise InputError("--clients: none of these clients runs the chosen scenarios; choose others")
    return study.with_scenarios(capped)


def _locate(ref: str) -> tuple[Path, str]:
    """A file comes before a built-in study of the same name."""
    path, studies = Path(ref), builtin_studies()
    try:
        if path.exists() and not path.is_dir():
            return path, ref
    except (OSError, ValueError):
        pass
    if ref in studies:
        return studies[ref], studies[ref].name
    raise InputError(f"{quoted(ref)} is neither a study file nor a built-in study; {suggest(ref, studies)}")


def _read_tree(path: Path, source: str, mistakes: Mistakes) -> Pairs:
    with mistakes.at(Place(source), ""):
        try:
            with path.open("rb") as file:
                data = file.read(limits.FILE_BYTES + 1)
        except OSError as error:
            raise BadValueError(f"cannot be read: {error.strerror}") from None
        if len(data) > limits.FILE_BYTES:
            raise BadValueError(f"passes the limit of {limits.FILE_BYTES >> 10} KiB; use sweeps, or split it")
        root = parse(decode(data, source), source, mistakes)
        if is_null(root):
            raise BadValueError("is empty; `fairlane init` writes a study to start from", root.place)
        return values.pairs(root, "`clients: [java]`; `fairlane init` writes a study to start from")
    raise mistakes.error()


def _same(node: Node) -> Node:
    return node


def _name_from(path: Path) -> str:
    return "".join(char for char in path.stem if char.isprintable())[: limits.NAME_LENGTH] or "study"


def _check_format(mistakes: Mistakes, node: Node) -> None:
    """Another format's keys would be a page of mistakes that are none."""
    if (typed := values.text(node)) not in (_FORMAT, f"{_FORMAT}.0"):
        fix = "upgrade fairlane, or write `version: 1`; Kafka's version is broker.version"
        mistakes.add(node.place, "version", f"this release reads study format 1, not {quoted(typed)}; {fix}")
        if typed.isdigit():
            raise mistakes.error()


def _rounds(fields: values.Fields, asked: int | None, mistakes: Mistakes) -> int:
    rounds: int = fields.read("rounds", _read_rounds) or _DEFAULT_ROUNDS
    if asked is not None:
        with mistakes.at(Place("--rounds"), ""):
            rounds = _read_rounds(Scalar(Place("--rounds"), str(asked)))
    return rounds


def _cpus(mistakes: Mistakes, node: Node) -> CpuRequest | None:
    if values.is_word(node, "auto"):
        return None
    sets = values.pairs(node, '{broker: "0-3", client: "4-7"}, or auto')
    fields = values.Fields(sets, CpuRequest.model_fields, mistakes, "cpus.")
    broker, client = fields.require("broker", _cpu_set, '"0-3"'), fields.require("client", _cpu_set, '"4-7"')
    orchestrator = fields.read("orchestrator", _cpu_set)
    return CpuRequest(broker=broker, client=client, orchestrator=orchestrator) if broker and client else None


def _cpu_set(node: Node) -> frozenset[int]:
    try:
        return parse_cpus(",".join(values.list_of(values.text)(node)))
    except ValueError as error:
        raise BadValueError(str(error)) from None


def _check_trial_count(study: Study, root: Pairs, mistakes: Mistakes) -> None:
    if (trials := study.planned_trials) > limits.TRIALS:
        mistakes.add(
            (root.get("rounds") or root).place,
            "rounds",
            f"{study.rounds} rounds make {trials:,} trials, and the limit is {limits.TRIALS:,}; "
            "use fewer rounds, clients or swept values",
        )


_FOLDER = Path(__file__).resolve().parent.parent / "studies"
_STARTER = _FOLDER / "starter" / "study.yaml"


def builtin_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.yaml"))}


def builtin_study(name: str) -> Path:
    studies = builtin_studies()
    if name not in studies:
        raise InputError(f"there is no built-in study {quoted(name)}; {suggest(name, studies)}")
    return studies[name]


def descriptions() -> dict[str, str]:
    """The first line of each built-in study's description."""
    return {name: read_yaml(path)["description"].splitlines()[0] for name, path in builtin_studies().items()}


def write_starter(path: Path) -> None:
    try:
        with path.open("xb") as file:
            file.write(_STARTER.read_bytes())
    except FileExistsError:
        raise InputError(f"{path} already exists; move it away, or run this in another folder") from None
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; run this in another folder") from None
