"""The known bounds of packages, for `tfgpu setup` and `tfgpu doctor`."""

import dataclasses
from pathlib import Path

from tfgpu.files import output
from tfgpu.files.yaml_tree import Problems
from tfgpu.model import bounds


def files(matrix: Path, problems: Problems) -> dict[str, str]:
    """Return the generated files, by their path in the tap."""
    table = dataclasses.asdict(bounds.load(matrix, problems))
    for removal in table["removed"]:
        del removal["where"]
    return {"lib/data/bounds.json": output.json_file(table)}
