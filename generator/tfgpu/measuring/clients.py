"""uv and micromamba, with the user's own settings. No address of a registry leaves this module.

They resolve for a matrix's `baseline`, or without one for tfgpu's own.
"""

import json
import os
import shutil
import subprocess
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import uv
from packaging import tags
from packaging.utils import canonicalize_name, parse_wheel_filename

from tfgpu.errors import ClientError
from tfgpu.measuring import download
from tfgpu.model.facts import Baseline, Sha256
from tfgpu.model.lockfile import FileName, Package, Word
from tfgpu.model.matrix import own_baseline
from tfgpu.model.stack import Stack, System
from tfgpu.model.version import Version

# Both clients give up on a silent server by themselves. This ends a run on one that never finishes.
TIMEOUT_SECONDS = 2 * 60 * 60


class UnsatisfiableError(ClientError):
    """The client ran, and found no versions that fit."""


@dataclass(frozen=True)
class PublishedWheel:
    """A wheel as the index describes it. Some mirrors leave out the date or the checksum."""

    file: str
    uploaded: date | None
    sha256: Sha256 | None


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tfgpu"


def resolve_conda(
    specs: Sequence[str], prefix: Path, baseline: Baseline | None = None
) -> tuple[Package, ...]:
    if not specs:
        return ()
    answer = json.loads(
        _run([*_micromamba_create(prefix), "--dry-run", "--json", *specs], baseline)
    )
    packages = (
        _package(
            each["name"],
            each["version"],
            f"{each['subdir']}/{each['fn']}",
            each["sha256"],
            each["size"],
        )
        for each in answer["actions"]["LINK"]
    )
    return tuple(sorted(packages, key=lambda package: package.name))


def install_conda(
    packages: Sequence[Package], prefix: Path, baseline: Baseline | None = None
) -> None:
    _run([*_micromamba_create(prefix), *map(_exact_conda_spec, packages)], baseline)


def _exact_conda_spec(package: Package) -> str:
    build = package.file.removesuffix(".conda").removesuffix(".tar.bz2").rpartition("-")[2]
    return f"{package.name}=={package.version}={build}"


def resolve_pip(
    stack: Stack,
    requirements: Sequence[str],
    constraints: Sequence[str],
    folder: Path,
    baseline: Baseline | None = None,
) -> list[Package]:
    (folder / "constraints.txt").write_text("\n".join(constraints))
    command = [
        *_uv_pip("compile", stack, baseline),
        "--format",
        "pylock.toml",
        "--constraints",
        str(folder / "constraints.txt"),
    ]
    answer = tomllib.loads(_run([*command, "-"], baseline, "\n".join(requirements)))
    return [_best_file(each, stack, baseline) for each in answer.get("packages", [])]


def newest_pip_package(requirement: str, stack: Stack, baseline: Baseline | None = None) -> Package:
    """The newest wheel that fits the stack's system and Python, whatever it depends on."""
    command = [
        *_uv_pip("compile", stack, baseline),
        "--no-deps",
        "--only-binary",
        ":all:",
        "--format",
        "pylock.toml",
        "-",
    ]
    return _best_file(
        tomllib.loads(_run(command, baseline, requirement))["packages"][0], stack, baseline
    )


def published_wheels(requirement: str, oldest_python: Version) -> list[PublishedWheel]:
    """Return the wheels of the newest release that fits, for that Python and later ones.

    The list is empty if no release fits.
    """
    command = [uv.find_uv_bin(), "pip", "compile", "--quiet", "--no-python-downloads"]
    command += ["--universal", "--python-version", str(oldest_python)]
    command += ["--no-deps", "--only-binary", ":all:", "--format", "pylock.toml", "-"]
    try:
        pylock = tomllib.loads(_run(command, None, requirement))
    except UnsatisfiableError:
        return []
    return [_published_wheel(wheel) for wheel in pylock["packages"][0]["wheels"]]


def _published_wheel(entry: dict[str, Any]) -> PublishedWheel:
    uploaded = None
    if "upload-time" in entry:
        uploaded = entry["upload-time"].date()
    sha256 = None
    with suppress(ValueError):
        sha256 = Sha256.parse(entry.get("hashes", {}).get("sha256", ""))
    return PublishedWheel(_file_name(entry), uploaded, sha256)


@contextmanager
def unpacked(
    stack: Stack, packages: Sequence[Package], baseline: Baseline | None = None, cache: bool = True
) -> Iterator[Path]:
    """A folder that holds these Python packages for a while. Without `cache`, uv keeps no copy of them."""
    with tempfile.TemporaryDirectory(prefix="tfgpu-unpacked-") as folder:
        command = [
            *_uv_pip("install", stack, baseline),
            "--no-deps",
            "--require-hashes",
            "--target",
            folder,
        ]
        command += [] if cache else ["--no-cache"]
        _run([*command, "--requirements", "-"], baseline, _pinned(packages))
        yield Path(folder)


def install_pip(packages: Sequence[Package], python: Path) -> None:
    """Into that Python's own environment, as a keg is filled."""
    command = [
        uv.find_uv_bin(),
        "pip",
        "install",
        "--quiet",
        "--python",
        str(python),
        "--no-build-isolation",
    ]
    _run(
        [*command, "--no-deps", "--require-hashes", "--requirements", "-"], None, _pinned(packages)
    )


def _pinned(packages: Sequence[Package]) -> str:
    return "\n".join(
        f"{package.name}=={package.version} --hash=sha256:{package.sha256}" for package in packages
    )


def _uv_pip(verb: str, stack: Stack, baseline: Baseline | None) -> list[str]:
    glibc = "{}_{}".format(*_pair((baseline or own_baseline()).glibc))
    platform = (
        "x86_64-apple-darwin" if stack.system is System.MACOS else f"x86_64-manylinux_{glibc}"
    )
    target = ["--python-version", str(stack.python), "--python-platform", platform]
    return [uv.find_uv_bin(), "pip", verb, "--quiet", "--no-python-downloads", *target]


def _micromamba_create(prefix: Path) -> list[str]:
    if not (program := shutil.which("micromamba")):
        raise ClientError("micromamba is not on PATH. Install it, or run `make lock`, which does.")
    channel = [
        "--override-channels",
        "--channel",
        os.environ.get("HOMEBREW_TFGPU_CONDA_CHANNEL") or "conda-forge",
    ]
    return [
        program,
        "create",
        "--yes",
        "--quiet",
        "--platform",
        "linux-64",
        "--prefix",
        str(prefix),
        *channel,
    ]


def _run(command: list[str], baseline: Baseline | None, stdin: str = "") -> str:
    baseline = baseline or own_baseline()
    pretend = {
        "CONDA_OVERRIDE_GLIBC": str(baseline.glibc),
        "MACOSX_DEPLOYMENT_TARGET": str(baseline.macos),
    }
    environment = {"CONDA_OVERRIDE_CUDA": str(baseline.driver_cuda), **os.environ, **pretend}
    try:
        run = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            env=environment,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise ClientError(
            f"{Path(command[0]).name} had not finished after {TIMEOUT_SECONDS / 60:g} minutes. "
            "Check the network and any proxy, and run this again."
        ) from error
    if run.returncode == 0:
        return run.stdout
    said = (run.stderr.strip() or run.stdout.strip())[-2000:]
    if "No solution found" in said or "solver_problems" in run.stdout or "Could not solve" in said:
        raise UnsatisfiableError(
            f"{Path(command[0]).name} found no versions that fit. Change the stack.\n{said}"
        )
    raise ClientError(
        f"{Path(command[0]).name} failed. Check the network and its settings, and run this again.\n{said}"
    )


def _best_file(entry: dict[str, Any], stack: Stack, baseline: Baseline | None) -> Package:
    """The wheel that an installer prefers on the oldest system, or the source archive where there is none."""
    ranks = {
        tag: rank
        for rank, tag in reversed(list(enumerate(_tags(stack, baseline or own_baseline()))))
    }

    def rank(wheel: dict[str, Any]) -> int:
        return min(ranks.get(tag, len(ranks)) for tag in parse_wheel_filename(_file_name(wheel))[3])

    file = min(entry["wheels"], key=rank) if entry.get("wheels") else entry["sdist"]
    sha256, size = file.get("hashes", {}).get("sha256"), file.get("size")
    if not sha256 or size is None:
        measured = download.measure(file["url"], cache_folder() / "downloads")
        sha256, size = sha256 or measured.sha256, measured.size
    return _package(
        canonicalize_name(entry["name"]), entry["version"], _file_name(file), sha256, size
    )


def _tags(stack: Stack, baseline: Baseline) -> list[tags.Tag]:
    python = stack.python.parts[:2]
    if stack.system is System.MACOS:
        platforms = list(tags.mac_platforms(_pair(baseline.macos), "x86_64"))
    else:
        major, newest = _pair(baseline.glibc)
        platforms = [f"manylinux_{major}_{minor}_x86_64" for minor in reversed(range(newest + 1))]
        platforms += [f"{name}_x86_64" for name in ("manylinux2014", "manylinux2010", "manylinux1")]
    interpreter = "cp{}{}".format(*python)
    abis = [interpreter, f"{interpreter}m"]  # each Python has only one of the two
    return [
        *tags.cpython_tags(python, abis, platforms),
        *tags.compatible_tags(python, interpreter, platforms),
    ]


def _pair(version: Version) -> tuple[int, int]:
    return version.major, version.value.minor


def _file_name(file: dict[str, Any]) -> str:
    return str(
        file.get("name")
        or unquote(urlsplit(file.get("url") or file["path"]).path.rpartition("/")[2])
    )


def _package(name: str, version: str, file: str, sha256: str, size: int) -> Package:
    try:
        return Package(
            Word.parse(name), Word.parse(version), FileName.parse(file), Sha256.parse(sha256), size
        )
    except ValueError as error:
        raise ClientError(
            f"The index describes {name} badly: {error}. Use another mirror."
        ) from error
