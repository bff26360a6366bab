"""Everything that a tap's folder has to hold, as bytes. Offline, and the same each time."""

from pathlib import Path

from tfgpu.files import assets
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import verdicts
from tfgpu.model import julia, pythons
from tfgpu.writing import (
    bounds,
    casks,
    diagnoses,
    formulae,
    gpus,
    names,
    pages,
    releases,
    stack_packages,
)
from tfgpu_cli.errors import InputError

_HAND_WRITTEN = ("cmd", "lib")


def render(matrix_folder: Path, out: Path) -> dict[str, bytes]:
    """Return the files of a tap in the folder `out`, by their path in it."""
    problems = Problems()
    matrix, table = verdicts.load(matrix_folder, problems)
    texts = {
        **gpus.files(matrix_folder, problems, matrix.drivers),
        **diagnoses.files(matrix_folder, problems),
        **casks.files(matrix_folder, matrix, problems),
        **bounds.files(matrix_folder, problems),
        **names.files(matrix_folder),
        **stack_packages.files(matrix_folder, matrix, table, problems),
        **releases.files(matrix_folder, matrix, table, problems),
    }
    pythons.check(matrix_folder, matrix, problems)
    julia_binding = julia.load(matrix_folder, problems)
    problems.raise_any()

    texts |= formulae.files(table, julia_binding)
    texts["lib/data/verdicts.json"] = table.text()
    texts["docs/compatibility.md"] = pages.compatibility(matrix, table)
    try:
        files = _copied_files(matrix_folder, out)
        if (out / "README.md").is_file():
            files["README.md"] = _readme(out / "README.md", table)
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from error
    files |= {name: text.encode() for name, text in texts.items()}
    return dict(sorted(files.items()))


def _readme(path: Path, table: verdicts.Table) -> bytes:
    """Return the README with a current table. Its other bytes stay, even if they are not UTF-8."""
    readme = path.read_bytes().decode(errors="surrogateescape")
    return pages.with_card_table(readme, table).encode(errors="surrogateescape")


def _copied_files(matrix_folder: Path, out: Path) -> dict[str, bytes]:
    """Return what a tap in another folder also needs: the hand-written code, and the matrix."""
    sources = {"matrix": matrix_folder}
    is_checkout = (out / "generator/tfgpu").is_dir()
    if not is_checkout:  # Another checkout of the project keeps its own code.
        sources |= {name: assets.ROOT / name for name in _HAND_WRITTEN}

    files = {}
    for name, source in sources.items():
        if source.resolve() == (out / name).resolve():
            continue
        for path in source.rglob("*"):
            in_tap = Path(name) / path.relative_to(source)
            if path.is_file() and _is_copied(in_tap):
                files[in_tap.as_posix()] = path.read_bytes()
    return files


def _is_copied(in_tap: Path) -> bool:
    is_hidden = any(part.startswith((".", "__pycache__")) for part in in_tap.parts)
    return not is_hidden and not in_tap.is_relative_to("lib/data")
