"""The folder that `export` writes: the start-up code, and a pyproject.toml that asks for TensorFlow and its CUDA."""

import json
import os
from pathlib import Path
from typing import Any, Dict, Mapping

from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.projects import package, patches, written
from tfgpu_cli.projects.package import DESCRIPTION, SENTENCES, Package
from tfgpu_cli.releases import Specifier

HEADING = "Written by `tfgpu export`. To change the stack, export again."
MACHINES = {"none": "bare metal", "wsl2": "WSL2", "vgpu": "a vGPU"}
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
cache-keys = [{{ file = "pyproject.toml" }}, {{ file = "tfgpu_stack.pth" }}, {{ file = "tfgpu_stack/**/*.*" }}]
"""


def allowed_by(plan: Plan, stack: Package) -> patches.Allowed:
    """The plan's whole series, unless the request tells its patches apart."""
    series, asked, releases = plan.stack.series, plan.request.release, plan.table.releases()
    versions = [
        f"{series}.999",
        *(each.version for each in releases.values() if each.series == series),
    ]
    whole = not asked or all(version in Specifier(asked) for version in versions)
    if whole and not plan.is_other_patch:
        return patches.series(stack, plan.request.capabilities, releases)
    return patches.one(stack, plan.stack.tensorflow, releases)


def describe(
    plan: Plan, stack: Package, allowed: patches.Allowed, cuda_extra: bool
) -> Dict[str, Any]:
    """The stack's description, with whom it serves. A reported failure counts against all but those who asked."""
    request, description = plan.request, stack.description
    cards = {
        card: cell.driver
        for card, cell in plan.stack.verdicts.items()
        if card in request.capabilities or not (cell.why or cell.warning)
    }
    machines = [
        kind for kind in MACHINES if kind == request.virtual or kind not in plan.stack.virtual
    ]
    if plan.is_other_patch:
        description.update(
            tensorflow=plan.stack.tensorflow, title=plan.title, rehearsed=plan.stack.locked
        )
    asked = {
        "capabilities": list(request.capabilities),
        "driver": request.driver,
        "virtual": request.virtual,
    }
    return {
        **description,
        "constraints": allowed.bounds,
        "serves": {"cards": cards, "machines": machines},
        "request": {**asked, "tensorflow": request.release},
        "cuda_extra": cuda_extra,
    }


def texts(
    description: Mapping[str, Any], allowed: patches.Allowed, revision: int
) -> Dict[str, str]:
    """The package's files, but for its code."""
    always = [description["package"] + allowed.specifier, *allowed.bounds]
    cuda = [f"{name}=={pin}; {_MARKER}" for name, pin in description["nvidia"].items()]
    lists = {"dependencies": always + cuda}
    if description.get("cuda_extra"):
        lists = {"dependencies": always, "\n[project.optional-dependencies]\ncuda": cuda}
    project = _PROJECT.format(
        heading=HEADING,
        release=description["tensorflow"].partition(".post")[0],
        revision=revision,
        cuda=description["cuda"],
        title=json.dumps(description["title"]),
        pythons=", ".join(allowed.pythons),
        oldest_python=allowed.pythons[0],
        requirements="\n".join(
            f"{key} = {json.dumps(each, indent=2)}" for key, each in lists.items()
        ),
    )
    return {
        DESCRIPTION: package.description_text(description),
        ".gitignore": _GITIGNORE,
        "pyproject.toml": project,
    }


def write(contents: Mapping[str, str], folder: Path) -> None:
    """Writes the code and these files into a new folder, or over an earlier export."""
    files = {**package.code(), **{name: text.encode() for name, text in contents.items()}}
    try:
        if not (written.is_free(folder) or _is_export(folder)):
            raise TfgpuError(SENTENCES["taken"].format(folder=folder))
        target = written.Folder(folder)
        if not target.recorded:
            target.claim_unrecorded(files)
        target.update(files, optional=[".gitignore"])
    except OSError as error:
        raise TfgpuError(
            SENTENCES["unwritable"].format(folder=folder, cause=error.strerror)
        ) from None


def _is_export(folder: Path) -> bool:
    """Earlier releases began with pyproject.toml, and on a full disk left it empty."""
    project = folder / "pyproject.toml"
    text = project.read_bytes() if project.is_file() else None
    if text == b"" and os.listdir(folder) == [project.name]:
        return True
    return (folder / DESCRIPTION).is_file() or HEADING.encode() in (text or b"")
