"""Runs uv and micromamba, with the user's own settings. No registry's URL leaves this module.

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
from tfgpu_stack import redaction

# Both clients give up on a silent server by themselves. This is for one that never finishes.
TIMEOUT_SECONDS = 2 * 60 * 60

_WHEEL_ALONE = ("--no-deps", "--only-binary", ":all:")
_OLD_MANYLINUX_NAMES = ("manylinux2014", "manylinux2010", "manylinux1")


class UnsatisfiableError(ClientError):
    """The client ran, and found no versions that fit."""


@dataclass(frozen=True)
class PublishedWheel:
    """A wheel as the index describes it. Some mirrors leave out the date or the checksum."""

    file: str
    uploaded: date | None
    sha256: Sha256 | None


def resolve_conda(
    specs: Sequence[str], prefix: Path, baseline: Baseline | None = None
) -> tuple[Package, ...]:
    """Return the conda packages that a new environment at `prefix` would get, by name."""
    if not specs:
        return ()
    command = [*_micromamba_create(prefix), "--dry-run", "--json", *specs]
    records = json.loads(_run(command, baseline))["actions"]["LINK"]
    packages = [_conda_package(record) for record in records]
    return tuple(sorted(packages, key=lambda package: package.name))


def _conda_package(record: dict[str, Any]) -> Package:
    file = f"{record['subdir']}/{record['fn']}"
    return _package(record["name"], record["version"], file, record["sha256"], record["size"])


def install_conda(
    packages: Sequence[Package], prefix: Path, baseline: Baseline | None = None
) -> None:
    _run([*_micromamba_create(prefix), *map(_exact_conda_spec, packages)], baseline)


def _exact_conda_spec(package: Package) -> str:
    stem = package.file.removesuffix(".conda").removesuffix(".tar.bz2")
    build = stem.rpartition("-")[2]
    return f"{package.name}=={package.version}={build}"


def resolve_pip(
    stack: Stack,
    requirements: Sequence[str],
    constraints: Sequence[str],
    scratch: Path,
    baseline: Baseline | None = None,
) -> list[Package]:
    """Return one file of each Python package that the requirements need."""
    constraints_file = scratch / "constraints.txt"
    constraints_file.write_text("\n".join(constraints))
    options = [*_target(stack, baseline), "--constraints", str(constraints_file)]
    entries = _compile("\n".join(requirements), options, baseline)
    return [_best_file(entry, stack, baseline) for entry in entries]


def newest_pip_package(
    requirement: str, stack: Stack, baseline: Baseline | None = None, as_of: date | None = None
) -> Package:
    """Return the newest wheel that fits the stack's system and Python, whatever it depends on."""
    options = [*_target(stack, baseline), *_WHEEL_ALONE]
    if as_of:
        options += ["--exclude-newer", f"{as_of}T23:59:59Z"]
    (entry,) = _compile(requirement, options, baseline)
    return _best_file(entry, stack, baseline)


def published_wheels(requirement: str, oldest_python: Version) -> list[PublishedWheel]:
    """Return the wheels of the newest release that fits, for that Python and later ones.

    The list is empty if no release fits.
    """
    options = ["--universal", "--python-version", str(oldest_python), *_WHEEL_ALONE]
    try:
        (entry,) = _compile(requirement, options, baseline=None)
    except UnsatisfiableError:
        return []
    return [_published_wheel(wheel) for wheel in entry["wheels"]]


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
    """Yield a folder that holds these Python packages. Without `cache`, uv keeps no copy."""
    with tempfile.TemporaryDirectory(prefix="tfgpu-unpacked-") as folder:
        command = [*_uv_pip("install"), *_target(stack, baseline), "--target", folder]
        if not cache:
            command.append("--no-cache")
        command += ["--no-deps", "--require-hashes", "--requirements", "-"]
        _run(command, baseline, _pins(packages))
        yield Path(folder)


def _pins(packages: Sequence[Package]) -> str:
    return "\n".join(
        f"{package.name}=={package.version} --hash=sha256:{package.sha256}" for package in packages
    )


def _compile(
    requirements: str, options: list[str], baseline: Baseline | None
) -> list[dict[str, Any]]:
    """Resolve with uv, and return the packages of the pylock.toml that it prints."""
    command = [*_uv_pip("compile"), *options, "--format", "pylock.toml", "-"]
    pylock = tomllib.loads(_run(command, baseline, requirements))
    return list(pylock.get("packages", []))


def _uv_pip(verb: str) -> list[str]:
    return [uv.find_uv_bin(), "pip", verb, "--quiet", "--no-python-downloads"]


def _target(stack: Stack, baseline: Baseline | None) -> list[str]:
    """Return uv's options for the stack's Python and system."""
    if stack.system is System.MACOS:
        platform = "x86_64-apple-darwin"
    else:
        major, minor = _major_and_minor((baseline or own_baseline()).glibc)
        platform = f"x86_64-manylinux_{major}_{minor}"
    return ["--python-version", str(stack.python), "--python-platform", platform]


def _micromamba_create(prefix: Path) -> list[str]:
    program = shutil.which("micromamba")
    if not program:
        raise ClientError("micromamba is not on PATH. Install it, or run `make lock`, which does.")
    channel = os.environ.get("HOMEBREW_TFGPU_CONDA_CHANNEL") or "conda-forge"
    command = [program, "create", "--yes", "--quiet", "--platform", "linux-64"]
    return [*command, "--prefix", str(prefix), "--override-channels", "--channel", channel]


def _run(command: list[str], baseline: Baseline | None, stdin: str = "") -> str:
    """Run a client as if on the baseline's machine, and return what it prints."""
    client = Path(command[0]).name
    baseline = baseline or own_baseline()
    environment = dict(os.environ)
    environment["CONDA_OVERRIDE_GLIBC"] = str(baseline.glibc)
    environment["MACOSX_DEPLOYMENT_TARGET"] = str(baseline.macos)
    environment.setdefault("CONDA_OVERRIDE_CUDA", str(baseline.driver_cuda))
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
            f"{client} had not finished after {TIMEOUT_SECONDS / 60:g} minutes. "
            "Check the network and any proxy, and run this again."
        ) from error
    if run.returncode == 0:
        return run.stdout

    # Secrets are removed first, since a URL that has been cut in two is no longer recognised.
    message = redaction.clean(run.stderr.strip() or run.stdout.strip())[-2000:]
    uv_found_none = "No solution found" in message
    micromamba_found_none = "solver_problems" in run.stdout or "Could not solve" in message
    if uv_found_none or micromamba_found_none:
        raise UnsatisfiableError(
            f"{client} found no versions that fit. Change the stack.\n{message}"
        )
    raise ClientError(
        f"{client} failed. Check the network and its settings, and run this again.\n{message}"
    )


def _best_file(entry: dict[str, Any], stack: Stack, baseline: Baseline | None) -> Package:
    """Return the wheel that an installer prefers on the oldest system, or else the source."""
    ranks: dict[tags.Tag, int] = {}
    for tag in _supported_tags(stack, baseline or own_baseline()):
        ranks.setdefault(tag, len(ranks))

    def rank(wheel: dict[str, Any]) -> int:
        _, _, _, wheel_tags = parse_wheel_filename(_file_name(wheel))
        return min(ranks.get(tag, len(ranks)) for tag in wheel_tags)

    file = min(entry["wheels"], key=rank) if entry.get("wheels") else entry["sdist"]
    sha256 = file.get("hashes", {}).get("sha256")
    size = file.get("size")
    if not sha256 or size is None:
        measured = download.measure(file["url"])
        sha256 = sha256 or measured.sha256
        size = measured.size
    name = canonicalize_name(entry["name"])
    return _package(name, entry["version"], _file_name(file), sha256, size)


def _supported_tags(stack: Stack, baseline: Baseline) -> list[tags.Tag]:
    """Return the wheel tags that fit the stack on the baseline's machine, the best first."""
    if stack.system is System.MACOS:
        platforms = list(tags.mac_platforms(_major_and_minor(baseline.macos), "x86_64"))
    else:
        major, newest = _major_and_minor(baseline.glibc)
        platforms = [f"manylinux_{major}_{minor}_x86_64" for minor in reversed(range(newest + 1))]
        platforms += [f"{name}_x86_64" for name in _OLD_MANYLINUX_NAMES]
    python = stack.python.parts[:2]
    interpreter = "cp{}{}".format(*python)
    abis = [interpreter, f"{interpreter}m"]  # Each Python has only one of the two.
    return [
        *tags.cpython_tags(python, abis, platforms),
        *tags.compatible_tags(python, interpreter, platforms),
    ]


def _major_and_minor(version: Version) -> tuple[int, int]:
    return version.major, version.value.minor


def _file_name(file: dict[str, Any]) -> str:
    """Return the name of a file in a pylock.toml, which may give only its URL or its path."""
    if file.get("name"):
        return str(file["name"])
    path = urlsplit(file.get("url") or file["path"]).path
    return unquote(path.rpartition("/")[2])


def _package(name: str, version: str, file: str, sha256: str, size: int) -> Package:
    try:
        return Package(
            Word.parse(name), Word.parse(version), FileName.parse(file), Sha256.parse(sha256), size
        )
    except ValueError as error:
        raise ClientError(
            f"The index describes {name} badly: {error}. Use another mirror."
        ) from error
