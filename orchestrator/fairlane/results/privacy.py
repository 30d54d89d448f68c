"""Which runs are for their owner alone, with all that is made from them."""

import stat

from fairlane.model.manifest import Manifest
from fairlane.results.folder import RunFolder
from fairlane.results.reading import read_manifest

NOT_OWNER = stat.S_IRWXG | stat.S_IRWXO


def has_private_inputs(manifest: Manifest) -> bool:
    """The reason of a failed trial quotes a library, which may quote a record or a cluster's address."""
    return any(each.workload.payload.file or each.broker.external for each in manifest.study.scenarios)


def is_private(folder: RunFolder) -> bool:
    """The study counts too, since git and CI artifacts do not keep a folder's mode."""
    return not folder.path.stat().st_mode & NOT_OWNER or has_private_inputs(read_manifest(folder))
