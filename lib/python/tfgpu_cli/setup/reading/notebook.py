"""What the cells of a Jupyter notebook install."""

import json
import os
import re
from pathlib import Path

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import install_commands, limits
from tfgpu_cli.setup.reading.files import Location, ProjectFile, ProjectFiles
from tfgpu_cli.setup.reading.listing import Listing
from tfgpu_cli.setup.reading.requirements import logical_lines

# Google Colab's way to choose a TensorFlow.
_COLAB = re.compile(r"%tensorflow_version +(\d)\.x")
_SHELL_CELL = re.compile(r"\s*%%(bash|sh|shell)\b")
# To find a line again takes a search of the whole file.
_CHARACTERS_IN_A_STEP = 100_000
_COMMAND = re.compile(r"[!%]|pip3? +install ")


def find(files: ProjectFiles) -> list[Path]:
    """Returns the notebooks that speak for the project. Deeper ones are examples of their own."""
    paths = [*files.folder.glob("*.ipynb"), *files.folder.glob("[Nn]otebook*/*.ipynb")]
    return sorted(filter(os.path.isfile, paths))[: limits.FILES.most]


def read(file: ProjectFile, listing: Listing) -> None:
    if not (install_commands.is_in(file.text) or _COLAB.search(file.text)):
        return
    for source in _code_cells(file):
        is_shell = _SHELL_CELL.match(source)
        if not (install_commands.is_in(source) or _COLAB.search(source)):
            continue
        lines = source.splitlines()
        listing.files.budget.spend(limits.TOTAL_LINES, file.name, len(lines))
        for number, line in logical_lines(lines):
            if colab := _COLAB.match(line):
                line = f"!pip install tensorflow=={colab[1]}.*"
            if (is_shell or _COMMAND.match(line)) and install_commands.is_in(line):
                location = _location(file, lines[number - 1])
                listing.count_steps(location, len(file.text) // _CHARACTERS_IN_A_STEP)
                install_commands.add(line.lstrip("!% "), location, listing)
    install_commands.keep_last(listing)


def _code_cells(file: ProjectFile) -> list[str]:
    try:
        cells = json.loads(file.text).get("cells", [])
        sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, AttributeError, KeyError, TypeError) as error:
        location = file.at(getattr(error, "lineno", None))
        raise InputError(f"{location}: this is not a valid notebook.") from None
    return sources


def _location(file: ProjectFile, line: str) -> Location:
    """Returns the line of the JSON that has a cell's line."""
    offset = file.text.find(json.dumps(line.strip(), ensure_ascii=False)[1:-1])
    if offset < 0:
        return file.at(None)
    return file.at(file.text.count("\n", 0, offset) + 1)
