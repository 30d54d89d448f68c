"""`make reference`: writes the pages of docs/ that the code knows."""

from typer.main import get_command

from fairlane.cli.app import app
from fairlane.common.files import bundled
from fairlane.reference.behaviours import behaviours_page
from fairlane.reference.page import fields_page
from fairlane.reference.schemas import SCHEMAS, schema_text
from fairlane.reference.tables import commands_page, metrics_page


def reference_files() -> dict[str, str]:
    """By their paths under docs/."""
    pages = {
        "commands": commands_page(get_command(app)),
        "metrics": metrics_page(),
        "fields": fields_page(),
        "behaviours": behaviours_page(),
    }
    schemas = {f"schemas/{name}.json": schema_text(name) for name in SCHEMAS}
    return {f"reference/{name}.md": text for name, text in pages.items()} | schemas


if __name__ == "__main__":
    for name, text in reference_files().items():
        (bundled("docs") / name).write_text(text)
