"""What `tfgpu export --matrix` needs of the generator. The command is in tfgpu_cli."""

import json
from collections.abc import Callable
from pathlib import Path

from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import verdicts
from tfgpu.writing import releases, stack_packages
from tfgpu_cli import reader
from tfgpu_cli.choice.table import Table
from tfgpu_cli.projects.package import Package


def from_matrix(folder: Path) -> tuple[Table, Callable[[str], Package]]:
    """Return the table and the packages that rendering would write to lib/data."""
    problems = Problems()
    matrix, table = verdicts.load(folder, problems)
    packages = stack_packages.load(folder, matrix, table, problems)
    problems.raise_any()
    searchable = Table(json.loads(table.text()), reader.current())
    searchable.releases = releases.reader(folder, matrix, table)
    return searchable, lambda name: Package(**vars(packages[name]))
