"""Where the project is, where its environment goes, and whether it can go there."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from tfgpu_cli import text
from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_cli.setup.options import SetupOptions

DEFAULT_VENV = ".venv"
ELSEWHERE = "Name another folder with --venv."


@dataclass(frozen=True)
class Folders:
    """Both paths are absolute, and lead through no link."""

    project: Path
    venv: Path


def find(options: SetupOptions) -> Folders:
    """Returns the folders that the options name. A project's file may stand for its folder."""
    project = real_path(options.folder or ".")
    if project.is_file():
        if project.is_relative_to(Path.cwd()):
            project = Path.cwd()
        else:
            project = project.parent
    if not project.is_dir():
        raise InputError(
            f"There is no folder {options.folder}. Name the one that holds the project."
        )
    return Folders(project, real_path(options.venv or project / DEFAULT_VENV))


def named_files(options: SetupOptions, project: Path) -> list[Path]:
    """Returns the files to follow: those of --requirements, and one given in place of DIR."""
    files = []
    for name in options.requirements:
        if os.path.exists(name):
            files.append(Path(name).absolute())
        else:
            files.append(project / name)
    if options.folder and real_path(options.folder).is_file():
        files.append(real_path(options.folder))
    return files


def real_path(path: str | Path) -> Path:
    """Unlike Path.resolve, this gives an answer for a link that leads to itself."""
    return Path(os.path.realpath(os.path.expanduser(path)))


def require_replaceable(folders: Folders) -> None:
    """Raises unless a new environment can be renamed into the place of `folders.venv`."""
    venv = folders.venv
    if any(os.path.islink(path) for path in (venv, *venv.parents)):
        raise TfgpuError(f"{venv} is a link that leads back to itself. Remove it. {ELSEWHERE}")
    if _is_mount_point(venv):
        raise TfgpuError(
            f"{venv} is a mount point, which setup cannot replace. "
            f"Name a folder in it, as in --venv {venv / 'env'}."
        )
    if folders.project.is_relative_to(venv):
        raise TfgpuError(f"{venv} holds the project, and setup would replace it. {ELSEWHERE}")
    if Path.cwd().is_relative_to(venv):
        raise TfgpuError(
            f"{venv} holds the current folder, and setup would replace it. "
            "Run setup from outside it, or name another folder with --venv."
        )


def require_own_link(options: SetupOptions, folders: Folders, is_projects: bool) -> None:
    """Raises if the project's .venv is a link that may have come with the project.

    It would let a repository choose where setup writes. A link to an empty folder is followed,
    and so is one to an environment that `is_projects`: one that setup made for this project.
    """
    link = folders.project / DEFAULT_VENV
    if options.venv or folders.venv.is_relative_to(folders.project) or is_projects:
        return
    if folders.venv.is_dir() and not os.listdir(folders.venv):
        return
    raise TfgpuError(
        f"{link} is a link to {folders.venv}, outside the project. "
        "If the environment is meant to go there, say so with --venv."
    )


def _is_mount_point(folder: Path) -> bool:
    """os.path.ismount misses a bind mount from the same disk, which is what containers have."""
    escaped = re.sub(r"[ \t\n\\]", lambda match: f"\\{ord(match[0]):03o}", str(folder))
    mounts = text.read_if_any("/proc/self/mountinfo").splitlines()
    return any(mount.split(" ")[4] == escaped for mount in mounts)
