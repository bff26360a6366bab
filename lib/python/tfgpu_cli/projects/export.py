"""The folder that `export` writes.

It holds the start-up code, and a pyproject.toml that asks for TensorFlow and its CUDA.
"""

import json
import os
from pathlib import Path
from typing import Any, Dict, List, Mapping

from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.projects import additions, package, patches, written
from tfgpu_cli.projects.package import DESCRIPTION, SENTENCES, Package
from tfgpu_cli.releases import Specifier
from tfgpu_keg import startup_code

HEADING = "Written by `tfgpu export`. To change the stack, export again."
# Colleagues on a Mac or on Arm can sync the same project.
_MARKER = "sys_platform == 'linux' and platform_machine == 'x86_64'"
_GITIGNORE = """\
# Many projects ignore *.pth, for PyTorch's checkpoints, or *.json.
!/tfgpu[_-]*
!/tfgpu_stack/**
__pycache__/
"""
_PROJECT = """\
# {heading}
[project]
name = "tfgpu-stack"
version = "{release}.{revision}+cuda{cuda}"
description = {title}
# TensorFlow has wheels for {pythons}. Poetry would make a ceiling here the whole project's.
requires-python = ">={oldest_python}"
{requirements}

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

# An editable install copies these too, so the .pth file always finds its package.
[tool.hatch.build.targets.wheel]
exclude = ["*"]
force-include = {{ "tfgpu_stack" = "tfgpu_stack", "tfgpu_stack.pth" = "tfgpu_stack.pth" }}

[tool.uv]
cache-keys = [{{ file = "pyproject.toml" }}, {{ file = "tfgpu_stack.pth" }}, \
{{ file = "tfgpu_stack/**/*.*" }}]
"""


def allowed_by(plan: Plan, stack: Package) -> patches.Allowed:
    """Returns the plan's whole series, or its one release if the request tells patches apart."""
    releases = plan.table.releases()
    if plan.is_other_patch or not _asks_for_whole_series(plan):
        return patches.one(stack, plan.stack.tensorflow, releases)
    return patches.series(stack, plan.request.capabilities, releases)


def describe(
    plan: Plan, stack: Package, allowed: patches.Allowed, cuda_extra: bool
) -> Dict[str, Any]:
    """Returns the content of the export's stack.json."""
    description = stack.description
    if plan.is_other_patch:
        description.update(
            tensorflow=plan.stack.tensorflow, title=plan.title, rehearsed=plan.stack.locked
        )
    request = plan.request
    return {
        **description,
        "constraints": allowed.bounds,
        **package.served_by(plan),
        "request": {
            "capabilities": list(request.capabilities),
            "driver": request.driver,
            "virtual": request.virtual,
            "tensorflow": request.release,
        },
        "cuda_extra": cuda_extra,
    }


def texts(
    description: Mapping[str, Any], allowed: patches.Allowed, revision: int
) -> Dict[str, str]:
    """Returns the package's files by their paths, all but its code."""
    project = _PROJECT.format(
        heading=HEADING,
        release=description["tensorflow"].partition(".post")[0],
        revision=revision,
        cuda=description["cuda"],
        title=json.dumps(description["title"]),
        pythons=", ".join(allowed.pythons),
        oldest_python=allowed.pythons[0],
        requirements=_requirements(description, allowed),
    )
    return {
        DESCRIPTION: package.description_text(description),
        ".gitignore": _GITIGNORE,
        "pyproject.toml": project,
    }


def write(contents: Mapping[str, str], folder: Path) -> None:
    """Writes the code and these files into a new folder, or over an earlier export."""
    files = {**startup_code.files(), **{name: text.encode() for name, text in contents.items()}}
    try:
        if not (written.is_free(folder) or _is_export(folder)):
            raise TfgpuError(SENTENCES["taken"].format(folder=folder))
        target = written.Folder(folder)
        if not target.recorded:
            target.claim_unrecorded(files)
        target.update(files, optional=[".gitignore"], merged=_with_additions(target, files))
    except OSError as error:
        message = SENTENCES["unwritable"].format(folder=folder, cause=error.strerror)
        raise TfgpuError(message) from None


def _with_additions(target: written.Folder, files: Mapping[str, bytes]) -> Dict[str, bytes]:
    """Returns the new pyproject.toml with what the user added to the old one, if they did."""
    name = "pyproject.toml"
    if not (target.path / name).is_file():
        return {}
    present = (target.path / name).read_text(encoding="utf-8", errors="surrogateescape")
    added = additions.find(present, target.ours[name])
    if not added:
        return {}
    return {name: additions.add(files[name].decode(), added).encode(errors="surrogateescape")}


def _asks_for_whole_series(plan: Plan) -> bool:
    if not plan.request.release:
        return True
    series = plan.stack.series
    releases = plan.table.releases().values()
    published = [release.version for release in releases if release.series == series]
    future = f"{series}.999"
    wanted = Specifier(plan.request.release)
    return all(version in wanted for version in [*published, future])


def _requirements(description: Mapping[str, Any], allowed: patches.Allowed) -> str:
    """Returns the lines of pyproject.toml that list the dependencies."""
    tensorflow = [description["package"] + allowed.specifier, *allowed.bounds]
    cuda = [f"{name}=={version}; {_MARKER}" for name, version in description["nvidia"].items()]
    if not description.get("cuda_extra"):
        return _toml_list("dependencies", tensorflow + cuda)
    extra = "[project.optional-dependencies]\n" + _toml_list("cuda", cuda)
    return _toml_list("dependencies", tensorflow) + "\n\n" + extra


def _toml_list(key: str, items: List[str]) -> str:
    # A JSON list of strings is a TOML array too.
    return f"{key} = {json.dumps(items, indent=2)}"


def _is_export(folder: Path) -> bool:
    if (folder / DESCRIPTION).is_file():
        return True
    project = folder / "pyproject.toml"
    if not project.is_file():
        return False
    text = project.read_bytes()
    # Earlier releases wrote pyproject.toml first, and on a full disk left it empty.
    was_cut_short = not text and os.listdir(folder) == [project.name]
    return was_cut_short or HEADING.encode() in text
