"""The names that each series has, for `tfgpu setup`."""

from pathlib import Path

from tfgpu.files import output
from tfgpu.model import names


def files(matrix: Path) -> dict[str, str]:
    """Return the generated files, by their path in the tap."""
    table = names.load(matrix)
    data = {
        "series": list(table.wheels),
        "modules": table.modules,
        "with_keras_2": table.with_keras_2,
    }
    return {"lib/data/names.json": output.json_file(data)}
