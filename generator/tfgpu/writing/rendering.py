"""Everything that a tap's folder has to hold, as bytes in memory. Offline, and the same each time."""

from collections.abc import Iterator
from pathlib import Path

from tfgpu.errors import InputError
from tfgpu.files import assets
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import verdicts
from tfgpu.model import julia, pythons
from tfgpu.writing import bounds, casks, diagnoses, formulae, gpus, pages, releases, stack_packages

_HAND_WRITTEN = ("cmd", "lib")


def render(matrix_folder: Path, out: Path) -> dict[str, bytes]:
    problems = Problems()
    matrix, table = verdicts.load(matrix_folder, problems)
    texts = gpus.files(matrix_folder, problems, matrix.drivers) | diagnoses.files(
        matrix_folder, problems
    )
    texts |= casks.files(matrix_folder, matrix, problems) | bounds.files(matrix_folder, problems)
    texts |= stack_packages.files(matrix_folder, matrix, table, problems)
    texts |= releases.files(matrix_folder, matrix, table, problems)
    pythons.check(matrix_folder, matrix, problems)
    binding = julia.load(matrix_folder, problems)
    problems.raise_any()
    texts |= formulae.files(table, binding)
    texts["lib/data/verdicts.json"] = table.text()
    texts["docs/compatibility.md"] = pages.compatibility(matrix, table)
    try:
        files = dict(_companions(matrix_folder, out)) | {
            name: text.encode() for name, text in texts.items()
        }
        if (out / "README.md").is_file():
            readme = (out / "README.md").read_bytes().decode(errors="surrogateescape")
            files["README.md"] = pages.with_card_table(readme, table).encode(
                errors="surrogateescape"
            )
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from error
    return dict(sorted(files.items()))


def _companions(matrix_folder: Path, out: Path) -> Iterator[tuple[str, bytes]]:
    """A tap in another folder also needs the hand-written code, and the matrix for its locks."""
    sources = {"matrix": matrix_folder} | {name: assets.ROOT / name for name in _HAND_WRITTEN}
    # Another checkout of the project keeps its own code.
    names = ["matrix"] if (out / "generator/tfgpu").is_dir() else list(sources)
    for name in names:
        if sources[name].resolve() != (out / name).resolve():
            for path in sources[name].rglob("*"):
                inside = Path(name) / path.relative_to(sources[name])
                skipped = any(part.startswith((".", "__pycache__")) for part in inside.parts)
                if path.is_file() and not skipped and not inside.is_relative_to("lib/data"):
                    yield inside.as_posix(), path.read_bytes()
