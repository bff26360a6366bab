"""Makes or renews a virtual environment that shares a keg's packages; sharing.py says how.

It reaches the keg through Homebrew's opt link, which outlives a reinstall.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Dict, List, Optional

from tfgpu_cli import data, process, releases, text
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.keg.environments import VENV_MARKER
from tfgpu_cli.keg.kegs import Keg
from tfgpu_cli.projects import (
    marker,
    other_python,
    package,
    patches,
    sharing,
    skeleton,
    unrecorded,
    written,
)
from tfgpu_cli.projects.marker import Marker
from tfgpu_cli.projects.sharing import SHARED
from tfgpu_cli.projects.written import Content, Link
from tfgpu_keg import guard
from tfgpu_keg.guard import tfgpu_guard
from tfgpu_stack import packages

_PRINT_FAULTS = """
from tfgpu_stack import faults, stack
for fault in faults.faults(stack.find()):
    print(fault.cause, fault.fix)
"""
# pip's variables, each with the one of Homebrew's that stands for it.
_PIP_VARIABLES = {"PIP_INDEX_URL": "HOMEBREW_PIP_INDEX_URL", "PIP_CERT": "HOMEBREW_TFGPU_CA_BUNDLE"}


def make(venv: Path, keg: Keg, python: Optional[str]) -> None:
    """Makes the environment, or brings one of ours up to date.

    `python` is a version or a path. Without it, the environment keeps the Python that it has.
    """
    _Maker(venv, keg, python).make()


class _Maker:
    def __init__(self, venv: Path, keg: Keg, python: Optional[str]) -> None:
        self._venv = venv
        self._before = marker.read(venv)
        self._plan = keg.plan
        self._stack = package.of_keg(self._plan)
        self._tensorflow_name: str = self._stack.description["package"]
        self._keg_site = packages.keg_site(keg.opt)
        self._in_keg = packages.in_folder(self._keg_site)

        # Only the keg's own wheel is adapted, and not that of another patch or another Python.
        cards = self._plan["request"]["capabilities"]
        if self._plan.get("adapted"):
            pythons = [self._plan["python"]]
            self._allowed = patches.series(self._stack, cards, releases={})
        else:
            pythons = self._stack.pythons
            self._allowed = patches.series(self._stack, cards, releases.load())

        self._marker = Marker(
            keg=keg.opt,
            formula=self._plan["formula"],
            stack=self._plan["stack"],
            python=self._plan["python"],
            pins=packages.pins(self._keg_site),
        )
        wanted = python or (self._before and self._before.interpreter)
        other = wanted and other_python.find(wanted, self._plan, pythons)
        if other:
            self._marker = self._marker._replace(python=other.version, interpreter=other.path)

    def make(self) -> None:
        try:
            self._write()
        except OSError as error:
            message = package.SENTENCES["unwritable"]
            raise TfgpuError(message.format(folder=self._venv, cause=error.strerror)) from None
        self._report_change_of_python()
        if "pip" not in self._installed():
            self._run_module("pip", ["ensurepip", "--default-pip"])
        if self._marker.interpreter:
            self._install_tensorflow()
        self._require_no_faults()

    def _installed(self) -> Dict[str, packages.Package]:
        return packages.in_folder(str(self._venv / self._marker.site))

    def _write(self) -> None:
        # After a change of Python there is more than one site-packages.
        present = [
            installed
            for site in self._venv.glob("lib/python*/site-packages")
            for installed in packages.in_folder(str(site)).values()
        ]
        shared = [installed for installed in present if sharing.is_shared(installed)]
        users = [installed for installed in present if _is_users(installed)]

        files = self._files(users)
        scripts = [
            name
            for name, content in files.items()
            if name.startswith("bin/") and not isinstance(content, Link)
        ]
        folder = written.Folder(self._venv)
        if self._before and not folder.recorded:
            unrecorded.claim(folder, files, self._before, self._marker, shared)
        folder.claim(VENV_MARKER)
        folder.claim(skeleton.SETTINGS)

        # A package of the user's may have the very METADATA that we shared, or a script of the same
        # name as a shared package's.
        users_paths = {path for installed in users for path in installed.files()}
        for name in {*folder.ours, *scripts}:
            path = self._venv / name
            if str(path) in users_paths and path.exists():
                folder.ours.pop(name, None)
                files.pop(name, None)
        folder.update(files, optional={".gitignore", *scripts})
        # The user's own copy of one of the keg's packages is protected too.
        tfgpu_guard.protect(str(self._venv), str(self._venv / self._marker.site))

    def _files(self, users: List[packages.Package]) -> Dict[str, Content]:
        """Returns all that we want in the environment, by its path there."""
        site = self._marker.site
        replaced = {own.name for own in users if Path(own.info).parent == self._venv / site}
        names = set(self._in_keg) - replaced
        if self._marker.interpreter:
            # Only NVIDIA's packages are the same for every Python.
            names = {name for name in names if name.startswith("nvidia-")}
        protected = self._protected()

        files = skeleton.files(self._venv, self._marker, self._old_settings())
        for name, addition in guard.ACTIVATION.items():
            script = files.get(f"bin/{name}")
            if isinstance(script, bytes):
                files[f"bin/{name}"] = script + addition.encode()
        files.update(
            sharing.files(self._venv, site, self._keg_site, sorted(names), bool(protected))
        )
        files.update(self._start_up_files())
        for name, content in guard.files(site, self._constraints(users), protected).items():
            files[name] = content.encode()
        if protected:
            files[f"{site}/{tfgpu_guard.LOCK}"] = b""
        files[VENV_MARKER] = self._marker.to_bytes()
        return files

    def _old_settings(self) -> bytes:
        if self._before and self._before.format == 1:
            # That format reached the keg through a setting in this file, which has to go.
            return b""
        return packages.text(str(self._venv / skeleton.SETTINGS)).encode()

    def _start_up_files(self) -> Dict[str, bytes]:
        """No RECORD names these, so `uv sync` leaves them."""
        description = {**self._stack.description, "constraints": self._allowed.bounds}
        if description["id"] != self._plan["stack"]:
            # The tap has moved to a later patch than the keg's.
            description["id"] = self._plan["stack"]
            description["title"] = self._plan["title"]
            description["tensorflow"] = self._plan["tensorflow"]
        modules = package.site_files(description)
        share = "tfgpu_venv/__init__.py"
        modules[share] = (data.ROOT / "lib/python" / share).read_bytes()
        files = {f"{SHARED}/{name}": content for name, content in modules.items()}
        site = self._marker.site
        # Editors and type checkers read the first line.
        lines = [os.path.relpath(SHARED, site), "import tfgpu_venv; tfgpu_venv.share()", ""]
        files[f"{site}/00-tfgpu.pth"] = "\n".join(lines).encode()
        return files

    def _constraints(self, users: List[packages.Package]) -> List[str]:
        """Returns the constraints: a TensorFlow that fits the keg's CUDA, and all that it needs.

        NVIDIA's packages are left free, since TensorFlow takes its CUDA from the keg.
        """
        lines = patches.constraints(self._stack, self._allowed)
        # Another patch, which the user may have installed, can have other requirements.
        copies = [own for own in users if self._is_fitting_tensorflow(own)]
        tensorflow = next(iter(copies), self._in_keg.get(self._tensorflow_name))
        if tensorflow:
            # The guard would allow only this one patch, under this one name.
            needs = guard.constraints(tensorflow, cuda={}, bounds=[])
            lines += [line for line in needs if not re.match(r"tensorflow(-gpu)?[<=]", line)]
        return lines

    def _protected(self) -> List[str]:
        """Returns the packages that uv may replace only where it is given the constraints.

        In a project, uv's lock already fits the packages to TensorFlow, and `uv sync` must be free
        to replace them.
        """
        project = text.read_if_any(str(self._venv.parent), "pyproject.toml")
        if re.search(r"^\s*\[(project|tool\.uv)[].]", project, re.MULTILINE):
            return []
        return list(self._in_keg)

    def _is_fitting_tensorflow(self, installed: packages.Package) -> bool:
        allowed = releases.Specifier(self._allowed.specifier)
        return installed.name == self._tensorflow_name and installed.version in allowed

    def _report_change_of_python(self) -> None:
        before = self._before
        if not before or before.python in ("", self._marker.python):
            return
        print(
            f"Python has changed from {before.python} to {self._marker.python}, "
            "so install your packages again."
        )
        print(f"This lists them:\n  pip freeze --path {shlex.quote(str(self._venv / before.site))}")

    def _install_tensorflow(self) -> None:
        """Downloads the wheel for another Python than the keg's. A patch that fits is kept."""
        version = self._plan["tensorflow"]
        installed = self._installed().get(self._tensorflow_name)
        if installed and self._is_fitting_tensorflow(installed):
            version = installed.version
        requirements = [f"{self._tensorflow_name}=={version}", *self._allowed.bounds]
        self._run_module(
            "TensorFlow", ["pip", "install", "--disable-pip-version-check", *requirements]
        )

    def _run_module(self, installs: str, arguments: List[str]) -> None:
        """Runs an installer on the environment's Python, and passes on what it prints."""
        env = dict(os.environ)
        for name, homebrews_name in _PIP_VARIABLES.items():
            if env.get(homebrews_name):
                env[name] = env[homebrews_name]
        with subprocess.Popen(
            [str(self._venv / "bin/python"), "-I", "-m", *arguments],
            env=env,
            # Some releases of ensurepip start a Python that imports from its current folder.
            cwd=str(self._venv),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as installer:
            for line in installer.stdout or []:
                print(text.decode(line), end="", file=sys.stderr, flush=True)
        if installer.returncode != 0:
            raise TfgpuError(
                f"{installs} could not be installed, for the reason above. "
                "Run this again once it can."
            )

    def _require_no_faults(self) -> None:
        python = self._venv / "bin/python"
        check = process.capture([python, "-I", "-B", "-c", _PRINT_FAULTS], timeout=600)
        if check.returncode == 0 and not check.stdout:
            return
        faults = check.stdout.splitlines() or check.stderr.splitlines()[-1:]
        heading = f"{self._venv} is up to date, but TensorFlow will not work in it yet:"
        raise TfgpuError("\n  ".join([heading, *faults]))


def _is_users(installed: packages.Package) -> bool:
    """Whether the user installed it. A folder without metadata is what an uninstall has left."""
    has_metadata = installed.text("METADATA") or installed.text("PKG-INFO")
    return bool(has_metadata) and not sharing.is_shared(installed)
