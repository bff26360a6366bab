"""What is known of the Python environment in which something has failed. Nothing in it is run."""

import glob
import os
import re
import shlex
from typing import List, NamedTuple, Optional, Tuple

from tfgpu_cli import releases
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.keg import environments
from tfgpu_cli.releases import Release
from tfgpu_cli.text import read_if_any
from tfgpu_keg.guard.tfgpu_guard import CONSTRAINTS
from tfgpu_stack import packages, stack

# Where `tfgpu setup` makes its environment unless it is told otherwise.
_USUAL_FOLDER = ".venv"
_LIBRARY = re.compile(r"/lib/python(\d\.\d\d?)/(site-packages/|dist-packages/)?")
# A path follows "File" in a traceback, starts a warning's line, or ends an ImportError in brackets.
_PATH_AT_END = re.compile(r"""(?:File "?|^ *|' \(|Error: )([~/][^"]*)$""")
_LONGEST_PATH = 500


class Environment(NamedTuple):
    """`python` is a series such as "3.11". The members from `prefix` on are read from the disk."""

    python: Optional[str] = None
    release: Optional[Release] = None
    prefix: Optional[str] = None
    is_setups: bool = False
    capabilities: Tuple[str, ...] = ()

    @classmethod
    def at(cls, prefix: str) -> "Environment":
        """Returns the environment in a folder, or an unknown one if there is none."""
        site = _site_packages(prefix)
        if not site:
            return cls()
        python, _ = _last_library(f"{site}/")
        environment = cls(python, prefix=prefix)
        installed = packages.in_folder(site)
        tensorflow = installed.get("tensorflow") or installed.get("tensorflow-gpu")
        if tensorflow:
            environment = environment._replace(release=releases.load().get(tensorflow.version))
        described = _described_stack(site)
        if not described or described.made_by != "setup":
            return environment
        return environment._replace(
            is_setups=True, capabilities=tuple(described.capabilities or ())
        )

    @classmethod
    def of_log(cls, text: str, series: Optional[str]) -> "Environment":
        """Returns the environment that a log comes from. `series` is the TensorFlow that it names.

        The log may be from another machine, where the same path means something else. So the disk
        is believed only about an environment of `setup`: the one in the traceback, or else the
        active one.
        """
        python, prefix = _last_library(text)
        here = cls.at(_active_prefix() if prefix is None else prefix)
        has_same_python = python in (None, here.python)
        has_same_series = not here.release or series in (None, here.release.series)
        if here.is_setups and has_same_python and has_same_series:
            return here
        of_series = [release for release in releases.load().values() if release.series == series]
        return cls(python, next(reversed(of_series), None))

    @property
    def pip(self) -> str:
        """The command that installs into it."""
        if not self.is_setups:
            return "python -m pip install"
        python = _as_typed(os.path.join(str(self.prefix), "bin/python"))
        return f"{python} -m pip install"

    @property
    def setup(self) -> str:
        """The command that makes it anew, in the project's folder."""
        if self.is_setups and os.path.basename(str(self.prefix)) != _USUAL_FOLDER:
            return f"tfgpu setup --venv {shlex.quote(str(self.prefix))}"
        return "tfgpu setup"

    def guarded(self) -> List[str]:
        """Returns the constraints that its guard hands to pip."""
        if not self.prefix:
            return []
        return read_if_any(self.prefix, CONSTRAINTS).splitlines()

    def installed(self) -> List[packages.Package]:
        if not self.prefix:
            return []
        return list(packages.in_folder(_site_packages(self.prefix)).values())


def _site_packages(prefix: str) -> str:
    if not prefix:
        return ""
    folders = glob.glob(os.path.join(glob.escape(prefix), "lib/python[0-9].*/site-packages"))
    # Beside conda's folder python3.12 stands a link, python3.1.
    return max(folders, key=len, default="")


def _described_stack(site: str) -> Optional[stack.Stack]:
    try:
        return stack.find(site)
    except ValueError:
        # The probes report a damaged description.
        return None


def _active_prefix() -> str:
    try:
        python = environments.chosen(None)
    except TfgpuError:
        return ""
    return os.path.dirname(os.path.dirname(python or ""))


def _last_library(text: str) -> Tuple[Optional[str], Optional[str]]:
    """Returns the Python and the prefix of the last installed package that a log names.

    The prefix is None if it names no package, and empty if the path cannot be told.
    """
    matches = list(_LIBRARY.finditer(text))
    of_packages = [match for match in matches if match[2]]
    if not of_packages:
        return next((match[1] for match in reversed(matches)), None), None
    last = of_packages[-1]
    before = text[max(last.start() - _LONGEST_PATH, 0) : last.start()].rpartition("\n")[2]
    path = _PATH_AT_END.search(before)
    if not path:
        return last[1], ""
    return last[1], os.path.expanduser(path[1])


def _as_typed(path: str) -> str:
    """Returns a path for a shell, from the current folder if it lies inside that."""
    relative = os.path.relpath(path)
    if relative.startswith(os.pardir):
        return shlex.quote(path)
    return shlex.quote(relative)
