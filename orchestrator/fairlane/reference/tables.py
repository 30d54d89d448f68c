"""The pages of the commands and of the metrics."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Any

from fairlane.model.metrics import JUDGED, METRICS
from fairlane.study.syntax.units import example_of

_HEAD = """# Commands

`make reference` writes this page from the code. `STUDY` is a file or a built-in name. `RUN` is a run's
folder, by default the newest under `results/`. Data goes to standard output, and progress to standard error.
After `make setup` the program is `.venv/bin/fairlane`, and `fairlane --version` names its release.

| Command | Does | Flags |
|---|---|---|"""
_TAIL = """
## Exit codes

| Code | Meaning |
|---|---|
| 0 | done |
| 1 | a trial failed or was invalid, or a preflight (`--detach`) or a conformance check failed |
| 2 | a mistake in the command or the study, or a damaged run. `ls` still lists the other runs |
| 3 | this host cannot do it, or an existing cluster does not let it |
| 4, 5 | the gate found a regression; it could not tell |
| 130 | interrupted |

## Environment

| Variable | Meaning |
|---|---|
| `FAIRLANE_CACHE` | where builds and downloads go. By default `~/.cache/fairlane` |
| `FAIRLANE_TMPFS` | a folder on a tmpfs for the broker's logs. By default `/dev/shm` |
| `FAIRLANE_LOCK_DIR` | where runs reserve their CPUs. By default `/tmp/fairlane-cpu-locks` |
| `FAIRLANE_POD_PATIENCE_S` | the seconds that a run on Kubernetes waits for a pod to start. By default 600 |
"""


def commands_page(program: Any) -> str:
    """`program` is the command group that Typer builds."""
    return "\n".join([_HEAD, *_rows(program, ""), _TAIL])


def _rows(group: Any, prefix: str) -> Iterator[str]:
    for name, command in group.commands.items():
        shown = [each for each in command.params if not getattr(each, "hidden", False)]
        arguments = [_argument(each) for each in shown if each.param_type_name == "argument"]
        flags = "<br>".join(_flag(each) for each in shown if each.param_type_name == "option")
        yield f"| `{' '.join([prefix + name, *arguments])}` | {' '.join(command.help.split())} | {flags} |"
        if hasattr(command, "commands"):
            yield from _rows(command, f"{prefix}{name} ")


def _argument(argument: Any) -> str:
    name: str = argument.metavar or argument.name.upper()
    return name if argument.required or name.startswith("[") else f"[{name}]"


def _flag(option: Any) -> str:
    choices = r"\|".join(type(option.default)) if isinstance(option.default, StrEnum) else ""
    value = "" if option.is_flag else f" {choices or option.metavar or option.name.upper()}"
    return f"`{max(option.opts, key=len)}{value}` {option.help or ''}".rstrip()


_METRICS_HEAD = """# Metrics

`make reference` writes this page from the code. These metrics get [verdicts](verdicts.md), and can be a
scenario's `goal`, in its `limit`, or in the `gate`. A gap within the margin is no win.
[Results](results.md#trials) defines them, and the other figures, which only describe a trial.

| Metric | Is | Unit | Better | Margin | A bound is written like |
|---|---|---|---|---|---|
"""


def metrics_page() -> str:
    return _METRICS_HEAD + "".join(
        f"| `{each.name}` | {each.label} | {each.unit} | {each.good}er | "
        f"{each.margin:.0%} | `{example_of(each)}` |\n"
        for each in (METRICS[name] for name in JUDGED)
    )
