"""Each stack as the Python package tfgpu-stack. All is decided here: `brew tfgpu export` and a keg only copy."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement

from tfgpu.errors import TfgpuError
from tfgpu.files import assets, output, tap, templating
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging.plan import title
from tfgpu.judging.verdicts import Row, Table
from tfgpu.model import matrix as matrices
from tfgpu.model import pythons
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import Lock
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import Stack, Supplier, System

HEADING = "Written by `tfgpu export`. To change the stack, export again."
DESCRIPTION = "tfgpu_stack/stack.json"
# What both `export` commands say.
SENTENCES = {
    "done": "Wrote {title}, for Python {pythons}. Add it to your project with one of:\n"
    "  uv add {folder}\n  pip install {folder}\n  poetry add {folder}\n"
    "Poetry solves for every Python that a project allows. If it objects, keep requires-python to those above.",
    "refused": "{title} cannot be a Python package: {cause}. Install it, and make an environment from the keg:\n"
    "  {install}\n  brew tfgpu venv .venv --formula {formula}",
    "taken": "{folder} holds something else, and was left alone. Name a new folder, such as tfgpu-stack.",
    "unwritable": "{folder} cannot be written ({cause}). Mend that, or name another folder.",
    "no_folder": "The folder's name is empty. Name one, such as tfgpu-stack.",
    "no_python": "libtensorflow is a C library, and has no Python package. Export tensorflow-gpu.",
}
_FORMAT = 1
_GITIGNORE = "# Many projects ignore *.pth, for PyTorch's checkpoints, or *.json.\n!*\n__pycache__/\n"


@dataclass(frozen=True)
class StackPackage:
    """`files` is what the package has besides the code. A stack with a `refusal` has only its description.

    `constraints` keep TensorFlow working in a venv. `refusal` is why the stack cannot be exported.
    """

    pythons: list[str]
    constraints: list[str]
    files: dict[str, str]
    refusal: str | None


def files(folder: Path, matrix: Matrix, table: Table, problems: Problems) -> dict[str, str]:
    """The generated files, by their path in the tap."""
    stacks = {name: dataclasses.asdict(each) for name, each in load(folder, matrix, table, problems).items()}
    data = {"heading": HEADING, "sentences": SENTENCES, "stacks": stacks}
    return {"lib/data/packages.json": output.json_file(data, levels=3)}


def load(folder: Path, matrix: Matrix, table: Table, problems: Problems) -> Mapping[str, StackPackage]:
    known = pythons.load(folder, problems)
    locks = matrices.load_locks(folder, matrix, Problems())  # The table's maker has reported on them.
    return {row.id: _package(matrix, row, locks[Name(row.id)], known) for row in table.stacks}


def code() -> dict[str, bytes]:
    """The start-up code and the probes, by their path in site-packages."""
    home = assets.ROOT / "lib/python"
    paths = [home / "tfgpu_stack.pth", *home.glob("tfgpu_stack/**/*.py")]
    return {path.relative_to(home).as_posix(): path.read_bytes() for path in sorted(paths)}


def export(package: StackPackage, folder: Path) -> None:
    """Writes the whole package into a new folder, or over an earlier export. Other files in it stay."""
    contents = code() | {name: text.encode() for name, text in package.files.items()}
    project = folder / "pyproject.toml"
    try:
        free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
        if not (free or (project.is_file() and HEADING.encode() in project.read_bytes())):
            raise TfgpuError(SENTENCES["taken"].format(folder=folder))
        old = {path.relative_to(folder).as_posix() for path in folder.glob("tfgpu_stack/**/*.py")}
        changed = tap.changes(folder, contents).write
    except OSError as error:
        raise TfgpuError(SENTENCES["unwritable"].format(folder=folder, cause=error.strerror)) from error
    tap.apply(folder, tap.Changes(changed, tuple(sorted(old - set(contents)))))


def description(matrix: Matrix, name: Name, lock: Lock, stack_title: str = "") -> str:
    """The file DESCRIPTION, which lib/python/tfgpu_stack/stack.py reads."""
    stack = matrix.stacks[name]
    record = {
        "format": _FORMAT,
        "id": name,
        "title": stack_title or name,
        "package": matrix.tensorflow[stack.tensorflow].package,
        "tensorflow": str(stack.tensorflow),
        "cuda": str(stack.cuda),
        "cudnn": lock.cudnn.series if lock.cudnn else str(stack.cudnn),
        "libraries": lock.libraries,
        "nvidia": _nvidia(lock),
    }
    return output.json_lines(record, levels=1)


def _package(matrix: Matrix, row: Row, lock: Lock, known: pythons.Pythons) -> StackPackage:
    stack = matrix.stacks[Name(row.id)]
    versions = [str(each) for each in known.of(stack)]
    nvidia = _nvidia(lock)
    pin = [] if stack.recipe else [f"{matrix.tensorflow[stack.tensorflow].package}=={stack.tensorflow}"]
    constraints = [*pin, *(str(spec) for spec in stack.pip if Requirement(spec).name not in nvidia)]
    texts = {DESCRIPTION: description(matrix, Name(row.id), lock, title(row))}
    cause = _why_no_package(stack)
    if not cause:
        texts[".gitignore"] = _GITIGNORE
        texts["pyproject.toml"] = templating.fill(
            "stack-package.toml.j2",
            heading=HEADING,
            version=f"{row.tensorflow}.{row.revision}+cuda{row.cuda}",
            title=title(row),
            pythons=versions,
            # The marker lets a colleague on a Mac sync the same project.
            requirements=constraints + [f"{name}=={pin}; sys_platform == 'linux'" for name, pin in nvidia.items()],
        )
    return StackPackage(versions, constraints, texts, cause)


def _nvidia(lock: Lock) -> dict[str, str]:
    return {str(each.name): str(each.version) for each in lock.pip if each.name.startswith("nvidia-")}


def _why_no_package(stack: Stack) -> str | None:
    if stack.recipe:
        return "it is compiled on the machine that installs it"
    if stack.libraries is not Supplier.PIP or stack.system is not System.LINUX:
        return f"the Python index has no CUDA {stack.cuda}"
    return None
