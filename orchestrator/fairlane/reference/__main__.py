"""`make reference`: writes docs/reference.md and docs/schemas/."""

from fairlane.model.paths import bundled
from fairlane.reference.page import reference_files

for name, text in reference_files().items():
    (bundled("docs") / name).parent.mkdir(exist_ok=True)
    (bundled("docs") / name).write_text(text)
