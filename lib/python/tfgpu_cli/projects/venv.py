"""A virtual environment that shares a keg's packages; sharing.py says how.

It reaches the keg through Homebrew's opt link, which outlives a reinstall. Its mark lets the start-up code tell when
the keg has changed.
"""

import json
import os
import re
import shlex
import subprocess
import urllib.parse
from pathlib import Path
from typing import Any, Dict, List, Optional

from tfgpu_cli import data, process, reader, releases
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.keg.kegs import Keg
from tfgpu_cli.projects import other_python, package, patches, sharing, skeleton, written
from tfgpu_cli.projects.sharing import SHARED
from tfgpu_stack import packages

MARK = "tfgpu-venv.json"
FORMAT = 2
CONSTRAINTS = "tfgpu-constraints.txt"
_SITES = "lib/python*/site-packages"
_FAULTS = """
from tfgpu_stack import faults, stack
for fault in faults.faults(stack.find()):
    print(fault.cause, fault.fix)
"""


def read_mark(venv: Path) -> Dict[str, Any]:
    """What the environment was last made from; empty for a new one. A full disk emptied earlier releases' marks."""
    try:
        if not (venv / MARK).exists() and written.is_free(venv):
            return {}
        mark = json.loads((venv / MARK).read_bytes() or b'{"format": 2}')
        if mark["format"] > FORMAT:
            raise TfgpuError(f"A newer release of the tap made {venv}. Run: brew update")
        kinds = {"format": int, "pins": dict}
        return {key: value for key, value in mark.items() if isinstance(value, kinds.get(key, str))}
    except (OSError, ValueError, LookupError, TypeError):
        raise TfgpuError(
            f"{venv} holds something else, and was left alone. Name a new or empty folder. "
            f"For an environment that you already have, see: {reader.command('help', 'export')}"
        ) from None


def make(venv: Path, keg: Keg, python: Optional[str]) -> None:
    """Makes the environment, or brings one of ours up to date. Without `python` it keeps the Python that it has."""
    before, plan = read_mark(venv), keg.plan
    stack, wanted = package.find(plan["stack"]), python or before.get("interpreter")
    # Only the keg's own wheel is adapted, and not that of another patch or another Python.
    adapted = plan.get("adapted")
    other = (
        other_python.find(wanted, plan, [plan["python"]] if adapted else stack.pythons)
        if wanted
        else None
    )
    allowed = patches.series(
        stack, plan["request"]["capabilities"], {} if adapted else releases.load()
    )
    mark = {"format": FORMAT, "keg": keg.opt, "formula": plan["formula"], "stack": plan["stack"]}
    mark.update(
        python=other.version if other else plan["python"], interpreter=other.path if other else None
    )
    try:
        _write(venv, _own_files(venv, _site(mark), stack, allowed), mark, before)
    except OSError as error:
        raise TfgpuError(
            package.SENTENCES["unwritable"].format(folder=venv, cause=error.strerror)
        ) from None
    if before.get("python", mark["python"]) != mark["python"]:
        old = shlex.quote(str(venv / _site(before)))
        print(
            f"Python has changed from {before['python']} to {mark['python']}, so install your packages again."
        )
        print(f"This lists them:\n  pip freeze --path {old}")
    present = packages.in_folder(str(venv / _site(mark)))
    if "pip" not in present:
        _install(venv, "pip", ["ensurepip", "--default-pip"])
    if other:  # The keg's TensorFlow is for the keg's Python.
        name = stack.description["package"]
        fits = name in present and present[name].version in releases.Specifier(allowed.specifier)
        pin = f"{name}=={present[name].version if fits else plan['tensorflow']}"
        _install(
            venv,
            "TensorFlow",
            ["pip", "install", "--disable-pip-version-check", pin, *allowed.bounds],
        )
    check = process.capture([venv / "bin/python", "-I", "-B", "-c", _FAULTS], timeout=600)
    if check.stdout or check.returncode != 0:
        faults = check.stdout.splitlines() or check.stderr.splitlines()[-1:]
        raise TfgpuError(
            "\n  ".join([f"{venv} is up to date, but TensorFlow will not work in it yet:", *faults])
        )


def _site(mark: Dict[str, Any]) -> str:
    return f"lib/python{mark['python']}/site-packages"


def _write(
    venv: Path, own_files: Dict[str, bytes], mark: Dict[str, Any], before: Dict[str, Any]
) -> None:
    site, keg_site = _site(mark), packages.keg_site(mark["keg"])
    present = [
        each for path in venv.glob(_SITES) for each in packages.in_folder(str(path)).values()
    ]
    shared = [each for each in present if sharing.is_shared(each)]
    own = [
        each
        for each in present
        if each not in shared and each.text("METADATA") + each.text("PKG-INFO")
    ]
    replaced = {each.name for each in own if Path(each.info).parent == venv / site}
    # NVIDIA's packages are the same for every Python.
    names = [
        name
        for name in packages.in_folder(keg_site)
        if name.startswith("nvidia-") or not mark["interpreter"]
    ]

    # Format 1 reached the keg through a setting in this file.
    settings = "" if before.get("format") == 1 else packages.text(str(venv / skeleton.SETTINGS))
    files = skeleton.files(venv, mark, settings.encode())
    files["bin/activate"] = skeleton.constrain_uv(
        files["bin/activate"], (venv / CONSTRAINTS).as_uri()
    )
    files.update(
        sharing.files(venv, site, keg_site, [name for name in names if name not in replaced])
    )
    scripts = [
        name
        for name in files
        if name.startswith("bin/") and not isinstance(files[name], written.Link)
    ]
    files.update(own_files)
    files[MARK] = json.dumps({**mark, "pins": packages.pins(keg_site)}, indent=2).encode() + b"\n"

    folder = written.Folder(venv)
    if before and not folder.recorded:
        folder.claim_unrecorded(files, site=f"{SHARED}/")
        _claim_what_varies(folder, mark, before, shared)
    folder.claim(MARK)
    folder.claim(skeleton.SETTINGS)
    # A package of the user's may have the very METADATA that we shared, or a script of a shared package's name.
    theirs = {path for each in own for path in each.files()}
    for name in {*folder.ours, *scripts}:
        if str(venv / name) in theirs and (venv / name).exists():
            folder.ours.pop(name, None)
            files.pop(name, None)
    folder.update(files, optional={"pip.conf", ".gitignore", *scripts})


def _own_files(
    venv: Path, site: str, stack: package.Package, allowed: patches.Allowed
) -> Dict[str, bytes]:
    """No RECORD names these, so `uv sync` leaves them."""
    start_up = package.site_files({**stack.description, "constraints": allowed.bounds})
    start_up["tfgpu_venv/__init__.py"] = (
        data.ROOT / "lib/python/tfgpu_venv/__init__.py"
    ).read_bytes()
    texts = {
        # Editors and type checkers read the first line.
        f"{site}/00-tfgpu.pth": f"{os.path.relpath(SHARED, site)}\nimport tfgpu_venv; tfgpu_venv.share()\n",
        "pip.conf": _pip_settings(venv),
        CONSTRAINTS: "\n".join(patches.constraints(stack, allowed)) + "\n",
    }
    shared = {f"{SHARED}/{name}": content for name, content in start_up.items()}
    return {**shared, **{name: text.encode() for name, text in texts.items()}}


def _pip_settings(venv: Path) -> str:
    """pip upgrades a package even where that breaks another. It splits this setting at spaces, hence the URL."""
    return f"[install]\nconstraint = {(venv / CONSTRAINTS).as_uri()}\n\n"


def _claim_what_varies(
    folder: written.Folder,
    mark: Dict[str, Any],
    before: Dict[str, Any],
    shared: List[packages.Package],
) -> None:
    """What the releases that kept no record wrote for one environment, which may have been moved since."""
    venv = folder.path
    url = re.search(f"file://(/.*)/{CONSTRAINTS}", packages.text(str(venv / "pip.conf")))
    made_at = Path(urllib.parse.unquote(url.group(1))) if url else venv
    pins = "".join(
        f"{name}=={version}\n" for name, version in before.get("pins", {}).items()
    )  # in format 1
    texts = {"pip.conf": _pip_settings(made_at).encode(), CONSTRAINTS: pins.encode()}
    for name, content in {**skeleton.files(made_at, mark, b""), **texts}.items():
        folder.ours[name].add(written.checksum(content))
    paths = [path for each in shared for path in sharing.unchanged_files(each, made_at)]
    paths += [venv / f"bin/python{version}" for version in ("", "3", before.get("python", ""))]
    for path in [*paths, *venv.glob(f"{_SITES}/00-tfgpu.pth")]:
        folder.claim(os.path.relpath(path, venv))


def _install(venv: Path, what: str, arguments: List[str]) -> None:
    """pip prints its own progress."""
    names = {"PIP_INDEX_URL": "HOMEBREW_PIP_INDEX_URL", "PIP_CERT": "HOMEBREW_TFGPU_CA_BUNDLE"}
    env = {
        **os.environ,
        **{name: os.environ[brews] for name, brews in names.items() if os.environ.get(brews)},
    }
    if subprocess.call(
        [str(venv / "bin/python"), "-I", "-m", *arguments],
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=2,
    ):
        raise TfgpuError(
            f"{what} could not be installed, for the reason above. Run this again once it can."
        )
