"""uv and micromamba, with the user's own settings. No address of a registry leaves this module."""

import json
import os
import shutil
import subprocess
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import uv
from packaging import tags
from packaging.utils import canonicalize_name, parse_wheel_filename

from tfgpu.errors import ClientError
from tfgpu.measuring import download
from tfgpu.model.facts import Sha256
from tfgpu.model.lockfile import FileName, Package, Word
from tfgpu.model.stack import Stack, System

# The oldest C library and macOS that a lock may ask for.
_GLIBC_MINOR = 28
_MACOS = (10, 11)


class UnsatisfiableError(ClientError):
    """The client ran, and found no versions that fit."""


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tfgpu"


def resolve_conda(specs: Sequence[str], prefix: Path) -> tuple[Package, ...]:
    if not specs:
        return ()
    answer = json.loads(_run([*_micromamba_create(prefix), "--dry-run", "--json", *specs]))
    packages = (
        _package(each["name"], each["version"], f"{each['subdir']}/{each['fn']}", each["sha256"], each["size"])
        for each in answer["actions"]["LINK"]
    )
    return tuple(sorted(packages, key=lambda package: package.name))


def install_conda(packages: Sequence[Package], prefix: Path) -> None:
    _run([*_micromamba_create(prefix), *map(_exact_conda_spec, packages)])


def _exact_conda_spec(package: Package) -> str:
    build = package.file.removesuffix(".conda").removesuffix(".tar.bz2").rpartition("-")[2]
    return f"{package.name}=={package.version}={build}"


def resolve_pip(stack: Stack, requirements: Sequence[str], constraints: Sequence[str], folder: Path) -> list[Package]:
    (folder / "constraints.txt").write_text("\n".join(constraints))
    command = [
        *_uv_pip("compile", stack),
        "--format",
        "pylock.toml",
        "--constraints",
        str(folder / "constraints.txt"),
    ]
    answer = tomllib.loads(_run([*command, "-"], "\n".join(requirements)))
    return [_best_file(each, stack) for each in answer.get("packages", [])]


def newest_pip_package(requirement: str, stack: Stack) -> Package:
    """The newest wheel that fits the stack's system and Python, whatever it depends on."""
    command = [*_uv_pip("compile", stack), "--no-deps", "--only-binary", ":all:", "--format", "pylock.toml", "-"]
    return _best_file(tomllib.loads(_run(command, requirement))["packages"][0], stack)


@contextmanager
def unpacked(stack: Stack, packages: Sequence[Package]) -> Iterator[Path]:
    """A folder that holds these Python packages for a while."""
    lines = [f"{package.name}=={package.version} --hash=sha256:{package.sha256}" for package in packages]
    with tempfile.TemporaryDirectory(prefix="tfgpu-unpacked-") as folder:
        command = [*_uv_pip("install", stack), "--no-deps", "--require-hashes", "--target", folder]
        _run([*command, "--requirements", "-"], "\n".join(lines))
        yield Path(folder)


def _uv_pip(verb: str, stack: Stack) -> list[str]:
    platform = "x86_64-apple-darwin" if stack.system is System.MACOS else f"x86_64-manylinux_2_{_GLIBC_MINOR}"
    target = ["--python-version", str(stack.python), "--python-platform", platform]
    return [uv.find_uv_bin(), "pip", verb, "--quiet", "--no-python-downloads", *target]


def _micromamba_create(prefix: Path) -> list[str]:
    if not (program := shutil.which("micromamba")):
        raise ClientError("micromamba is not on PATH. Install it, or run `make lock`, which does.")
    channel = ["--override-channels", "--channel", os.environ.get("HOMEBREW_TFGPU_CONDA_CHANNEL") or "conda-forge"]
    return [program, "create", "--yes", "--quiet", "--platform", "linux-64", "--prefix", str(prefix), *channel]


def _run(command: list[str], stdin: str = "") -> str:
    pretend = {"CONDA_OVERRIDE_GLIBC": f"2.{_GLIBC_MINOR}", "MACOSX_DEPLOYMENT_TARGET": "{}.{}".format(*_MACOS)}
    # cuDNN's conda packages ask for a driver, which the machine that locks need not have.
    environment = {"CONDA_OVERRIDE_CUDA": "12.9", **os.environ, **pretend}
    run = subprocess.run(command, input=stdin, capture_output=True, text=True, errors="replace", env=environment)
    if run.returncode == 0:
        return run.stdout
    said = (run.stderr.strip() or run.stdout.strip())[-2000:]
    if "No solution found" in said or "solver_problems" in run.stdout or "Could not solve" in said:
        raise UnsatisfiableError(f"{Path(command[0]).name} found no versions that fit. Change the stack.\n{said}")
    raise ClientError(
        f"{Path(command[0]).name} failed. Check the network and its settings, and run this again.\n{said}"
    )


def _best_file(entry: dict[str, Any], stack: Stack) -> Package:
    """The wheel that an installer prefers on the oldest system, or the source archive where there is none."""
    ranks = {tag: rank for rank, tag in reversed(list(enumerate(_tags(stack))))}

    def rank(wheel: dict[str, Any]) -> int:
        return min(ranks.get(tag, len(ranks)) for tag in parse_wheel_filename(_file_name(wheel))[3])

    file = min(entry["wheels"], key=rank) if entry.get("wheels") else entry["sdist"]
    sha256, size = file.get("hashes", {}).get("sha256"), file.get("size")
    if not sha256 or size is None:
        measured = download.measure(file["url"], cache_folder() / "downloads")
        sha256, size = sha256 or measured.sha256, measured.size
    return _package(canonicalize_name(entry["name"]), entry["version"], _file_name(file), sha256, size)


def _tags(stack: Stack) -> list[tags.Tag]:
    python = stack.python.parts[:2]
    if stack.system is System.MACOS:
        platforms = list(tags.mac_platforms(_MACOS, "x86_64"))
    else:
        platforms = [f"manylinux_2_{minor}_x86_64" for minor in range(_GLIBC_MINOR, 4, -1)]
        platforms += [f"manylinux{year}_x86_64" for year in (2014, 2010, 1)]
    interpreter = "cp{}{}".format(*python)
    abi = interpreter + ("m" if python < (3, 8) else "")
    return [*tags.cpython_tags(python, [abi], platforms), *tags.compatible_tags(python, interpreter, platforms)]


def _file_name(file: dict[str, Any]) -> str:
    return str(file.get("name") or unquote(urlsplit(file.get("url") or file["path"]).path.rpartition("/")[2]))


def _package(name: str, version: str, file: str, sha256: str, size: int) -> Package:
    try:
        return Package(Word.parse(name), Word.parse(version), FileName.parse(file), Sha256.parse(sha256), size)
    except ValueError as error:
        raise ClientError(f"The index describes {name} badly: {error}. Use another mirror.") from error
