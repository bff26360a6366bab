"""Drives the Homebrew that TFGPU_TEST_BREW names, in which tests tap, install and uninstall."""

import contextlib
import ctypes
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import uuid
from pathlib import Path

import uv

from standins.packages import PYTHON
from standins.server import sha256

TAP = "org/tfgpu"

CLIENT = """class {title} < Formula
  desc "Stand-in for the core formula, around the real program"
  homepage "https://github.com/Homebrew/homebrew-core"
  url "file://{program}", using: :nounzip
  version "0"
  sha256 "{checksum}"

  def install
    bin.install "{name}"
    (bin/"{name}").chmod 0755
  end
end
"""


def kernel_has_landlock():
    """Whether landlock_create_ruleset, asked for its version, gives one that Homebrew can use."""
    return (
        sys.platform == "linux" and ctypes.CDLL(None).syscall(444, None, ctypes.c_size_t(0), 1) >= 2
    )


class Brew:
    """Runs brew. `folder` holds the cache and the logs, so Homebrew's user has to write there."""

    def __init__(self, program, folder):
        self.program = program
        self.folder = folder
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith("HOMEBREW_")
        }
        for name in (
            "NO_AUTO_UPDATE",
            "NO_ANALYTICS",
            "NO_INSTALL_FROM_API",
            "NO_INSTALL_CLEANUP",
            "NO_ENV_HINTS",
        ):
            self.env[f"HOMEBREW_{name}"] = "1"
        self.env |= {
            "HOMEBREW_NO_AUTOREMOVE": "1",
            "HOMEBREW_LOGS": str(folder / "logs"),
            "HOMEBREW_CURL_RETRIES": "0",
        }
        # On 4.6, one `brew test` turns slow type checks on for every later command.
        self.env["HOMEBREW_NO_SORBET_RUNTIME"] = "1"
        self.env["HOMEBREW_CACHE"] = str(folder / "cache")
        # Trust is kept for each user and not for each Homebrew, so the tests have their own.
        self.env["XDG_CONFIG_HOME"] = str(folder / "settings")
        # `brew tfgpu` would take the developer's own environment for the one to examine.
        folders = self.env["PATH"].split(":")
        folders = [entry for entry in folders if not os.path.exists(f"{entry}/../pyvenv.cfg")]
        # And it needs a Python that Homebrew's user can run.
        (folder / "python").mkdir()
        (folder / "python/python3").symlink_to(PYTHON)
        self.env["PATH"] = ":".join([*folders, str(folder / "python")])
        self.mirrors = {}
        self.sandboxed = False
        self._snapshots = {}
        self.prefix = Path(self("--prefix").stdout.strip())
        self.cellar = Path(self("--cellar").stdout.strip())
        self.repository = Path(self("--repository").stdout.strip())
        self.tapped = self.repository / "Library/Taps/org/homebrew-tfgpu"
        self.has_trust = (self.repository / "Library/Homebrew/cmd/trust.rb").exists()
        self._source = None
        self.sandboxed = kernel_has_landlock() and any(
            self.repository.glob("Library/Homebrew/*/os/linux/sandbox*")
        )

    def __call__(self, *arguments, env=None, path=None, check=True, stdin="", **how):
        """Runs a command to its end. The result's `output` has both streams.

        `path` is a folder to put first on the user's PATH.
        """
        process = self.start(*arguments, env=env, path=path, **how)
        stdout, stderr = process.communicate(stdin)
        run = subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)
        run.output = stdout + stderr
        assert run.returncode == 0 or not check, run.output
        assert not (self.sandboxed and "Sandbox unavailable" in run.output), (
            "Homebrew's sandbox could be on, and is not"
        )
        return run

    def start(self, *arguments, env=None, path=None, **how):
        environment = {
            **self.env,
            **self.mirrors,
            **{name: str(value) for name, value in (env or {}).items()},
        }
        if path:
            environment["PATH"] = f"{path}:{environment['PATH']}"
        how = (
            dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            | {"start_new_session": True}
            | how
        )
        command = [*how.pop("through", ()), self.program, *map(str, arguments)]
        how.setdefault("cwd", self.folder)
        return subprocess.Popen(command, env=environment, text=True, **how)

    def start_on_a_terminal(self, *arguments, env=None):
        """Returns the process, with a method `ctrl_c`.

        A sandboxed build has a session of its own, which no other signal to Homebrew's process
        group reaches.
        """
        ours, theirs = os.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        process = self.start(
            *arguments, env=env, through=("setsid", "--ctty"), start_new_session=False, **streams
        )
        os.close(theirs)

        def drain():
            with contextlib.suppress(OSError):
                while os.read(ours, 65536):
                    pass
            os.close(ours)

        threading.Thread(target=drain, daemon=True).start()
        process.ctrl_c = lambda: os.write(ours, b"\3")
        return process

    def refuses(self, *arguments, **options):
        """Runs a command that has to fail with no backtrace, and returns its output as one line."""
        run = self(*arguments, check=False, **options)
        assert run.returncode != 0, run.output
        assert arguments[0] == "test" or not re.search(r"\.rb:\d+:in ", run.output), run.output
        return " ".join(run.output.split())

    def own(self, path):
        """Tests that run as root hand their files to Homebrew's user."""
        if os.geteuid() == 0:
            owner = self.repository.stat()
            subprocess.run(["chown", "-hR", f"{owner.st_uid}:{owner.st_gid}", path], check=True)
        return path

    def use(self, tap, mirrors=None):
        """Make this folder the tap, unless it already is, with none of its formulae installed."""
        self.mirrors = mirrors or {}
        self.remove_kegs()
        if self._source != tap:
            self.update(tap)

    def use_installed(self, world, *options):
        """Does `use` and installs tensorflow-gpu, from the second time on by a quick copy."""
        rack = self.cellar / "tensorflow-gpu"
        key = (world.tap, options)
        links = [
            self.prefix / path
            for path in (
                "opt/tensorflow-gpu",
                "var/homebrew/linked/tensorflow-gpu",
                "bin/tf-python",
            )
        ]
        if key not in self._snapshots or self._source != world.tap or self.racks() != [rack]:
            self.use(world.tap, world.mirrors)
            self("install", "tensorflow-gpu", *options)
            copy = self.folder / f"snapshot-{uuid.uuid4()}"
            self._snapshots[key] = (
                shutil.copytree(rack, copy, symlinks=True),
                [link.readlink() for link in links],
            )
            return
        copy, targets = self._snapshots[key]
        self.mirrors = world.mirrors
        shutil.rmtree(rack)
        self.own(shutil.copytree(copy, rack, symlinks=True))
        for link, target in zip(links, targets, strict=True):
            link.unlink(missing_ok=True)
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(target)
            self.own(link.parent)

    def running(self):
        """The release that the linked tf-python imports."""
        code = "import tensorflow, six; print(tensorflow.__version__)"
        return subprocess.check_output(
            [self.prefix / "bin/tf-python", "-B", "-c", code], text=True
        ).strip()

    def update(self, tap):
        """As `brew update` would: the tap gets this folder's files, and the kegs stay."""
        clone = self.folder / "homebrew-tfgpu"
        shutil.rmtree(clone, ignore_errors=True)
        for name in ("Formula", "Casks", "cmd", "lib", "matrix"):
            if (tap / name).exists():
                shutil.copytree(
                    tap / name, clone / name, ignore=shutil.ignore_patterns("__pycache__")
                )
        identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
        # Homebrew 6 trusts a tap by its remote.
        remote = ["remote", "add", "origin", clone]
        for step in (
            ["init", "-q"],
            remote,
            ["add", "."],
            [*identity, "commit", "-qm", "Tap under test"],
        ):
            subprocess.run(["git", "-C", clone, *step], check=True)
        self.own(clone)
        if self._source:
            shutil.rmtree(self.tapped)
            shutil.move(clone, self.tapped)
            self.own(self.tapped)
        else:
            self._set_up(clone)
        self._source = tap

    def _set_up(self, clone):
        shutil.rmtree(self.tapped, ignore_errors=True)
        self("tap", TAP, clone)
        if self.has_trust:
            self("trust", TAP)
        for name, program in (("uv", uv.find_uv_bin()), ("micromamba", shutil.which("micromamba"))):
            if not (self.prefix / "opt" / name).exists():
                self.offer(name, Path(shutil.copy(program, self.folder)))
                self("install", name)

    def offer(self, name, program):
        """Gives the core tap a formula that installs this program, unless it has a real one."""
        core = self.repository / "Library/Taps/homebrew/homebrew-core"
        if not list(core.glob(f"Formula/?/{name}.rb")):
            (core / "Formula").mkdir(parents=True, exist_ok=True)
            text = CLIENT.format(
                title=name.title(),
                name=name,
                program=program,
                checksum=sha256(program.read_bytes()),
            )
            (core / f"Formula/{name}.rb").write_text(text)
            self.own(core.parent)

    def racks(self):
        return sorted(
            rack
            for pattern in ("tensorflow-gpu*", "libtensorflow*")
            for rack in self.cellar.glob(pattern)
        )

    def remove_kegs(self):
        if racks := [rack.name for rack in self.racks()]:
            self("uninstall", "--force", "--ignore-dependencies", *racks, check=False)
        for rack in self.racks():
            shutil.rmtree(rack)

    def kegs(self, formula="tensorflow-gpu"):
        return sorted(keg.name for keg in (self.cellar / formula).glob("*"))

    def plan(self, formula="tensorflow-gpu"):
        return json.loads((self.prefix / "opt" / formula / "tfgpu-plan.json").read_text())

    def python(self, code, formula="tensorflow-gpu", env=None):
        """What tf-python prints, with an empty environment."""
        launcher = self.prefix / "opt" / formula / "bin/tf-python"
        run = subprocess.run(
            [launcher, "-B", "-c", code], capture_output=True, text=True, env=env or {}
        )
        assert run.returncode == 0, run.stderr
        return run.stdout.strip()
