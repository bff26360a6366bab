"""Drives the Homebrew that TFGPU_TEST_BREW names. The tests tap, install and uninstall in it."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import uv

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


class Brew:
    """`folder` is scratch space that Homebrew's user can write to; it holds the cache and the logs."""

    def __init__(self, program, folder):
        self.program, self.folder = program, folder
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("HOMEBREW_")}
        for name in ("NO_AUTO_UPDATE", "NO_ANALYTICS", "NO_INSTALL_FROM_API", "NO_INSTALL_CLEANUP", "NO_ENV_HINTS"):
            self.env[f"HOMEBREW_{name}"] = "1"
        self.env |= {
            "HOMEBREW_NO_AUTOREMOVE": "1",
            "HOMEBREW_LOGS": str(folder / "logs"),
            "HOMEBREW_CURL_RETRIES": "0",
        }
        # On 4.6, one `brew test` turns slow type checks on for every later command.
        self.env["HOMEBREW_NO_SORBET_RUNTIME"] = "1"
        self.env["HOMEBREW_CACHE"] = str(folder / "cache")
        self.mirrors = {}
        self.prefix, self.cellar, self.repository = (
            Path(self(f).stdout.strip()) for f in ("--prefix", "--cellar", "--repository")
        )
        self.tapped = self.repository / "Library/Taps/org/homebrew-tfgpu"
        self._source = None

    def __call__(self, *arguments, env=None, path=None, check=True, stdin=""):
        """`path` is a folder to put first on the user's PATH. The result's `output` has both streams."""
        process = self.start(*arguments, env=env, path=path)
        stdout, stderr = process.communicate(stdin)
        run = subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)
        run.output = stdout + stderr
        assert run.returncode == 0 or not check, run.output
        return run

    def start(self, *arguments, env=None, path=None):
        environment = {**self.env, **self.mirrors, **{name: str(value) for name, value in (env or {}).items()}}
        if path:
            environment["PATH"] = f"{path}:{environment['PATH']}"
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [self.program, *map(str, arguments)]
        return subprocess.Popen(command, env=environment, cwd=self.folder, text=True, start_new_session=True, **pipes)

    def refuses(self, *arguments, **options):
        """What a command that has to fail printed, on one line. It may not be a Ruby backtrace."""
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

    def update(self, tap):
        """As `brew update` would: the tap gets this folder's files, and the kegs stay."""
        clone = self.folder / "homebrew-tfgpu"
        shutil.rmtree(clone, ignore_errors=True)
        for name in ("Formula", "Casks", "cmd", "lib", "matrix"):
            if (tap / name).exists():
                shutil.copytree(tap / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
        identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
        # Homebrew 6 trusts a tap by its remote.
        remote = ["remote", "add", "origin", clone]
        for step in (["init", "-q"], remote, ["add", "."], [*identity, "commit", "-qm", "Tap under test"]):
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
        if (self.repository / "Library/Homebrew/cmd/trust.rb").exists():
            self("trust", TAP)
        core = self.repository / "Library/Taps/homebrew/homebrew-core"
        for name, program in (("uv", uv.find_uv_bin()), ("micromamba", shutil.which("micromamba"))):
            if not (self.prefix / "opt" / name).exists():
                copy = Path(shutil.copy(program, self.folder))
                if not list(core.glob(f"Formula/?/{name}.rb")):
                    (core / "Formula").mkdir(parents=True, exist_ok=True)
                    text = CLIENT.format(
                        title=name.title(), name=name, program=copy, checksum=sha256(copy.read_bytes())
                    )
                    (core / f"Formula/{name}.rb").write_text(text)
                    self.own(core.parent)
                self("install", name)

    def racks(self):
        return sorted(rack for pattern in ("tensorflow-gpu*", "libtensorflow*") for rack in self.cellar.glob(pattern))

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
        run = subprocess.run([launcher, "-B", "-c", code], capture_output=True, text=True, env=env or {})
        assert run.returncode == 0, run.stderr
        return run.stdout.strip()
