"""Makes the environment for `brew tfgpu venv`, or brings it up to date. The keg's Python runs this, from the tap.

The one argument is JSON: the environment's `folder`, the `constraints` for pip, and the `mark` to leave in it.
"""

import configparser
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, Dict, List

from tfgpu_stack import packages

from . import sharing


def make(folder: str, constraints: List[str], mark: Dict[str, Any]) -> None:
    venv, keg_site = Path(folder), packages.keg_site(mark["keg"])
    venv.mkdir(parents=True, exist_ok=True)
    # First without pins, so that an environment left half-made is known as one of ours and as out of date.
    write(venv / "tfgpu-venv.json", json.dumps({**mark, "pins": {}}))
    sharing.unshare(venv)
    names = list(packages.in_folder(keg_site))
    if mark["interpreter"]:
        names = [name for name in names if name.startswith("nvidia-")]  # The same for every Python.
    create(venv, mark, with_pip="pip" not in names)
    site = venv / f"lib/python{mark['python']}/site-packages"
    own = packages.in_folder(str(site))
    sharing.share(venv, site, Path(keg_site), [name for name in names if name not in own])
    put_on_path(venv, site)
    constrain_pip(venv, constraints)
    write(venv / "tfgpu-venv.json", json.dumps({**mark, "pins": packages.pins(keg_site)}, indent=2))


def create(venv: Path, mark: Dict[str, Any], with_pip: bool) -> None:
    for link in [*venv.glob("bin/python"), *venv.glob("bin/python3"), *venv.glob("bin/python3.*")]:
        link.unlink()
    python = mark["interpreter"] or os.path.join(mark["keg"], "libexec/bin/python")
    command = [python, "-I", "-B", "-m", "venv", *([] if with_pip else ["--without-pip"]), str(venv)]
    subprocess.run(command, stdout=sys.stderr, check=True)
    if not mark["interpreter"]:
        # Python resolves Homebrew's opt link and writes the Cellar's path, which the next revision removes.
        settings = packages.text(str(venv / "pyvenv.cfg"))
        write(venv / "pyvenv.cfg", settings.replace(os.path.realpath(mark["keg"]), mark["keg"]).rstrip())
        for name, target in (("python", python), ("python3", "python"), (f"python{mark['python']}", "python")):
            if os.path.lexists(venv / "bin" / name):
                (venv / "bin" / name).unlink()
            (venv / "bin" / name).symlink_to(target)


def put_on_path(venv: Path, site: Path) -> None:
    """No RECORD names these files, so `uv sync` leaves them. Editors and type checkers read the first line."""
    shared = sharing.shared_folder(venv)
    (shared / "tfgpu_venv").mkdir(parents=True)
    shutil.copyfile(Path(__file__).with_name("__init__.py"), shared / "tfgpu_venv/__init__.py")
    write(site / "00-tfgpu.pth", f"{os.path.relpath(shared, site)}\nimport tfgpu_venv; tfgpu_venv.share()")


def constrain_pip(venv: Path, constraints: List[str]) -> None:
    """pip upgrades a package even where that breaks another. It splits this setting at spaces, hence the URL."""
    write(venv / "tfgpu-constraints.txt", "\n".join(constraints))
    settings = configparser.RawConfigParser()
    settings.read(str(venv / "pip.conf"), encoding="utf-8")
    settings.read_dict({"install": {"constraint": (venv / "tfgpu-constraints.txt").as_uri()}})
    with open(venv / "pip.conf", "w", encoding="utf-8") as file:
        settings.write(file)


def write(path: Path, text: str) -> None:
    path.write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    try:
        make(**json.loads(sys.argv[1]))
    except (OSError, subprocess.CalledProcessError, configparser.Error) as error:
        sys.exit(str(error))
