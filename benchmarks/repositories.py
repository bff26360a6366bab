"""How many real repositories run their own check after `tfgpu setup`, and after `uv pip install`.

CLONES is a folder of git clones. CHECKS is a TOML file with a table for each of them:

    [name-of-the-clone]
    run = 'cd examples && python "$CHECKS/one_step.py"'
    tools = ["pytest"]  # Optional: a test runner. Either side gets it, if it has none.
    group = "held out"  # Optional: the rates are also given for each group.

bash runs `run` in the root of a throwaway copy, with the environment activated, and $CHECKS is the
folder of that file. A check passes if it exits 0. Passing on the CPU is a success for either side,
so uv is not marked down for a TensorFlow that could not use the card.

The side "tfgpu" runs setup for an RTX 4090, and again with --nearest if that is refused or advises
it. Exit status 0 means "ready". The check also runs in an environment that a failed setup kept.

The side "uv" installs requirements.txt, or else the project itself. A repository with neither
fails. Its Python is that of .python-version, or else the nearest to --python that the project
allows, and comes from conda-forge.

Each result is appended to RESULTS/results.jsonl, and a later run goes on with what is missing.
Installs and checks run the repositories' code with your rights.
"""

import argparse
import contextlib
import dataclasses
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import uv
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from install import TFGPU, ask, use_plain_settings
from tfgpu.files.assets import ROOT

CARD = "8.9"
SIDES = ("tfgpu", "uv")
# As timeout(1) reports it.
TIMED_OUT = 124
# These would let a check find modules that its environment lacks.
FOREIGN_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV")
# How pyproject.toml, Poetry, setup.cfg and setup.py say which Pythons a project allows.
PYTHON_RANGE = re.compile(
    r"""(?:requires-python|python_requires|^python)\s*=\s*["']?([<>=!~][^"'\n]*)""", re.MULTILINE
)


@dataclasses.dataclass(frozen=True)
class Check:
    name: str
    run: str
    tools: Sequence[str] = ()
    group: str = ""


@dataclasses.dataclass(frozen=True)
class Install:
    """What one side made of a repository. `status` is None if it had nothing to install."""

    status: int | None
    ready: bool = False
    nearest: bool = False
    release: str | None = None


@dataclasses.dataclass(frozen=True)
class Result:
    """A line of results.jsonl. `check_status` is None if there was no environment to check."""

    name: str
    commit: str
    side: str
    status: int | None
    ready: bool
    nearest: bool
    release: str | None
    install_seconds: float
    check_status: int | None
    check_seconds: float
    log: str

    @property
    def passed(self) -> bool:
        return self.check_status == 0

    @property
    def falsely_ready(self) -> bool:
        return self.ready and not self.passed


class Finished(NamedTuple):
    status: int
    output: str


class Trial:
    """One side's attempt at one repository, in a throwaway copy and with a log of its own."""

    def __init__(self, check: Check, side: str, options: argparse.Namespace) -> None:
        self._check = check
        self._side = side
        self._options = options
        self._folder: Path = options.results / "work" / side / check.name
        self._project = self._folder / check.name
        self._venv = self._project / ".venv"
        self._python = self._venv / "bin/python"
        started = time.strftime("%Y%m%d-%H%M%S")
        self._log: Path = options.results / "logs" / f"{check.name}.{side}.{started}.log"

    def measure(self) -> Result:
        """Copy the clone, install, and run the check."""
        self._log.parent.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(self._folder, ignore_errors=True)
        try:
            # An environment that the user made in the clone must not answer for either side.
            without_venv = shutil.ignore_patterns(self._venv.name)
            clone = self._options.clones / self._check.name
            shutil.copytree(clone, self._project, symlinks=True, ignore=without_venv)
            return self._install_and_check()
        finally:
            if not self._options.keep:
                shutil.rmtree(self._folder, ignore_errors=True)

    def _install_and_check(self) -> Result:
        commit = ask("git", "-C", self._project, "rev-parse", "--short", "HEAD")
        started = time.perf_counter()
        if self._side == "tfgpu":
            install = self._install_with_setup()
        else:
            install = self._install_with_uv()
        installed = time.perf_counter()
        check_status = None
        if self._python.exists():
            check_status = self._run_check()
        return Result(
            name=self._check.name,
            commit=commit,
            side=self._side,
            **dataclasses.asdict(install),
            install_seconds=round(installed - started, 1),
            check_status=check_status,
            check_seconds=round(time.perf_counter() - installed, 1),
            log=str(self._log.relative_to(self._options.results)),
        )

    def _install_with_setup(self) -> Install:
        command = [*self._options.tfgpu, "setup", "--cc", CARD, "--no-verify", "--json"]
        setup = self._run(command)
        was_refused = not self._python.exists()
        nearest = setup.status == 1 and (was_refused or "--nearest" in setup.output)
        if nearest:
            setup = self._run([*command, "--nearest"])
        release = None
        # A setup that crashed or ran out of time has printed no answer.
        with contextlib.suppress(json.JSONDecodeError):
            release = json.loads(setup.output).get("tensorflow")
        return Install(setup.status, ready=setup.status == 0, nearest=nearest, release=release)

    def _install_with_uv(self) -> Install:
        requirements = own_list(self._project)
        if not requirements:
            self._write_log("There is no requirements.txt, pyproject.toml or setup.py.\n")
            return Install(status=None)
        version = python_for(self._project, self._options.python)
        base_python = conda_python(version, self._options.results / "pythons")
        self._run([uv.find_uv_bin(), "venv", "--python", str(base_python)])
        status = self._uv_pip_install(requirements)
        return Install(status, release=installed_release(self._venv))

    def _uv_pip_install(self, requirements: Sequence[str]) -> int:
        command = [uv.find_uv_bin(), "pip", "install", "--python", str(self._python)]
        return self._run([*command, *requirements]).status

    def _run_check(self) -> int:
        if self._check.tools:
            # Activated and by its name, as the docs say: an environment of setup's then guides uv.
            tools = shlex.join(["uv", "pip", "install", *self._check.tools])
            path = f"{os.environ['PATH']}:{Path(uv.find_uv_bin()).parent}"
            script = f"source .venv/bin/activate && {tools}"
            self._run(["bash", "-c", script], variables={"PATH": path})
        # Keras and Jupyter keep settings in the home folder, and the user's must not count.
        home = self._folder / "home"
        home.mkdir()
        variables = {
            "CHECKS": str(self._options.checks.parent),
            "HOME": str(home),
            "MPLBACKEND": "Agg",
        }
        script = f"source .venv/bin/activate || exit\nset -e -o pipefail\n{self._check.run}"
        return self._run(["bash", "-c", script], self._options.check_timeout, variables).status

    def _run(
        self,
        command: Sequence[str],
        seconds: float | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> Finished:
        """Run a command in the copy and log it. By default it has as long as an install."""
        self._write_log(f"$ {shlex.join(command)}\n")
        environment = os.environ | dict(variables or {})
        for name in FOREIGN_VARIABLES:
            environment.pop(name, None)
        # Not a pipe, which a child that outlives the command would hold open.
        output_file = self._folder / "output"
        with self._log.open("a") as log, output_file.open("w") as output:
            process = subprocess.Popen(
                command,
                cwd=self._project,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                start_new_session=True,
            )
            status = wait_for(process, seconds or self._options.install_timeout)
        printed = output_file.read_text(errors="replace")
        self._write_log(f"{printed}[{describe_status(status)}]\n")
        return Finished(status, printed)

    def _write_log(self, text: str) -> None:
        with self._log.open("a") as log:
            log.write(text)


def wait_for(process: subprocess.Popen[bytes], seconds: float) -> int:
    """Return the exit status of a process group's leader, and end the rest of the group."""
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return TIMED_OUT
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def own_list(project: Path) -> list[str]:
    """Return what a user would give to `uv pip install`, which may be nothing."""
    if (project / "requirements.txt").exists():
        return ["-r", "requirements.txt"]
    if (project / "pyproject.toml").exists() or (project / "setup.py").exists():
        # As most READMEs say, and with no editable install's ways to fail.
        return ["."]
    return []


def python_for(project: Path, usual: str) -> str:
    """Return the project's own Python, or else the nearest to `usual` that it allows.

    uv itself would read only .python-version and `requires-python`. Its user reads the rest.
    """
    pin = project / ".python-version"
    if pin.exists() and (pinned := re.search(r"^\d+\.\d+", pin.read_text(), re.MULTILINE)):
        return pinned[0]
    allowed = allowed_pythons(project)
    major, minor = map(int, usual.split("."))
    nearest_first = sorted(range(2 * minor), key=lambda other: abs(other - minor))
    for candidate in nearest_first:
        # conda-forge gives the last patch of a version.
        if allowed.contains(f"{major}.{candidate}.99"):
            return f"{major}.{candidate}"
    return usual


def allowed_pythons(project: Path) -> SpecifierSet:
    for name in ("pyproject.toml", "setup.cfg", "setup.py"):
        file = project / name
        if file.exists() and (found := PYTHON_RANGE.search(file.read_text(errors="replace"))):
            with contextlib.suppress(InvalidSpecifier):
                return SpecifierSet(found[1])
    return SpecifierSet()


def conda_python(version: str, folder: Path) -> Path:
    """Return conda-forge's Python of that version, which is installed into `folder` once."""
    prefix = folder / version
    python = prefix / "bin/python"
    if not python.exists():
        ask(sys.executable, ROOT / "scripts/conda_install.py", prefix, f"python {version}.*")
    return python


def installed_release(venv: Path) -> str | None:
    for metadata in venv.glob("lib/*/site-packages/tensorflow*.dist-info"):
        name, version = metadata.stem.split("-")
        if name in ("tensorflow", "tensorflow_gpu", "tensorflow_cpu"):
            return version
    return None


def read_checks(file: Path) -> list[Check]:
    try:
        tables: dict[str, Any] = tomllib.loads(file.read_text())
        return [Check(name, **table) for name, table in tables.items()]
    except (OSError, tomllib.TOMLDecodeError, TypeError) as error:
        sys.exit(f"{file} is not a file of checks, which --help describes: {error}")


def read_results(file: Path) -> list[Result]:
    if not file.exists():
        return []
    return [Result(**json.loads(line)) for line in file.read_text().splitlines()]


def describe_status(status: int | None) -> str:
    if status is None:
        return "not run"
    if status == TIMED_OUT:
        return "timed out"
    return f"exit {status}"


def describe(result: Result) -> str:
    install = describe_status(result.status)
    if result.nearest:
        install += " with --nearest"
    if result.passed:
        check = "passed"
    else:
        check = f"FAILED, {describe_status(result.check_status)}"
    if result.falsely_ready:
        check += ', after "ready"'
    release = result.release or "-"
    return f"{result.side:6}{result.name:40} {release:9}install: {install:23}check: {check}"


def rate(title: str, attempts: Sequence[Result]) -> str:
    """Say how many repositories ran, by the latest of each one's attempts."""
    latest = {result.name: result for result in attempts}.values()
    first = {result.name: result for result in reversed(attempts)}.values()
    line = f"{title}: {sum(result.passed for result in latest)} of {len(latest)} ran"
    if len(attempts) > len(latest):
        line += f" ({sum(result.passed for result in first)} at the first try)"
    if attempts[0].side == "tfgpu":
        line += f'; {sum(result.falsely_ready for result in latest)} false "ready"'
        false_alarms = sum(result.passed and not result.ready for result in latest)
        line += f"; {false_alarms} ran although setup failed"
    return line


def report(checks: Sequence[Check], results: Sequence[Result]) -> None:
    """Print the latest result of each repository, and then each side's rates."""
    group_of = {check.name: check.group for check in checks}
    results = [result for result in results if result.name in group_of]
    latest = {(result.side, result.name): result for result in results}
    for key in sorted(latest):
        print(describe(latest[key]))
    print("\nA check that passes on the CPU counts, whether or not it could have used the card.")
    for side in SIDES:
        attempts = [result for result in results if result.side == side]
        if attempts:
            print(rate(side, attempts))
        for group in sorted({group_of[result.name] for result in attempts} - {""}):
            in_group = [result for result in attempts if group_of[result.name] == group]
            print(rate(f"  {group}", in_group))


def absolute_path(text: str) -> Path:
    return Path(text).absolute()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("clones", metavar="CLONES", type=absolute_path)
    add("checks", metavar="CHECKS", type=absolute_path)
    add("results", metavar="RESULTS", type=absolute_path)
    add("--only", nargs="+", metavar="NAME", help="run only these repositories or groups")
    add("--side", choices=SIDES, help="run only this side")
    add("--again", action="store_true", help="also run those that have a result")
    add("--keep", action="store_true", help="leave the copies and environments in RESULTS/work")
    add("--python", metavar="X.Y", help="uv's usual Python; by default, the newest stack's")
    add("--tfgpu", type=shlex.split, default=TFGPU, metavar="COMMAND", help="another tfgpu")
    add("--install-timeout", type=float, default=900, metavar="SECONDS")
    add("--check-timeout", type=float, default=300, metavar="SECONDS")
    return parser.parse_args()


def select(checks: Sequence[Check], options: argparse.Namespace) -> list[Check]:
    """Return the checks to run. A name that is unknown or has no clone ends the benchmark."""
    wanted = set(options.only or [check.name for check in checks])
    unknown = wanted - {check.name for check in checks} - {check.group for check in checks}
    if unknown:
        sys.exit(f"{options.checks} has no repository or group {', '.join(sorted(unknown))}.")
    selected = [check for check in checks if wanted & {check.name, check.group}]
    for check in selected:
        if not (options.clones / check.name / ".git").is_dir():
            sys.exit(f"{options.clones / check.name} is not a git clone.")
    return selected


def main() -> None:
    options = parse_options()
    use_plain_settings()
    checks = read_checks(options.checks)
    selected = select(checks, options)
    if not options.python:
        options.python = json.loads(ask(*TFGPU, "plan", "--cc", CARD, "--json"))["python"]
    results_file = options.results / "results.jsonl"
    done = {(result.name, result.side) for result in read_results(results_file)}
    sides = [side for side in SIDES if options.side in (None, side)]
    for check in selected:
        for side in sides:
            if (check.name, side) in done and not options.again:
                continue
            result = Trial(check, side, options).measure()
            with results_file.open("a") as file:
                print(json.dumps(dataclasses.asdict(result)), file=file)
            print(describe(result), file=sys.stderr)
    report(checks, read_results(results_file))


if __name__ == "__main__":
    main()
