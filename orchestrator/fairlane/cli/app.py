"""The table of commands."""

import typer

app = typer.Typer(
    name="fairlane",
    help="Which Kafka client, with which settings, and why: fair benchmarks on a real broker.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _root() -> None:
    pass
